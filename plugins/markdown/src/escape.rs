//! Escapes text and URLs, so that they are not read as Markdown or HTML.

/// The most digits that CommonMark allows in the number of a list item.
const MAX_LIST_NUMBER_DIGITS: usize = 9;
/// The longest name of a character reference, with room to spare.
const MAX_REFERENCE_BYTES: usize = 40;

/// Appends text to `markdown`. It may be part of a word or several words, but has no line break and
/// does not indent its line.
///
/// The text of the current line starts at `line_start`, after any markers of lists and quotations.
pub fn push_text(text: &str, line_start: usize, markdown: &mut String) {
    // A final `&` was left unescaped, but with this text it could form a character reference.
    if markdown.ends_with('&') {
        markdown.push_str("amp;");
    }
    for (at, character) in text.char_indices() {
        let next = || text[at + character.len_utf8()..].chars().next();
        let line = &markdown[line_start..];
        let needs_escape = match character {
            '\\' | '`' | '*' | '[' | ']' | '<' | '|' => true,
            // Readers disagree on where strikethrough and math may start: some take a single mark,
            // and some allow a space after it.
            '~' | '$' => true,
            '_' => {
                !(line.ends_with(char::is_alphanumeric)
                    && next().is_some_and(char::is_alphanumeric))
            }
            '&' => next().is_some_and(|next| next.is_ascii_alphanumeric() || next == '#'),
            // This is special anywhere on a line, since a heading may also end with it.
            '#' => at == 0 || line.ends_with(' '),
            '>' | '-' | '+' | '=' => line.is_empty(),
            // After a footnote's mark, these would make a definition or a link of it.
            ':' => line.is_empty() || line.ends_with(']'),
            '(' => line.ends_with(']'),
            '^' => line.ends_with('['),
            '.' | ')' => is_list_number(line) && next().is_none_or(char::is_whitespace),
            _ => false,
        };
        if needs_escape {
            markdown.push('\\');
        }
        markdown.push(character);
    }
}

fn is_list_number(text: &str) -> bool {
    (1..=MAX_LIST_NUMBER_DIGITS).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Escapes a URL for use as the destination of a link.
pub fn url(url: &str) -> String {
    let mut escaped = String::with_capacity(url.len());
    for (at, character) in url.char_indices() {
        match character {
            ..=' ' | '<' | '>' | '\\' | '|' | '`' | '"' | '\x7f' => {
                escaped.push_str(&format!("%{:02X}", u32::from(character)));
            }
            '(' | ')' => escaped.extend(['\\', character]),
            '&' if reference_length(&url[at..]).is_some() => escaped.push_str("&amp;"),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// For text that starts with `&`, the length of what could be read as a character reference there.
pub fn reference_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().take(MAX_REFERENCE_BYTES).skip(1);
    let (at, byte) = bytes.find(|&(_, byte)| !byte.is_ascii_alphanumeric() && byte != b'#')?;
    (byte == b';').then_some(at + 1)
}

/// Returns a run of at least `min_length` backticks that is longer than any in `code`.
pub fn fence(code: &str, min_length: usize) -> String {
    let runs = code.as_bytes().split(|&byte| byte != b'`');
    let longest_run = runs.map(<[u8]>::len).max().unwrap_or(0);
    "`".repeat(min_length.max(longest_run + 1))
}

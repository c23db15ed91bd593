//! Escapes text and URLs, so that they are not read as Markdown or HTML.

/// Appends `text`, escaped, to `markdown`. It may be only part of what a reader sees as one word.
///
/// `starts_line` says that at most digits come before it on its line, so that it could start a list
/// or another block.
pub fn push_text(text: &str, starts_line: bool, markdown: &mut String) {
    let mut in_leading_number = starts_line;
    for (at, character) in text.char_indices() {
        let next = text[at + character.len_utf8()..].chars().next();
        let needs_escape = match character {
            '\\' | '`' | '*' | '[' | ']' | '<' | '|' | '~' => true,
            '_' => {
                let is_inside_word = text[..at].ends_with(char::is_alphanumeric)
                    && next.is_some_and(char::is_alphanumeric);
                !is_inside_word
            }
            '&' => next.is_some_and(|next| next.is_ascii_alphanumeric() || next == '#'),
            // This is special anywhere on a line, since a heading may also end with it.
            '#' => at == 0,
            '>' | '-' | '+' | '=' | ':' => starts_line && at == 0,
            '.' | ')' => in_leading_number && next.is_none(),
            _ => false,
        };
        in_leading_number &= character.is_ascii_digit();
        if needs_escape {
            markdown.push('\\');
        }
        markdown.push(character);
    }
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
            '&' if looks_like_reference(&url[at + 1..]) => escaped.push_str("&amp;"),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Whether the text after a `&` could be read as a character reference.
fn looks_like_reference(rest: &str) -> bool {
    let after_name = rest
        .bytes()
        .find(|&byte| !byte.is_ascii_alphanumeric() && byte != b'#');
    after_name == Some(b';')
}

/// Returns a run of at least `min_length` backticks that is longer than any in `code`.
pub fn fence(code: &str, min_length: usize) -> String {
    let longest_run = code
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    "`".repeat(min_length.max(longest_run + 1))
}

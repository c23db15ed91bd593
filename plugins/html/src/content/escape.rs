//! Keeps text from being read as Markdown or HTML.

/// Appends a word, which may be only part of what a reader sees as one.
pub fn word(word: &str, starts_line: bool, markdown: &mut String) {
    let mut in_number = starts_line;
    for (at, character) in word.char_indices() {
        let next = word[at + character.len_utf8()..].chars().next();
        let is_special = match character {
            '\\' | '`' | '*' | '[' | ']' | '<' | '|' | '~' => true,
            '_' => {
                !(word[..at].ends_with(char::is_alphanumeric)
                    && next.is_some_and(char::is_alphanumeric))
            }
            '&' => next.is_some_and(|next| next.is_ascii_alphanumeric() || next == '#'),
            // A heading may end with these, too.
            '#' => at == 0,
            '>' | '-' | '+' | '=' | ':' => starts_line && at == 0,
            '.' | ')' => in_number && next.is_none(),
            _ => false,
        };
        in_number &= character.is_ascii_digit();
        markdown.extend(is_special.then_some('\\'));
        markdown.push(character);
    }
}

/// As the destination of a link.
pub fn url(url: &str) -> String {
    let mut escaped = String::with_capacity(url.len());
    for (at, character) in url.char_indices() {
        let is_reference = || {
            url[at + 1..]
                .bytes()
                .find(|&it| !it.is_ascii_alphanumeric() && it != b'#')
                == Some(b';')
        };
        match character {
            ..=' ' | '<' | '>' | '\\' | '|' | '`' | '"' | '\x7f' => {
                escaped += &format!("%{:02X}", u32::from(character))
            }
            '(' | ')' => escaped.extend(['\\', character]),
            '&' if is_reference() => escaped += "&amp;",
            _ => escaped.push(character),
        }
    }
    escaped
}

/// A run of backticks that is longer than any in the code.
pub fn fence(code: &str, shortest: usize) -> String {
    let longest = code
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    "`".repeat(shortest.max(longest + 1))
}

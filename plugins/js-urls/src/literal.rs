//! Decodes string literals.

/// The longest literal that is decoded. It is well above the host's limit on a URL.
const MAX_BYTES: usize = 8_192;

/// The text between a literal's quotes, as it was written.
#[derive(Clone, Copy, PartialEq)]
pub struct Literal<'a>(pub &'a str);

impl Literal<'_> {
    /// The text with its escapes decoded, or `None` if it is empty, malformed or too long for a
    /// URL.
    pub fn value(self) -> Option<String> {
        if self.0.len() > MAX_BYTES {
            return None;
        }
        let mut value = String::new();
        let mut rest = self.0;
        while let Some((before, escape)) = rest.split_once('\\') {
            value.push_str(before);
            let (character, after) = unescape(escape)?;
            if let Some(character) = character {
                value.push(character);
            }
            rest = after;
        }
        value.push_str(rest);
        (!value.is_empty()).then_some(value)
    }
}

/// Reads what follows a backslash. Returns the character that it stands for (none for a line
/// continuation) and the text after it, or `None` if the escape is unusable.
fn unescape(escape: &str) -> Option<(Option<char>, &str)> {
    let mut characters = escape.chars();
    let first = characters.next()?;
    let rest = characters.as_str();
    let (digits, after) = match first {
        'x' => rest.split_at_checked(2)?,
        'u' if rest.starts_with('{') => rest[1..].split_once('}')?,
        'u' => rest.split_at_checked(4)?,
        '\r' => return Some((None, rest.strip_prefix('\n').unwrap_or(rest))),
        '\n' => return Some((None, rest)),
        'n' => return Some((Some('\n'), rest)),
        'r' => return Some((Some('\r'), rest)),
        't' => return Some((Some('\t'), rest)),
        // These stand for control characters, which no URL has.
        'b' | 'f' | 'v' | '0'..='7' => return None,
        _ => return Some((Some(first), rest)),
    };
    let character = char::from_u32(u32::from_str_radix(digits, 16).ok()?)?;
    Some((Some(character), after))
}

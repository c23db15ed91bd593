//! Formats numbers, sizes and untrusted text for people.

use std::time::Duration;

/// Whether a character could move the cursor, start an escape sequence or reorder the line.
fn is_terminal_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Makes JSON safe for a terminal, by escaping the control characters that JSON itself allows.
pub fn printable_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if c > '~' && is_terminal_control(c) {
            safe.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Makes untrusted text safe for a terminal, by escaping its control characters.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_terminal_control(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Returns the name that serde gives to a unit variant, or an empty string for any other value.
pub fn variant_name(variant: impl serde::Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(name)) => name,
        _ => String::new(),
    }
}

/// Truncates text to at most `limit` bytes, at a character boundary.
pub fn clip(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

/// Formats `1234567` as `1,234,567`.
pub fn number(n: u64) -> String {
    let digits = n.to_string();
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

/// Formats a count with its noun: `1 page`, `2 pages`.
pub fn count(n: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(n), if n == 1 { "" } else { "s" })
}

/// Formats a number of bytes in decimal units, such as `1.5 MB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

/// Formats a duration to the second, or to a tenth of one if it is under ten seconds.
pub fn span(time: Duration) -> String {
    match time.as_secs() {
        ..10 => format!("{:.1} s", time.as_secs_f64()),
        seconds => humantime::format_duration(Duration::from_secs(seconds)).to_string(),
    }
}

/// Returns a "did you mean" clause to end an error with, or an empty string if `given` does not
/// look like a typo for any word in `known`.
pub fn suggestion<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let best = known
        .into_iter()
        .map(|word| (strsim::jaro(given, word), word))
        .filter(|(score, _)| *score > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    match best {
        Some((_, word)) => format!("; did you mean '{word}'?"),
        None => String::new(),
    }
}

/// Quotes text, where that is needed for a shell to take it as one word.
pub fn shell_word(text: &str) -> String {
    if text
        .chars()
        .all(|c| c.is_alphanumeric() || ":/._-".contains(c))
    {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_codes_stay_text() {
        assert_eq!(
            printable("a\x1b[2J\r\nb\u{9b}é\u{202e}"),
            "a\\u{1b}[2J\\r\\nb\\u{9b}é\\u{202e}"
        );
        assert_eq!(printable_json("[\n\"\u{9b}é\"]"), "[\n\"\\u009bé\"]");
    }

    #[test]
    fn figures_are_easy_to_read() {
        assert_eq!(number(12), "12");
        assert_eq!(number(1234), "1,234");
        assert_eq!(number(123_456_789), "123,456,789");
        assert_eq!(count(1, "page"), "1 page");
        assert_eq!(count(0, "page"), "0 pages");
        assert_eq!(size(1_500_000), "1.5 MB");
        assert_eq!(clip("añb", 2), "a");
    }
}

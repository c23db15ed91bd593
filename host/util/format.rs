//! Formats numbers, sizes and untrusted text for people.

use std::time::Duration;

/// Whether it could move the cursor, start an escape sequence or reorder the line.
fn is_command(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The same JSON, with escapes for the commands that JSON itself lets through.
pub fn printable_json(json: &str) -> String {
    let escape = |c: char| {
        if c > '~' && is_command(c) {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.into()
        }
    };
    json.chars().map(escape).collect()
}

pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_command(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// The word that stands for a plain variant in JSON.
pub fn name_of(variant: impl serde::Serialize) -> String {
    serde_json::to_value(variant)
        .ok()
        .and_then(|name| name.as_str().map(String::from))
        .unwrap_or_default()
}

/// At most `limit` bytes, cut between characters.
pub fn clip(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

/// `1234567` as `1,234,567`.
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

/// `1 page`, `2 pages`.
pub fn count(n: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(n), if n == 1 { "" } else { "s" })
}

pub fn size(bytes: u64) -> String {
    match bytes {
        0..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

/// To the second, or below ten seconds to a tenth of one.
pub fn span(time: Duration) -> String {
    match time.as_secs() {
        ..10 => format!("{:.1} s", time.as_secs_f64()),
        seconds => humantime::format_duration(Duration::from_secs(seconds)).to_string(),
    }
}

/// The word among `known` that `given` is probably a slip for, as a clause to end an error with.
pub fn suggestion<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let scored = known
        .into_iter()
        .map(|word| (strsim::jaro(given, word), word));
    let best = scored
        .filter(|(score, _)| *score > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or_else(String::new, |(_, word)| format!("; did you mean '{word}'?"))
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
        assert_eq!(
            [number(12), number(1234), number(123_456_789)],
            ["12", "1,234", "123,456,789"]
        );
        assert_eq!(
            [count(1, "page"), count(0, "page"), size(1_500_000)],
            ["1 page", "0 pages", "1.5 MB"]
        );
        assert_eq!(clip("añb", 2), "a");
    }
}

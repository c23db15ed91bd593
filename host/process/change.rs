//! Whether a page says anything other than it did. A new timestamp is no change, but a new price is.

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::Reading;

/// What must differ for a page to have changed: its words, or without any, its bytes.
pub fn gist(reading: &Reading) -> u64 {
    let output = &reading.handled.output;
    match Some(output.words()).filter(|words| !words.is_empty()) {
        Some(words) => of_text([output.title.as_deref().unwrap_or_default(), words]),
        None => xxh3_64(&reading.page.body),
    }
}

fn of_text(texts: [&str; 2]) -> u64 {
    let mut hash = Xxh3::new();
    for line in texts.into_iter().flat_map(str::lines) {
        let words: Vec<_> = line.split_whitespace().map(bare).collect();
        let mut fleeting: Vec<_> = words.iter().map(|word| is_stamp(word) || is_token(word)).collect();
        for (at, pair) in words.windows(2).enumerate() {
            let (first, second) = (pair[0], pair[1]);
            let is_age = (is_number(first) || among(first, "a an")) && among(second.trim_end_matches('s'), UNITS);
            if is_age || is_number(first) && is_month(second) || is_month(first) && is_number(second) {
                fleeting[at..at + 2].fill(true);
            }
        }
        // A year, a weekday or a time zone is part of the stamp that it stands beside.
        for (from, to) in (1..words.len()).map(|at| (at - 1, at)).chain((1..words.len()).rev().map(|at| (at, at - 1))) {
            let is_year = words[to].len() == 4 && is_number(words[to]);
            fleeting[to] |= fleeting[from] && (is_year || is_weekday(words[to]) || among(words[to], BESIDE_STAMPS));
        }
        for (word, _) in words.iter().zip(fleeting).filter(|(_, fleeting)| !fleeting) {
            hash.update(word.as_bytes());
            hash.update(b" ");
        }
    }
    hash.digest()
}

const UNITS: &str = "m millisecond sec second min minute hr hour day week month year";
const BESIDE_STAMPS: &str = "am pm a.m p.m utc gmt ago at today yesterday";

fn bare(word: &str) -> &str {
    word.trim_matches(|c: char| matches!(c, '.' | ',' | ';' | '(' | ')' | '[' | ']'))
}

fn among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

/// The whole of one of these names, or its first three letters.
fn names(word: &str, list: &str) -> bool {
    list.split(' ').any(|name| name.eq_ignore_ascii_case(word) || name[..3].eq_ignore_ascii_case(word))
}

fn is_month(word: &str) -> bool {
    names(word, "january february march april may june july august september october november december")
}

fn is_weekday(word: &str) -> bool {
    names(word, "monday tuesday wednesday thursday friday saturday sunday")
}

fn is_number(word: &str) -> bool {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(word);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}

/// A clock time, a date in figures, or a duration such as `0.031s`.
fn is_stamp(word: &str) -> bool {
    if !word.bytes().any(|byte| byte.is_ascii_digit()) {
        return false;
    }
    let is_clock = |four: &[u8]| matches!(four, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']);
    let is_date = |separator: char| {
        let lengths = word.split(separator).map(|part| part.parse::<u16>().map_or(0, |_| part.len()));
        matches!(lengths.collect::<Vec<_>>()[..], [4, 1 | 2, 1 | 2] | [1 | 2, 1 | 2, 4] | [2, 2, 2])
    };
    word.as_bytes().windows(4).any(is_clock)
        || ['-', '/', '.'].into_iter().any(is_date)
        || word.contains('月') && word.contains('日') && word.chars().count() <= 16
        || word.strip_suffix("ms").or(word.strip_suffix('s')).is_some_and(is_number)
}

/// A request's ID, a nonce or a count of seconds since 1970.
fn is_token(word: &str) -> bool {
    let is_plain = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    is_plain && (digits >= 10 || digits >= 2 && word.len() >= 16)
}

#[cfg(test)]
mod tests {
    use super::of_text;

    fn differ(old: &str, new: &str) -> bool {
        of_text(["Title", &format!("The story.\n{old}")]) != of_text(["Title", &format!("The story.\n{new}")])
    }

    #[test]
    fn a_new_timestamp_is_no_change() {
        for (old, new) in [
            ("Printed at 10:01.", "Printed at 10:02."),
            ("As of 2030-12-31T23:59:59Z", "As of 2031-01-01T00:00:04Z"),
            ("Monday, December 31, 2030 11:59 PM", "Tuesday, January 1, 2031 12:04 AM"),
            ("Date: Mon, 31 Dec 2030 23:59:59 GMT", "Date: Tue, 01 Jan 2031 00:00:04 GMT"),
            ("Stand: 31.12.2030", "Stand: 1.1.2031"),
            ("Posted 59 minutes ago", "Posted an hour ago"),
            ("Made in 0.031s (12 ms)", "Made in 0.027s (9 ms)"),
            ("Ray ID 8f1c2a9b7d3e4f50", "Ray ID 1a2b3c4d5e6f7081"),
            ("更新 2030年12月31日", "更新 2031年1月1日"),
        ] {
            assert!(!differ(old, new), "{old}");
        }
    }

    #[test]
    fn any_other_word_or_number_is() {
        for (old, new) in [
            ("Price 12.50", "Price 13.50"),
            ("Version 1.2.3", "Version 1.2.4"),
            ("Score 2:1", "Score 2:2"),
            ("10:01 Doors open", "10:01 Doors close"),
            ("We may go", "We go"),
            ("Open on Monday", "Open on Tuesday"),
        ] {
            assert!(differ(old, new), "{old}");
        }
    }
}

//! Finds the words that a server may write anew for each request: times, dates, ages and tokens.
//!
//! A deadline or an account number looks just the same. So this only says what *could* be noise, and each caller
//! needs other evidence before it passes over a difference. Names of months and units are known in English only.

/// A line's words without their punctuation, less those that look like a stamp.
pub fn without_stamps(line: &str) -> Vec<&str> {
    let words: Vec<_> = words(line).collect();
    let mut is_stamp: Vec<_> = words
        .iter()
        .map(|word| is_time(word) || is_token(word))
        .collect();
    for (at, pair) in words.windows(2).enumerate() {
        let (first, second) = (pair[0], pair[1]);
        let is_age = (is_number(first) || among(first, "a an"))
            && among(second.trim_end_matches('s'), UNITS);
        if is_age || is_number(first) && is_month(second) || is_month(first) && is_number(second) {
            is_stamp[at..at + 2].fill(true);
        }
    }
    // A year, a weekday or a time zone is part of the stamp that it stands beside.
    for (from, to) in (1..words.len())
        .map(|at| (at - 1, at))
        .chain((1..words.len()).rev().map(|at| (at, at - 1)))
    {
        let is_year = words[to].len() == 4 && is_number(words[to]);
        is_stamp[to] |=
            is_stamp[from] && (is_year || is_weekday(words[to]) || among(words[to], BESIDE_STAMPS));
    }
    words
        .into_iter()
        .zip(is_stamp)
        .filter(|(_, is_stamp)| !is_stamp)
        .map(|(word, _)| word)
        .collect()
}

/// The words that have a digit, and do not look like a stamp.
pub fn numbers(line: &str) -> impl Iterator<Item = &str> {
    without_stamps(line)
        .into_iter()
        .filter(|word| has_digit(word))
}

pub fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split_whitespace().map(bare)
}

pub fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

const UNITS: &str = "m millisecond sec second min minute hr hour day week month year";
const BESIDE_STAMPS: &str = "am pm a.m p.m utc gmt ago at today yesterday";

fn bare(word: &str) -> &str {
    word.trim_matches(|c: char| matches!(c, '.' | ',' | ';' | '(' | ')' | '[' | ']'))
}

fn among(word: &str, list: &str) -> bool {
    list.split(' ')
        .any(|known| known.eq_ignore_ascii_case(word))
}

/// The whole of one of these names, or its first three letters.
fn names(word: &str, list: &str) -> bool {
    list.split(' ')
        .any(|name| name.eq_ignore_ascii_case(word) || name[..3].eq_ignore_ascii_case(word))
}

fn is_month(word: &str) -> bool {
    names(
        word,
        "january february march april may june july august september october november december",
    )
}

fn is_weekday(word: &str) -> bool {
    names(
        word,
        "monday tuesday wednesday thursday friday saturday sunday",
    )
}

fn is_number(word: &str) -> bool {
    let digits = ["st", "nd", "rd", "th"]
        .iter()
        .find_map(|ending| word.strip_suffix(ending))
        .unwrap_or(word);
    !digits.is_empty()
        && digits
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'.')
}

pub fn has_clock_time(word: &str) -> bool {
    word.as_bytes()
        .windows(4)
        .any(|four| matches!(four, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']))
}

/// A clock time, a date in figures, or a duration such as `0.031s`.
fn is_time(word: &str) -> bool {
    if !has_digit(word) {
        return false;
    }
    let is_date = |separator: char| {
        let lengths = word
            .split(separator)
            .map(|part| part.parse::<u16>().map_or(0, |_| part.len()));
        matches!(
            lengths.collect::<Vec<_>>()[..],
            [4, 1 | 2, 1 | 2] | [1 | 2, 1 | 2, 4] | [2, 2, 2]
        )
    };
    has_clock_time(word)
        || ['-', '/', '.'].into_iter().any(is_date)
        || word.contains('月') && word.contains('日') && word.chars().count() <= 16
        || word
            .strip_suffix("ms")
            .or(word.strip_suffix('s'))
            .is_some_and(is_number)
}

/// A request's ID, a nonce or a count of seconds since 1970.
pub fn is_token(word: &str) -> bool {
    let is_plain = word
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    is_plain && (digits >= 10 || digits >= 2 && word.len() >= 16)
}

#[cfg(test)]
mod tests {
    use super::without_stamps;

    fn differ(old: &str, new: &str) -> bool {
        without_stamps(old) != without_stamps(new)
    }

    #[test]
    fn times_dates_and_tokens_are_taken_out() {
        for (old, new) in [
            ("Printed at 10:01.", "Printed at 10:02."),
            ("As of 2030-12-31T23:59:59Z", "As of 2031-01-01T00:00:04Z"),
            (
                "Monday, December 31, 2030 11:59 PM",
                "Tuesday, January 1, 2031 12:04 AM",
            ),
            (
                "Date: Mon, 31 Dec 2030 23:59:59 GMT",
                "Date: Tue, 01 Jan 2031 00:00:04 GMT",
            ),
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
    fn any_other_word_or_number_stays() {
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

//! Finds *stamps*: the words that a server may generate anew for each request, such as times,
//! dates, ages and tokens.
//!
//! A deadline or an account number looks just the same. So this module only says what *could* be
//! noise, and each caller needs other evidence before it ignores a difference. Names of months and
//! units are known in English only.

// Each of these lists is separated by spaces.
const MONTHS: &str =
    "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
/// Units of time without a final `s`, so `m` is for "ms".
const UNITS: &str = "m millisecond sec second min minute hr hour day week month year";
/// Words that are part of a stamp if they are next to one.
const QUALIFIERS: &str = "am pm a.m p.m utc gmt ago at today yesterday";

/// Returns a line's words, without their punctuation and without those that look like a stamp.
pub fn without_stamps(line: &str) -> Vec<&str> {
    let words: Vec<_> = words(line).collect();
    let mut is_stamp: Vec<_> = words
        .iter()
        .map(|word| is_time(word) || is_token(word))
        .collect();
    for (index, pair) in words.windows(2).enumerate() {
        if is_age(pair[0], pair[1]) || is_day_and_month(pair[0], pair[1]) {
            is_stamp[index..index + 2].fill(true);
        }
    }
    // Grow each stamp to the right, and then to the left.
    for index in 1..words.len() {
        is_stamp[index] |= is_stamp[index - 1] && extends_stamp(words[index]);
    }
    for index in (1..words.len()).rev() {
        is_stamp[index - 1] |= is_stamp[index] && extends_stamp(words[index - 1]);
    }
    words
        .into_iter()
        .zip(is_stamp)
        .filter(|(_, is_stamp)| !is_stamp)
        .map(|(word, _)| word)
        .collect()
}

/// Returns the words that have a digit and do not look like a stamp.
pub fn numbers(line: &str) -> impl Iterator<Item = &str> {
    without_stamps(line)
        .into_iter()
        .filter(|word| has_digit(word))
}

/// Returns a line's words, without their punctuation.
pub fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split_whitespace().map(trim_punctuation)
}

pub fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

/// Returns whether a word contains something like `9:41`.
pub fn has_clock_time(word: &str) -> bool {
    word.as_bytes()
        .windows(4)
        .any(|four| matches!(four, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']))
}

/// Returns whether a word looks like a request ID, a nonce or a Unix timestamp.
pub fn is_token(word: &str) -> bool {
    let has_token_alphabet = word
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    has_token_alphabet && (digits >= 10 || (digits >= 2 && word.len() >= 16))
}

fn trim_punctuation(word: &str) -> &str {
    word.trim_matches(|c: char| matches!(c, '.' | ',' | ';' | '(' | ')' | '[' | ']'))
}

fn is_one_of(word: &str, list: &str) -> bool {
    list.split(' ')
        .any(|known| known.eq_ignore_ascii_case(word))
}

/// Returns whether a word is one of these names, or the first three letters of one.
fn is_name_or_abbreviation(word: &str, names: &str) -> bool {
    names
        .split(' ')
        .any(|name| name.eq_ignore_ascii_case(word) || name[..3].eq_ignore_ascii_case(word))
}

/// Matches pairs such as "59 minutes" and "an hour".
fn is_age(amount: &str, unit: &str) -> bool {
    let is_amount = is_number(amount) || is_one_of(amount, "a an");
    is_amount && is_one_of(unit.trim_end_matches('s'), UNITS)
}

/// Matches pairs such as "31 Dec" and "December 31st".
fn is_day_and_month(first: &str, second: &str) -> bool {
    let is_month = |word| is_name_or_abbreviation(word, MONTHS);
    (is_number(first) && is_month(second)) || (is_month(first) && is_number(second))
}

/// Returns whether a word is part of a stamp next to it, as a year, a weekday or a time zone is.
fn extends_stamp(word: &str) -> bool {
    let is_year = word.len() == 4 && is_number(word);
    is_year || is_name_or_abbreviation(word, WEEKDAYS) || is_one_of(word, QUALIFIERS)
}

/// Matches decimals and ordinals, such as `0.5` and `31st`.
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

/// Matches a clock time, a date in figures, or a duration.
fn is_time(word: &str) -> bool {
    has_digit(word)
        && (has_clock_time(word) || is_numeric_date(word) || is_cjk_date(word) || is_duration(word))
}

/// Matches dates such as `2030-12-31`, `1.1.2031` and `12/31/30`.
fn is_numeric_date(word: &str) -> bool {
    let digit_count = |part: &str| part.parse::<u16>().map_or(0, |_| part.len());
    ['-', '/', '.'].into_iter().any(|separator| {
        let lengths: Vec<_> = word.split(separator).map(digit_count).collect();
        matches!(
            lengths[..],
            [4, 1 | 2, 1 | 2] | [1 | 2, 1 | 2, 4] | [2, 2, 2]
        )
    })
}

/// Matches dates such as `2030年12月31日`.
fn is_cjk_date(word: &str) -> bool {
    word.contains('月') && word.contains('日') && word.chars().count() <= 16
}

/// Matches durations such as `0.031s` and `12ms`.
fn is_duration(word: &str) -> bool {
    let amount = word.strip_suffix("ms").or(word.strip_suffix('s'));
    amount.is_some_and(is_number)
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

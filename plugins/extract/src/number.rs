//! Finds a number in a text, however its locale writes it.

use std::fmt;

/// The zero of each script whose digits are in use. Its other digits follow it in Unicode.
const ZEROS: [char; 18] = [
    '0', '٠', '۰', '०', '০', '੦', '૦', '୦', '௦', '౦', '೦', '൦', '๐', '໐', '༠', '၀', '០', '０',
];
/// The languages that write a thousand as `1,000`. Most others write `1.000` or `1 000`.
const COMMA_GROUPING: [&str; 16] = [
    "ar", "bn", "cy", "en", "fil", "ga", "he", "hi", "ja", "ko", "ms", "sw", "ta", "th", "ur", "zh",
];
/// The Arabic decimal separator, which never parts thousands.
const ONLY_DECIMAL: char = '\u{66b}';
/// A longer number would not survive as a double or a 64-bit integer.
const MAX_WHOLE_DIGITS: usize = 19;

pub struct Number {
    is_negative: bool,
    whole: String,
    fraction: String,
    exponent: String,
    /// The mark that was taken to part thousands, if it may as well be a decimal one, as in `1.250`, or
    /// part two numbers, as in `3 100g bars`.
    pub guessed_mark: Option<char>,
}

impl Number {
    /// Reads the first number in a text. `decimal` is its decimal mark, if the user has named it.
    pub fn find(text: &str, decimal: Option<char>) -> Option<Self> {
        let text: String = text.chars().map(to_plain).collect();
        let mut start = text.find(|c: char| c.is_ascii_digit())?;
        // In `.5` the point is the number's, but in `Rs.5` it is not.
        if let Some(before) = text[..start].strip_suffix('.')
            && !before.ends_with(|c: char| c.is_alphabetic() || c == '.')
        {
            start = before.len();
        }
        let (before, text) = text.split_at(start);
        let mut number = Self {
            is_negative: ends_with_minus(before),
            whole: digits(text).into(),
            fraction: String::new(),
            exponent: String::new(),
            guessed_mark: None,
        };
        let rest = number.read_groups(&text[number.whole.len()..], decimal);
        let rest = number.read_fraction(rest, decimal)?;
        number.shift(zeros_of_scale(rest));
        number.whole = number.whole.trim_start_matches('0').into();
        (number.whole.len() <= MAX_WHOLE_DIGITS).then_some(number)
    }

    /// Adds the groups of thousands to the whole part, and returns the text after them.
    fn read_groups<'a>(&mut self, mut rest: &'a str, decimal: Option<char>) -> &'a str {
        let can_start = (1..=3).contains(&self.whole.len()) && !self.whole.starts_with('0');
        let Some(separator) = rest.chars().next().filter(|_| can_start) else {
            return rest;
        };
        if !matches!(separator, '.' | ',' | ' ' | '\'') || Some(separator) == decimal {
            return rest;
        }
        let mut groups = 0;
        while let Some(after) = rest.strip_prefix(separator) {
            let group = digits(after);
            let next = &after[group.len()..];
            // India groups by twos, up to the last three digits.
            let is_lakh = group.len() == 2
                && next
                    .strip_prefix(',')
                    .is_some_and(|it| digits(it).len() >= 2);
            if group.len() != 3 && !(separator == ',' && is_lakh) {
                break;
            }
            self.whole += group;
            groups += 1;
            rest = next;
        }
        if groups == 1 && decimal.is_none() && matches!(separator, '.' | ',' | ' ') {
            self.guessed_mark = Some(separator);
        }
        rest
    }

    /// Reads what follows the whole part, and returns the text after the fraction. Returns `None` if it
    /// shows the text to be no number.
    fn read_fraction<'a>(&mut self, mut rest: &'a str, decimal: Option<char>) -> Option<&'a str> {
        let mut characters = rest.chars();
        let mark = characters.next();
        let after = characters.as_str();
        let fraction = digits(after);
        let is_fraction = match mark {
            _ if fraction.is_empty() => false,
            Some(mark @ ('.' | ',')) if decimal.is_some_and(|it| it != mark) => return None,
            Some('.' | ',' | ONLY_DECIMAL) => true,
            // French shops write 19€99.
            Some('€') => fraction.len() == 2,
            _ => false,
        };
        if is_fraction {
            self.fraction = fraction.trim_end_matches('0').into();
            self.guessed_mark = None;
            rest = &after[fraction.len()..];
            // A date or a version has the same mark again.
            let again = mark.and_then(|mark| rest.strip_prefix(mark));
            if again.is_some_and(|it| !digits(it).is_empty()) {
                return None;
            }
        }
        if let Some(signed) = rest.strip_prefix(['e', 'E']) {
            let unsigned = signed.strip_prefix(['+', '-']).unwrap_or(signed);
            let length = digits(unsigned).len();
            if (1..=2).contains(&length) {
                self.exponent = signed[..signed.len() - unsigned.len() + length].into();
            }
        }
        Some(rest)
    }

    /// Moves the decimal point to the right.
    fn shift(&mut self, places: usize) {
        let fraction = format!("{:0<places$}", self.fraction);
        self.whole += &fraction[..places];
        self.fraction = fraction[places..].into();
    }

    pub fn is_integer(&self) -> bool {
        self.fraction.is_empty() && self.exponent.is_empty()
    }
}

/// Formats it as JSON, with the digits that the page has.
impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let is_zero = self.whole.is_empty() && self.fraction.is_empty();
        let sign = if self.is_negative && !is_zero {
            "-"
        } else {
            ""
        };
        write!(out, "{sign}{:0>1}", self.whole)?;
        for (mark, part) in [('.', &self.fraction), ('e', &self.exponent)] {
            if !part.is_empty() {
                write!(out, "{mark}{part}")?;
            }
        }
        Ok(())
    }
}

/// Whether a language, such as `de-AT`, is known to part thousands with this mark.
pub fn groups_with(language: &str, mark: char) -> bool {
    let primary = language.split(['-', '_']).next().unwrap_or_default();
    let uses_commas = COMMA_GROUPING.contains(&&*primary.to_ascii_lowercase());
    !primary.is_empty() && uses_commas == (mark == ',')
}

/// Returns the power of ten that the text after a number names, as in `5k` and `1.5 million`. A letter
/// counts only if it touches the number, since `5 K` and `5 M` are units, and so is `5m`.
fn zeros_of_scale(after: &str) -> usize {
    let spaced = after.trim_start();
    let word = spaced
        .split(|c: char| !c.is_alphanumeric())
        .next()
        .unwrap_or_default();
    match (word, word.to_lowercase().as_str()) {
        ("k" | "K", _) if spaced == after => 3,
        ("M", _) if spaced == after => 6,
        (_, "thousand" | "tsd") => 3,
        (_, "million" | "millions" | "millionen" | "millones" | "mio" | "mln") => 6,
        (_, "bn" | "billion" | "milliard" | "milliards" | "milliarde" | "milliarden" | "mrd") => 9,
        _ => 0,
    }
}

fn to_plain(character: char) -> char {
    match character {
        '−' | '–' | '－' => '-',
        '’' | 'ʼ' | '\u{66c}' => '\'',
        '，' => ',',
        '．' => '.',
        _ if character.is_whitespace() => ' ',
        _ => ZEROS
            .iter()
            .find_map(|zero| {
                char::from_digit(u32::from(character).checked_sub(u32::from(*zero))?, 10)
            })
            .unwrap_or(character),
    }
}

fn digits(text: &str) -> &str {
    &text[..text.bytes().take_while(u8::is_ascii_digit).count()]
}

/// Whether a minus leads to the number, as in `-5` and `-$5`, but not in `A-5` or `Saw - 5`.
fn ends_with_minus(before: &str) -> bool {
    let is_currency = |c| matches!(c, '$' | '£' | '¥' | '\u{20a0}'..='\u{20c0}');
    let before = before.trim_end_matches(is_currency).strip_suffix('-');
    before.is_some_and(|it| !it.ends_with(char::is_alphanumeric))
}

//! A sum of money, and the ways in which locales write one.

use std::fmt;
use std::iter::repeat;

/// In a line's text, this marks where one text node ends and the next begins.
pub const SEAM: char = '\t';

const MAX_DIGITS: usize = 12;

/// A positive sum in thousandths, the smallest part that a currency has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Amount(u64);

impl Amount {
    fn new(whole: &str, fraction: &str) -> Option<Self> {
        if whole.len() > MAX_DIGITS {
            return None;
        }
        // The fourth place is for rounding a sum that went through floating point.
        let places = fraction.bytes().chain(repeat(b'0')).take(4);
        let scaled = whole
            .bytes()
            .chain(places)
            .fold(0, |sum, digit| 10 * sum + u64::from(digit - b'0'));
        let thousandths = (scaled + 5) / 10;
        (thousandths > 0).then_some(Self(thousandths))
    }

    /// Reads a number as programs write it, with nothing but a decimal point.
    pub fn from_decimal(text: &str) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let mut bytes = whole.bytes().chain(fraction.bytes());
        bytes
            .all(|byte| byte.is_ascii_digit())
            .then(|| Self::new(whole, fraction))?
    }

    pub fn times(self, factor: u64) -> Self {
        Self(self.0 * factor)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (self.0 / 1_000, self.0 % 1_000) {
            (whole, 0) => write!(formatter, "{whole}"),
            (whole, part) if part % 10 == 0 => write!(formatter, "{whole}.{:02}", part / 10),
            (whole, part) => write!(formatter, "{whole}.{part:03}"),
        }
    }
}

/// A number as a page shows it.
pub struct Number {
    whole: String,
    fraction: String,
    /// Whether it has one point or comma, before three digits: `1.250` can be read in two ways.
    is_ambiguous: bool,
    /// The length of its text in bytes.
    pub length: usize,
}

impl Number {
    /// Reads the number that starts `text`.
    pub fn read(text: &str) -> Self {
        let mut number = Self {
            whole: digits(text).into(),
            fraction: String::new(),
            is_ambiguous: false,
            length: digits(text).len(),
        };
        let mut grouped_by = None;
        while let Some((separator, start)) = separator_at(text, number.length) {
            let run = digits(&text[start..]);
            let is_mark = matches!(separator, '.' | ',');
            // India groups by twos, up to the last three digits.
            let is_lakh = separator == ',' && run.len() == 2 && {
                let rest = text[start + 2..].strip_prefix(',');
                rest.is_some_and(|rest| digits(rest).len() >= 2)
            };
            let can_group = match grouped_by {
                Some(earlier) => earlier == separator,
                None => number.whole.len() <= 3 && number.whole != "0" && separator != SEAM,
            };
            if can_group && (run.len() == 3 || is_lakh) {
                number.is_ambiguous = is_mark && grouped_by.is_none();
                grouped_by = Some(separator);
                number.whole += run;
                number.length = start + run.len();
                continue;
            }
            // Cents are often raised, in an element of their own and with no mark.
            if is_mark || (separator == SEAM && is_cents(&text[start..])) {
                number.is_ambiguous = false;
                number.fraction = run.into();
                number.length = start + run.len();
            }
            break;
        }
        number
    }

    /// Takes cents from the start of `text`, as after the sign in `19€99`. Returns their length.
    pub fn take_cents(&mut self, text: &str) -> usize {
        let rest = text.trim_start_matches(SEAM);
        if !self.fraction.is_empty() || !is_cents(rest) {
            return 0;
        }
        self.fraction = digits(rest).into();
        text.len() - rest.len() + self.fraction.len()
    }

    pub fn amount(&self, currency: Option<&str>) -> Option<Amount> {
        let has_thousandths = matches!(currency, Some("BHD" | "JOD" | "KWD" | "OMR" | "TND"));
        if self.is_ambiguous && has_thousandths {
            let (whole, fraction) = self.whole.split_at(self.whole.len() - 3);
            return Amount::new(whole, fraction);
        }
        Amount::new(&self.whole, &self.fraction)
    }
}

fn digits(text: &str) -> &str {
    &text[..text.bytes().take_while(u8::is_ascii_digit).count()]
}

fn is_cents(text: &str) -> bool {
    digits(text).len() == 2 && !text[2..].starts_with(['%', '.', ','])
}

/// Returns what parts the digits before `at` from further ones, and where those start.
fn separator_at(text: &str, at: usize) -> Option<(char, usize)> {
    let length = text[at..].find(|c| !matches!(c, '.' | ',' | '\'' | '’' | ' ' | SEAM))?;
    let between = &text[at..at + length];
    let mut marks = between.chars().filter(|c| !matches!(*c, ' ' | SEAM));
    let separator = match (marks.next(), marks.next()) {
        // Without a seam, a mark and a space are punctuation.
        (Some(mark), None) if between.contains(SEAM) || !between.contains(' ') => mark,
        (None, _) if between.contains(SEAM) => SEAM,
        (None, _) => ' ',
        _ => return None,
    };
    (!digits(&text[at + length..]).is_empty()).then_some((separator, at + length))
}

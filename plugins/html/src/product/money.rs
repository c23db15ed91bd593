//! Finds sums of money in text.

use std::iter::from_fn;
use std::ops::Range;

use super::amount::{Amount, Number, SEAM};
use super::currency::Sign;

const GAP: [char; 2] = [' ', SEAM];

/// A number in a text, with the currency's sign if it has one.
pub struct Sum {
    pub amount: Amount,
    pub sign: Option<Sign>,
    /// The place of the number with its sign.
    pub range: Range<usize>,
    pub first_digit: usize,
}

/// Returns each positive number in `text`.
pub fn sums(text: &str) -> impl Iterator<Item = Sum> {
    let mut at = 0;
    from_fn(move || {
        loop {
            let from = at;
            let first_digit = from + text[from..].find(|c: char| c.is_ascii_digit())?;
            let mut number = Number::read(&text[first_digit..]);
            let mut range = first_digit..first_digit + number.length;
            let before = text[from..first_digit].trim_end_matches(GAP);
            let mut sign = Sign::ending(before);
            let after = without_dash(&text[range.end..]).trim_start_matches(GAP);
            match (&mut sign, Sign::starting(after)) {
                (Some(sign), later) => {
                    range.start = from + before.len() - sign.length;
                    // As in `$25 CAD`.
                    let code = later.filter(|later| later.length == 3).and_then(|l| l.code);
                    sign.code = sign.code.or(code);
                }
                (None, Some(later)) => {
                    let rest = &after[later.length..];
                    let cents = match later.code {
                        Some("EUR") => number.take_cents(rest),
                        _ => 0,
                    };
                    // In `2 $30`, the sign is that of the next number.
                    if cents > 0 || !rest.starts_with(|c: char| c.is_ascii_digit()) {
                        sign = Some(later);
                        range.end = text.len() - rest.len() + cents;
                    }
                }
                (None, None) => {}
            }
            at = range.end;
            if let Some(amount) = number.amount(sign.and_then(|sign| sign.code)) {
                return Some(Sum {
                    amount,
                    sign,
                    range,
                    first_digit,
                });
            }
        }
    })
}

/// Skips the dash that stands for no cents, as in `19,- €`.
fn without_dash(text: &str) -> &str {
    let rest = text.trim_start_matches(SEAM).strip_prefix([',', '.', ':']);
    match rest {
        Some(rest) if rest.starts_with(['-', '–']) => rest.trim_start_matches(['-', '–']),
        _ => text,
    }
}

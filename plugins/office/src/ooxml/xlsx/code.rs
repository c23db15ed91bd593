//! Applies a format code such as `#,##0.00`, and makes up for where `ssfmt` differs from Excel.

use ssfmt::{FormatOptions, NumberFormat};

/// Excel's own limit.
const MAX_CODE_BYTES: usize = 255;
const SECONDS_PER_DAY: f64 = 86_400.0;
/// Beyond ten decimals, the library writes zeros in place of the digits.
const TOO_MANY_DECIMALS: &str = ".00000000000";

pub struct Code {
    format: NumberFormat,
    shows_whole_seconds: bool,
    /// Whether it shows thousands or millions, as `0,` does.
    is_scaled: bool,
}

impl Code {
    /// Returns `None` for a code under which the number is best shown as it is.
    pub fn parse(code: &str) -> Option<Self> {
        let is_general = code.eq_ignore_ascii_case("general") || matches!(code, "" | "@");
        if is_general || code.len() > MAX_CODE_BYTES || code.contains(TOO_MANY_DECIMALS) {
            return None;
        }
        let format = NumberFormat::parse(code).ok()?;
        Some(Self {
            shows_whole_seconds: format.is_date_format() && !code.contains(".0"),
            is_scaled: code
                .split(',')
                .skip(1)
                .any(|rest| !rest.starts_with(['#', '0'])),
            format,
        })
    }

    pub fn show(&self, number: f64, options: &FormatOptions) -> Option<String> {
        let number = if self.shows_whole_seconds {
            // The library would round a time up to midnight, and keep the day before.
            (number * SECONDS_PER_DAY).round() / SECONDS_PER_DAY
        } else if number.fract() != 0.0 || (self.is_scaled && number != 0.0) {
            // 1.005 is stored as a little less, yet Excel rounds it up. The library also cuts a
            // whole number off when it scales it, and rounds any other.
            number.abs().next_up().copysign(number)
        } else {
            number
        };
        let shown = self.format.try_format(number, options).ok()?;
        // A date that is out of range comes back empty.
        (!shown.is_empty() || !self.format.is_date_format()).then_some(shown)
    }
}

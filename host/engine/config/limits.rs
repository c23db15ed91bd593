//! The values of `--max-time`, `--max-bytes` and `--max-rate`.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use super::values::{DiskSize, DurationArg, serde_as_text};

/// A slower crawl could not even send its requests in time.
const MIN_BYTES_PER_SECOND: u64 = 1000;

/// A limit, or `none`, so that one from a file or from an earlier run can be lifted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit<T>(pub Option<T>);

impl<T: FromStr<Err = String>> FromStr for Limit<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().eq_ignore_ascii_case("none") {
            return Ok(Self(None));
        }
        match text.parse() {
            Ok(limit) => Ok(Self(Some(limit))),
            Err(problem) => Err(format!("{problem}, or none")),
        }
    }
}

impl<T: fmt::Display> fmt::Display for Limit<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Some(limit) => limit.fmt(f),
            None => f.write_str("none"),
        }
    }
}

/// How long a run may take. It is not zero, which other tools take to mean no limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RunTime(pub Duration);

impl FromStr for RunTime {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // To humantime, `30M` would be months.
        match text.to_lowercase().parse() {
            Ok(DurationArg(time)) if !time.is_zero() => Ok(Self(time)),
            _ => Err(format!(
                "'{text}' is not a time above 0 and up to a year; write it like 90s, 30m or 2h"
            )),
        }
    }
}

impl fmt::Display for RunTime {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        DurationArg(self.0).fmt(f)
    }
}

/// Bytes a second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate(pub u64);

impl FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match parse_rate(text.trim()) {
            Some(rate) if rate >= MIN_BYTES_PER_SECOND => Ok(Self(rate)),
            _ => Err(format!(
                "'{text}' is not a rate of at least 1KB a second; write it like 500KB, 2MB/s or 10Mbit"
            )),
        }
    }
}

fn parse_rate(text: &str) -> Option<u64> {
    let without = |text: &str, endings: &[&str]| {
        let lower = text.to_ascii_lowercase();
        let ending = endings.iter().find(|ending| lower.ends_with(*ending))?;
        Some(text[..text.len() - ending.len()].to_owned())
    };
    let amount = without(text, &["/s", "/sec", "/second", "ps"]).unwrap_or(text.into());
    // `Mbps`, `mbps` and `Mb/s` are bits. Whoever writes `mb` does not mean anything by its case.
    let is_small_b =
        text.ends_with("bps") || ["Kb", "Mb", "Gb"].iter().any(|b| amount.ends_with(b));
    let bit_endings: &[&str] = if is_small_b { &["b"] } else { &["bit", "bits"] };
    let size = |text: &str| text.parse().ok().map(|size: DiskSize| size.0);
    match without(&amount, bit_endings) {
        Some(bits) => Some(size(&bits)? / 8),
        None => size(&amount),
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

serde_as_text!(Limit<RunTime>, Limit<DiskSize>, Limit<Rate>);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_are_read_as_people_write_them() {
        let rate = |text: &str| text.parse::<Rate>().ok().map(|rate| rate.0);
        for bytes in [
            "2000000", "2m", "2M", "2MB", "2 MB/s", "2mb/s", "2MBps", "2000k",
        ] {
            assert_eq!(rate(bytes), Some(2_000_000), "{bytes}");
        }
        for bits in [
            "16Mbit",
            "16 Mbit/s",
            "16Mbps",
            "16mbps",
            "16Mb/s",
            "0.016Gbit",
        ] {
            assert_eq!(rate(bits), Some(2_000_000), "{bits}");
        }
        assert_eq!(rate("1MiB/s"), Some(1 << 20));
        for bad in ["", "0", "5", "-1M", "fast", "2MB/h", "ps", "é"] {
            assert_eq!(rate(bad), None, "{bad}");
        }
    }

    #[test]
    fn a_run_time_is_never_zero_or_months() {
        let seconds = |text: &str| text.parse::<RunTime>().ok().map(|time| time.0.as_secs());
        for text in ["5400", "90m", "90M", "90 min", "1h30m", "1.5h"] {
            assert_eq!(seconds(text), Some(5400), "{text}");
        }
        assert_eq!(seconds("0"), None);
    }
}

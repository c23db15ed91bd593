//! Values that read the same on the command line and in a TOML file.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use crawlhost_util::clock::{Time, parse_w3c};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

/// Stands for a password in a crawl's remembered settings.
pub(super) const NOT_STORED: &str = "not-stored";

const MAX_DURATION: Duration = Duration::from_hours(365 * 24);
/// Each may be followed by a `b`.
const SIZE_UNITS: [(&str, f64); 9] = [
    ("", 1.0),
    ("k", 1e3),
    ("m", 1e6),
    ("g", 1e9),
    ("t", 1e12),
    ("ki", 1024.0),
    ("mi", 1_048_576.0),
    ("gi", 1_073_741_824.0),
    ("ti", 1_099_511_627_776.0),
];

/// The format of the lines on standard error.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

/// A length of time: seconds, or a number with a unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DurationArg(pub Duration);

impl FromStr for DurationArg {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let duration = match text.trim().parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => humantime::parse_duration(text).ok(),
        };
        match duration {
            Some(duration) if duration <= MAX_DURATION => Ok(Self(duration)),
            _ => Err(format!(
                "'{text}' is not a length of time; write seconds such as 0.5, or 200ms, 2m, 1h"
            )),
        }
    }
}

impl fmt::Display for DurationArg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.0.as_secs_f64())
    }
}

/// A point in time: a date, or an age that is counted back from now.
#[derive(Clone, Copy)]
pub struct TimeArg(pub Time);

impl FromStr for TimeArg {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(date) = parse_w3c(text) {
            return Ok(Self(date));
        }
        // A bare number could be a year, days or seconds, and a wrong guess would prune everything.
        let has_unit = text.contains(char::is_alphabetic);
        if has_unit && let Ok(age) = humantime::parse_duration(text) {
            let then = SystemTime::now().checked_sub(age);
            return Ok(Self(then.map_or(Time(0), Into::into)));
        }
        Err(format!(
            "'{text}' is not a time; write a date such as 2030-01-31 or 2030-01-31T12:00Z, or an age such as 90d"
        ))
    }
}

/// A number of bytes, from 1 up to `MAX_GIB` GiB.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size<const MAX_GIB: u64 = 1>(pub u64);

pub type DiskSize = Size<1_000_000>;

impl<const MAX_GIB: u64> FromStr for Size<MAX_GIB> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match parse_bytes(text) {
            Some(bytes) if (1..=MAX_GIB << 30).contains(&bytes) => Ok(Self(bytes)),
            _ => Err(format!(
                "'{text}' is not a size from 1 byte to {MAX_GIB} GiB; write it like 500KB or 10MB"
            )),
        }
    }
}

fn parse_bytes(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = text[number.len()..].trim_end_matches('b');
    let (_, factor) = SIZE_UNITS.iter().find(|(name, _)| *name == unit)?;
    let number: f64 = number.trim().parse().ok()?;
    Some((number * factor) as u64)
}

impl<const MAX_GIB: u64> fmt::Display for Size<MAX_GIB> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.0)
    }
}

/// A count, or `none`, so that a remembered limit can be lifted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CountArg(pub Option<u64>);

impl FromStr for CountArg {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("none") {
            return Ok(Self(None));
        }
        match text.trim().replace('_', "").parse() {
            Ok(count) => Ok(Self(Some(count))),
            Err(_) => Err(format!(
                "'{text}' is not a count; write it like 5000, or none"
            )),
        }
    }
}

impl fmt::Display for CountArg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            Some(count) => write!(f, "{count}"),
            None => f.write_str("none"),
        }
    }
}

/// The address on which to serve the dashboard.
#[derive(Clone, Debug, PartialEq)]
pub struct Listen {
    pub host: String,
    pub port: u16,
}

impl FromStr for Listen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (host, port) = text.trim().rsplit_once(':').unwrap_or(("", text.trim()));
        let host = if host.is_empty() {
            "127.0.0.1".into()
        } else {
            host.to_lowercase()
        };
        match port.parse() {
            Ok(port) if !host.contains('/') => Ok(Self { host, port }),
            _ => Err(format!(
                "'{text}' is not a port or an address with one; write it like 9090 or 0.0.0.0:9090"
            )),
        }
    }
}

impl fmt::Display for Listen {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// Implements serde by way of `Display` and `FromStr`. A file may also give a bare number.
macro_rules! serde_as_text {
    ($($type:ty),*) => {$(
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(&self.to_string())
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = match serde::Deserialize::deserialize(deserializer)? {
                    toml::Value::String(text) => text,
                    number => number.to_string(),
                };
                text.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

pub(super) use serde_as_text;

serde_as_text!(DurationArg, Listen, Size, DiskSize, CountArg);

/// Deserializes a list of strings. A file may give a list of one as just the value.
pub(super) fn list<'de, D: Deserializer<'de>, T: From<String>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    let items = match toml::Value::deserialize(deserializer)? {
        toml::Value::Array(items) => items,
        item => vec![item],
    };
    items
        .into_iter()
        .map(|item| match item {
            toml::Value::String(text) => Ok(text.into()),
            _ => Err(D::Error::custom(
                "expected text in quotes, or a list of such",
            )),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_and_sizes_take_units() {
        for text in ["0.5", "500ms"] {
            assert_eq!(text.parse(), Ok(DurationArg(Duration::from_millis(500))));
        }
        for text in ["2048", "2 KiB", "2.048kb"] {
            assert_eq!(text.parse::<Size>(), Ok(Size(2048)));
        }
        assert!("2GB".parse::<Size>().is_err());
        assert!("2GB".parse::<DiskSize>().is_ok());
    }

    #[test]
    fn what_is_no_plain_number_is_refused() {
        for text in ["-1", "NaN", "inf", "1,5", "soon", ""] {
            assert!(text.parse::<DurationArg>().is_err(), "{text}");
            assert!(text.parse::<Size>().is_err(), "{text}");
            assert!(text.parse::<CountArg>().is_err(), "{text}");
        }
    }
}

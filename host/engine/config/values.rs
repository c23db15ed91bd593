//! Values that read the same on the command line and in a TOML file.

use std::str::FromStr;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use crawlhost_util::clock::{Time, parse_w3c};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use url::Url;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DurationArg(pub Duration);

impl FromStr for DurationArg {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let span = match text.trim().parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => humantime::parse_duration(text).ok(),
        };
        let span = span.filter(|span| *span <= Duration::from_hours(365 * 24));
        span.map(Self).ok_or_else(|| {
            format!("'{text}' is not a length of time; write seconds such as 0.5, or 200ms, 2m, 1h")
        })
    }
}

/// A date, or an age that is counted back from now.
#[derive(Clone, Copy)]
pub struct TimeArg(pub Time);

impl FromStr for TimeArg {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A bare number could be a year, days or seconds, and a wrong guess would prune everything.
        let age = humantime::parse_duration(text)
            .ok()
            .filter(|_| text.contains(char::is_alphabetic));
        let ago = age.map(|age| {
            SystemTime::now()
                .checked_sub(age)
                .map_or(Time(0), Into::into)
        });
        parse_w3c(text).or(ago).map(Self).ok_or_else(|| {
            format!(
                "'{text}' is not a time; write a date such as 2030-01-31 or 2030-01-31T12:00Z, or an age such as 90d"
            )
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size<const MAX_GIB: u64 = 1>(pub u64);

pub type DiskSize = Size<1_000_000>;

impl<const MAX_GIB: u64> FromStr for Size<MAX_GIB> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_ascii_lowercase();
        let number = lower.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let units = [
            ("", 1.0),
            ("k", 1e3),
            ("m", 1e6),
            ("g", 1e9),
            ("ki", 1024.0),
            ("mi", 1_048_576.0),
            ("gi", 1_073_741_824.0),
        ];
        let unit = units
            .iter()
            .find(|(name, _)| *name == lower[number.len()..].trim_end_matches('b'));
        let bytes = number
            .trim()
            .parse::<f64>()
            .ok()
            .zip(unit)
            .map(|(number, (_, unit))| (number * unit) as u64);
        let bytes = bytes.filter(|bytes| (1..=MAX_GIB << 30).contains(bytes));
        bytes.map(Self).ok_or_else(|| {
            format!(
                "'{text}' is not a size from 1 byte to {MAX_GIB} GiB; write it like 500KB or 10MB"
            )
        })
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
        let count = text.trim().replace('_', "").parse();
        count
            .map(|count| Self(Some(count)))
            .map_err(|_| format!("'{text}' is not a count; write it like 5000, or none"))
    }
}

/// Where to serve.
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
        let port = port.parse().ok().filter(|_| !host.contains('/'));
        port.map(|port| Self { host, port }).ok_or_else(|| {
            format!(
                "'{text}' is not a port or an address with one; write it like 9090 or 0.0.0.0:9090"
            )
        })
    }
}

macro_rules! as_text {
    ($($type:ty => $show:expr),*) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let show: fn(&$type) -> String = $show;
                serializer.serialize_str(&show(self))
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                match toml::Value::deserialize(deserializer)? {
                    toml::Value::String(text) => text.parse(),
                    number => number.to_string().parse(),
                }
                .map_err(D::Error::custom)
            }
        }
    )*};
}

as_text!(
    DurationArg => |span| span.0.as_secs_f64().to_string(),
    Listen => |listen| format!("{}:{}", listen.host, listen.port),
    Size => |size| size.0.to_string(),
    DiskSize => |size| size.0.to_string(),
    CountArg => |limit| limit.0.map_or("none".into(), |count| count.to_string())
);

/// Lets a file give a list of one as just the value.
pub fn list<'de, D: Deserializer<'de>, T: From<String>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    let items = match toml::Value::deserialize(deserializer)? {
        toml::Value::Array(items) => items,
        item => vec![item],
    };
    let text = |item: toml::Value| item.as_str().map(|text| text.to_owned().into());
    items
        .into_iter()
        .map(text)
        .collect::<Option<_>>()
        .ok_or_else(|| D::Error::custom("expected text in quotes, or a list of such"))
}

/// `PLUGIN.KEY=VALUE`, split at the `=`.
pub fn assignment(text: &str) -> anyhow::Result<(String, String)> {
    let has_both = |key: &str| {
        key.split_once('.')
            .is_some_and(|(plugin, key)| !plugin.is_empty() && !key.is_empty())
    };
    let (key, value) =
        (text.split_once('=').filter(|(key, _)| has_both(key))).with_context(|| {
            format!("--set {text}: write it as PLUGIN.KEY=VALUE, like keywords.words=rust")
        })?;
    Ok((key.trim().into(), value.into()))
}

pub fn proxy_url(text: &str) -> Option<Url> {
    Url::parse(&format!(
        "{}{text}",
        if text.contains("://") { "" } else { "http://" }
    ))
    .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_and_sizes_take_units() {
        assert_eq!(
            ["0.5", "500ms"].map(str::parse),
            [
                Ok(DurationArg(Duration::from_millis(500))),
                Ok(DurationArg(Duration::from_millis(500)))
            ]
        );
        assert_eq!(
            ["2048", "2 KiB", "2.048kb"].map(|text| text.parse::<Size>().unwrap().0),
            [2048; 3]
        );
        assert!("2GB".parse::<Size>().is_err() && "2GB".parse::<DiskSize>().is_ok());
        for text in ["-1", "NaN", "inf", "1,5", "soon", ""] {
            assert!(
                text.parse::<DurationArg>().is_err()
                    && text.parse::<Size>().is_err()
                    && text.parse::<CountArg>().is_err(),
                "{text}"
            );
        }
    }
}

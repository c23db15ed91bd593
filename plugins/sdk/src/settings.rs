//! The values that the user gave a plugin's settings.

use std::fmt::Display;
use std::str::FromStr;

use crate::Result;

/// The values of the settings that the [`Manifest`](crate::Manifest) declares.
#[derive(Debug)]
pub struct Settings(pub(crate) Vec<(String, String)>);

impl Settings {
    /// The last value given, or else the default. The error names the setting and quotes the value.
    pub fn get<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        let Some(value) = self.all(name).last() else {
            return Ok(None);
        };
        match value.parse() {
            Ok(parsed) => Ok(Some(parsed)),
            Err(error) => Err(format!("setting `{name}` cannot be `{value}`: {error}").into()),
        }
    }

    /// Like [`get`](Self::get), for a setting that has a default or that the user must give.
    pub fn require<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T> {
        self.get(name)?
            .ok_or_else(|| format!("setting `{name}` is needed; give it with --set").into())
    }

    /// Every value of a setting that may be repeated, in the order given.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(move |(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }
}

use std::fmt::Display;
use std::str::FromStr;

use crate::Result;

/// The values of the settings that the [`Manifest`](crate::Manifest) declares.
#[derive(Debug)]
pub struct Settings(pub(crate) Vec<(String, String)>);

impl Settings {
    /// The last value given, or else the default. The error names the setting and quotes the value.
    pub fn get<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        let parse = |value: &str| {
            value
                .parse()
                .map_err(|error| format!("setting `{name}` cannot be `{value}`: {error}"))
        };
        Ok(self.all(name).last().map(parse).transpose()?)
    }

    /// Like [`get`](Self::get), for a setting that has a default or that the user must give.
    pub fn require<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T> {
        Ok(self
            .get(name)?
            .ok_or_else(|| format!("setting `{name}` is needed; give it with --set"))?)
    }

    /// Every value of a setting that may be repeated, in the order given.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(move |(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }
}

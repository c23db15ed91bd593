//! Takes a JSON object apart, so that every error names its field and no field goes unnoticed.

use std::ops::RangeInclusive;
use std::time::Duration;

use crawlhost_model::input;
use crawlhost_util::format::{clip, number, suggestion};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::{ApiError, ApiResult};
use crate::limits::{MAX_ITEM_BYTES, MAX_LIST_ITEMS};

pub const NEEDS_MODEL: &str = "it needs a language model";

pub struct Fields {
    /// The path to this object, as in `scrapeOptions.`
    prefix: String,
    rest: Map<String, Value>,
    /// The names that have been asked for, from which to suggest one.
    known: Vec<&'static str>,
}

impl Fields {
    pub fn of_body(body: &[u8]) -> ApiResult<Self> {
        let rest = serde_json::from_slice(body).map_err(|error| {
            let cause = error.to_string();
            ApiError::bad_request(format!(
                "the body is not a JSON object ({}); send one such as {{\"url\": \"https://example.com/\"}}",
                clip(&cause, 200)
            ))
        })?;
        let mut fields = Self {
            prefix: String::new(),
            rest,
            known: Vec::new(),
        };
        fields.ignore(&["origin", "integration", "auditMetadata"]);
        Ok(fields)
    }

    /// Reads a value that is an object, or else a string that stands for `{short_for: string}`.
    pub fn nested(&self, name: &str, value: Value, short_for: &str) -> ApiResult<Self> {
        let rest = match value {
            Value::Object(object) => object,
            Value::String(_) if !short_for.is_empty() => {
                Map::from_iter([(short_for.into(), value)])
            }
            _ => return Err(self.invalid(name, "it must be an object")),
        };
        Ok(Self {
            prefix: format!("{}.", self.path(name)),
            rest,
            known: Vec::new(),
        })
    }

    pub fn path(&self, name: &str) -> String {
        format!("{}{}", self.prefix, clip(name, 100))
    }

    pub fn invalid(&self, name: &str, problem: &str) -> ApiError {
        ApiError::bad_request(format!("{}: {}", self.path(name), clip(problem, 500)))
    }

    /// Takes a field out. A `null` counts as not given.
    pub fn take<T: DeserializeOwned>(&mut self, name: &'static str) -> ApiResult<Option<T>> {
        self.known.push(name);
        let value = self.rest.remove(name).unwrap_or_default();
        serde_json::from_value(value).map_err(|error| self.invalid(name, &error.to_string()))
    }

    pub fn require<T: DeserializeOwned>(&mut self, name: &'static str) -> ApiResult<T> {
        self.take(name)?
            .ok_or_else(|| self.invalid(name, "it is missing, and must be given"))
    }

    pub fn url(&mut self, name: &'static str) -> ApiResult<(String, String)> {
        let given: String = self.require(name)?;
        let url = parse_url(&given).map_err(|problem| self.invalid(name, &problem))?;
        Ok((given, url))
    }

    /// Takes an object, which is empty if it was not given.
    pub fn object(&mut self, name: &'static str) -> ApiResult<Self> {
        let value = self.take(name)?.unwrap_or(Value::Object(Map::new()));
        self.nested(name, value, "")
    }

    pub fn list<T: DeserializeOwned>(&mut self, name: &'static str) -> ApiResult<Option<Vec<T>>> {
        let list: Option<Vec<T>> = self.take(name)?;
        if list
            .as_ref()
            .is_some_and(|list| list.len() > MAX_LIST_ITEMS)
        {
            return Err(self.invalid(name, &format!("give at most {MAX_LIST_ITEMS} items")));
        }
        Ok(list)
    }

    /// Takes a list of strings, without the empty ones.
    pub fn texts(&mut self, name: &'static str) -> ApiResult<Vec<String>> {
        let mut texts: Vec<String> = self.list(name)?.unwrap_or_default();
        if texts.iter().any(|text| text.len() > MAX_ITEM_BYTES) {
            return Err(self.invalid(name, "an item is over 8 KiB; shorten it"));
        }
        texts.retain(|text| !text.trim().is_empty());
        Ok(texts)
    }

    pub fn number(
        &mut self,
        name: &'static str,
        range: RangeInclusive<u64>,
    ) -> ApiResult<Option<f64>> {
        let given: Option<f64> = self.take(name)?;
        let (least, most) = range.into_inner();
        if given.is_some_and(|given| given < least as f64 || given > most as f64) {
            return Err(self.invalid(
                name,
                &format!("give a number from {least} to {}", number(most)),
            ));
        }
        Ok(given)
    }

    pub fn count(
        &mut self,
        name: &'static str,
        range: RangeInclusive<u64>,
    ) -> ApiResult<Option<u64>> {
        Ok(self.number(name, range)?.map(|count| count as u64))
    }

    pub fn millis(
        &mut self,
        name: &'static str,
        least: u64,
        most: Duration,
    ) -> ApiResult<Option<Duration>> {
        let millis = self.count(name, least..=most.as_millis() as u64)?;
        Ok(millis.map(Duration::from_millis))
    }

    /// Drops options that cannot change the result.
    pub fn ignore(&mut self, names: &[&str]) {
        for name in names {
            self.rest.remove(*name);
        }
    }

    /// Fails if an option that we lack is switched on.
    pub fn refuse(&mut self, name: &str, reason: &str) -> ApiResult<()> {
        match self.rest.remove(name) {
            Some(value) if !is_off(&value) => Err(ApiError::unsupported(self.path(name), reason)),
            _ => Ok(()),
        }
    }

    /// Fails if an option that nobody has asked for is switched on.
    pub fn finish(self) -> ApiResult<()> {
        let Some((name, _)) = self.rest.iter().find(|(_, value)| !is_off(value)) else {
            return Ok(());
        };
        let mut error = ApiError::unsupported(self.path(name), "crawlhost has no such option here");
        error.message += &suggestion(clip(name, 100), self.known.iter().copied());
        Err(error)
    }
}

/// Clients send many options with such a value unasked.
fn is_off(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(list) => list.is_empty(),
        Value::Object(object) => object.values().all(is_off),
        Value::Bool(true) | Value::Number(_) => false,
    }
}

/// Returns the URL to fetch, or what is wrong with the text.
pub fn parse_url(given: &str) -> Result<String, String> {
    if given.len() > MAX_ITEM_BYTES {
        return Err("it is longer than 2,048 bytes".into());
    }
    // The command line's advice for this is to use files that a caller cannot reach.
    if url::Url::parse(given)
        .is_ok_and(|url| !url.username().is_empty() || url.password().is_some())
    {
        return Err("it holds a user name or password; send an Authorization in headers".into());
    }
    input::seed(given)
}

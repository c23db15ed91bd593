//! Settings for one host or domain, and the headers that are never stored.

use std::num::NonZeroU32;

use anyhow::{Context, Result, bail};
use crawlhost_core::frontier::HostOverride;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};

use super::values::{CountArg, DurationArg, list};
use crate::process::RenderMode;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct HostOptions {
    pub delay: Option<DurationArg>,
    pub per_host: Option<NonZeroU32>,
    #[serde(alias = "max-pages")]
    pub max_pages_per_host: Option<CountArg>,
    pub render: Option<RenderMode>,
    #[serde(deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub header: Vec<String>,
    /// Remembered in place of `header`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub header_names: Vec<String>,
}

impl HostOptions {
    pub fn over(&self, below: &Self) -> Self {
        let sender = if self.header.is_empty() && self.header_names.is_empty() {
            below
        } else {
            self
        };
        Self {
            delay: self.delay.or(below.delay),
            per_host: self.per_host.or(below.per_host),
            max_pages_per_host: self.max_pages_per_host.or(below.max_pages_per_host),
            render: self.render.or(below.render),
            ..sender.clone()
        }
    }

    pub fn pacing(&self) -> HostOverride {
        HostOverride {
            delay: self.delay.map(|delay| delay.0),
            per_host: self.per_host.map(Into::into),
            budget: self.max_pages_per_host.map(|limit| limit.0),
        }
    }

    pub fn headers(&self, host: &str) -> Result<HeaderMap> {
        if !self.header_names.is_empty() && self.header.is_empty() {
            let names = self.header_names.join(" and ");
            bail!(
                "this crawl sends the header {names} to {host}, and its value is not stored; \
                 give --config again, with header = '' for that host to go on without"
            );
        }
        parse_headers(&self.header).with_context(|| format!("the settings for {host}"))
    }
}

pub fn parse_headers(lines: &[String]) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (number, line) in lines.iter().filter(|line| !line.is_empty()).enumerate() {
        // The line is not quoted back, as it is likely to be a secret.
        let parse = |(name, value): (&str, &str)| {
            Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
        };
        let (name, mut value): (HeaderName, HeaderValue) = (line.split_once(':').and_then(parse))
            .with_context(|| {
            format!(
                "--header number {} is not a header; write it like 'Name: value'",
                number + 1
            )
        })?;
        value.set_sensitive(true);
        headers.append(name, value);
    }
    Ok(headers)
}

/// Leaves only the names of the headers, if any were given.
pub fn forget_values(lines: &mut Vec<String>, names: &mut Vec<String>) {
    if !lines.is_empty() {
        *names = lines
            .drain(..)
            .filter_map(|line| Some(line.split_once(':')?.0.trim().into()))
            .collect();
    }
}

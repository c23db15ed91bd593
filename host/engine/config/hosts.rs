//! Settings for one host or domain.

use std::num::NonZeroU32;

use crawlhost_core::HostOverride;
use serde::{Deserialize, Serialize};

use super::values::{CountArg, DurationArg, list};
use crate::process::RenderMode;

/// One layer of a host's own settings.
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
    /// The names in `header`, which are remembered in its place.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub header_names: Vec<String>,
}

impl HostOptions {
    /// Merges this layer over another. All headers come from one layer.
    pub(super) fn merged_over(&self, below: &Self) -> Self {
        let has_headers = !self.header.is_empty() || !self.header_names.is_empty();
        let with_headers = if has_headers { self } else { below };
        Self {
            delay: self.delay.or(below.delay),
            per_host: self.per_host.or(below.per_host),
            max_pages_per_host: self.max_pages_per_host.or(below.max_pages_per_host),
            render: self.render.or(below.render),
            header: with_headers.header.clone(),
            header_names: with_headers.header_names.clone(),
        }
    }

    pub(super) fn limits(&self) -> HostOverride {
        HostOverride {
            delay: self.delay.map(|delay| delay.0),
            per_host: self.per_host.map(Into::into),
            max_pages: self.max_pages_per_host.map(|limit| limit.0),
        }
    }
}

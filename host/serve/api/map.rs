//! The body of a call to `/v2/map`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::fields::Fields;
use super::page::{Headers, read_headers, read_location};
use crate::error::ApiResult;
use crate::limits::{
    DEFAULT_MAP_LINKS, DEFAULT_TIMEOUT, MAX_ITEM_BYTES, MAX_MAP_LINKS, MAX_TIMEOUT,
};

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SitemapUse {
    #[default]
    Include,
    Skip,
    Only,
}

pub struct MapRequest {
    pub url: String,
    pub search: String,
    pub sitemap: Option<SitemapUse>,
    pub has_subdomains: bool,
    pub drops_queries: bool,
    pub limit: usize,
    pub timeout: Duration,
    pub headers: Headers,
}

impl MapRequest {
    pub fn read(mut fields: Fields) -> ApiResult<Self> {
        let mut request = Self {
            url: fields.url("url")?.1,
            search: fields.take("search")?.unwrap_or_default(),
            sitemap: fields.take("sitemap")?,
            has_subdomains: fields.take("includeSubdomains")?.unwrap_or(true),
            drops_queries: fields.take("ignoreQueryParameters")?.unwrap_or(true),
            limit: fields
                .count("limit", 1..=MAX_MAP_LINKS)?
                .unwrap_or(DEFAULT_MAP_LINKS) as usize,
            timeout: fields
                .millis("timeout", 1, MAX_TIMEOUT)?
                .unwrap_or(DEFAULT_TIMEOUT),
            headers: read_headers(&mut fields)?,
        };
        if request.search.len() > MAX_ITEM_BYTES {
            return Err(fields.invalid("search", "it is over 8 KiB; give a few words"));
        }
        read_location(&mut fields, &mut request.headers)?;
        fields.ignore(&["ignoreCache"]);
        fields.finish()?;
        Ok(request)
    }
}

//! A record of another tool's, and what its fields mean.

use bytes::Bytes;
use crawlhost_model::link::fetchable;
use crawlhost_model::web::headers;
use crawlhost_util::clock::{Time, parse_w3c};
use data_encoding::{BASE32, HEXLOWER_PERMISSIVE};
use url::Url;

use super::head::Head;

pub struct Record {
    pub head: Head,
    /// Only its start, if the block is longer than any body that is kept.
    pub block: Bytes,
    /// The head and the block.
    pub bytes: Bytes,
}

/// A response, a revisit or a resource, with what it is of.
pub struct Visit {
    pub url: String,
    pub(super) at: Time,
    pub(super) record: Record,
}

impl Visit {
    /// Whether a browser made the request, as it does for Browsertrix and ArchiveWeb.page.
    pub fn is_from_browser(&self) -> bool {
        let head = &self.record.head;
        head.text("warc-resource-type").is_some() || head.text("warc-page-id").is_some()
    }

    /// Whether it only says that an earlier capture is still current.
    pub fn is_not_modified(&self) -> bool {
        let profile = self.record.head.text("warc-profile");
        profile.is_some_and(|profile| profile.contains("server-not-modified"))
    }
}

impl Record {
    pub fn parse(bytes: Bytes) -> Self {
        let (head, block) = Head::split(&bytes);
        Self { head, block, bytes }
    }

    pub fn has_type(&self, kind: &str) -> bool {
        let own = self.head.text("warc-type");
        own.is_some_and(|own| own.eq_ignore_ascii_case(kind))
    }

    pub fn length(&self) -> Option<u64> {
        self.head.text("content-length")?.parse().ok()
    }

    pub fn is_cut(&self) -> bool {
        self.length() > Some(self.block.len() as u64)
    }

    /// Returns a field's URL as a crawl would have sent it, if it is an HTTP one.
    pub fn url(&self, field: &str) -> Option<String> {
        web_url(self.head.all(field).next()?)
    }

    /// To the millisecond, as our own archive keeps it.
    pub fn time(&self, field: &str) -> Option<Time> {
        let time = parse_w3c(self.head.text(field)?)?;
        Some(Time(time.0 / 1000 * 1000))
    }

    /// Returns the IDs in the fields of this name.
    pub fn ids<'a>(&'a self, field: &str) -> impl Iterator<Item = &'a str> {
        let values = self.head.all(field).map(without_brackets);
        values.filter_map(|id| str::from_utf8(id).ok().filter(|id| !id.is_empty()))
    }

    /// Returns a digest in one spelling, since tools write them in Base32 or in hex.
    pub fn digest(&self, field: &str) -> Option<String> {
        let text = self.head.text(field)?;
        let (algorithm, value) = text.split_once(':').unwrap_or(("sha1", text));
        let algorithm = algorithm.to_ascii_lowercase().replace('-', "");
        let value = match HEXLOWER_PERMISSIVE.decode(value.as_bytes()) {
            Ok(bytes) if matches!(bytes.len(), 20 | 32) => BASE32.encode(&bytes),
            _ => value.to_ascii_uppercase(),
        };
        let value = value.trim_end_matches('=');
        // Some write `-` for none, which must not make two records the same.
        (value.len() >= 16).then(|| format!("{algorithm}:{value}"))
    }

    pub fn into_visit(self) -> Option<Visit> {
        Some(Visit {
            url: self.url("warc-target-uri")?,
            at: self.time("warc-date")?,
            record: self,
        })
    }
}

pub fn web_url(value: &[u8]) -> Option<String> {
    fetchable(Url::parse(&headers::location(without_brackets(value))).ok()?)
}

/// WARC 1.0's grammar puts them around every URI, though only wget and a few others followed it.
fn without_brackets(value: &[u8]) -> &[u8] {
    let inner = value
        .strip_prefix(b"<")
        .and_then(|rest| rest.strip_suffix(b">"));
    inner.unwrap_or(value)
}

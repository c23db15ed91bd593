//! Decodes a capture from its WARC records. `encode.rs` writes them.

use std::str::FromStr;

use bytes::Bytes;
use crawlhost_model::link::{
    CaptureLocation, History, Key, Link, LinkKind, Note, PluginRequest, PreviousCapture, Provenance,
};
use crawlhost_model::page::{Annotations, SourceRecord};
use crawlhost_model::response::{Response, Truncation};
use crawlhost_util::clock::{Time, parse_w3c};
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::extent::Extent;
use crate::record::WarcRecord;
use crate::rendering::{self, Picture};

/// A longer `ETag` or `Last-Modified` is not sent back.
const MAX_VALIDATOR_BYTES: usize = 512;

/// One fetch, as read from the archive.
#[derive(Debug)]
pub struct Capture {
    /// Where the capture was first written, which identifies it.
    pub location: CaptureLocation,
    pub extent: Extent,
    pub link: Link,
    /// The value of `WARC-Date`.
    pub date: String,
    /// The value of `WARC-Payload-Digest`.
    pub digest: String,
    pub annotations: Annotations,
    /// The URL of the capture that holds this one's payload.
    pub duplicate_of: Option<String>,
    pub response: Response,
}

impl Capture {
    /// Decodes a capture, or returns `None` if its records are malformed or do not belong together.
    /// `response_record` may be a revisit, which gives an empty body.
    pub(super) fn parse(
        request: &WarcRecord,
        response_record: WarcRecord,
        of_rendering: Vec<WarcRecord>,
        extent: Extent,
    ) -> Option<Self> {
        let response_id = response_record.field("WARC-Record-ID")?;
        if request.field("WARC-Concurrent-To")? != response_id {
            return None;
        }
        let rendering = if of_rendering.is_empty() {
            None
        } else {
            Some(Box::new(rendering::from_records(
                of_rendering,
                response_id,
            )?))
        };
        let link = parse_link(request)?;
        let truncation = match response_record.field("WARC-Truncated") {
            Some(name) if response_record.has_type("response") => Truncation::from_warc_name(name),
            _ => None,
        };
        // A rendered page is no duplicate, since an app sends the same bytes for all of its pages.
        let duplicate_of = match response_record.field("WARC-Refers-To-Target-URI") {
            Some(url) if url != link.url && rendering.is_none() => Some(url.into()),
            _ => None,
        };
        Some(Self {
            location: stated_location(request)?,
            extent,
            link,
            date: request.field("WARC-Date")?.into(),
            digest: response_record.field("WARC-Payload-Digest")?.into(),
            annotations: parse_annotations(request),
            duplicate_of,
            response: Response {
                truncation,
                rendering,
                ..parse_response(response_record.block.into())?
            },
        })
    }

    /// Returns the pictures of a rendered page, in the order of their records.
    pub fn pictures(&self) -> Vec<Picture<'_>> {
        match &self.response.rendering {
            Some(rendering) => rendering::pictures(rendering, &self.link.url),
            None => Vec::new(),
        }
    }

    /// Returns when the request started.
    pub fn at(&self) -> Time {
        parse_w3c(&self.date).unwrap_or_default()
    }

    /// Returns the URL's visits, with this one as the latest.
    pub fn history(&self) -> History {
        match &self.annotations.history {
            Some(history) => history.clone(),
            None => History::begin(self.at()),
        }
    }

    /// Whether the server said with a 304 that the page is still the same as its `original`.
    pub fn is_unmodified(&self) -> bool {
        self.response.status == 304 && self.annotations.original.is_some()
    }

    /// Completes a 304 with the response and the annotations of the capture that it confirms. As in
    /// a cache, the 304's own headers replace the earlier ones (RFC 9111, section 3.2).
    pub(super) fn inherit_from(&mut self, original: Capture) {
        let not_modified = std::mem::replace(&mut self.response, original.response);
        let mut new_headers = not_modified.headers;
        for name in ["content-length", "content-encoding", "content-type"] {
            new_headers.remove(name);
        }
        self.response.headers.extend(new_headers);
        self.annotations.near_duplicate_of = original.annotations.near_duplicate_of;
        self.annotations.soft_404 = original.annotations.soft_404;
        self.annotations.error = original.annotations.error;
        self.annotations.unrendered = original.annotations.unrendered;
        self.duplicate_of = original.duplicate_of;
    }

    /// Returns what the next visit needs to know of this one. `location` is that of the capture
    /// which this one's response came from.
    pub(super) fn to_previous(&self, location: CaptureLocation) -> PreviousCapture {
        PreviousCapture {
            location,
            digest: self.digest.clone(),
            etag: self.validator("etag"),
            last_modified: self.validator("last-modified"),
            history: self.history(),
            generation: 0,
            prompted: false,
        }
    }

    /// Returns a header's value if a conditional request may use it.
    fn validator(&self, name: &str) -> Option<String> {
        let is_whole = self.response.is_success() && self.response.truncation.is_none();
        let value = self.response.headers.get(name)?;
        // A conditional POST would be refused, and a plugin may have set conditions of its own.
        if !is_whole || self.link.is_request() || value.len() > MAX_VALIDATOR_BYTES {
            return None;
        }
        value.to_str().ok().map(String::from)
    }

    /// Returns the key for deduplication, as [`Response::payload_key`] does.
    pub fn payload_key(&self) -> Option<Key> {
        if self.link.is_request() {
            return None;
        }
        let base32 = self.digest.strip_prefix("sha1:")?;
        let sha1 = data_encoding::BASE32.decode(base32.as_bytes()).ok()?;
        self.response.payload_key(&sha1)
    }
}

/// Returns the location at which a request record says that it was written.
pub(super) fn stated_location(request: &WarcRecord) -> Option<CaptureLocation> {
    CaptureLocation::parse(request.field("Crawlhost-Place")?)
}

/// Returns the URL of a request record, with its hash route. Replay tools need it without.
pub(super) fn page_url(request: &WarcRecord) -> Option<String> {
    let route = request.field("Crawlhost-Route").unwrap_or_default();
    Some([request.field("WARC-Target-URI")?, route].concat())
}

fn number_field<T: FromStr>(record: &WarcRecord, name: &str) -> Option<T> {
    record.field(name)?.parse().ok()
}

fn parse_link(request: &WarcRecord) -> Option<Link> {
    let url = page_url(request)?;
    let kind = LinkKind::from_name(request.field("Crawlhost-Found-As")?)?;
    let mut link = Link {
        provenance: Provenance {
            depth: number_field(request, "Crawlhost-Depth")?,
            hops: number_field(request, "Crawlhost-Hops").unwrap_or(0),
            stale: number_field(request, "Crawlhost-Stale").unwrap_or(0),
            from_seed: request.field("Crawlhost-From-Seed").is_some(),
            cookie: request.field("Crawlhost-After-Cookie").is_some(),
        },
        priority: number_field(request, "Crawlhost-Priority"),
        referrer: request.field("Crawlhost-Referrer").map(Into::into),
        ..Link::new(url, kind)
    };
    if request.field("Crawlhost-From-Import").is_some() {
        link.add_note(Note::Imported, "");
    }
    if let Some(text) = request.field("Crawlhost-Request") {
        let head_len = memchr::memmem::find(&request.block, b"\r\n\r\n")?;
        let asked = PluginRequest {
            body: request.block[head_len + 4..].into(),
            ..PluginRequest::decode(text)?
        };
        link.url.push_str(request.field("Crawlhost-Request-Tag")?);
        link.add_note(Note::Request, &asked.encode());
    }
    Some(link)
}

fn parse_annotations(request: &WarcRecord) -> Annotations {
    let text = |name| request.field(name).map(String::from);
    let location = |name| request.field(name).and_then(CaptureLocation::parse);
    Annotations {
        original: location("Crawlhost-Original"),
        replaces: location("Crawlhost-Replaces"),
        history: request.field("Crawlhost-History").and_then(History::parse),
        near_duplicate_of: text("Crawlhost-Near-Duplicate-Of"),
        soft_404: request.field("Crawlhost-Soft-404").is_some(),
        stale: number_field(request, "Crawlhost-Stale").unwrap_or(0),
        error: text("Crawlhost-Error"),
        unrendered: text("Crawlhost-Unrendered"),
        is_superseded: request.field("Crawlhost-Superseded").is_some(),
        source: text("Crawlhost-Source-ID").map(|id| {
            let digest = text("Crawlhost-Source-Digest");
            Box::new(SourceRecord { id, digest })
        }),
    }
}

/// Parses the HTTP response in a record's block.
fn parse_response(block: Bytes) -> Option<Response> {
    let head_len = memchr::memmem::find(&block, b"\r\n\r\n")?;
    let mut lines = block[..head_len]
        .split(|byte| *byte == b'\n')
        .map(<[u8]>::trim_ascii_end);
    let status_digits = lines.next()?.get("HTTP/1.1 ".len().."HTTP/1.1 200".len())?;
    let status = str::from_utf8(status_digits).ok()?.parse().ok()?;
    let mut headers = HeaderMap::new();
    for line in lines {
        let colon = memchr::memchr(b':', line)?;
        if let Ok(name) = HeaderName::from_bytes(&line[..colon])
            && let Ok(value) = HeaderValue::from_bytes(line[colon + 1..].trim_ascii())
        {
            headers.try_append(name, value).ok()?;
        }
    }
    Some(Response {
        status,
        headers,
        body: block.slice(head_len + 4..),
        ..Response::default()
    })
}

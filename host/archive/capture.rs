//! A fetch, as its WARC records give it back.

use bytes::Bytes;
use crawlhost_model::link::{
    CaptureLocation, History, Key, Link, LinkKind, PreviousCapture, Provenance,
};
use crawlhost_model::page::Annotations;
use crawlhost_model::response::{Response, Truncation};
use crawlhost_util::clock::{Time, parse_w3c};
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::Extent;
use crate::record::WarcRecord;

const MAX_VALIDATOR_BYTES: usize = 512;

/// A fetch, read back.
#[derive(Debug)]
pub struct Capture {
    pub place: CaptureLocation,
    pub extent: Extent,
    pub link: Link,
    pub date: String,
    pub digest: String,
    pub annotations: Annotations,
    /// The URL of the capture that holds this one's payload.
    pub duplicate_of: Option<String>,
    pub response: Response,
}

impl Capture {
    /// A revisit comes back without its body.
    pub(super) fn parse(
        request: &WarcRecord,
        answer: WarcRecord,
        conversion: Option<WarcRecord>,
        extent: Extent,
    ) -> Option<Self> {
        let count = |name| {
            request
                .field(name)
                .and_then(|count| count.parse().ok())
                .unwrap_or(0)
        };
        let (text, flag) = (
            |name| request.field(name).map(String::from),
            |name| request.field(name).is_some(),
        );
        if request.field("WARC-Concurrent-To")? != answer.field("WARC-Record-ID")? {
            return None;
        }
        let rendering = match conversion {
            Some(record) => Some(Box::new(crate::rendering::from_record(
                record,
                answer.field("WARC-Record-ID")?,
            )?)),
            None => None,
        };
        let provenance = Provenance {
            depth: request.field("Crawlhost-Depth")?.parse().ok()?,
            hops: count("Crawlhost-Hops"),
            stale: count("Crawlhost-Stale"),
            from_seed: flag("Crawlhost-From-Seed"),
            cookie: flag("Crawlhost-After-Cookie"),
        };
        let link = Link::new(
            text("WARC-Target-URI")?,
            LinkKind::named(request.field("Crawlhost-Found-As")?)?,
        );
        let truncation = answer
            .field("WARC-Truncated")
            .filter(|_| answer.is("response"));
        let truncation = Truncation::ALL
            .iter()
            .find(|(_, name, _)| truncation == Some(name))
            .map(|(truncation, ..)| *truncation);
        let priority = request
            .field("Crawlhost-Priority")
            .and_then(|priority| priority.parse().ok());
        Some(Self {
            place: CaptureLocation::parse(request.field("Crawlhost-Place")?)?,
            extent,
            link: Link {
                provenance,
                priority,
                referrer: request.field("Crawlhost-Referrer").map(Into::into),
                ..link
            },
            date: text("WARC-Date")?,
            digest: answer.field("WARC-Payload-Digest")?.into(),
            annotations: Annotations {
                original: request
                    .field("Crawlhost-Original")
                    .and_then(CaptureLocation::parse),
                replaces: request
                    .field("Crawlhost-Replaces")
                    .and_then(CaptureLocation::parse),
                history: request.field("Crawlhost-History").and_then(History::parse),
                near_duplicate_of: text("Crawlhost-Near-Duplicate-Of"),
                soft_404: flag("Crawlhost-Soft-404"),
                stale: provenance.stale,
                error: text("Crawlhost-Error"),
                unrendered: text("Crawlhost-Unrendered"),
            },
            duplicate_of: answer
                .field("WARC-Refers-To-Target-URI")
                .map(String::from)
                // An app sends the same bytes for all of its pages.
                .filter(|url| {
                    Some(url.as_str()) != request.field("WARC-Target-URI") && rendering.is_none()
                }),
            response: Response {
                truncation,
                rendering,
                ..parse_response(answer.block.into())?
            },
        })
    }

    pub fn at(&self) -> Time {
        parse_w3c(&self.date).unwrap_or_default()
    }

    pub fn history(&self) -> History {
        self.annotations
            .history
            .clone()
            .unwrap_or_else(|| History::begin(self.at()))
    }

    /// The server said that the page is still its `original`.
    pub fn is_unmodified(&self) -> bool {
        self.response.status == 304 && self.annotations.original.is_some()
    }

    /// Takes over what a 304 leaves unsaid. As in a cache, its own headers replace the earlier ones (RFC 9111, 3.2).
    pub(super) fn confirm(&mut self, earlier: Capture) {
        let mut update = std::mem::replace(&mut self.response, earlier.response).headers;
        for name in ["content-length", "content-encoding", "content-type"] {
            update.remove(name);
        }
        self.response.headers.extend(update);
        let Annotations {
            near_duplicate_of,
            soft_404,
            error,
            unrendered,
            ..
        } = earlier.annotations;
        self.annotations = Annotations {
            near_duplicate_of,
            soft_404,
            error,
            unrendered,
            ..self.annotations.clone()
        };
        self.duplicate_of = earlier.duplicate_of;
    }

    /// What a revisit has to know. `place` is where its response came from.
    pub(super) fn as_earlier(&self, place: CaptureLocation) -> PreviousCapture {
        let is_whole = self.response.is_success() && self.response.truncation.is_none();
        let validator = |name| {
            let value = self
                .response
                .headers
                .get(name)
                .filter(|value| is_whole && value.len() <= MAX_VALIDATOR_BYTES);
            value?.to_str().ok().map(String::from)
        };
        let (etag, last_modified) = (validator("etag"), validator("last-modified"));
        let (digest, history) = (self.digest.clone(), self.history());
        PreviousCapture {
            location: place,
            digest,
            etag,
            last_modified,
            history,
            stamp: 0,
            prompted: false,
        }
    }

    pub fn payload_key(&self) -> Option<Key> {
        let sha1 = data_encoding::BASE32
            .decode(self.digest.strip_prefix("sha1:")?.as_bytes())
            .ok()?;
        self.response.payload_key(&sha1)
    }
}

fn parse_response(block: Bytes) -> Option<Response> {
    let end = memchr::memmem::find(&block, b"\r\n\r\n")?;
    let mut lines = block[..end]
        .split(|byte| *byte == b'\n')
        .map(<[u8]>::trim_ascii_end);
    let status = str::from_utf8(lines.next()?.get(9..12)?)
        .ok()?
        .parse()
        .ok()?;
    let mut headers = HeaderMap::new();
    for line in lines {
        let (name, value) = line.split_at(memchr::memchr(b':', line)?);
        if let (Ok(name), Ok(value)) = (
            HeaderName::from_bytes(name),
            HeaderValue::from_bytes(value[1..].trim_ascii()),
        ) {
            headers.try_append(name, value).ok()?;
        }
    }
    Some(Response {
        status,
        headers,
        body: block.slice(end + 4..),
        ..Response::default()
    })
}

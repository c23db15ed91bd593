//! How one fetch maps to WARC records, and back.

use std::net::IpAddr;
use std::time::SystemTime;

use anyhow::Result;
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue};
use sha1::{Digest, Sha1};

use super::record::{END, Record, RecordBuilder, digest_label, new_id};
use super::{Extent, Packer, Place, Rendering};
use crate::clock::{Time, parse_w3c, timestamp};
use crate::link::{Earlier, History, Key, Kind, Link, Trail};

const IDENTICAL_PAYLOAD: &str = "http://netpreserve.org/warc/1.1/revisits/identical-payload-digest";
const NOT_MODIFIED: &str = "http://netpreserve.org/warc/1.1/revisits/server-not-modified";
const MAX_VALIDATOR_BYTES: usize = 512;
const HTTP_RESPONSE: &str = "application/http; msgtype=response";

/// Why a body is not whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    TooLong,
    /// Nobody wanted its type, so it was not downloaded.
    Unwanted,
    TimedOut,
    Disconnected,
}

impl Cut {
    /// In the order of the variants: `WARC-Truncated`, and an explanation.
    const ALL: [(Cut, &str, &str); 4] = [
        (Cut::TooLong, "length", "the body was cut off at --max-size"),
        (Cut::Unwanted, "unspecified", "the body was not downloaded, as no handler in use takes its type"),
        (Cut::TimedOut, "time", "the body was cut off at --timeout"),
        (Cut::Disconnected, "disconnect", "the connection ended before the body did"),
    ];

    pub fn explain(self) -> &'static str {
        Self::ALL[self as usize].2
    }

    /// Whether another try might get the whole body.
    pub fn is_accident(self) -> bool {
        matches!(self, Cut::TimedOut | Cut::Disconnected)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    /// Without its transfer coding, but with its content coding.
    pub body: Bytes,
    pub cut: Option<Cut>,
    /// Handlers read this in place of the body.
    pub rendering: Option<Box<Rendering>>,
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Where a redirect leads, as written.
    pub fn location(&self) -> Option<&[u8]> {
        let redirects = matches!(self.status, 300..=303 | 307 | 308);
        self.headers.get("location").filter(|_| redirects).map(HeaderValue::as_bytes)
    }

    /// What two responses share if one may stand for the other. An error page never stands for a good
    /// one, and a second hash is mixed in because SHA-1 collisions are public.
    fn payload_key(&self, sha1: &[u8]) -> Option<Key> {
        let comparable = !self.body.is_empty() && self.cut.is_none() && self.location().is_none();
        let second = xxhash_rust::xxh3::xxh3_64_with_seed(&self.body, self.is_success().into());
        comparable.then_some(Key::new(u32::from_be_bytes(*sha1.first_chunk()?), second))
    }
}

/// A request and its response, fresh from the network.
pub struct Exchange {
    pub started: SystemTime,
    /// With secret values left out.
    pub request_head: Vec<u8>,
    pub version: http::Version,
    pub reason: Vec<u8>,
    pub peer: Option<IpAddr>,
    pub response: Response,
}

/// What the crawl concluded about a capture when it was made.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Annotations {
    /// The capture that holds this one's payload. For a 304 it is the version that was asked about, which
    /// may have an original of its own.
    pub original: Option<Place>,
    /// The URL's capture before this one.
    pub replaces: Option<Place>,
    /// Of a revisit, with this visit as the latest.
    pub history: Option<History>,
    pub near_duplicate_of: Option<String>,
    /// It is what its host answers to any path.
    pub soft_404: bool,
    /// Stale pages in a row, this one included.
    pub stale: u8,
    /// What went wrong in a plugin.
    pub error: Option<String>,
    /// Why the browser gave nothing for it.
    pub unrendered: Option<String>,
}

/// An exchange with the costly work done, ready for the writer.
pub struct Packed {
    date: String,
    id: String,
    digest: String,
    request_head: Vec<u8>,
    response_head: Vec<u8>,
    protocol: Option<&'static str>,
    peer: Option<IpAddr>,
    pub(super) response: Vec<u8>,
    pub(super) conversion: Option<Vec<u8>>,
    pub payload_key: Option<Key>,
    pub at: Time,
    not_modified: bool,
}

impl Packed {
    /// `dense` says that the body is compressed already.
    pub fn new(link: &Link, exchange: Exchange, dense: bool, packer: &mut Packer) -> Result<Self> {
        let (response, sha1) = (&exchange.response, Sha1::digest(&exchange.response.body));
        let (url, unmodified) = (&link.url, link.unmodified(response.status));
        let mut packed = Self {
            at: exchange.started.into(),
            not_modified: unmodified.is_some(),
            date: timestamp(exchange.started),
            id: new_id(),
            digest: digest_label(&sha1),
            response_head: response_head(&exchange),
            request_head: exchange.request_head,
            protocol: (exchange.version == http::Version::HTTP_2).then_some("h2"),
            peer: exchange.peer,
            response: Vec::new(),
            conversion: None,
            payload_key: response.payload_key(&sha1),
        };
        let mut record = packed.begin("response", url, packed.response_head.len());
        record.optional("WARC-Truncated", response.cut.map(|cut| Cut::ALL[cut as usize].1));
        let start = record.up_to_payload(HTTP_RESPONSE, &[&packed.response_head], response.body.len());
        packed.response = packer.pack_parts(&[&start, &response.body, END], dense)?;
        let conversion = response.rendering.as_ref().map(|it| it.record(url, &packed.id, &packed.date));
        packed.conversion = conversion.map(|record| packer.pack(&record, false)).transpose()?;
        // Only now, since the response above stands alone if the earlier capture is lost.
        if let Some(earlier) = unmodified {
            packed.digest.clone_from(&earlier.digest);
        }
        Ok(packed)
    }

    fn begin(&self, kind: &str, url: &str, block_size: usize) -> RecordBuilder {
        let mut record = RecordBuilder::new(kind, &self.id, &self.date, block_size);
        record.field("WARC-Target-URI", url).field("WARC-Payload-Digest", &self.digest);
        record.optional("WARC-IP-Address", self.peer).optional("WARC-Protocol", self.protocol);
        record
    }

    /// `original` is the request record of the capture that holds the payload.
    pub(super) fn revisit(&self, url: &str, original: &Record) -> Vec<u8> {
        let mut record = self.begin("revisit", url, self.response_head.len());
        match self.not_modified {
            true => record.field("WARC-Profile", NOT_MODIFIED),
            false => record.field("WARC-Profile", IDENTICAL_PAYLOAD).field("WARC-Truncated", "length"),
        };
        record.optional("WARC-Refers-To", original.field("WARC-Concurrent-To"));
        record.optional("WARC-Refers-To-Target-URI", original.field("WARC-Target-URI"));
        record.optional("WARC-Refers-To-Date", original.field("WARC-Date"));
        record.finish(HTTP_RESPONSE, &[&self.response_head])
    }

    pub(super) fn request(&self, place: Place, link: &Link, notes: &Annotations) -> Vec<u8> {
        let nonzero = |count: u8| Some(count).filter(|count| *count > 0);
        let mut record = RecordBuilder::new("request", &new_id(), &self.date, self.request_head.len());
        record
            .field("WARC-Target-URI", &link.url)
            .field("WARC-Concurrent-To", &self.id)
            .field("Crawlhost-Place", place)
            .field("Crawlhost-Found-As", link.kind.name())
            .field("Crawlhost-Depth", link.trail.depth)
            .optional("Crawlhost-Referrer", link.referrer.as_ref())
            .optional("Crawlhost-Priority", link.priority)
            .optional("Crawlhost-Hops", nonzero(link.trail.hops))
            .optional("Crawlhost-From-Seed", link.trail.from_seed.then_some(true))
            .optional("Crawlhost-After-Cookie", link.trail.cookie.then_some(true))
            .optional("Crawlhost-Stale", nonzero(notes.stale))
            .optional("Crawlhost-Original", notes.original)
            .optional("Crawlhost-Replaces", notes.replaces)
            .optional("Crawlhost-History", notes.history.as_ref())
            .optional("Crawlhost-Near-Duplicate-Of", notes.near_duplicate_of.as_ref())
            .optional("Crawlhost-Soft-404", notes.soft_404.then_some(true))
            .optional("Crawlhost-Rendered", self.conversion.as_ref().map(|_| true))
            .optional("Crawlhost-Unrendered", notes.unrendered.as_ref())
            .optional("Crawlhost-Error", notes.error.as_ref());
        record.finish("application/http; msgtype=request", &[&self.request_head])
    }
}

/// Rebuilt, as the HTTP library does not keep the bytes that were sent.
fn response_head(exchange: &Exchange) -> Vec<u8> {
    let version = if exchange.version == http::Version::HTTP_10 { "1.0" } else { "1.1" };
    let mut head = format!("HTTP/{version} {} ", exchange.response.status).into_bytes();
    head.extend_from_slice(&exchange.reason);
    for (name, value) in &exchange.response.headers {
        // The body is stored without chunks, so a reader must not look for them.
        let name = if name == "transfer-encoding" { "x-crawlhost-transfer-encoding" } else { name.as_str() };
        [b"\r\n", name.as_bytes(), b": ", value.as_bytes()].iter().for_each(|part| head.extend_from_slice(part));
    }
    head.extend_from_slice(b"\r\n\r\n");
    head
}

/// A fetch, read back.
#[derive(Debug)]
pub struct Capture {
    pub place: Place,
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
    pub(super) fn parse(request: &Record, answer: Record, conversion: Option<Record>, extent: Extent) -> Option<Self> {
        let count = |name| request.field(name).and_then(|count| count.parse().ok()).unwrap_or(0);
        let (text, flag) = (|name| request.field(name).map(String::from), |name| request.field(name).is_some());
        if request.field("WARC-Concurrent-To")? != answer.field("WARC-Record-ID")? {
            return None;
        }
        let rendering = match conversion {
            Some(record) => Some(Box::new(Rendering::parse(record, answer.field("WARC-Record-ID")?)?)),
            None => None,
        };
        let trail = Trail {
            depth: request.field("Crawlhost-Depth")?.parse().ok()?,
            hops: count("Crawlhost-Hops"),
            stale: count("Crawlhost-Stale"),
            from_seed: flag("Crawlhost-From-Seed"),
            cookie: flag("Crawlhost-After-Cookie"),
        };
        let link = Link::new(text("WARC-Target-URI")?, Kind::named(request.field("Crawlhost-Found-As")?)?);
        let cut = answer.field("WARC-Truncated").filter(|_| answer.is("response"));
        let cut = Cut::ALL.iter().find(|(_, name, _)| cut == Some(name)).map(|(cut, ..)| *cut);
        let priority = request.field("Crawlhost-Priority").and_then(|priority| priority.parse().ok());
        Some(Self {
            place: Place::parse(request.field("Crawlhost-Place")?)?,
            extent,
            link: Link { trail, priority, referrer: request.field("Crawlhost-Referrer").map(Into::into), ..link },
            date: text("WARC-Date")?,
            digest: answer.field("WARC-Payload-Digest")?.into(),
            annotations: Annotations {
                original: request.field("Crawlhost-Original").and_then(Place::parse),
                replaces: request.field("Crawlhost-Replaces").and_then(Place::parse),
                history: request.field("Crawlhost-History").and_then(History::parse),
                near_duplicate_of: text("Crawlhost-Near-Duplicate-Of"),
                soft_404: flag("Crawlhost-Soft-404"),
                stale: trail.stale,
                error: text("Crawlhost-Error"),
                unrendered: text("Crawlhost-Unrendered"),
            },
            duplicate_of: answer
                .field("WARC-Refers-To-Target-URI")
                .map(String::from)
                // An app sends the same bytes for all of its pages.
                .filter(|url| Some(url.as_str()) != request.field("WARC-Target-URI") && rendering.is_none()),
            response: Response { cut, rendering, ..parse_response(answer.block.into())? },
        })
    }

    pub fn at(&self) -> Time {
        parse_w3c(&self.date).unwrap_or_default()
    }

    pub fn history(&self) -> History {
        self.annotations.history.clone().unwrap_or_else(|| History::begin(self.at()))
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
        let Annotations { near_duplicate_of, soft_404, error, unrendered, .. } = earlier.annotations;
        self.annotations = Annotations { near_duplicate_of, soft_404, error, unrendered, ..self.annotations.clone() };
        self.duplicate_of = earlier.duplicate_of;
    }

    /// What a revisit has to know. `place` is where its response came from.
    pub(super) fn as_earlier(&self, place: Place) -> Earlier {
        let is_whole = self.response.is_success() && self.response.cut.is_none();
        let validator = |name| {
            let value = self.response.headers.get(name).filter(|value| is_whole && value.len() <= MAX_VALIDATOR_BYTES);
            value?.to_str().ok().map(String::from)
        };
        let (etag, last_modified) = (validator("etag"), validator("last-modified"));
        let (digest, history) = (self.digest.clone(), self.history());
        Earlier { place, digest, etag, last_modified, history, stamp: 0, prompted: false }
    }

    pub fn payload_key(&self) -> Option<Key> {
        let sha1 = data_encoding::BASE32.decode(self.digest.strip_prefix("sha1:")?.as_bytes()).ok()?;
        self.response.payload_key(&sha1)
    }
}

fn parse_response(block: Bytes) -> Option<Response> {
    let end = memchr::memmem::find(&block, b"\r\n\r\n")?;
    let mut lines = block[..end].split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end);
    let status = str::from_utf8(lines.next()?.get(9..12)?).ok()?.parse().ok()?;
    let mut headers = HeaderMap::new();
    for line in lines {
        let (name, value) = line.split_at(memchr::memchr(b':', line)?);
        if let (Ok(name), Ok(value)) = (HeaderName::from_bytes(name), HeaderValue::from_bytes(value[1..].trim_ascii()))
        {
            headers.try_append(name, value).ok()?;
        }
    }
    Some(Response { status, headers, body: block.slice(end + 4..), ..Response::default() })
}

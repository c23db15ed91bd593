//! From a fetch to its WARC records. `capture.rs` reads them back.

use std::net::IpAddr;

use anyhow::Result;
use crawlhost_model::link::{CaptureLocation, Key, Link};
use crawlhost_model::page::Annotations;
use crawlhost_model::response::{Exchange, NOT_STORED, Truncation};
use crawlhost_util::clock::{Time, timestamp};

use crate::Compressor;
use crate::record::{RecordBuilder, WarcRecord, digest_label, new_id};
use crate::secrets::stored_header;

const IDENTICAL_PAYLOAD: &str = "http://netpreserve.org/warc/1.1/revisits/identical-payload-digest";
const NOT_MODIFIED: &str = "http://netpreserve.org/warc/1.1/revisits/server-not-modified";
const HTTP_RESPONSE: &str = "application/http; msgtype=response";

/// An exchange with the costly work done, ready for the writer.
pub struct EncodedCapture {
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

impl EncodedCapture {
    /// `dense` says that the body is compressed already.
    pub fn new(
        link: &Link,
        exchange: Exchange,
        is_compressed: bool,
        packer: &mut Compressor,
    ) -> Result<Self> {
        let response = &exchange.response;
        let (url, unmodified) = (&link.url, link.unmodified(response.status));
        let mut packed = Self {
            at: exchange.started.into(),
            not_modified: unmodified.is_some(),
            date: timestamp(exchange.started),
            id: new_id(),
            digest: String::new(),
            response_head: response_head(&exchange),
            request_head: exchange.request_head,
            protocol: (exchange.version == http::Version::HTTP_2).then_some("h2"),
            peer: exchange.peer,
            response: Vec::new(),
            conversion: None,
            payload_key: None,
        };
        let start = |sha1: &[u8]| {
            (packed.digest, packed.payload_key) = (digest_label(sha1), response.payload_key(sha1));
            let mut record = packed.begin("response", url, packed.response_head.len());
            record.optional(
                "WARC-Truncated",
                response.truncation.map(|truncation| Truncation::ALL[truncation as usize].1),
            );
            record.up_to_payload(HTTP_RESPONSE, &[&packed.response_head], response.body.len())
        };
        packed.response = packer.pack_payload(start, &response.body, is_compressed)?;
        let conversion = response
            .rendering
            .as_ref()
            .map(|it| crate::rendering::to_record(it, url, &packed.id, &packed.date));
        packed.conversion = conversion
            .map(|record| packer.pack(&record, false))
            .transpose()?;
        // Only now, since the response above stands alone if the earlier capture is lost.
        if let Some(previous) = unmodified {
            packed.digest.clone_from(&previous.digest);
        }
        Ok(packed)
    }

    fn begin(&self, kind: &str, url: &str, block_size: usize) -> RecordBuilder {
        let mut record = RecordBuilder::new(kind, &self.id, &self.date, block_size);
        record
            .field("WARC-Target-URI", url)
            .field("WARC-Payload-Digest", &self.digest);
        record
            .optional("WARC-IP-Address", self.peer)
            .optional("WARC-Protocol", self.protocol);
        record
    }

    /// `original` is the request record of the capture that holds the payload.
    pub(super) fn revisit(&self, url: &str, original: &WarcRecord) -> Vec<u8> {
        let mut record = self.begin("revisit", url, self.response_head.len());
        match self.not_modified {
            true => record.field("WARC-Profile", NOT_MODIFIED),
            false => record
                .field("WARC-Profile", IDENTICAL_PAYLOAD)
                .field("WARC-Truncated", "length"),
        };
        record.optional("WARC-Refers-To", original.field("WARC-Concurrent-To"));
        record.optional(
            "WARC-Refers-To-Target-URI",
            original.field("WARC-Target-URI"),
        );
        record.optional("WARC-Refers-To-Date", original.field("WARC-Date"));
        record.finish(HTTP_RESPONSE, &[&self.response_head])
    }

    pub(super) fn request(
        &self,
        place: CaptureLocation,
        link: &Link,
        notes: &Annotations,
    ) -> Vec<u8> {
        let nonzero = |count: u8| Some(count).filter(|count| *count > 0);
        let mut record =
            RecordBuilder::new("request", &new_id(), &self.date, self.request_head.len());
        record
            .field("WARC-Target-URI", &link.url)
            .field("WARC-Concurrent-To", &self.id)
            .field("Crawlhost-Place", place)
            .field("Crawlhost-Found-As", link.kind.name())
            .field("Crawlhost-Depth", link.provenance.depth)
            .optional("Crawlhost-Referrer", link.referrer.as_ref())
            .optional("Crawlhost-Priority", link.priority)
            .optional("Crawlhost-Hops", nonzero(link.provenance.hops))
            .optional("Crawlhost-From-Seed", link.provenance.from_seed.then_some(true))
            .optional("Crawlhost-After-Cookie", link.provenance.cookie.then_some(true))
            .optional("Crawlhost-Stale", nonzero(notes.stale))
            .optional("Crawlhost-Original", notes.original)
            .optional("Crawlhost-Replaces", notes.replaces)
            .optional("Crawlhost-History", notes.history.as_ref())
            .optional(
                "Crawlhost-Near-Duplicate-Of",
                notes.near_duplicate_of.as_ref(),
            )
            .optional("Crawlhost-Soft-404", notes.soft_404.then_some(true))
            .optional("Crawlhost-Rendered", self.conversion.as_ref().map(|_| true))
            .optional("Crawlhost-Unrendered", notes.unrendered.as_ref())
            .optional("Crawlhost-Error", notes.error.as_ref());
        record.finish("application/http; msgtype=request", &[&self.request_head])
    }
}

/// Rebuilt, as the HTTP library does not keep the bytes that were sent.
fn response_head(exchange: &Exchange) -> Vec<u8> {
    let version = if exchange.version == http::Version::HTTP_10 {
        "1.0"
    } else {
        "1.1"
    };
    let mut head = format!("HTTP/{version} {} ", exchange.response.status).into_bytes();
    head.extend_from_slice(&exchange.reason);
    for (name, value) in &exchange.response.headers {
        // The body is stored without chunks, so a reader must not look for them.
        let name = if name == "transfer-encoding" {
            "x-crawlhost-transfer-encoding"
        } else {
            name.as_str()
        };
        let value = if value.is_sensitive() {
            NOT_STORED
        } else {
            value.as_bytes()
        };
        let (name, value) = stored_header(name.as_bytes(), value);
        [b"\r\n", name, b": ", value]
            .iter()
            .for_each(|part| head.extend_from_slice(part));
    }
    head.extend_from_slice(b"\r\n\r\n");
    head
}

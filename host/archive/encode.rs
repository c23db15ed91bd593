//! Encodes a fetch as WARC records. `capture.rs` reads them back.

use std::net::IpAddr;
use std::num::NonZero;

use anyhow::Result;
use crawlhost_model::link::{CaptureLocation, Key, Link, Note, request_tag, route};
use crawlhost_model::page::Annotations;
use crawlhost_model::response::{Exchange, NOT_STORED, Truncation};
use crawlhost_util::clock::{Time, timestamp};

use crate::codec::Compressor;
use crate::digest::Digest;
use crate::record::{RecordBuilder, WarcRecord, digest_label, new_id};
use crate::rendering;
use crate::secrets::stored_header;

const IDENTICAL_PAYLOAD: &str = "http://netpreserve.org/warc/1.1/revisits/identical-payload-digest";
const NOT_MODIFIED: &str = "http://netpreserve.org/warc/1.1/revisits/server-not-modified";
const HTTP_RESPONSE: &str = "application/http; msgtype=response";

/// A fetch that a worker has hashed and compressed, so that the writer's thread has little to do.
pub struct EncodedCapture {
    date: String,
    /// The ID of the response or revisit record.
    id: String,
    /// For a plugin's request, the ID of the request record. pywb indexes a POST by its body only if
    /// the later record of the two names the earlier.
    request_id: Option<String>,
    digest: String,
    request_head: Vec<u8>,
    response_head: Vec<u8>,
    protocol: Option<&'static str>,
    peer: Option<IpAddr>,
    /// The compressed response record.
    pub(super) response: Vec<u8>,
    /// The compressed records of a rendered page: its conversion, and then its pictures.
    pub(super) of_rendering: Vec<Vec<u8>>,
    /// The key under which to look for an identical payload, if this one may be deduplicated.
    pub payload_key: Option<Key>,
    /// When the request started.
    pub at: Time,
    /// True for a 304 in reply to a conditional request.
    pub not_modified: bool,
}

impl EncodedCapture {
    /// Hashes and compresses a response. `known` is its body's digest, if the caller has that, and
    /// `is_compressed` says that the body is compressed already.
    pub fn new(
        link: &Link,
        exchange: Exchange,
        known: Option<Digest>,
        is_compressed: bool,
        compressor: &mut Compressor,
    ) -> Result<Self> {
        let response = &exchange.response;
        let unmodified = link.unmodified(response.status);
        let mut capture = Self {
            at: exchange.started.into(),
            not_modified: unmodified.is_some(),
            date: timestamp(exchange.started),
            id: new_id(),
            request_id: link.is_request().then(new_id),
            digest: String::new(),
            response_head: response_head(&exchange),
            request_head: exchange.request_head,
            protocol: (exchange.version == http::Version::HTTP_2).then_some("h2"),
            peer: exchange.peer,
            response: Vec::new(),
            of_rendering: Vec::new(),
            payload_key: None,
        };
        let make_head = |sha1: &[u8]| {
            capture.digest = digest_label(sha1);
            capture.payload_key = response.payload_key(sha1).filter(|_| !link.is_request());
            let mut record = capture.start_record("response", link.address());
            record.optional(
                "WARC-Truncated",
                response.truncation.map(Truncation::warc_name),
            );
            record.up_to_payload(
                HTTP_RESPONSE,
                &[&capture.response_head],
                response.body.len(),
            )
        };
        capture.response =
            compressor.compress_with_payload(make_head, &response.body, known, is_compressed)?;
        if let Some(rendering) = &response.rendering {
            let record = rendering::to_record(rendering, &link.url, &capture.id, &capture.date);
            capture
                .of_rendering
                .push(compressor.compress(&record, false)?);
            for picture in rendering::pictures(rendering, &link.url) {
                let record = picture.to_record(&capture.id, &capture.date);
                capture
                    .of_rendering
                    .push(compressor.compress(&record, true)?);
            }
        }
        // A revisit record has the previous capture's digest.
        if let Some(previous) = unmodified {
            capture.digest.clone_from(&previous.digest);
        }
        Ok(capture)
    }

    /// Starts a response or revisit record, with the fields that the two share.
    fn start_record(&self, kind: &str, url: &str) -> RecordBuilder {
        let mut record = RecordBuilder::new(kind, &self.id, &self.date, self.response_head.len());
        record
            .field("WARC-Target-URI", url)
            .field("WARC-Payload-Digest", &self.digest)
            .optional("WARC-Concurrent-To", self.request_id.as_ref())
            .optional("WARC-IP-Address", self.peer)
            .optional("WARC-Protocol", self.protocol);
        record
    }

    /// Builds a revisit record. `original` is the request record of the capture that has the
    /// payload.
    pub(super) fn revisit_record(&self, url: &str, original: &WarcRecord) -> Vec<u8> {
        let mut record = self.start_record("revisit", url);
        if self.not_modified {
            record.field("WARC-Profile", NOT_MODIFIED);
        } else {
            record.field("WARC-Profile", IDENTICAL_PAYLOAD);
            record.field("WARC-Truncated", "length");
        }
        record
            .optional("WARC-Refers-To", original.field("WARC-Concurrent-To"))
            .optional(
                "WARC-Refers-To-Target-URI",
                original.field("WARC-Target-URI"),
            )
            .optional("WARC-Refers-To-Date", original.field("WARC-Date"));
        record.finish(HTTP_RESPONSE, &[&self.response_head])
    }

    /// Builds the request record, which also carries the crawler's own fields.
    pub(super) fn request_record(
        &self,
        location: CaptureLocation,
        link: &Link,
        annotations: &Annotations,
    ) -> Vec<u8> {
        let id = self.request_id.clone().unwrap_or_else(new_id);
        let mut record = RecordBuilder::new("request", &id, &self.date, self.request_head.len());
        record
            .field("WARC-Target-URI", link.address())
            .field("WARC-Concurrent-To", &self.id)
            .optional("Crawlhost-Route", route::of(&link.url))
            .field("Crawlhost-Place", location)
            .field("Crawlhost-Found-As", link.kind.name())
            .field("Crawlhost-Depth", link.provenance.depth)
            .optional("Crawlhost-Referrer", link.referrer.as_ref())
            .optional("Crawlhost-Priority", link.priority)
            .optional("Crawlhost-Hops", NonZero::new(link.provenance.hops))
            .flag("Crawlhost-From-Seed", link.provenance.from_seed)
            .flag("Crawlhost-After-Cookie", link.provenance.cookie)
            .optional("Crawlhost-Stale", NonZero::new(annotations.stale))
            .optional("Crawlhost-Original", annotations.original)
            .optional("Crawlhost-Replaces", annotations.replaces)
            .optional("Crawlhost-History", annotations.history.as_ref())
            .optional(
                "Crawlhost-Near-Duplicate-Of",
                annotations.near_duplicate_of.as_ref(),
            )
            .flag("Crawlhost-Soft-404", annotations.soft_404)
            .flag("Crawlhost-Rendered", !self.of_rendering.is_empty())
            .optional(
                "Crawlhost-Pictures",
                NonZero::new(self.of_rendering.len().saturating_sub(1)),
            )
            .optional("Crawlhost-Unrendered", annotations.unrendered.as_ref())
            .optional("Crawlhost-Error", annotations.error.as_ref())
            .flag("Crawlhost-From-Import", link.note(Note::Imported).is_some())
            .flag("Crawlhost-Superseded", annotations.is_superseded);
        if let Some(source) = &annotations.source {
            record
                .field("Crawlhost-Source-ID", &source.id)
                .optional("Crawlhost-Source-Digest", source.digest.as_ref());
        }
        let mut body = Vec::new();
        if let Some(mut request) = link.request() {
            body = std::mem::take(&mut request.body);
            record
                .field("Crawlhost-Request-Tag", request_tag::split(&link.url).1)
                .field("Crawlhost-Request", request.encode());
        }
        record.finish(
            "application/http; msgtype=request",
            &[&self.request_head, &body],
        )
    }
}

/// Rebuilds the response's head, since the HTTP library does not keep the bytes that were sent.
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
        for part in [b"\r\n", name, b": ", value] {
            head.extend_from_slice(part);
        }
    }
    head.extend_from_slice(b"\r\n\r\n");
    head
}

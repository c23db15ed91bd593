//! A request and its response.

use std::net::IpAddr;
use std::time::SystemTime;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue};

use crate::link::Key;

/// Stands in a stored head for a secret value.
pub const NOT_STORED: &[u8] = b"(not stored)";

/// What a browser made of a page.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rendering {
    /// HTML, in UTF-8.
    pub dom: Bytes,
    /// Where a script tried to take the browser.
    pub moves_to: Option<String>,
    /// URLs that the page asked for in vain, each with the reason.
    pub not_loaded: Vec<String>,
}

/// Why a body is not whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Truncation {
    TooLong,
    /// Nobody wanted its type, so it was not downloaded.
    Unwanted,
    TimedOut,
    Disconnected,
}

impl Truncation {
    /// In the order of the variants: `WARC-Truncated`, and an explanation.
    pub const ALL: [(Truncation, &str, &str); 4] = [
        (
            Truncation::TooLong,
            "length",
            "the body was cut off at --max-size",
        ),
        (
            Truncation::Unwanted,
            "unspecified",
            "the body was not downloaded, as no handler in use takes its type",
        ),
        (
            Truncation::TimedOut,
            "time",
            "the body was cut off at --timeout",
        ),
        (
            Truncation::Disconnected,
            "disconnect",
            "the connection ended before the body did",
        ),
    ];

    pub fn explain(self) -> &'static str {
        Self::ALL[self as usize].2
    }

    /// Whether another try might get the whole body.
    pub fn is_accident(self) -> bool {
        matches!(self, Truncation::TimedOut | Truncation::Disconnected)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    /// Without its transfer coding, but with its content coding.
    pub body: Bytes,
    pub truncation: Option<Truncation>,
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
        self.headers
            .get("location")
            .filter(|_| redirects)
            .map(HeaderValue::as_bytes)
    }

    /// What two responses share if one may stand for the other. An error page never stands for a good
    /// one, and a second hash is mixed in because SHA-1 collisions are public.
    pub fn payload_key(&self, sha1: &[u8]) -> Option<Key> {
        let comparable = !self.body.is_empty() && self.truncation.is_none() && self.location().is_none();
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

//! A request and its response.

use std::net::IpAddr;
use std::time::SystemTime;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue};
use serde::Deserialize;

use crate::link::Key;

/// The text that replaces a secret header value in the archive.
pub const NOT_STORED: &[u8] = b"(not stored)";

/// What a browser made of a page.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rendering {
    /// The serialised DOM, as HTML in UTF-8.
    pub dom: Bytes,
    /// The URL that a script tried to navigate to.
    pub moves_to: Option<String>,
    /// The subresources that were not loaded, each as its URL and the reason.
    pub not_loaded: Vec<String>,
    /// The errors that the page's scripts did not catch, each with its place.
    pub script_errors: Vec<String>,
    /// The page's links to hash routes. Handlers leave a link's fragment out.
    pub routes: Vec<RouteLink>,
    /// What else may be missing from the DOM or the screenshot, each as a sentence.
    pub warnings: Vec<String>,
    /// A picture of the page, as a PNG.
    pub screenshot: Option<Bytes>,
    /// Whether the screenshot is of the whole page, and not only of the viewport.
    pub is_full_page: bool,
    /// A small picture of the page's top, as a JPEG.
    pub thumbnail: Option<Bytes>,
}

/// A rendered page's link to a [hash route](crate::link::route).
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct RouteLink {
    /// The whole URL, as [`fetchable_with_route`](crate::link::fetchable_with_route) returns it.
    pub url: String,
    pub text: String,
    pub nofollow: bool,
}

/// Why a body is not whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Truncation {
    TooLong,
    /// No handler takes the body's type, so it was not downloaded.
    Unwanted,
    TimedOut,
    Disconnected,
}

impl Truncation {
    const ALL: [Self; 4] = [
        Self::TooLong,
        Self::Unwanted,
        Self::TimedOut,
        Self::Disconnected,
    ];

    /// Returns the value for `WARC-Truncated`.
    pub fn warc_name(self) -> &'static str {
        match self {
            Self::TooLong => "length",
            Self::Unwanted => "unspecified",
            Self::TimedOut => "time",
            Self::Disconnected => "disconnect",
        }
    }

    /// Parses a value of `WARC-Truncated`.
    pub fn from_warc_name(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|truncation| truncation.warc_name() == name)
    }

    /// Describes the truncation to the user.
    pub fn explain(self) -> &'static str {
        match self {
            Self::TooLong => "the body was cut off at --max-size",
            Self::Unwanted => "the body was not downloaded, as no handler in use takes its type",
            Self::TimedOut => "the body was cut off at --timeout",
            Self::Disconnected => "the connection ended before the body did",
        }
    }

    /// Whether a retry might get the whole body.
    pub fn is_transient(self) -> bool {
        matches!(self, Self::TimedOut | Self::Disconnected)
    }
}

/// An HTTP response, from the network or from the archive.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    /// The body, without its transfer coding but with its content coding.
    pub body: Bytes,
    pub truncation: Option<Truncation>,
    /// The browser's result, if the page was rendered. Handlers read it in place of the body.
    pub rendering: Option<Box<Rendering>>,
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Returns a redirect's `Location` as written, or `None` if this is no redirect.
    pub fn location(&self) -> Option<&[u8]> {
        if !matches!(self.status, 300..=303 | 307 | 308) {
            return None;
        }
        self.headers.get("location").map(HeaderValue::as_bytes)
    }

    /// Returns the key under which identical payloads are deduplicated, given the body's SHA-1.
    /// Returns `None` for an empty or truncated body, and for a redirect.
    ///
    /// An error page never shares a key with a good one. A second hash is mixed in because SHA-1
    /// collisions are public.
    pub fn payload_key(&self, sha1: &[u8]) -> Option<Key> {
        if self.body.is_empty() || self.truncation.is_some() || self.location().is_some() {
            return None;
        }
        let group = u32::from_be_bytes(*sha1.first_chunk()?);
        let hash = xxhash_rust::xxh3::xxh3_64_with_seed(&self.body, self.is_success().into());
        Some(Key::new(group, hash))
    }
}

/// A request and its response, fresh from the network.
#[derive(Clone)]
pub struct Exchange {
    pub started: SystemTime,
    /// The request line and headers, without secret values.
    pub request_head: Vec<u8>,
    pub version: http::Version,
    /// The reason phrase of the status line.
    pub reason: Vec<u8>,
    pub peer: Option<IpAddr>,
    pub response: Response,
}

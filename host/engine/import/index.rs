//! The names by which one record refers to another, as keys of a temporary map.

use crawlhost_model::link::Key;
use crawlhost_util::clock::Time;
use xxhash_rust::xxh3::xxh3_128;

pub enum Name<'a> {
    /// A response, by its record's ID.
    Id(&'a str),
    /// A response, by the digest of its payload.
    Digest(&'a str),
    /// A response, by its URL and the second of its date, which is all that some references give.
    Dated(&'a str, Time),
    /// A request, by its own ID or that of its response.
    Request(&'a str),
    /// A request that is not a GET, by its URL and date.
    OtherMethod(&'a str, Time),
    /// The DOM of a rendered page, by the ID of its response.
    Conversion(&'a str),
    /// One capture, by its URL, its date and our own digest of its payload.
    Capture(&'a str, Time, &'a str),
    /// The capture of this URL that the import came to last.
    Last(&'a str),
}

impl Name<'_> {
    pub fn key(&self) -> Key {
        let text = match self {
            Self::Id(id) => format!("i{id}"),
            Self::Digest(digest) => format!("d{digest}"),
            Self::Dated(url, at) => format!("t{} {url}", at.as_seconds()),
            Self::Request(id) => format!("r{id}"),
            Self::OtherMethod(url, at) => format!("m{} {url}", at.0),
            Self::Capture(url, at, digest) => format!("c{} {digest} {url}", at.0),
            Self::Conversion(id) => format!("v{id}"),
            Self::Last(url) => format!("l{url}"),
        };
        let hash = xxh3_128(text.as_bytes());
        Key::new((hash >> 64) as u32, hash as u64)
    }
}

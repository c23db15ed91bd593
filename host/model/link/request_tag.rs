//! The fragment that tells a plugin's requests to one address apart, as in
//! `https://a.test/api#request-3f09c1d27be4a850`.
//!
//! The only other fragment in a crawl is a [hash route](super::route). So whatever goes by a URL, be
//! it a key, a line of the journal or a row, tells such requests apart, and nothing that is stored
//! needs another field.

const PREFIX: &str = "#request-";
const LENGTH: usize = PREFIX.len() + 16;

/// Splits a URL into the address that is sent, and its tag. Most have no tag, which takes one
/// comparison to see.
pub fn split(url: &str) -> (&str, &str) {
    match url.len().checked_sub(LENGTH) {
        Some(start) if url.as_bytes()[start] == b'#' && url[start..].starts_with(PREFIX) => {
            url.split_at(start)
        }
        _ => (url, ""),
    }
}

/// Returns a URL without its tag.
pub fn address(url: &str) -> &str {
    split(url).0
}

pub(super) fn from_hash(hash: u64) -> String {
    format!("{PREFIX}{hash:016x}")
}

//! Keeps cookies out of the archive and of exported packages. Any cookie may be a session, and
//! there is no telling which.

use crawlhost_model::response::NOT_STORED;
use http::HeaderMap;

use crate::record::{RecordBuilder, WarcRecord};

/// The header that is stored in place of `Set-Cookie`, with only the cookie's name as its value.
/// Under the real name, a replay tool would set a cookie that the site never did.
const SET_COOKIE: &str = "x-crawlhost-set-cookie";

/// Returns the name and value under which a header is stored.
pub fn stored_header<'a>(name: &'a [u8], value: &'a [u8]) -> (&'a [u8], &'a [u8]) {
    if name.eq_ignore_ascii_case(b"set-cookie") || name.eq_ignore_ascii_case(b"set-cookie2") {
        let pair = value.split(|byte| *byte == b';').next().unwrap_or_default();
        let cookie_name =
            memchr::memchr(b'=', pair).map_or(NOT_STORED, |end| pair[..end].trim_ascii());
        (SET_COOKIE.as_bytes(), cookie_name)
    } else if name.eq_ignore_ascii_case(b"cookie") {
        (name, NOT_STORED)
    } else {
        (name, value)
    }
}

/// Whether a response, from the network or from the archive, sets a cookie.
pub fn sets_cookie(headers: &HeaderMap) -> bool {
    headers.contains_key("set-cookie") || headers.contains_key(SET_COOKIE)
}

/// Rebuilds a request, response or revisit record without the cookies that release 0.1.0 stored.
/// Returns `None` if it has none.
pub(super) fn without_cookies(record: &WarcRecord) -> Option<Vec<u8>> {
    let head_len = memchr::memmem::find(&record.block, b"\r\n\r\n")?;
    let (head, rest) = record.block.split_at(head_len);
    let mut lines = head
        .split(|byte| *byte == b'\n')
        .map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    let mut clean = lines.next()?.to_vec();
    for line in lines {
        let (name, value) = line.split_at(memchr::memchr(b':', line).unwrap_or(line.len()));
        let value = value.strip_prefix(b": ").unwrap_or(value);
        let (name, value) = stored_header(name, value);
        clean.extend([b"\r\n", name, b": ", value].concat());
    }
    let content_type = record.field("Content-Type")?;
    if clean == head {
        return None;
    }
    Some(RecordBuilder::with_fields_of(record).finish(content_type, &[&clean, rest]))
}

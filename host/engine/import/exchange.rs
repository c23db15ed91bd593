//! Makes of another tool's HTTP messages what our own client would have made: a body without its
//! chunks, and heads without secrets.

use bytes::Bytes;
use crawlhost_model::link::UrlParts;
use crawlhost_model::response::{Exchange, NOT_STORED, Response, Truncation};
use crawlhost_model::web::headers::may_be_credential;
use http::{HeaderMap, HeaderName, HeaderValue, Version};

use super::head::Head;
use super::record::{Record, Visit};

/// A response with the rest of its status line.
#[derive(Default)]
pub struct Reply {
    pub version: Version,
    pub reason: Vec<u8>,
    pub response: Response,
}

pub fn is_get(request: &Head) -> bool {
    request.first_line.is_empty() || request.first_line.starts_with(b"GET ")
}

impl Reply {
    /// Returns `None` if the record holds no HTTP response.
    pub fn of(record: &Record) -> Option<Self> {
        let mut reply = if record.has_type("resource") {
            Self::of_resource(record)
        } else {
            Self::parse(record.block.clone())?
        };
        let response = &mut reply.response;
        let is_whole = remove_chunks(response) && !is_shorter_than_declared(response);
        response.truncation = match record.head.text("warc-truncated") {
            _ if record.is_cut() => Some(Truncation::TooLong),
            Some(cause) => match Truncation::from_warc_name(cause) {
                // To us this cause means that there is no body at all.
                Some(Truncation::Unwanted) if !response.body.is_empty() => {
                    Some(Truncation::Disconnected)
                }
                known => known.or(Some(Truncation::Disconnected)),
            },
            // The rest is in continuation records.
            None if record.head.text("warc-segment-number").is_some() => Some(Truncation::TooLong),
            None => (!is_whole).then_some(Truncation::Disconnected),
        };
        if response.status == 206 && is_whole_range(&response.headers) {
            response.status = 200;
            response.headers.remove("content-range");
            reply.reason = b"OK".into();
        }
        if record.head.all("warc-protocol").any(|name| name == b"h2") {
            reply.version = Version::HTTP_2;
        }
        Some(reply)
    }

    fn of_resource(record: &Record) -> Self {
        let mut headers = HeaderMap::new();
        let mime = record.head.text("content-type");
        if let Some(mime) = mime.and_then(|mime| mime.parse().ok()) {
            headers.insert("content-type", mime);
        }
        let response = Response {
            status: 200,
            headers,
            body: record.block.clone(),
            ..Response::default()
        };
        Self {
            reason: b"OK".into(),
            response,
            ..Self::default()
        }
    }

    fn parse(mut block: Bytes) -> Option<Self> {
        loop {
            let (head, body) = Head::split(&block);
            let line = head.first_line.strip_prefix(b"HTTP/")?;
            let (version, rest) = line.split_at(memchr::memchr(b' ', line)?);
            let (status, reason) = rest.trim_ascii_start().split_at_checked(3)?;
            let status = str::from_utf8(status).ok()?.parse().ok()?;
            if status < 200 {
                // An interim response, such as 100 or 103, comes before the real one.
                block = body;
                continue;
            }
            let mut headers = HeaderMap::new();
            for (name, value) in valid_fields(&head) {
                headers.try_append(name, value).ok()?;
            }
            let reason = reason.trim_ascii().iter().copied();
            return Some(Self {
                version: match version {
                    b"1.0" => Version::HTTP_10,
                    b"2" | b"2.0" => Version::HTTP_2,
                    _ => Version::HTTP_11,
                },
                reason: reason.filter(|byte| !byte.is_ascii_control()).collect(),
                response: Response {
                    status,
                    headers,
                    body,
                    ..Response::default()
                },
            });
        }
    }

    pub fn into_exchange(mut self, visit: &Visit, request: &Head) -> Exchange {
        for (name, value) in &mut self.response.headers {
            value.set_sensitive(is_secret(name.as_str(), request));
        }
        let peer = visit.record.head.text("warc-ip-address");
        Exchange {
            started: visit.at.into(),
            request_head: request_head(&visit.url, request),
            version: self.version,
            reason: self.reason,
            peer: peer.and_then(|address| address.parse().ok()),
            response: self.response,
        }
    }
}

fn valid_fields(head: &Head) -> impl Iterator<Item = (HeaderName, HeaderValue)> {
    head.fields.iter().filter_map(|(name, value)| {
        let name = HeaderName::from_bytes(name).ok()?;
        Some((name, HeaderValue::from_bytes(value).ok()?))
    })
}

/// Whether a response's header may hold a secret that the archive would not leave out by itself.
fn is_secret(name: &str, request: &Head) -> bool {
    if matches!(
        name,
        "set-cookie" | "set-cookie2" | "x-crawlhost-set-cookie"
    ) {
        return false;
    }
    // Some sites repeat a token, or renew it, under the name that it was sent by.
    let is_echo = may_be_credential(name)
        && !name.starts_with("content-")
        && request.all(name).next().is_some();
    // Replay tools rename headers, as in `X-Archive-Orig-Set-Cookie`.
    is_echo || name.contains("cookie") || name.contains("authorization")
}

/// There is no telling which headers the user gave, so only harmless ones keep their values.
fn request_head(url: &str, request: &Head) -> Vec<u8> {
    let url = UrlParts::of(url);
    let start = format!(
        "GET {} HTTP/1.1\r\nhost: {}\r\n",
        url.target,
        url.authority()
    );
    let mut head = start.into_bytes();
    for (name, value) in valid_fields(request) {
        // The request is stored without any body.
        if matches!(
            name.as_str(),
            "host" | "content-length" | "transfer-encoding"
        ) {
            continue;
        }
        let value = match may_be_credential(name.as_str()) {
            true => NOT_STORED,
            false => value.as_bytes(),
        };
        head.extend([name.as_str().as_bytes(), b": ", value, b"\r\n"].concat());
    }
    head.extend_from_slice(b"\r\n");
    head
}

fn is_chunked(headers: &HeaderMap) -> bool {
    let mut codings = headers.get_all("transfer-encoding").into_iter();
    codings.any(|value| value.as_bytes().to_ascii_lowercase().ends_with(b"chunked"))
}

/// Returns false if the chunks end too soon. A body that does not start with a chunk is left as it
/// is, since some tools remove the chunks and keep the header.
fn remove_chunks(response: &mut Response) -> bool {
    if !is_chunked(&response.headers) || chunk_size(&response.body).is_none() {
        return true;
    }
    let mut body = Vec::new();
    let mut rest = &response.body[..];
    let is_whole = loop {
        let Some((size, data)) = chunk_size(rest) else {
            break false;
        };
        if size == 0 {
            break true;
        }
        let (chunk, after) = data.split_at(size.min(data.len()));
        rest = match after {
            [b'\r', b'\n', rest @ ..] | [b'\n', rest @ ..] => rest,
            [] | [b'\r'] => &[],
            // Its first line only looked like a size.
            _ if body.is_empty() => return true,
            _ => &[],
        };
        body.extend_from_slice(chunk);
    };
    response.body = body.into();
    is_whole
}

/// Parses the line that starts a chunk, and returns what follows it too.
fn chunk_size(data: &[u8]) -> Option<(usize, &[u8])> {
    let end = memchr::memchr(b'\n', data)?;
    let digits = data[..end].split(|byte| *byte == b';').next()?;
    let size = usize::from_str_radix(str::from_utf8(digits.trim_ascii()).ok()?, 16).ok()?;
    Some((size, &data[end + 1..]))
}

fn is_shorter_than_declared(response: &Response) -> bool {
    let headers = &response.headers;
    // A tool that has decoded a body may have left the length of the coded one.
    let is_comparable = !headers
        .keys()
        .any(|name| name.as_str().ends_with("-encoding"));
    let declared = headers.get("content-length");
    let declared = declared.and_then(|value| value.to_str().ok()?.parse().ok());
    // Browsers do not read the body of a redirect.
    response.status == 200 && is_comparable && declared > Some(response.body.len())
}

/// Whether `Content-Range` is like `bytes 0-99/100`, as a browser gets for a video.
fn is_whole_range(headers: &HeaderMap) -> bool {
    let check = || {
        let range = headers.get("content-range")?.to_str().ok()?;
        let (last, size) = range.strip_prefix("bytes 0-")?.split_once('/')?;
        Some(last.parse::<u64>().ok()?.checked_add(1)? == size.parse::<u64>().ok()?)
    };
    check() == Some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(stored: &str, body: &str, is_whole: bool) {
        let block = format!("HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n{stored}");
        let mut response = Reply::parse(block.into()).unwrap().response;
        assert_eq!(remove_chunks(&mut response), is_whole, "{stored:?}");
        assert_eq!(response.body, body);
    }

    #[test]
    fn chunks_are_removed_only_if_they_are_there() {
        check(
            "2\r\nab\r\n1;x=y\r\nc\r\n0\r\nTrailer: 1\r\n\r\n",
            "abc",
            true,
        );
        check("2\nab\n0\n", "ab", true);
        check("2\r\nab\r\n5\r\ncd", "abcd", false);
        check("2\r\nab\r\n", "ab", false);
        check("<p>\r\nab", "<p>\r\nab", true);
        check("1\nfirst\n2\nsecond", "1\nfirst\n2\nsecond", true);
        check("ffffffffffffffff\r\nab", "ab", false);
    }
}

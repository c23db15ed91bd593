//! Parses `Content-Type`, by the Fetch standard's rules for extracting a MIME type.

use http::{HeaderMap, HeaderName};

use super::headers::{parameter, split};

/// The types that servers use when they do not know better.
const GENERIC: [&str; 12] = [
    "application/octet-stream",
    "binary/octet-stream",
    "application/unknown",
    "unknown/unknown",
    "text/plain",
    "text/xml",
    "application/xml",
    "application/gzip",
    "application/x-gzip",
    "application/download",
    "application/x-download",
    "application/force-download",
];

/// What `Content-Type` says.
#[derive(Debug, Default, PartialEq)]
pub struct ContentType {
    /// The MIME type, in lower case and without parameters.
    pub mime: Option<String>,
    pub charset: Option<String>,
}

/// Parses a response's `Content-Type`. Of several types the last valid one counts, and it keeps an
/// earlier charset if the type is the same.
pub fn content_type(headers: &HeaderMap) -> ContentType {
    let mut found = ContentType::default();
    for value in headers.get_all("content-type") {
        for mut next in split(value.as_bytes(), b',').filter_map(parse_one) {
            if next.charset.is_none() && next.mime == found.mime {
                next.charset = found.charset;
            }
            found = next;
        }
    }
    found
}

/// Parses one type with its parameters. Returns `None` if it is invalid or `*/*`.
fn parse_one(item: &[u8]) -> Option<ContentType> {
    let mut pieces = split(item, b';');
    // A forgotten semicolon, as in `text/html charset=utf-8`, should not cost the type.
    let mime = str::from_utf8(pieces.next()?)
        .ok()?
        .split_whitespace()
        .next()?;
    let (major, minor) = mime.split_once('/')?;
    if mime == "*/*" || !is_token(major) || !is_token(minor) {
        return None;
    }
    let charset = pieces.find_map(|piece| parameter(piece, "charset"));
    Some(ContentType {
        mime: Some(mime.to_ascii_lowercase()),
        charset: charset.map(String::from),
    })
}

fn is_token(text: &str) -> bool {
    (1..128).contains(&text.len()) && text.parse::<HeaderName>().is_ok()
}

/// Whether servers use this type when they do not know better.
pub fn is_generic(mime: &str) -> bool {
    GENERIC.contains(&mime)
}

/// Whether a body of this type is bulky and opaque, and so not worth downloading without a handler.
pub fn is_media(mime: &str) -> bool {
    if mime.starts_with("image/") {
        return true;
    }
    let may_be_text = mime.starts_with("text/")
        || ["json", "xml", "javascript"]
            .iter()
            .any(|end| mime.ends_with(end))
        || is_generic(mime)
        || mime.contains("php")
        || mime.contains("html");
    !may_be_text
}

/// Whether a type is that of an office document or an e-book.
pub fn is_office(mime: &str) -> bool {
    mime.starts_with("application/vnd.openxmlformats-officedocument.")
        || mime.starts_with("application/vnd.oasis.opendocument.")
        || mime.ends_with(".macroenabled.12")
        || mime == "application/epub+zip"
}

/// Whether a type is that of a sitemap or a feed, which lists pages and is not one.
pub fn is_index(mime: &str) -> bool {
    ["sitemap", "rss", "atom", "rdf+xml", "feed+json"]
        .iter()
        .any(|word| mime.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(values: &[&str], mime: Option<&str>, charset: Option<&str>) {
        let headers = values
            .iter()
            .map(|value| (http::header::CONTENT_TYPE, value.parse().unwrap()))
            .collect();
        let found = content_type(&headers);
        assert_eq!(found.mime.as_deref(), mime);
        assert_eq!(found.charset.as_deref(), charset);
    }

    #[test]
    fn types_are_extracted_as_fetch_says() {
        check(
            &["Text/HTML ; Charset=\"GBK\""],
            Some("text/html"),
            Some("GBK"),
        );
        check(
            &["text/html;charset=gbk", "text/html, */*, nonsense"],
            Some("text/html"),
            Some("gbk"),
        );
        check(
            &["text/plain;charset=gbk, text/html"],
            Some("text/html"),
            None,
        );
        check(
            &["text/html; x=\"a,b/c;charset=no\"; charset=yes"],
            Some("text/html"),
            Some("yes"),
        );
        check(
            &["text/html; charset=; charset=gbk"],
            Some("text/html"),
            Some("gbk"),
        );
        check(
            &[r#"text/html; x="\", image/png; "; y=<; charset=gbk"#],
            Some("text/html"),
            Some("gbk"),
        );
        check(&["html", ""], None, None);
    }
}

//! `Content-Type`, by the Fetch standard's rules for extracting a MIME type.

use http::HeaderMap;

#[derive(Debug, Default, PartialEq)]
pub struct ContentType {
    /// In lower case, without parameters.
    pub mime: Option<String>,
    pub charset: Option<String>,
}

/// Of several types the last valid one counts, keeping an earlier charset if the type is the same.
pub fn content_type(headers: &HeaderMap) -> ContentType {
    let mut found = ContentType::default();
    for value in headers.get_all("content-type") {
        for item in super::headers::split(value.as_bytes(), b',') {
            let mut pieces = super::headers::split(item, b';');
            // A forgotten semicolon, as in `text/html charset=utf-8`, should not cost the type.
            let mime = pieces
                .next()
                .and_then(|first| str::from_utf8(first).ok()?.split_whitespace().next())
                .unwrap_or_default();
            let is_token = |text: &str| {
                (1..128).contains(&text.len()) && text.parse::<http::HeaderName>().is_ok()
            };
            if mime == "*/*"
                || !mime
                    .split_once('/')
                    .is_some_and(|(major, minor)| is_token(major) && is_token(minor))
            {
                continue;
            }
            let mime = Some(mime.to_ascii_lowercase());
            let charset = pieces
                .find_map(|piece| super::headers::parameter(piece, "charset"))
                .map(String::from);
            found = ContentType {
                charset: charset.or(found.charset.filter(|_| found.mime == mime)),
                mime,
            };
        }
    }
    found
}

/// Whether servers use this type when they do not know better.
pub fn is_generic(mime: &str) -> bool {
    let known = "application/octet-stream binary/octet-stream application/unknown unknown/unknown text/plain text/xml \
                 application/xml application/gzip application/x-gzip application/download application/x-download \
                 application/force-download";
    known.split(' ').any(|generic| generic == mime)
}

/// Whether a body of this type is bulky and opaque, and so not worth downloading without a handler.
pub fn is_media(mime: &str) -> bool {
    let textual = mime.starts_with("text/")
        || ["json", "xml", "javascript"]
            .iter()
            .any(|end| mime.ends_with(end));
    mime.starts_with("image/")
        || !textual && !is_generic(mime) && !mime.contains("php") && !mime.contains("html")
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
        assert_eq!(
            (found.mime.as_deref(), found.charset.as_deref()),
            (mime, charset)
        );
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

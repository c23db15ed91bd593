//! Headers, character encodings and content codings.

use std::time::SystemTime;

use http::{HeaderMap, HeaderName, HeaderValue};

use super::{dice, first_line, gzip};
use crawlhost_model::web::{charset, coding, headers, mime};

/// Each line is a value of each header.
fn header_map(names: &[&'static str], lines: &[u8]) -> HeaderMap {
    let values = || {
        lines
            .split(|byte| *byte == b'\n')
            .filter_map(|line| HeaderValue::from_bytes(line).ok())
    };
    names
        .iter()
        .flat_map(|name| values().map(|value| (HeaderName::from_static(name), value)))
        .collect()
}

pub fn headers(data: &[u8]) {
    let names = [
        "content-type",
        "retry-after",
        "date",
        "x-robots-tag",
        "refresh",
        "link",
    ];
    let map = header_map(&names, data);
    let labelled = mime::content_type(&map);
    if let Some(mime) = &labelled.mime {
        assert!(
            mime.matches('/').count() == 1 && *mime == mime.to_ascii_lowercase(),
            "{mime}"
        );
        assert_eq!(
            mime::content_type(&header_map(&names, mime.as_bytes()))
                .mime
                .as_ref(),
            Some(mime)
        );
    }
    assert!(labelled.mime.is_some() || labelled.charset.is_none());
    assert!(
        headers::retry_after(&map, SystemTime::UNIX_EPOCH)
            .is_none_or(|wait| wait.as_secs() < 1 << 40)
    );
    assert!(
        headers::robots_directives(&map, "crawlhost")
            .iter()
            .all(|it| !it.is_empty() && !it.contains(','))
    );
    assert!(headers::refresh(&map).is_none_or(|href| headers::location(data).contains(&href)));
    assert!(headers::location(data).is_ascii());

    // Whatever a title holds, it costs neither its own link nor the next.
    let title = first_line(data)
        .0
        .iter()
        .filter(|byte| !byte.is_ascii_control());
    let title = title.flat_map(|byte| {
        if matches!(byte, b'"' | b'\\') {
            vec![b'\\', *byte]
        } else {
            vec![*byte]
        }
    });
    let link = [
        b"</a>; title=\"",
        &title.collect::<Vec<_>>()[..],
        b"\"; rel=next, </b>; rel=prev\n",
        data,
    ]
    .concat();
    let map = header_map(&["link"], &link);
    assert_eq!(
        headers::links(&map).collect::<Vec<_>>()[..2],
        [("/a".into(), "next"), ("/b".into(), "prev")]
    );
}

/// The first two lines are the labels in the header and in the document.
pub fn charset(data: &[u8]) {
    let (header, rest) = first_line(data);
    let (declared, body) = first_line(rest);
    let (text, encoding) = charset::decode(
        body,
        str::from_utf8(header).ok(),
        str::from_utf8(declared).ok(),
    );
    assert_eq!(text, encoding.decode(body).0);
    if let Some((marked, _)) = encoding_rs::Encoding::for_bom(body) {
        assert_eq!(encoding, marked);
    } else if let Ok(text) = str::from_utf8(body)
        && !text.contains(['\0', '\x1b'])
    {
        assert_eq!(charset::decode(body, None, None).0, text);
    }
}

/// The first line is a `Content-Encoding`.
pub fn coding(data: &[u8]) {
    const LIMIT: usize = 8 << 10;
    let decode = |label: &[u8], body: &[u8]| {
        coding::decode(
            &header_map(&["content-encoding"], label),
            body.to_vec().into(),
            LIMIT,
        )
    };
    let (label, body) = first_line(data);
    for label in [label, b"deflate", b"br", b"zstd"] {
        let decoded = decode(label, body);
        assert!(if decoded.was_coded {
            decoded.body.len() <= LIMIT
        } else {
            decoded.body == body
        });
    }

    // What follows a gzip stream is ignored, and what is missing from it is reported.
    let packed = gzip(body);
    if !label.starts_with(b"\x1f\x8b") {
        let decoded = decode(b"gzip", &[&packed, label].concat());
        assert_eq!((&decoded.body[..], decoded.problem), (body, None));
    }
    let torn = decode(b"gzip", &packed[..dice(data).usize(2..packed.len())]);
    assert!(body.starts_with(&torn.body) && torn.problem.is_some());
}

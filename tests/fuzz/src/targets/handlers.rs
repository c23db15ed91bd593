//! The shipped handlers, run natively through the SDK's fake host.

use std::collections::HashSet;

use crawlhost_sdk::testing::{FakePage, Found, logs};
use crawlhost_sdk::{Handler, Kind};

/// Runs a handler as the host would, and checks what holds for all of them.
fn handle(mut handler: impl Handler, mime: &str, body: &[u8]) -> Option<Found> {
    for kind in [Kind::Page, Kind::Sitemap, Kind::Feed] {
        handler.sniff(&body[..body.len().min(1445)], kind);
    }
    let found = FakePage::new(mime, body).handle(&mut handler).ok();
    logs();
    let found = found?;
    // The HTML handler makes text from bytes without checking them.
    for text in found
        .links
        .iter()
        .map(|(_, link)| &link.text)
        .chain([&found.title, &found.words])
    {
        assert!(str::from_utf8(std::hint::black_box(text.as_bytes())).is_ok());
    }
    assert!(
        found
            .links
            .iter()
            .all(|(_, link)| !link.href.is_empty() && link.text.len() <= 256),
        "{:?}",
        found.links
    );
    Some(found)
}

pub fn html(data: &[u8]) {
    let mime = if super::dice(data).u8(..4) == 0 {
        "application/xhtml+xml"
    } else {
        "text/html"
    };
    let scan = |body: &[u8]| handle(html::handler(), mime, body).expect("any bytes are HTML");
    let found = scan(data);
    assert!(
        !found.words.contains("  ")
            && !found.words.contains("\n\n")
            && found.words == found.words.trim_ascii()
    );
    let distinct: HashSet<_> = found
        .links
        .iter()
        .map(|(kind, link)| (kind, &link.href))
        .collect();
    assert_eq!(distinct.len(), found.links.len());

    if encoding_rs::Encoding::for_bom(data).is_none() {
        // The scan reads 16 bytes at a time, and must not depend on where those start.
        let shifted = scan(&[b"<!---->", data].concat());
        assert_eq!(
            (&shifted.links, &shifted.title, &shifted.words),
            (&found.links, &found.title, &found.words)
        );
        let wide = scan(&super::utf16(&String::from_utf8_lossy(data)));
        assert_eq!((wide.links, wide.words), (found.links, found.words));
    }
}

pub fn sitemap(data: &[u8]) {
    let read = |body: &[u8]| handle(sitemap::handler(), "application/x-sitemap+xml", body);
    let found = read(data);
    assert!(
        found
            .iter()
            .all(|found| found.fields["entries"] == found.links.len().to_string())
    );
    if data.starts_with(b"\x1f\x8b") || str::from_utf8(data).is_err() {
        return;
    }
    let links = |found: Option<Found>| found.map(|found| found.links).unwrap_or_default();
    let whole = links(found);
    let packed = super::gzip(data);
    assert_eq!(links(read(&packed)), whole);
    // A torn file gives no half URL.
    let torn = links(read(&packed[..super::dice(data).usize(3..packed.len())]));
    assert!(whole.starts_with(&torn), "{torn:?}");
}

pub fn feed(data: &[u8]) {
    let Some(found) = handle(feed::handler(), "application/rss+xml", data) else {
        return;
    };
    // The feed may have a link of its own.
    assert!(found.links.len() <= 1 + found.fields["entries"].parse::<usize>().unwrap());
    assert!(!found.title.contains('\n'));
    for date in found
        .links
        .iter()
        .filter_map(|(_, link)| link.attribute("lastmod"))
    {
        assert!(date.len() <= 40 && date.as_bytes()[4] == b'-', "{date}");
    }
}

pub fn svg(data: &[u8]) {
    let Some(found) = handle(image::handler(), "image/svg+xml", data) else {
        return;
    };
    let [width, height] =
        ["width", "height"].map(|name| found.fields.get(name).map(|it| it.parse::<u64>().unwrap()));
    assert_eq!(width.is_some(), height.is_some());
}

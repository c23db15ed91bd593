//! The records that follow a rendered page's response: a `conversion` with its DOM, and a
//! `resource` for each picture of it. Pictures are named as Browsertrix names them, which is where
//! ReplayWeb.page looks.

use crawlhost_model::response::{Rendering, RouteLink};

use crate::extent::MAX_PICTURES;
use crate::record::{RecordBuilder, WarcRecord, new_id, sha1_label};

const FULL_PAGE: &str = "urn:fullPage:";
const VIEWPORT: &str = "urn:view:";
const THUMBNAIL: &str = "urn:thumbnail:";

/// A screenshot or a thumbnail.
pub struct Picture<'a> {
    /// Its kind and its page's URL, as in `urn:thumbnail:https://example.com/`.
    pub urn: String,
    pub mime: &'static str,
    pub bytes: &'a [u8],
}

impl Picture<'_> {
    pub(super) fn to_record(&self, response_id: &str, date: &str) -> Vec<u8> {
        let mut record = RecordBuilder::new("resource", &new_id(), date, self.bytes.len());
        record
            .field("WARC-Target-URI", &self.urn)
            .field("WARC-Concurrent-To", response_id)
            .field("WARC-Payload-Digest", sha1_label(self.bytes));
        record.finish(self.mime, &[self.bytes])
    }
}

/// Returns the pictures of the page at `url`, in the order in which they are stored.
pub(super) fn pictures<'a>(rendering: &'a Rendering, url: &str) -> Vec<Picture<'a>> {
    let screenshot_prefix = if rendering.is_full_page {
        FULL_PAGE
    } else {
        VIEWPORT
    };
    let kinds = [
        (screenshot_prefix, "image/png", &rendering.screenshot),
        (THUMBNAIL, "image/jpeg", &rendering.thumbnail),
    ];
    let present = kinds.into_iter().filter_map(|(prefix, mime, bytes)| {
        Some(Picture {
            bytes: bytes.as_ref()?,
            urn: [prefix, url].concat(),
            mime,
        })
    });
    present.collect()
}

/// Builds the conversion record. `response_id` is the ID of the response's record.
pub(super) fn to_record(
    rendering: &Rendering,
    url: &str,
    response_id: &str,
    date: &str,
) -> Vec<u8> {
    let mut record = RecordBuilder::new("conversion", &new_id(), date, rendering.dom.len());
    record
        .field("WARC-Target-URI", url)
        .field("WARC-Refers-To", response_id);
    record.optional("Crawlhost-Moves-To", rendering.moves_to.as_ref());
    for (name, notes) in [
        ("Crawlhost-Not-Loaded", &rendering.not_loaded),
        ("Crawlhost-Script-Error", &rendering.script_errors),
        ("Crawlhost-Warning", &rendering.warnings),
    ] {
        for note in notes {
            record.field(name, note);
        }
    }
    for link in &rendering.routes {
        let relation = if link.nofollow { "nofollow" } else { "follow" };
        record.field(
            "Crawlhost-Route-Link",
            format_args!("{} {relation} {}", link.url, link.text),
        );
    }
    record.finish("text/html; charset=utf-8", &[&rendering.dom])
}

/// Returns how many records follow the response of the capture that has this request record.
pub(super) fn record_count(request: &WarcRecord) -> usize {
    if request.field("Crawlhost-Rendered").is_none() {
        return 0;
    }
    let stated = request.field("Crawlhost-Pictures");
    let pictures: usize = stated.and_then(|count| count.parse().ok()).unwrap_or(0);
    1 + pictures.min(MAX_PICTURES)
}

/// Reads the records back. Returns `None` if one belongs to another response than `response_id`.
pub(super) fn from_records(records: Vec<WarcRecord>, response_id: &str) -> Option<Rendering> {
    let mut records = records.into_iter();
    let conversion = records.next()?;
    if conversion.field("WARC-Refers-To")? != response_id {
        return None;
    }
    let notes = |name| conversion.fields(name).map(String::from).collect();
    let mut rendering = Rendering {
        moves_to: conversion.field("Crawlhost-Moves-To").map(String::from),
        not_loaded: notes("Crawlhost-Not-Loaded"),
        script_errors: notes("Crawlhost-Script-Error"),
        routes: conversion
            .fields("Crawlhost-Route-Link")
            .filter_map(parse_route_link)
            .collect(),
        warnings: notes("Crawlhost-Warning"),
        dom: conversion.block.into(),
        ..Rendering::default()
    };
    for picture in records {
        if picture.field("WARC-Concurrent-To")? != response_id {
            return None;
        }
        let urn = picture.field("WARC-Target-URI")?;
        if urn.starts_with(THUMBNAIL) {
            rendering.thumbnail = Some(picture.block.into());
        } else {
            rendering.is_full_page = urn.starts_with(FULL_PAGE);
            rendering.screenshot = Some(picture.block.into());
        }
    }
    Some(rendering)
}

fn parse_route_link(field: &str) -> Option<RouteLink> {
    let (url, rest) = field.split_once(' ')?;
    let (relation, text) = rest.split_once(' ')?;
    Some(RouteLink {
        url: url.into(),
        text: text.into(),
        nofollow: relation == "nofollow",
    })
}

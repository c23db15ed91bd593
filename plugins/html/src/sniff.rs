//! Recognises HTML by the patterns of the MIME Sniffing standard.
//!
//! The standard takes any leading comment for HTML. Feeds and sitemaps start with one too, so here
//! the element after it decides. A byte order mark and an XML declaration are also skipped.

use crawlhost_sdk::Kind;

use crate::element::{Element, Role};
use crate::mime::{HTML, XHTML};
use crate::raw::{comment_end, declaration_end, has_tag_name};
use crate::tag::Tag;

/// What may follow the first `<` of a whole document. Only these count after an XML declaration.
const DOCUMENT_STARTS: &[&str] = &["!doctype html", "html"];
/// The other tags that the standard takes for the start of HTML.
const FRAGMENT_STARTS: &[&str] = &[
    "head", "script", "iframe", "h1", "div", "font", "table", "a", "style", "title", "b", "body",
    "br", "p",
];

/// Returns the media type of a body that starts with `head`, if it is HTML or XHTML.
pub fn sniff(head: &[u8], found_as: Kind) -> Option<&'static str> {
    let head = to_single_bytes(head);
    let mut rest = head.trim_ascii_start();
    let mut is_xml = false;
    let mut has_comment = false;
    loop {
        let end = if rest.starts_with(b"<!--") {
            has_comment = true;
            comment_end(rest, "<!--".len())
        } else if rest.starts_with(b"<?xml") {
            is_xml = true;
            declaration_end(rest, 0)
        } else {
            break;
        };
        rest = rest[end..].trim_ascii_start();
    }

    if is_xml {
        return starts_with_tag(rest, DOCUMENT_STARTS).then_some(XHTML);
    }
    let is_html = starts_with_tag(rest, DOCUMENT_STARTS)
        || starts_with_tag(rest, FRAGMENT_STARTS)
        || (has_comment && is_html_after_comment(rest, found_as));
    is_html.then_some(HTML)
}

/// Drops a byte order mark. Of UTF-16 it keeps the low byte of each unit, which is enough because
/// only ASCII matters here.
fn to_single_bytes(head: &[u8]) -> Vec<u8> {
    match head {
        [0xff, 0xfe, rest @ ..] | [0xfe, 0xff, _, rest @ ..] => {
            rest.iter().step_by(2).copied().collect()
        }
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => rest.into(),
    }
}

fn starts_with_tag(bytes: &[u8], names: &[&str]) -> bool {
    bytes.starts_with(b"<")
        && names
            .iter()
            .any(|name| has_tag_name(bytes, 1, name.as_bytes()))
}

/// Whether what follows a leading comment is an HTML element. If it is no tag at all, the kind of
/// link that led here decides.
fn is_html_after_comment(rest: &[u8], found_as: Kind) -> bool {
    if !rest.starts_with(b"<") {
        return !matches!(found_as, Kind::Sitemap | Kind::Feed);
    }
    let Some(tag) = Tag::read(rest, 1) else {
        return false;
    };
    let role = Element::of(rest, tag).role;
    !matches!(role, Role::Unknown | Role::Svg | Role::Math)
}

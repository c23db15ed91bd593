//! Recognises HTML by the patterns of the MIME Sniffing standard.
//!
//! The standard takes any leading comment for HTML. Feeds and sitemaps start with one too, so here
//! the element after it decides. A byte order mark and an XML declaration are also looked past.

use crawlhost_sdk::Kind;

use crate::element::{Element, Role};
use crate::raw::{comment_end, declaration_end, has_tag_name};
use crate::tag::Tag;
use crate::{HTML, XHTML};

const OPENINGS: [&str; 16] = [
    "!doctype html",
    "html",
    "head",
    "script",
    "iframe",
    "h1",
    "div",
    "font",
    "table",
    "a",
    "style",
    "title",
    "b",
    "body",
    "br",
    "p",
];

pub fn sniff(head: &[u8], found_as: Kind) -> Option<&'static str> {
    // Only ASCII matters here, so the low byte of each UTF-16 unit is enough.
    let narrowed: Vec<u8> = match head {
        [0xff, 0xfe, rest @ ..] | [0xfe, 0xff, _, rest @ ..] => {
            rest.iter().step_by(2).copied().collect()
        }
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => rest.into(),
    };
    let mut rest = narrowed.trim_ascii_start();
    let (mut is_xml, mut commented) = (false, false);
    loop {
        let end = if rest.starts_with(b"<!--") {
            commented = true;
            comment_end(rest, 4)
        } else if rest.starts_with(b"<?xml") {
            is_xml = true;
            declaration_end(rest, 0)
        } else {
            break;
        };
        rest = rest[end..].trim_ascii_start();
    }

    let opens_with = |name: &&str| rest.starts_with(b"<") && has_tag_name(rest, 1, name.as_bytes());
    if is_xml {
        return OPENINGS[..2].iter().any(opens_with).then_some(XHTML);
    }
    let is_html = OPENINGS.iter().any(opens_with)
        || commented
            && match rest.starts_with(b"<").then(|| Tag::read(rest, 1)).flatten() {
                Some(tag) => !matches!(
                    Element::of(rest, tag).role,
                    Role::Unknown | Role::Svg | Role::Math
                ),
                None => !rest.starts_with(b"<") && !matches!(found_as, Kind::Sitemap | Kind::Feed),
            };
    is_html.then_some(HTML)
}

//! Finds the assets that a page loads: images, media, scripts, style sheets and frames.
//!
//! Each has a *destination*, such as `image` or `script`, which says what it is loaded as. The host
//! gets that as the link's `as` attribute.

use crawlhost_sdk::Kind;

use super::lazy_load::{self, LazyAttribute};
use super::links::Links;
use crate::element::Role;
use crate::microsyntax::{has_token, srcset_urls};
use crate::references::decode_attribute;
use crate::tag::{AttributeValue, Tag};

const ICON_RELS: [&str; 4] = [
    "icon",
    "apple-touch-icon",
    "apple-touch-icon-precomposed",
    "mask-icon",
];

/// Finds the assets of HTML elements, which it must be given in document order.
pub struct AssetFinder<'a> {
    source: &'a str,
    /// The destination of a `<source>`: whichever of `audio` and `video` was opened last.
    media_destination: &'static str,
}

impl<'a> AssetFinder<'a> {
    pub fn new(source: &'a str) -> Self {
        Self {
            source,
            media_destination: "video",
        }
    }

    /// Adds the assets that a start tag names in its standard attributes, its `style` and its
    /// lazy-loading attributes.
    pub fn add_element(&mut self, links: &mut Links<'a>, tag: Tag, role: Role) {
        let [src, srcset, poster, data, input_type, background, style] = tag.attributes(
            self.source,
            [
                "src",
                "srcset",
                "poster",
                "data",
                "type",
                "background",
                "style",
            ],
        );
        match role {
            Role::Image => {
                add(links, src, "image");
                add_srcset(links, srcset);
            }
            Role::Source => {
                add(links, src, self.media_destination);
                add_srcset(links, srcset);
            }
            Role::Audio | Role::Video => {
                self.media_destination = if role == Role::Audio {
                    "audio"
                } else {
                    "video"
                };
                add(links, src, self.media_destination);
                add(links, poster, "image");
            }
            Role::Input if input_type.is_some_and(|value| value.eq_ignore_ascii_case("image")) => {
                add(links, src, "image");
            }
            Role::Script => add(links, src, "script"),
            Role::Track => add(links, src, "track"),
            Role::Embed => add(links, src, "embed"),
            Role::Object => add(links, data, "object"),
            Role::Frame | Role::Iframe => add(links, src, "document"),
            // Old pages give a body, a table or a cell its picture this way.
            Role::Plain => add(links, background, "image"),
            _ => {}
        }
        add_style_attribute(links, &style.unwrap_or_default());

        tag.for_each_attribute(self.source.as_bytes(), |name, value| {
            if let Some(attribute) = LazyAttribute::from_name(name) {
                let value = decode_attribute(self.source, value);
                self.add_lazy(links, role, attribute, value.trim_ascii());
            }
        });
    }

    fn add_lazy(&self, links: &mut Links, role: Role, attribute: LazyAttribute, value: &str) {
        match attribute {
            LazyAttribute::Srcset => {
                for url in srcset_urls(value) {
                    add_if_url(links, url, "image");
                }
            }
            LazyAttribute::Background if value.contains("url(") => {
                add_style_attribute(links, value)
            }
            LazyAttribute::Background => add_if_url(links, value, "image"),
            LazyAttribute::Src if lazy_load::is_image_url(value) => {
                add_if_url(links, value, "image")
            }
            LazyAttribute::Src => {
                // On an element that takes no `src`, the URL may as well be a page's or an
                // action's.
                if let Some(destination) = self.src_destination(role) {
                    add_if_url(links, value, destination);
                }
            }
        }
    }

    /// Returns the destination of an element's `src`, if it takes one.
    fn src_destination(&self, role: Role) -> Option<&'static str> {
        match role {
            Role::Image => Some("image"),
            Role::Audio | Role::Source | Role::Video => Some(self.media_destination),
            Role::Frame | Role::Iframe => Some("document"),
            Role::Embed => Some("embed"),
            Role::Script => Some("script"),
            Role::Track => Some("track"),
            _ => None,
        }
    }
}

/// The attributes of a `<link>` that say which asset it loads.
pub struct LinkElement<'a, 'rel> {
    pub rel: &'rel str,
    pub href: AttributeValue<'a>,
    /// Its `as`.
    pub destination: AttributeValue<'a>,
    pub image_srcset: AttributeValue<'a>,
}

/// Adds the asset that a `<link>` loads, if it loads one.
pub fn add_link_element<'a>(links: &mut Links<'a>, element: LinkElement<'a, '_>) {
    let has_rel = |token| has_token(element.rel, token);
    if has_rel("stylesheet") {
        add(links, element.href, "style");
    } else if ICON_RELS.into_iter().any(has_rel) {
        add(links, element.href, "image");
    } else if has_rel("modulepreload") {
        add(links, element.href, "script");
    } else if has_rel("manifest") {
        add(links, element.href, "manifest");
    } else if has_rel("preload") {
        if let Some(href) = element.href {
            let destination = element.destination.unwrap_or_default().to_ascii_lowercase();
            links.add(Kind::Asset, href, destination.into());
        }
        add_srcset(links, element.image_srcset);
    }
}

/// Adds the assets of a `style` attribute.
pub fn add_style_attribute(links: &mut Links, css: &str) {
    if css.contains('(') {
        // An attribute is never truncated, so a last `url(` that is not closed is its author's
        // mistake, which browsers tolerate.
        add_style_sheet(links, &format!("{css})"));
    }
}

/// Adds the assets of a style sheet.
pub fn add_style_sheet(links: &mut Links, css: &str) {
    crawlhost_css_urls::find(css, |url, destination| {
        add(links, Some(url.into()), destination);
    });
}

/// Adds one asset, unless `href` is absent.
pub fn add<'a>(links: &mut Links<'a>, href: AttributeValue<'a>, destination: &'static str) {
    if let Some(href) = href {
        links.add(Kind::Asset, href, destination.into());
    }
}

fn add_srcset(links: &mut Links, srcset: AttributeValue) {
    for url in srcset_urls(&srcset.unwrap_or_default()) {
        add(links, Some(url.to_owned().into()), "image");
    }
}

fn add_if_url(links: &mut Links, value: &str, destination: &'static str) {
    if lazy_load::is_url(value) {
        add(links, Some(value.to_owned().into()), destination);
    }
}

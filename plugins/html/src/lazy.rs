//! The attributes in which lazy loaders keep an address until its element comes into view.
//!
//! No standard names them, and other scripts use the same names for other data, so the value must look like a URL.

use crate::element::Role;

const SOURCES: &[&str] = &[
    "echo",
    "full",
    "hi-res",
    "image",
    "img",
    "lazy",
    "lazy-load",
    "lazyload",
    "original",
    "src-retina",
    "url",
];
const PICTURES: &[&str] = &[
    "background",
    "background-image",
    "bg",
    "bg-hidpi",
    "bg-image",
    "bg-multi",
    "bg-src",
    "bg-url",
    "lazy-background",
    "lazy-bg",
    "lazy-poster",
    "poster",
];
const IMAGE_EXTENSIONS: &[&str] = &[
    "avif", "bmp", "gif", "ico", "jpeg", "jpg", "jxl", "png", "svg", "webp",
];
const MAX_EXTENSION_BYTES: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Attribute {
    /// It becomes the element's `src`.
    Source,
    Srcset,
    /// It is a background or a poster, whatever the element.
    Picture,
}

impl Attribute {
    pub fn named(name: &[u8]) -> Option<Self> {
        let (prefix, name) = name.split_at_checked("data-".len())?;
        if !prefix.eq_ignore_ascii_case(b"data-") && !prefix.eq_ignore_ascii_case(b"lazy-") {
            return None;
        }
        let is = |known: &&str| name.eq_ignore_ascii_case(known.as_bytes());
        let ends_with = |end: &str| {
            name[name.len().saturating_sub(end.len())..].eq_ignore_ascii_case(end.as_bytes())
        };
        if PICTURES.iter().any(is) {
            Some(Self::Picture)
        } else if ends_with("srcset") || ["bgset", "original-set"].iter().any(is) {
            Some(Self::Srcset)
        } else if ends_with("src") || SOURCES.iter().any(is) {
            Some(Self::Source)
        } else {
            None
        }
    }
}

/// What the `src` of an element is loaded as. `media` is that of a `<source>`.
pub fn loaded_as(role: Role, media: &'static str) -> Option<&'static str> {
    match role {
        Role::Image => Some("image"),
        Role::Audio | Role::Source | Role::Video => Some(media),
        Role::Frame | Role::Iframe => Some("document"),
        Role::Embed => Some("embed"),
        Role::Script => Some("script"),
        Role::Track => Some("track"),
        _ => None,
    }
}

/// Not a flag, a number, a colour, JSON, or a template that a script has yet to fill in.
pub fn is_url(value: &str) -> bool {
    if is_image_url(value) {
        return true;
    }
    let is_rooted = ["/", "./", "../", "http://", "https://"]
        .iter()
        .any(|start| value.starts_with(start));
    let is_path = value.contains(['/', '?']) && value.contains(char::is_alphabetic)
        || extension(value).is_some();
    !is_template(value)
        && !value.contains(char::is_whitespace)
        && (is_rooted || is_path && !value.contains('('))
}

pub fn is_image_url(value: &str) -> bool {
    let is_image = |extension: &str| {
        IMAGE_EXTENSIONS
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    };
    extension(value).is_some_and(is_image) && !is_template(value)
}

fn is_template(value: &str) -> bool {
    value.contains(['{', '}', '<', '>', '"'])
}

fn extension(url: &str) -> Option<&str> {
    let (stem, extension) = url.split(['?', '#']).next()?.rsplit_once('.')?;
    let is_extension = extension.len() <= MAX_EXTENSION_BYTES
        && extension.starts_with(|first: char| first.is_ascii_alphabetic())
        && extension.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_extension && !stem.is_empty()).then_some(extension)
}

//! Recognises the attributes in which lazy loaders keep a URL until its element comes into view.
//!
//! No standard names them, and other scripts use the same names for other data, so the value must
//! look like a URL.

/// The names, after `data-` or `lazy-`, that stand for `src` besides those that end with it.
const SRC_NAMES: &[&str] = &[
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
/// The names that stand for `srcset` besides those that end with it.
const SRCSET_NAMES: &[&str] = &["bgset", "original-set"];
/// The names that hold a background or a poster.
const BACKGROUND_NAMES: &[&str] = &[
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

/// What a lazy loader does with an attribute's value.
#[derive(Clone, Copy, PartialEq)]
pub enum LazyAttribute {
    /// It becomes the element's `src`.
    Src,
    /// It becomes the element's `srcset`.
    Srcset,
    /// It becomes a background or a poster, so it is an image whatever the element.
    Background,
}

impl LazyAttribute {
    pub fn from_name(name: &[u8]) -> Option<Self> {
        let (prefix, name) = name.split_at_checked("data-".len())?;
        if !prefix.eq_ignore_ascii_case(b"data-") && !prefix.eq_ignore_ascii_case(b"lazy-") {
            return None;
        }
        let is_in = |names: &[&str]| {
            names
                .iter()
                .any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
        };
        let ends_with = |suffix: &str| {
            name[name.len().saturating_sub(suffix.len())..].eq_ignore_ascii_case(suffix.as_bytes())
        };
        if is_in(BACKGROUND_NAMES) {
            Some(Self::Background)
        } else if ends_with("srcset") || is_in(SRCSET_NAMES) {
            Some(Self::Srcset)
        } else if ends_with("src") || is_in(SRC_NAMES) {
            Some(Self::Src)
        } else {
            None
        }
    }
}

/// Whether a value looks like a URL, rather than a flag, a number, a colour, JSON, or a template
/// that a script has yet to fill in.
pub fn is_url(value: &str) -> bool {
    if is_image_url(value) {
        return true;
    }
    if is_template(value) || value.contains(char::is_whitespace) {
        return false;
    }
    let has_url_prefix = ["/", "./", "../", "http://", "https://"]
        .iter()
        .any(|prefix| value.starts_with(prefix));
    let is_path = (value.contains(['/', '?']) && value.contains(char::is_alphabetic))
        || extension(value).is_some();
    has_url_prefix || (is_path && !value.contains('('))
}

/// Whether a value looks like the URL of an image, by its extension.
pub fn is_image_url(value: &str) -> bool {
    let Some(extension) = extension(value) else {
        return false;
    };
    let is_image = IMAGE_EXTENSIONS
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known));
    is_image && !is_template(value)
}

fn is_template(value: &str) -> bool {
    value.contains(['{', '}', '<', '>', '"'])
}

/// Returns the file extension of a URL's path, if it has a plausible one.
fn extension(url: &str) -> Option<&str> {
    let path = url.split(['?', '#']).next()?;
    let (stem, extension) = path.rsplit_once('.')?;
    let is_extension = extension.len() <= MAX_EXTENSION_BYTES
        && extension.starts_with(|first: char| first.is_ascii_alphabetic())
        && extension.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_extension && !stem.is_empty()).then_some(extension)
}

//! Drops the attributes that run code, and makes URLs absolute.

use std::borrow::Cow;

use crate::base_url::BaseUrl;
use crate::images::SOURCE_ATTRIBUTES;
use crate::microsyntax::srcset_candidates;

/// The attributes whose value is a URL on any element that has them.
const URL_ATTRIBUTES: [&str; 10] = [
    "action",
    "background",
    "cite",
    "data",
    "formaction",
    "href",
    "longdesc",
    "poster",
    "src",
    "xlink:href",
];
/// No image needs more sizes. Each repeats the base URL, so their number must be bounded.
const MAX_CANDIDATES: usize = 64;

/// Returns the value to write for an attribute of `element`, or `None` to leave it out.
pub fn clean<'a>(
    element: &str,
    name: &str,
    value: &'a str,
    base: &BaseUrl,
) -> Option<Cow<'a, str>> {
    let is_image = matches!(element, "img" | "image" | "source");
    // On other elements, scripts use the names of lazy loaders for other data.
    let may_load_lazily = is_image || matches!(element, "iframe" | "video");
    let url = |href: &'a str| {
        let href = href.trim_ascii();
        // A fragment in a drawing names one of its parts.
        let is_part = href.starts_with('#') && !matches!(element, "a" | "area");
        let is_inline_image = is_image && href.starts_with("data:image/");
        if is_part || is_inline_image || (href.is_empty() && name != "href") {
            Some(Cow::from(href))
        } else {
            base.resolve(href).map(Cow::from)
        }
    };

    if !is_plain_name(name) || name.starts_with("on") || name == "srcdoc" {
        None
    } else if URL_ATTRIBUTES.contains(&name)
        || (may_load_lazily && SOURCE_ATTRIBUTES.contains(&name))
    {
        url(value)
    } else if is_image && name.ends_with("srcset") {
        let candidates = srcset_candidates(value).take(MAX_CANDIDATES);
        let absolute = candidates.filter_map(|(href, descriptors)| {
            Some(
                format!("{} {descriptors}", url(href)?)
                    .trim_end()
                    .to_owned(),
            )
        });
        Some(absolute.collect::<Vec<_>>().join(", ").into())
    } else {
        // A page's script may follow a URL in any attribute, such as `data-href`.
        (!value.trim_start().starts_with("javascript:")).then(|| value.into())
    }
}

/// Whether every parser reads this name of an element or an attribute in the same way.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && (name.bytes()).all(|byte| byte.is_ascii_alphanumeric() || b"-_:.".contains(&byte))
}

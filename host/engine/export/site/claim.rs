//! Decides which of two URLs with the same text is the page, and which the view.

use crawlhost_model::link::{Key, Link, UrlParts, names};
use crawlhost_plugin::Output;
use serde::{Deserialize, Serialize};

use crate::process::{evidence, links};

/// What a page's title repeats from its URL.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Naming {
    /// A name in the path, or that of a file in the query.
    Page,
    /// Another value in the query, which may be the name of a project and so on all of its pages.
    Value,
    Nothing,
}

/// A page's claim to its text. The lower is the better, and the fields count in their order. No two
/// URLs have the same, so pages are never views of each other in a circle.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Claim {
    /// True if the site or the crawl has marked the page as a second one.
    pub is_marked: bool,
    /// False for HTML. Anything else is more likely the source of a page.
    is_source: bool,
    /// True if the URL names one revision.
    has_hash: bool,
    naming: Naming,
    parameters: u8,
    length: u16,
    url_hash: u32,
}

impl Claim {
    pub fn of(link: &Link, mime: &str, output: &Output, has_view_shape: bool) -> Self {
        let url = link.parts();
        let title = names::letters_of(output.title.as_deref().unwrap_or_default());
        let is_in_title = |name| {
            let letters = names::letters_of(name);
            !names::is_keyword(name) && letters.len() > 2 && title.contains(&letters)
        };
        let segment = Some(names::last_segment(&url)).filter(|_| url.query.is_none());
        let naming =
            if url.target == "/" || segment.or(names::file_name(&url)).is_some_and(is_in_title) {
                Naming::Page
            } else if names::all(&url).any(is_in_title) {
                Naming::Value
            } else {
                Naming::Nothing
            };
        Self {
            is_marked: has_view_shape
                || evidence::is_noindex(output)
                || links::other_canonical(link, output).is_some(),
            is_source: !mime.contains("html"),
            has_hash: names::has_hash(&url),
            naming,
            parameters: parameter_count(&link.url),
            length: link.url.len().min(u16::MAX.into()) as u16,
            url_hash: Key::of_url(&link.url).mixed_bits() as u32,
        }
    }

    /// Orders pages for a sample: those least likely to be views first, and otherwise at random, but
    /// the same way in every export.
    pub fn sample_order(self) -> u32 {
        let naming = if self.has_hash { 3 } else { self.naming as u32 };
        let class = 4 * naming + u32::from(self.parameters.min(3));
        class << 28 | self.url_hash >> 4
    }
}

pub fn parameter_count(url: &str) -> u8 {
    names::parameters(&UrlParts::of(url)).take(255).count() as u8
}

//! Resolves a page's relative URLs.

use crawlhost_href::absolute;

use crate::tree::Tree;

/// The longest `<base>` that is honoured. A base is repeated in every link, so a longer one is
/// ignored.
const MAX_BASE_BYTES: usize = 2_048;

/// The URL against which a page's links are resolved.
pub struct BaseUrl(String);

impl BaseUrl {
    /// Returns the URL of the page's first `<base href>` if that is usable, or else `page_url`.
    pub fn of(tree: &Tree, page_url: String) -> Self {
        let default = Self(page_url);
        let href = tree
            .root()
            .live_elements()
            .filter(|node| node.name() == "base")
            .find_map(|node| node.attribute("href"));
        match href.and_then(|href| default.resolve(&href)) {
            Some(url) if url.starts_with("http") && url.len() <= MAX_BASE_BYTES => Self(url),
            _ => default,
        }
    }

    /// Makes `href` absolute. Returns `None` for a scheme that may run or embed something, such as
    /// `javascript:` or `data:`.
    pub fn resolve(&self, href: &str) -> Option<String> {
        let url = absolute(&self.0, href);
        let scheme = url.split(':').next()?;
        let is_safe = matches!(scheme, "http" | "https" | "ftp" | "mailto" | "tel");
        is_safe.then_some(url)
    }

    /// Makes the URL of a file absolute. Returns `None` unless it is one to fetch over HTTP, which a
    /// blank one is not, although it resolves to the page.
    pub fn resolve_http(&self, href: &str) -> Option<String> {
        let url = self.resolve(href)?;
        (url.starts_with("http") && !href.trim().is_empty()).then_some(url)
    }
}

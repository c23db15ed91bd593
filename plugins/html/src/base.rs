//! Makes a page's URLs absolute.

use crawlhost_href::absolute;

use crate::tree::Tree;

/// A base is repeated in every link, so a longer one is ignored.
const MAX_URL_BYTES: usize = 2_048;

pub struct Base(String);

impl Base {
    pub fn of(tree: &Tree, page_url: String) -> Self {
        let page = Self(page_url);
        let href = tree
            .root()
            .live_elements()
            .filter(|node| node.name() == "base")
            .find_map(|node| node.get("href"));
        let url = href.and_then(|href| page.resolve(&href));
        url.filter(|url| url.starts_with("http") && url.len() <= MAX_URL_BYTES)
            .map_or(page, Self)
    }

    /// `None` for a scheme that runs or embeds something, such as `javascript:` or `data:`.
    pub fn resolve(&self, href: &str) -> Option<String> {
        let url = absolute(&self.0, href);
        matches!(
            url.split(':').next(),
            Some("http" | "https" | "ftp" | "mailto" | "tel")
        )
        .then_some(url)
    }
}

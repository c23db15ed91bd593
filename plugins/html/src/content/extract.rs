//! Runs the two steps of content extraction: selection and rendering.

use crawlhost_sdk::Output;

use super::render::render;
use super::select::{PageType, select};
use super::writer::Content;
use crate::base_url::BaseUrl;
use crate::tree::Tree;

/// Returns a page's main content, or `None` if it would be absurdly large. `out` knows the site.
pub fn extract(
    tree: &Tree,
    page_type: PageType,
    base: &BaseUrl,
    out: &mut Output,
) -> Option<Content> {
    let selection = select(tree.root(), page_type, out);
    render(&selection, base)
}

//! Runs the two steps of content extraction: selection and rendering.

use super::render::render;
use super::select::{PageType, select};
use super::writer::Content;
use crate::base_url::BaseUrl;
use crate::tree::Tree;

/// Returns a page's main content, or `None` if it would be absurdly large.
pub fn extract(tree: &Tree, page_type: PageType, base: &BaseUrl) -> Option<Content> {
    let selection = select(tree.root(), page_type);
    render(&selection, base)
}

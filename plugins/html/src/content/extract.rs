//! Runs the two steps of content extraction: selection and rendering.

use crawlhost_sdk::Output;

use super::PageInfo;
use super::blocks::SiteBlocks;
use super::markup::Markup;
use super::model::Model;
use super::render::{Content, render};
use super::select::select;
use crate::base_url::BaseUrl;
use crate::tree::Tree;

/// Returns a page's main content, or `None` if it would be absurdly large. `out` knows the site.
pub fn extract(tree: &Tree, info: &PageInfo, base: &BaseUrl, out: &mut Output) -> Option<Content> {
    let page = tree.root();
    let markup = Markup::of(page);
    let site = SiteBlocks::ask(page, &markup.visible, out);
    let selection = select(page, info, &markup, site.as_ref(), Model::shipped());
    render(page, &selection, base)
}

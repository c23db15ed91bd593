//! Runs the two steps of content extraction: selection and rendering.

use crawlhost_sdk::Output;

use super::PageInfo;
use super::blocks::SiteBlocks;
use super::markup::Markup;
use super::model::Model;
use super::overrides::overrule;
use super::render::{Content, render};
use super::select::select;
use crate::base_url::BaseUrl;
use crate::selectors::Selectors;
use crate::tree::Tree;

/// Returns a page's main content, or `None` if it would be absurdly large. `out` knows the site.
pub fn extract(
    tree: &Tree,
    info: &PageInfo,
    base: &BaseUrl,
    selectors: &Selectors,
    out: &mut Output,
) -> Option<Content> {
    let page = tree.root();
    let markup = Markup::of(page);
    let site = SiteBlocks::ask(page, &markup.visible, out);
    let automatic = || select(page, info, &markup, site.as_ref(), Model::shipped());
    let selection = overrule(page, &markup.visible, &selectors.find(tree, out), automatic);
    render(page, &selection, base)
}

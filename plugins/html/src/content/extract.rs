//! Runs the two steps of content extraction: selection and rendering.

use crawlhost_sdk::Output;

use super::blocks::SiteBlocks;
use super::markup::Markup;
use super::model::Model;
use super::overrides::overrule;
use super::render::{Content, render};
use super::select::select;
use super::selection::Selection;
use super::{PageInfo, clean_html};
use crate::base_url::BaseUrl;
use crate::export_options::ExportOptions;
use crate::tree::Tree;

/// A page's main content in each form. One that would be absurdly large is `None`.
#[derive(Default)]
pub struct Extracted {
    pub content: Option<Content>,
    /// Also `None` unless it was asked for.
    pub html: Option<String>,
}

/// Returns a page's main content. `out` knows the site.
pub fn extract(
    tree: &Tree,
    info: &PageInfo,
    base: &BaseUrl,
    options: &ExportOptions,
    out: &mut Output,
) -> Extracted {
    let page = tree.root();
    let markup = Markup::of(page);
    let site = SiteBlocks::ask(page, &markup.visible, out);
    let automatic = || {
        if options.is_whole {
            Selection::whole(page, &markup.visible)
        } else {
            select(page, info, &markup, site.as_ref(), Model::shipped())
        }
    };
    let matches = options.selectors.find(tree, out);
    let selection = overrule(page, &markup.visible, &matches, automatic);
    let html = options.wants_markup.then(|| {
        let kept = clean_html::with_embeds(page, &markup.visible, &selection.kept, &matches);
        clean_html::write(tree, &kept, base)
    });
    Extracted {
        content: render(page, &selection, base),
        html: html.flatten(),
    }
}

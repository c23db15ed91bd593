//! Shows the trainer a page as the model sees it.

use super::lines::lines;
use super::markup::Markup;
pub use super::model::Model;
use super::model::{Scoring, element_tokens, text_tokens};
use super::render::render;
use super::select::select;
use crate::base_url::BaseUrl;
use crate::metadata::Metadata;
use crate::tree;

pub struct LineTokens {
    pub text: String,
    pub tokens: Vec<u32>,
    /// The id of the innermost element that has the line.
    pub element: usize,
}

pub struct ElementTokens {
    pub id: usize,
    pub parent: usize,
    pub tokens: Vec<u32>,
}

/// Returns a page's lines, and the elements around them in document order, without the root.
pub fn tokens(html: &str) -> (Vec<LineTokens>, Vec<ElementTokens>) {
    let tree = tree::build(html, false);
    let lines = lines(tree.root(), &Markup::of(tree.root()));
    let holders = lines.iter().map(|line| line.holder);
    let mut elements: Vec<_> = holders
        .flat_map(|holder| holder.ancestors().chain([holder]))
        .collect();
    elements.sort_by_key(|element| element.id);
    elements.dedup_by_key(|element| element.id);
    let elements = elements.into_iter().filter_map(|element| {
        Some(ElementTokens {
            id: element.id,
            parent: element.parent()?.id,
            tokens: element_tokens(element),
        })
    });
    let lines = lines.into_iter().map(|line| LineTokens {
        tokens: text_tokens(&line.text),
        element: line.holder.id,
        text: line.text,
    });
    (lines.collect(), elements.collect())
}

/// Gives each line's features, as a forest that is added to `model` would see them.
pub fn for_each_row(html: &str, model: &Model, take: impl FnMut(&[f32])) {
    let tree = tree::build(html, false);
    let (page, info) = (tree.root(), Metadata::of(&tree).page_info());
    let markup = Markup::of(page);
    Scoring::of(page, &info, &markup, &lines(page, &markup), model).for_each_row(take);
}

/// Returns the main text of a page whose site is not known.
pub fn text(html: &str, model: &Model) -> String {
    let tree = tree::build(html, false);
    let (page, info) = (tree.root(), Metadata::of(&tree).page_info());
    let selection = select(page, &info, &Markup::of(page), None, model);
    let base = BaseUrl::of(&tree, "https://example.test/".into());
    render(page, &selection, &base)
        .map(|content| content.text)
        .unwrap_or_default()
}

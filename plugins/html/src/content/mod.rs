//! A page's main content, as plain text and as Markdown.
//!
//! `marks` reads what the markup says of each element, `survey` measures the text, `select` decides
//! what stays, and `render` walks it for `writer`.

mod article;
mod code;
mod escape;
mod marks;
mod render;
mod select;
mod survey;
mod table;
mod writer;

use crate::base::Base;
use crate::tree::Tree;

/// What the page's metadata says that it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Genre {
    Article,
    Discussion,
    Other,
}

pub struct Content {
    pub text: String,
    pub markdown: String,
}

/// `None` if it would be absurdly large.
pub fn extract(tree: &Tree, genre: Genre, base: &Base) -> Option<Content> {
    render::render(&select::select(tree.root(), genre), base)
}

//! Extracts a page's main content, as plain text and as Markdown.
//!
//! `markup` reads what the page says about each element, and `lines` splits its text. There are three
//! witnesses to whether a line is content: its `category`, the trained `model`, and the `template`
//! that the site repeats on every page. `select` weighs them, and `render` writes what is kept.
//! On request, `clean_html` writes that as HTML too.

mod blocks;
mod category;
mod clean_html;
mod corrections;
mod extract;
mod frame;
mod hidden;
mod lines;
mod markup;
mod model;
mod node_set;
mod overrides;
mod page_info;
mod render;
mod select;
mod selection;
mod stats;
mod tally;
mod teasers;
mod template;
#[cfg(not(target_family = "wasm"))]
pub mod training;
mod typed;
mod verdicts;

pub use extract::{Extracted, extract};
pub use page_info::{PageInfo, PageType};

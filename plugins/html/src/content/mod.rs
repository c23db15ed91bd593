//! Extracts a page's main content, as plain text and as Markdown.
//!
//! `classify` reads what the markup says about each element, `stats` measures the text, and
//! `template` finds what the site repeats on every page, by the keys that `blocks` makes. From those,
//! `select` and `article` decide which nodes to keep. `render` walks the kept nodes, and
//! `writer` produces the output.

mod article;
mod blocks;
mod classify;
mod code;
mod escape;
mod extract;
mod node_set;
mod render;
mod select;
mod selection;
mod stats;
mod table;
mod tally;
mod template;
mod writer;

pub use extract::extract;
pub use select::PageType;

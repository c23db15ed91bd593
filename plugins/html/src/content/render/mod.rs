//! Turns the selected nodes into plain text and Markdown.
//!
//! `walk` visits the nodes and tells `writer` what each one is. The other modules read one kind of
//! markup each.

mod anchor;
mod callout;
mod cloudflare;
mod code;
mod icon;
mod list;
mod math;
mod script;
mod spacing;
mod struck;
mod table;
mod tabs;
mod walk;
mod writer;

pub use code::is_line_number;
pub use math::{formula, is_formula};
pub use walk::render;
pub use writer::Content;

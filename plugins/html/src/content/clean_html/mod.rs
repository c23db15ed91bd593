//! Writes the selected nodes back as HTML, without anything that runs.
//!
//! `embeds` adds to the selection what Markdown cannot hold, `writer` writes the elements and the
//! text, and `attributes` decides what becomes of each attribute.

mod attributes;
mod embeds;
mod writer;

pub use embeds::with_embeds;
pub use writer::write;

//! Writes a document: its words for a crawl, and its text and Markdown for an export.

mod blocks;
mod inline;
mod words;

pub use blocks::content;
pub use words::words;

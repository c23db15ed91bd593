//! Writes a document as plain text, and as Markdown in which its text stays text.

pub mod escape;
pub mod script;
#[cfg(test)]
mod tests;
mod words;
mod writer;

pub use words::{Words, is_space};
pub use writer::{Content, Gap, Span, Writer};

/// The most Markdown for one page. Escapes, absolute links and indentation can make it many times
/// larger than the page.
pub const MAX_MARKDOWN_BYTES: usize = 24 << 20;

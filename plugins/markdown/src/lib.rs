//! Writes Markdown in which a document's text stays text.

pub mod escape;
#[cfg(test)]
mod tests;

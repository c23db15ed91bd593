//! Reads XML as it is found on the web: with stray ampersands, unknown entities and unclosed
//! elements.
//!
//! Entities that a document defines for itself are never expanded.

mod encoding;
mod escape;
mod reader;
#[cfg(test)]
mod tests;

pub use encoding::{declared_encoding, decode};
pub use escape::unescape;
pub use reader::{Element, Event, read, root};

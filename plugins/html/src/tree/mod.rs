//! A page as a tree of elements and text. Only an export builds one.

mod builder;
mod node;
mod streamed;

pub use builder::build;
pub use node::{Node, Tree};

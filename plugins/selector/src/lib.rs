//! CSS selectors for the shipped plugins, so that a selector means the same in every flag and rule.
//!
//! Copy a page into a [`Dom`], and run a [`Selector`] on any of its nodes. The parser and the
//! matcher are Servo's, as Lightning CSS keeps them. This crate adds `:has()` and `:contains()`.

mod dom;
mod element;
mod grammar;
mod selector;
mod source;
#[cfg(test)]
mod tests;

pub use dom::{Attribute, Dom, DomBuilder, Node};
pub use selector::Selector;
pub use source::{split_list, split_pseudo_element};

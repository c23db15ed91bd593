//! A small trained model that gives each line of a page its chance of being content.
//!
//! It scores the lines in passes. The first adds up the weights of the *tokens* in a line's text and
//! in the names of the elements around it. Each later pass is a forest of decision trees, which sees
//! the line's `features` and, as its `context`, the scores that the pass before gave its neighbours.
//!
//! `plugins/html-trainer` makes `weights.bin`, by way of this same code. Any change to a token or a
//! feature needs new weights.

mod ancestry;
mod context;
mod cues;
mod features;
mod forest;
mod layout;
mod lexicon;
mod scoring;
mod tokens;
mod weights;
mod wording;

pub use scoring::Scoring;
#[cfg(not(target_family = "wasm"))]
pub use tokens::{element_tokens, text_tokens};
pub use weights::Model;

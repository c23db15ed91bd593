//! The real binary against real sockets.

#[path = "../support/mod.rs"]
mod support;

mod archive;
mod bad_calls;
mod duplicates;
mod exports;
mod failures;
mod guards;
mod limits;
mod network;
mod politeness;
mod recovery;
mod replay;
mod replies;
mod retention;
mod revisits;
mod rust_docs;
mod traps;

/// The links of a page that has none.
const NONE: &[&str] = &[];

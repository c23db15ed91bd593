//! The real binary with real components, which are assembled from WAT as the tests run.

#[path = "../support/mod.rs"]
mod support;

mod anchors;
mod combining;
mod faults;
mod floods;
mod guest;
mod isolation;
mod queued;
mod records;
mod refusals;
mod requests;
mod rollback;
mod stage;
mod swaps;

/// The links of a page that has none.
const NONE: &[&str] = &[];

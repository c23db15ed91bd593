//! What the crawl knows of URLs and content, in tables on disk.
//!
//! The types here are stored by position, so their fields and variants must keep their order.

pub mod dedup;
mod id;
pub mod revisits;
pub mod scope;
pub mod shells;
pub mod troubles;
pub mod urls;

//! Reads other tools' archives, for a driver to take in as if it had fetched them.
//!
//! `inputs` finds the WARC files, `unpack` decompresses one and `records` splits it. A file's order
//! says little: a revisit can come before its original, and a response before its request. So
//! `spool` first copies and indexes all records, and `backlog` then hands out captures, oldest
//! first.

mod backlog;
mod counts;
mod exchange;
mod head;
mod index;
mod inputs;
mod record;
mod records;
mod section;
mod spool;
mod unpack;

pub use backlog::{Backlog, ImportedCapture};
pub use counts::{ImportCounts, Omission};
pub use inputs::check_file;
pub use record::Visit;

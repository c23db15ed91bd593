//! Brings a folder of Markdown files up to date with the crawl.
//!
//! A file links to others, and which pages have one is known only after the last row. So `update` first
//! decides on each file and keeps the edits in a `survey`, while `targets` learns where each URL leads.
//! Then it makes the edits. Deletions come last, once no file links to the `removals` any more.

mod draft;
mod file_writer;
mod removals;
mod spool;
mod survey;
mod targets;
mod temp_texts;
mod update;

pub use survey::{Edit, EditCounts};
pub use update::export;

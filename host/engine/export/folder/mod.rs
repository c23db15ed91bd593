//! Brings a folder of Markdown files up to date with the crawl.
//!
//! A file links to others, and which pages have one is known only after the last row. So `update` first
//! decides on each file and keeps the edits in a `spool`, while `targets` learns where each URL leads.
//! Then it makes the edits. Deletions come last, once no file links to the `removals` any more, so an
//! export that is killed leaves no dead link that the next would overlook.

mod draft;
mod removals;
mod spool;
mod targets;
mod temp_texts;
mod update;

pub use update::{Edit, EditCounts, export};

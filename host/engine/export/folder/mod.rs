//! Brings a folder of Markdown files up to date with the crawl.
//!
//! A file links to others, and which pages have one is known only after the last row. So `update` first
//! decides on each file and keeps the edits in a `spool`, while `targets` learns where each URL leads.
//! Then it makes the edits.

mod draft;
mod spool;
mod targets;
mod temp_texts;
mod update;

pub use update::{Edit, EditCounts, export};

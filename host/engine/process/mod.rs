//! Processes responses on the worker threads: decoding, plugins, links and fingerprints.

mod change;
mod chunks;
pub mod comparison;
mod content_config;
mod discovery;
pub mod evidence;
mod fingerprint;
pub mod links;
pub mod near_duplicate;
mod novelty;
mod numbers;
mod parse;
mod processor;
mod render_check;
mod render_rules;
mod revisit;
mod sampling;
mod session;
mod shell;
pub mod shingles;
mod stamps;
mod template;

pub use change::stated_fields;
pub use content_config::ContentConfig;
pub use discovery::{Discovery, PageLinks, SitemapEntries};
pub use parse::{ParseResult, Parser};
pub use processor::{Processor, WorkerShared};
pub use render_rules::{RenderMode, RenderRules};

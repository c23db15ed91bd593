//! The types that the `crawlhost` crate offers to other programs. They are a stable interface.

#![warn(missing_docs)]

mod config;
mod crawl;
mod crawler;
mod executor;
mod handle;
mod pages;

pub use config::{Config, ConfigBuilder};
pub use crawl::Crawl;
pub use crawler::Crawler;
pub use handle::CrawlHandle;
pub use pages::{Page, Pages};

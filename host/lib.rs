//! A polite, resumable web crawler whose parsing, filtering and priority are WebAssembly plugins.
//!
//! This is the library behind the `crawlhost` program. A [`Crawler`] starts a [`Crawl`] from a
//! [`Config`]. The crawl runs on threads of its own, and its [`Pages`] can be read as they come.
//!
//! ```no_run
//! use crawlhost::{Config, Crawler, Scope};
//!
//! let config = Config::builder("guide")
//!     .seed("https://example.com/docs/")
//!     .scope(Scope::Prefix)
//!     .max_pages(500)
//!     .build()?;
//! let crawl = Crawler::new()?.start(config)?;
//! for page in crawl.pages() {
//!     let page = page?;
//!     println!("{} {}", page.status, page.url);
//! }
//! let summary = crawl.wait()?;
//! println!("{} pages are left in the queue", summary.report.queued);
//! # Ok::<(), crawlhost::Error>(())
//! ```
//!
//! A [`CrawlHandle`] watches and steers the crawl from any thread. Every method that blocks has a
//! twin whose name ends in `_async`, which works with any executor.
//!
//! The crawl's folder is the same as the program's. So `crawlhost status`, `why`, `ctl` and
//! `export` work on it, while the crawl runs and afterwards, and either can resume what the other
//! began.

pub use crawlhost_core::{Failure, HostView, Scope, Wait};
pub use crawlhost_engine::control::{Attempt, Blocker, UrlReport};
pub use crawlhost_engine::error::{Cause, Error};
pub use crawlhost_engine::library::{
    Config, ConfigBuilder, Crawl, CrawlHandle, Crawler, Page, Pages,
};
pub use crawlhost_engine::status::{
    Bottleneck, BottleneckKind, HostsReport, NodeReport, Phase, PluginReport, Rates, Refusal,
    Report, StopReason, Summary,
};
pub use crawlhost_model::journal::RefusalCause;

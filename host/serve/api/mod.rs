//! Reads the bodies of calls into our own types. Firecrawl's names for options end here.
//!
//! An option that we lack is refused by name if it would change the result, and accepted if it
//! cannot.

mod fields;
mod formats;
mod job;
mod map;
mod page;
mod webhook;

pub use fields::Fields;

pub use job::{CrawlOptions, JobRequest, JobSpec, Target, Work};
pub use map::{MapRequest, SitemapUse};
pub use page::{Headers, PageOptions, ScrapeRequest};
pub use webhook::{Event, Webhook};

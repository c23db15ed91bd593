//! The limits on what callers may ask for. docs/serve.md states them too.

use std::time::Duration;

pub const MAX_BODY_BYTES: usize = 4 << 20;
pub const MAX_BATCH_URLS: usize = 10_000;
/// For patterns, selectors, headers and the like.
pub const MAX_LIST_ITEMS: usize = 100;
pub const MAX_ITEM_BYTES: usize = 8192;

pub const DEFAULT_CRAWL_PAGES: u64 = 10_000;
pub const MAX_CRAWL_PAGES: u64 = 100_000;
pub const DEFAULT_MAP_LINKS: u64 = 5_000;
pub const MAX_MAP_LINKS: u64 = 100_000;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_mins(1);
pub const MAX_TIMEOUT: Duration = Duration::from_mins(5);
pub const MAX_WAIT: Duration = Duration::from_mins(1);
pub const MAX_DELAY: Duration = Duration::from_hours(1);

/// Scrapes and maps that are under way or waiting.
pub const MAX_OPEN_VISITS: usize = 1000;
pub const MAX_UNFINISHED_JOBS: usize = 1000;
pub const MAX_KEPT_JOBS: usize = 50_000;
/// The default of `--max-bytes`, which is for each job.
pub const JOB_ARCHIVE_BYTES: u64 = 2_000_000_000;
pub const MAX_RESULT_BYTES: u64 = 4_000_000_000;
/// Of the errors of a job, and of the URLs that robots.txt kept from it.
pub const MAX_LISTED_FAILURES: usize = 10_000;
/// A page of results ends with the document that takes it past this size.
pub const RESULT_PAGE_BYTES: u64 = 10_000_000;

//! Renders pages in headless Chromium, for `--render`. Only this crate knows the DevTools protocol.
//!
//! The browser has no network access. A tab intercepts each request that its page makes, reports
//! the URL to the driver, and answers the request from the archive once the crawl has fetched it.
//! [`TabPool`] is the entry point.

mod browser;
mod config;
mod connection;
mod events;
mod job;
mod launch;
mod messages;
mod page_load;
mod pool;
mod read_rule;
mod sandbox;
mod selector;
mod shared;
mod slots;
mod supervisor;
mod tab;

pub use browser::check_sandbox;
pub use config::{RenderConfig, Screenshots, Viewport};
pub use job::{PageJob, SubresourceResult, TabEvent};
pub use launch::find_browser;
pub use pool::TabPool;
pub use read_rule::is_harmless_failure;
pub use selector::check_selector;
pub use slots::BrowserSlots;

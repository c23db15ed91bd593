//! The settings of the browser and its tabs.

use std::path::PathBuf;
use std::time::Duration;

/// How to run the browser, and the limits on each page.
#[derive(Clone)]
pub struct RenderConfig {
    /// The browser's executable.
    pub program: PathBuf,
    /// Whether the browser runs with its own sandbox.
    pub has_sandbox: bool,
    /// How many pages are rendered at once.
    pub tabs: usize,
    /// The time limit for a page, not counting its waits for subresources.
    pub timeout: Duration,
    pub user_agent: String,
    /// Whether pages may load images, fonts and media.
    pub assets: bool,
    /// The size limit, in bytes, for a DOM and for a decoded subresource.
    pub max_size: usize,
}

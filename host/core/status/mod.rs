//! What the core shows of itself. Nothing here changes the crawl.

pub mod hosts;
pub mod url;
pub mod view;

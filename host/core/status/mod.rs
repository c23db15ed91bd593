//! What the core shows of itself. Nothing here changes the crawl.

pub mod url;
pub mod view;

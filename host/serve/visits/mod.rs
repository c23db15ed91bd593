//! The calls that are answered while the caller waits: a scrape and a map. Each runs a temporary
//! crawl, here called a visit.

mod map;
mod runner;
mod scrape;
mod visit;

pub use map::map;
pub use runner::Visits;
pub use scrape::scrape;

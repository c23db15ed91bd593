//! `crawlhost serve`: an HTTP API that Firecrawl's v2 clients can talk to.
//!
//! Every call is answered by a crawl. A scrape or a map gets a temporary one, and a job gets one
//! with a folder of its own. So each has its own scope, seen-set, cookies and limits, and all of
//! them take turns at a host through one shared network.

mod api;
mod config;
mod crawls;
mod document;
mod error;
mod folder;
mod http;
mod jobs;
mod keys;
mod limits;
mod server;
mod visits;

pub use self::http::GUARD_HEADERS;
pub use config::ServerConfig;
pub use server::Server;

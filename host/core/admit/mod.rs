//! What the crawl knows of URLs and content, and the rules that a URL must pass.

mod dedup;
mod scope;
pub mod traps;
mod url_table;

pub use dedup::{DedupEntry, DedupIndex};
pub use scope::{Scope, ScopeTable};
pub use url_table::{RefusalCount, UrlRecord, UrlState, UrlTable};

/// Each table's number in the store.
#[derive(Clone, Copy)]
enum TableId {
    Urls,
    Scope,
    Payloads,
    Likenesses,
}

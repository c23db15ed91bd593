//! What the crawl knows of URLs and content, and the rules that a URL must pass.

mod causes;
mod content;
mod scope;
mod seen;
pub mod traps;

pub use content::{Content, Sighting};
pub use scope::{Reach, Scope};
pub use seen::{Known, Reason, Seen, State};

/// Each table's number in the store.
#[derive(Clone, Copy)]
enum TableId {
    Urls,
    Scope,
    Payloads,
    Likenesses,
}

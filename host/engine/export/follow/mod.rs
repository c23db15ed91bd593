//! `export --follow`: a row for each new or changed page and for each failure, as the crawl commits
//! them.
//!
//! The archive and the journal only grow, and no kill takes back what was committed. So a place in
//! each says exactly which rows have been written.

mod cursor;
mod follower;
mod stream;
mod tail;

pub use cursor::Cursor;
pub use follower::follow;
pub use stream::{Stream, StreamFormat};

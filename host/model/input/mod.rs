//! Reads files that people write, as any editor or spreadsheet saves them.

mod entries;
mod host_search;
mod layout;
mod list;
mod rows;
mod text;

pub use entries::{blocked_domain, host_name, known_url, looks_like_seed, seed};
pub use host_search::{HostSearch, unicode_name};
pub use list::List;
pub use text::read_text;

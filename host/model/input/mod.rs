//! Reads files that people write, as any editor or spreadsheet saves them.

mod entries;
mod layout;
mod list;
mod rows;
mod text;

pub use entries::{blocked_domain, host_name, known_url, looks_like_seed, seed};
pub use list::List;
pub use text::read_text;

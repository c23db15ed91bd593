//! The journal records what the WARC files do not: seeds, refusals, failures and plugin swaps.
//!
//! It has one JSON object on each line, in zstd frames, so `zstdcat` can read it.

mod reader;
mod repair;
mod writer;

pub use reader::{Frame, JournalReader, any_of_kind};
pub use repair::truncate_torn_end;
pub use writer::{JournalEncoder, JournalWriter};

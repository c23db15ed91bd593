//! The first pass over a page, which finds its links, title and visible words without a tree.
//!
//! [`scan`] alternates between `fast_path`, which takes text and the commonest tags, and `scanner`,
//! which knows all the rules. Both report to `collector`, which holds the results.

mod assets;
mod collector;
mod fast_path;
mod foreign;
mod hints;
mod label;
mod lazy_load;
mod links;
mod options;
mod plain_tag;
mod redirect_stub;
mod reference_cache;
mod run;
mod scanner;
pub mod scripts;

pub use options::ScanOptions;
pub use run::scan;

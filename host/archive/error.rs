//! Errors that callers tell apart by their type.

use std::path::PathBuf;

/// An archive file or the journal ends before the point that the state has committed, so data has been lost.
#[derive(Debug, thiserror::Error)]
#[error("the archive or the journal in {} is shorter than the state expects", crawl_dir.display())]
pub struct ArchiveTooShort {
    /// The crawl's directory.
    pub crawl_dir: PathBuf,
}

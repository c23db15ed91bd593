//! Errors that callers tell apart by their type.

use std::path::PathBuf;

/// An archive file or the journal ends before the point that the state has committed, so data has
/// been lost.
#[derive(Debug, thiserror::Error)]
#[error("the archive or the journal in {} is shorter than the state expects", crawl_dir.display())]
pub struct ArchiveTooShort {
    /// The crawl's directory.
    pub crawl_dir: PathBuf,
}

/// The payload of an I/O error that means that the object store failed, and not that the bytes are
/// damaged.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct StoreUnavailable(pub anyhow::Error);

/// An archive file is neither in the folder nor in the store.
#[derive(Debug, thiserror::Error)]
#[error("{} is missing", path.display())]
pub struct FileMissing {
    pub path: PathBuf,
}

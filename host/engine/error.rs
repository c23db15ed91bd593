//! The errors of a crawl, told apart by type. Inside the engine they travel in an `anyhow::Error`.

use std::path::PathBuf;
use std::{fmt, io};

use crawlhost_archive::ArchiveTooShort;
use crawlhost_state::StateDamaged;

/// Why a crawl could not start, go on or answer.
///
/// A page that cannot be fetched is not an error. It is recorded, and the crawl goes on.
///
/// Messages name a setting by its flag, so `--max-pages` stands for `ConfigBuilder::max_pages`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting, seed or plugin is wrong, or the folder cannot be used. No request was sent.
    #[error("{0}")]
    Config(Cause),
    /// Another crawl, in this process or another, has locked this folder.
    #[error("{} is in use by another crawlhost; stop that one, or give another --dir", .0.display())]
    InUse(PathBuf),
    /// The disk is full, or a quota or a limit on file size is reached. Nothing is lost: free some
    /// space, and start the crawl again.
    #[error("{0}")]
    DiskFull(Cause),
    /// The crawl's state, which is an index of its archive, is damaged. Nothing is lost:
    /// `crawlhost repair` rebuilds it.
    #[error("{0}")]
    StateDamaged(Cause),
    /// The archive or the journal is shorter than the state expects, so data has been lost. Restore
    /// it, or run `crawlhost repair` to go on with what is left.
    #[error("{0}")]
    ArchiveShort(Cause),
    /// The crawl ran out of work, and no seed gave a page. The text lists the causes. Whatever was
    /// fetched is stored as usual.
    #[error("no seed gave a page: {0}")]
    NoPage(String),
    /// The crawl could not sign in, or its session has ended. Nothing is lost: the pages that it
    /// could not read are still queued, or keep their earlier captures.
    #[error("{0}")]
    SignedOut(String),
    /// The crawl has ended, so it takes no more requests.
    #[error("{}", Stopped)]
    Stopped,
    /// Any other failure.
    #[error("{0}")]
    Other(Cause),
}

impl Error {
    /// Picks the variant by the types in an error's chain, and never by its wording.
    #[doc(hidden)]
    pub fn classify(error: anyhow::Error) -> Self {
        let error = match error.downcast::<Self>() {
            Ok(typed) => return typed,
            Err(error) => error,
        };
        if error.is::<Stopped>() {
            Self::Stopped
        } else if error.chain().any(is_disk_full) {
            // Tested before damage, since the state also fails when it cannot be written.
            Self::DiskFull(Cause(error))
        } else if error.is::<ArchiveTooShort>() {
            Self::ArchiveShort(Cause(error))
        } else if error.is::<StateDamaged>() {
            Self::StateDamaged(Cause(error))
        } else {
            Self::Other(Cause(error))
        }
    }

    /// Classifies an error that came from checking a call, where an unknown cause is the caller's
    /// mistake.
    pub(crate) fn classify_as_config(error: anyhow::Error) -> Self {
        match Self::classify(error) {
            Self::Other(cause) => Self::Config(cause),
            typed => typed,
        }
    }
}

fn is_disk_full(cause: &(dyn std::error::Error + 'static)) -> bool {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    cause
        .downcast_ref::<io::Error>()
        .is_some_and(|error| matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge))
}

/// The details of an [`Error`]. It displays as one line, from what was being done down to the root
/// cause.
pub struct Cause(anyhow::Error);

impl Cause {
    /// Returns the I/O error behind the failure, if there is one.
    pub fn io_error(&self) -> Option<&io::Error> {
        self.0.chain().find_map(|cause| cause.downcast_ref())
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

impl fmt::Debug for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(&self.to_string(), f)
    }
}

/// The error of every request to a driver that has ended.
#[derive(Debug, thiserror::Error)]
#[error("the crawl has stopped")]
pub struct Stopped;

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    #[test]
    fn the_type_of_a_cause_picks_the_variant() {
        for kind in [
            io::ErrorKind::StorageFull,
            io::ErrorKind::QuotaExceeded,
            io::ErrorKind::FileTooLarge,
        ] {
            let error = anyhow!(io::Error::from(kind)).context("cannot write the state");
            let Error::DiskFull(cause) = Error::classify(error) else {
                panic!("{kind} is not taken for a full disk");
            };
            assert_eq!(cause.io_error().unwrap().kind(), kind);
            assert!(cause.to_string().starts_with("cannot write the state: "));
        }
        let short = ArchiveTooShort {
            crawl_dir: "crawl".into(),
        };
        assert!(matches!(
            Error::classify(short.into()),
            Error::ArchiveShort(_)
        ));
        let in_use = Error::InUse("crawl".into());
        assert!(matches!(Error::classify(in_use.into()), Error::InUse(_)));
    }

    #[test]
    fn wording_picks_nothing() {
        let denied = io::Error::from(io::ErrorKind::PermissionDenied);
        for error in [
            anyhow!(denied).context("cannot open the state"),
            anyhow!("cannot read corrupt/plugins"),
            anyhow!("cannot read 'No space left'"),
        ] {
            assert!(matches!(Error::classify(error), Error::Other(_)));
        }
    }
}

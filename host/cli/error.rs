//! Turns errors into advice and exit statuses.

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::anyhow;
use crawlhost::Error;
use crawlhost_engine::crawl_dir::CrawlDir;

pub enum CliError {
    /// The call was wrong, and nothing was done. The exit status is 2.
    Usage(anyhow::Error),
    /// The exit status is 1.
    Failure(anyhow::Error),
    /// `check` has printed the pages that lack something. The exit status is 3.
    Incomplete,
}

impl From<anyhow::Error> for CliError {
    fn from(error: anyhow::Error) -> Self {
        Self::Failure(error)
    }
}

impl CliError {
    /// Makes the error of a crawl in this folder, with the next step if its type has one.
    pub fn of_crawl(error: Error, dir: &CrawlDir) -> Self {
        match error {
            Error::Config(_) | Error::InUse(_) => Self::Usage(error.into()),
            _ => Self::Failure(with_advice(error.into(), dir)),
        }
    }

    pub fn report(self) -> ExitCode {
        let (status, error) = match self {
            Self::Usage(error) => (2, error),
            Self::Failure(error) => (1, error),
            Self::Incomplete => return ExitCode::from(3),
        };
        // A reader that has seen enough, as `head` does, is no failure.
        let io_error = error.downcast_ref::<std::io::Error>();
        if io_error.is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        tracing::error!("{error:#}");
        ExitCode::from(status)
    }
}

/// Adds the next step to an error that stopped the crawl in this folder.
pub fn with_advice(error: anyhow::Error, dir: &CrawlDir) -> anyhow::Error {
    let flag = dir.flag();
    match Error::classify(error) {
        Error::DiskFull(cause) => {
            anyhow!(
                "{cause}. The disk is full; nothing is lost. Free some space, then run: crawlhost{flag}"
            )
        }
        Error::StateDamaged(cause) => {
            anyhow!("{cause}. Nothing is lost; to rebuild the state, run: crawlhost repair{flag}")
        }
        Error::ArchiveShort(cause) => anyhow!(
            "{cause}, so a part of it has been lost. Restore the folder from a backup, \
             or go on with what is left and fetch the rest again: crawlhost repair{flag}"
        ),
        other => other.into(),
    }
}

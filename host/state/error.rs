//! Errors that callers tell apart by type: damaged state, and failed I/O.

use std::error::Error;
use std::io::ErrorKind;

use serde::de::DeserializeOwned;

/// Part of the state is missing or cannot be decoded.
///
/// The state is only an index, so it can be rebuilt from the archive and the journal. Find this
/// error with [`anyhow::Error::downcast_ref`], which sees through any added context.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct StateDamaged {
    message: String,
    source: Option<Box<dyn Error + Send + Sync>>,
}

impl StateDamaged {
    /// Makes an error that displays as `message`.
    #[cold]
    pub fn new(message: impl ToString) -> Self {
        Self {
            message: message.to_string(),
            source: None,
        }
    }

    #[cold]
    pub(crate) fn with_source(message: &str, source: impl Error + Send + Sync + 'static) -> Self {
        Self {
            message: message.to_owned(),
            source: Some(Box::new(source)),
        }
    }
}

/// Decodes a stored value.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> anyhow::Result<T> {
    postcard::from_bytes(bytes).map_err(undecodable)
}

#[cold]
pub fn undecodable(error: postcard::Error) -> anyhow::Error {
    StateDamaged::with_source("the state is damaged", error).into()
}

/// The words that sled puts before the message of an I/O error.
const IO_ERROR: &str = "IO error";

/// Converts an error from sled so that its cause can be found by type. The wording stays sled's.
///
/// Every call to sled needs this, because `sled::Error` does not expose the `std::io::Error` inside
/// it as a source. Match on that error's kind: sled drops the OS's error number when it reports a
/// failure from one of its own threads.
#[cold]
pub fn from_sled(error: sled::Error) -> anyhow::Error {
    match error {
        sled::Error::Io(cause) => anyhow::Error::new(cause).context(IO_ERROR),
        sled::Error::Corruption { .. } => StateDamaged::new(error).into(),
        _ => error.into(),
    }
}

/// Like [`from_sled`], for opening the database, where more kinds of error mean damage.
pub fn from_sled_open(error: sled::Error) -> anyhow::Error {
    match error {
        // Our settings never change, so sled can only object to what it has read from its files.
        sled::Error::Unsupported(_) | sled::Error::ReportableBug(_) => {
            StateDamaged::new(error).into()
        }
        sled::Error::Io(cause)
            if matches!(
                cause.kind(),
                ErrorKind::UnexpectedEof | ErrorKind::InvalidData
            ) =>
        {
            StateDamaged::with_source(IO_ERROR, cause).into()
        }
        _ => from_sled(error),
    }
}

//! The error that a plugin reports to the host.

use std::fmt;

/// What a plugin's methods return.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// A message for the user. Anything that can be displayed converts into one, so `?` works on any
/// error, and so does `Err("no events".into())`.
// It cannot implement `Display` itself: that would make the conversion below overlap
// `From<T> for T`.
pub struct Error(String);

impl Error {
    /// The text that the host reports.
    pub fn message(&self) -> &str {
        &self.0
    }
}

impl<E: fmt::Display> From<E> for Error {
    fn from(error: E) -> Self {
        // The alternate form makes `anyhow` and its like include their causes.
        Self(format!("{error:#}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

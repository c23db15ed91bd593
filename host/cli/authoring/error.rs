//! Separates mistakes in a command from failures of a plugin.

use std::fmt;

/// Marks an error as a mistake in the command, for which the plugin is not to blame.
#[derive(Debug)]
pub struct UsageError(pub anyhow::Error);

impl fmt::Display for UsageError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:#}", self.0)
    }
}

impl std::error::Error for UsageError {}

//! The ways in which a call to a plugin fails.

use std::fmt;
use std::time::Duration;

use crawlhost_util::format::clip;

/// Why a call gave no answer. The instance can be used again only after `Returned`.
#[derive(Clone, Debug)]
pub enum CallError {
    /// The call ran for longer than this limit.
    Timeout(Duration),
    /// The plugin trapped, exceeded another limit, or gave an invalid answer.
    Fault(String),
    /// The plugin itself returned an error.
    Returned(String),
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            CallError::Timeout(limit) => write!(
                f,
                "ran for over {:.1} s (see --plugin-timeout)",
                limit.as_secs_f64()
            ),
            CallError::Fault(message) | CallError::Returned(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for CallError {}

/// Returns the first line of an error's innermost cause, clipped to fit in a message.
pub fn root_cause(error: &wasmtime::Error) -> String {
    let message = error.root_cause().to_string();
    let first_line = message.lines().next().unwrap_or_default();
    clip(first_line, 200).into()
}

//! Messages for the crawl's log. The host adds the plugin's name, and limits the volume.

use std::fmt::Display;

use crate::sys::{Level, log};

/// Logs a detail for the plugin's author.
pub fn debug(message: impl Display) {
    log(Level::Debug, &message.to_string());
}

/// Logs something that the user may like to know.
pub fn info(message: impl Display) {
    log(Level::Info, &message.to_string());
}

/// Logs something wrong that the plugin worked around.
pub fn warning(message: impl Display) {
    log(Level::Warning, &message.to_string());
}

/// Logs something wrong that the user should act on.
pub fn error(message: impl Display) {
    log(Level::Error, &message.to_string());
}

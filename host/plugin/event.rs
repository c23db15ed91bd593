//! Reports of changes to the plugins in use.

use std::path::PathBuf;
use std::sync::Arc;

use crate::plugin::Plugin;

/// What happened to a version of a plugin.
#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Swap {
    /// The version is now in use.
    Swapped,
    Unloaded,
    /// A changed file could not be loaded.
    Refused,
    /// The version kept failing, and the swap that brought it in was undone.
    RolledBack,
}

/// A change to the plugins in use, or a refused one.
pub struct PluginEvent {
    pub action: Swap,
    pub file: PathBuf,
    /// The version that was added or removed. `None` for a refusal.
    pub plugin: Option<Arc<Plugin>>,
    /// A description for the operator.
    pub message: String,
}

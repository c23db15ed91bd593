//! Loads the plugins with which a stored crawl is read.

use std::sync::Arc;

use anyhow::Result;
use crawlhost_plugin::{PluginSet, Registry, Runtime};

use crate::config::ResolvedConfig;
use crate::crawl_dir::CrawlDir;

/// Which versions of the user's plugins to take.
pub enum Versions {
    /// The crawl's own copies.
    LastUsed,
    /// The files that the settings name. A cluster's settings name its own copies.
    Named,
}

/// `is_export` adds the plugins that only describe a row, such as `language`.
pub fn load_handlers(
    dir: &CrawlDir,
    settings: &ResolvedConfig,
    versions: Versions,
    is_export: bool,
) -> Result<Arc<PluginSet>> {
    let sandbox = Runtime::new(settings.plugin_limits, false)?;
    let mut selection = settings.handler_selection()?;
    selection.is_export = is_export;
    let registry = match versions {
        Versions::LastUsed => Registry::load_for_reading(sandbox, selection, &dir.plugins())?,
        Versions::Named => Registry::load(sandbox, selection, &dir.plugins())?,
    };
    Ok(registry.plugin_set())
}

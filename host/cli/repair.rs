//! `crawlhost repair`: the replay that follows any crash, but from the very start.

use anyhow::{Context, Result};
use crawlhost_engine::driver::StopReason;

use super::{CliError, Target};

pub fn run(target: Target) -> Result<StopReason, CliError> {
    let (upkeep, _lock) = target.upkeep().map_err(CliError::Usage)?;
    let state = upkeep.folder.state();
    if state.exists() {
        let removed = if state.is_dir() {
            std::fs::remove_dir_all(&state)
        } else {
            std::fs::remove_file(&state)
        };
        removed.with_context(|| format!("cannot remove {}", state.display()))?;
    }
    let runtime = super::runtime()?;
    Ok(upkeep.driver(&runtime, false, false)?.run()?)
}

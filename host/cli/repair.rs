//! `crawlhost repair`: the replay that follows any crash, but from the very start.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Stop;
use crate::archive::journal;
use crate::driver::{self, Ending, Plan};
use crate::folder::Folder;
use crate::plugin::{Registry, Runtime};

#[derive(clap::Args)]
pub struct Args {
    /// The crawl's folder [default: crawl]
    #[arg(long)]
    dir: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Ending, Stop> {
    let prepare = || -> Result<_> {
        let folder = Folder::new(args.dir.as_deref()).require()?;
        let (lock, options) = (folder.lock()?, folder.remembered()?);
        let sandbox = Runtime::new(options.plugin_limits(), false)?;
        let registry = Registry::load(sandbox, options.selection()?, &folder.plugins())?;
        Ok((folder, lock, options, registry))
    };
    let (folder, _lock, options, registry) = prepare().map_err(Stop::Usage)?;
    let state = folder.state();
    if state.exists() {
        let removed = if state.is_dir() { std::fs::remove_dir_all(&state) } else { std::fs::remove_file(&state) };
        removed.with_context(|| format!("cannot remove {}", state.display()))?;
    }
    journal::mend(&folder.journal())?;
    let plan = Plan {
        policy: options.policy(1),
        appetite: options.appetite(),
        codec: options.compression.unwrap_or_default(),
        network: None,
        journal_before: folder.journal_len(),
        release: false,
        refresh: false,
        quiet: false,
        registry,
        folder,
    };
    Ok(driver::run(plan, &super::runtime()?)?)
}

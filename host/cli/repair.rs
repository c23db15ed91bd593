//! `crawlhost repair`: the replay that follows any crash, but from the very start.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Stop;
use crate::archive::journal;
use crate::driver::{self, Ending, Plan};
use crate::folder::{Folder, Lock};
use crate::plugin::{Registry, Runtime};
use crate::settings::Options;

#[derive(clap::Args)]
pub struct Args {
    /// The crawl's folder [default: crawl]
    #[arg(long)]
    dir: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Ending, Stop> {
    let (upkeep, _lock) = Upkeep::open(args.dir.as_deref()).map_err(Stop::Usage)?;
    let state = upkeep.folder.state();
    if state.exists() {
        let removed = if state.is_dir() { std::fs::remove_dir_all(&state) } else { std::fs::remove_file(&state) };
        removed.with_context(|| format!("cannot remove {}", state.display()))?;
    }
    Ok(upkeep.catch_up(false)?)
}

/// A crawl that is opened to be worked on, and fetches nothing.
pub struct Upkeep {
    pub folder: Folder,
    options: Options,
    registry: Registry,
}

impl Upkeep {
    pub fn open(dir: Option<&Path>) -> Result<(Self, Lock)> {
        let folder = Folder::new(dir).require()?;
        let (lock, options) = (folder.lock()?, folder.remembered()?);
        let sandbox = Runtime::new(options.plugin_limits(), false)?;
        let registry = Registry::load(sandbox, options.selection()?, &folder.plugins())?;
        Ok((Self { folder, options, registry }, lock))
    }

    /// Brings the state up to the end of the archive and the journal.
    pub fn catch_up(self, quiet: bool) -> Result<Ending> {
        let Self { folder, options, registry } = self;
        journal::mend(&folder.journal())?;
        let plan = Plan {
            policy: options.policy(1),
            appetite: options.appetite(),
            codec: options.compression.unwrap_or_default(),
            network: None,
            journal_before: folder.journal_len(),
            release: false,
            refresh: false,
            quiet,
            registry,
            folder,
        };
        driver::run(plan, &super::runtime()?)
    }
}

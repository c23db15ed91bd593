//! `crawlhost repair`: the replay that follows any crash, but from the very start.

use anyhow::{Context, Result};
use crawlhost::{StopReason, Summary};
use crawlhost_engine::control::OfflineCrawl;
use crawlhost_engine::driver::Driver;
use crawlhost_engine::resources::Resources;

use super::error::{CliError, with_advice};
use super::process::Interrupts;
use super::progress::CrawlProgress;
use super::summary;
use super::target::Target;

pub fn run(target: &Target) -> Result<StopReason, CliError> {
    let (crawl, _lock) = target.open_offline().map_err(CliError::Usage)?;
    let state = crawl.dir.state();
    let cannot_remove = || format!("cannot remove {}", state.display());
    if state.is_dir() {
        std::fs::remove_dir_all(&state).with_context(cannot_remove)?;
    } else if state.exists() {
        std::fs::remove_file(&state).with_context(cannot_remove)?;
    }
    let (_, summary) = catch_up(&crawl, false)?;
    summary::print_repair(&summary, &crawl.dir);
    Ok(summary.reason)
}

/// Brings the state up to the end of the archive and the journal, unless Ctrl-C comes first.
pub fn catch_up(crawl: &OfflineCrawl, quiet: bool) -> Result<(Driver, Summary)> {
    let advise = |error| with_advice(error, &crawl.dir);
    let interrupts = Interrupts::catch(&Resources::new()?)?;
    let mut driver = crawl.catch_up().map_err(advise)?;
    interrupts.forward_to(&driver.handle());
    let _progress = CrawlProgress::start(driver.handle(), quiet)?;
    let summary = driver.run().map_err(advise)?;
    Ok((driver, summary))
}

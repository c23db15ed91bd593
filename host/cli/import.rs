//! `crawlhost import`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use crawlhost::{StopReason, Summary};
use crawlhost_archive::journal::{self, JournalWriter};
use crawlhost_engine::config::Options;
use crawlhost_engine::config::values::Size;
use crawlhost_engine::control::OfflineCrawl;
use crawlhost_engine::crawl_dir::{CrawlDir, DirLock};
use crawlhost_engine::import::{Backlog, ImportCounts, check_file};
use crawlhost_engine::resources::Resources;
use crawlhost_model::journal::JournalEvent;
use crawlhost_plugin::Registry;
use crawlhost_util::format::{count, number, size};

use super::error::{CliError, with_advice};
use super::process::Interrupts;
use super::progress::{CrawlProgress, ScanProgress};
use super::summary::print_count;

pub const EXAMPLES: &str = "\
Examples:
  crawlhost import --dir old mirror.warc.gz site.wacz
  crawlhost export --dir old --out pages/
  crawlhost --dir old --refresh";

#[derive(clap::Args)]
pub struct Args {
    /// WARC files, plain or in gzip or zstd, and WACZ packages, in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The crawl's folder, new or not [default: crawl]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Cut a body off here; the crawl remembers it [default: the crawl's, or 10MB]
    #[arg(long, value_name = "SIZE")]
    max_size: Option<Size>,
    /// Print only warnings and errors
    #[arg(long, short)]
    quiet: bool,
}

pub fn run(args: Args) -> Result<StopReason, CliError> {
    let (crawl, _lock) = open(&args).map_err(CliError::Usage)?;
    let (summary, counts) =
        import(&crawl, &args).map_err(|error| with_advice(error, &crawl.dir))?;
    if !args.quiet {
        print_summary(&summary, &counts, &crawl.dir);
    }
    if counts.cut > 0 {
        tracing::warn!(
            "{} had a body over --max-size, which was cut there; to keep it whole, import again with a higher one",
            count(counts.cut, "capture")
        );
    }
    Ok(summary.reason)
}

/// Checks the call, and only then makes or changes the folder.
fn open(args: &Args) -> Result<(OfflineCrawl, DirLock)> {
    for path in &args.files {
        check_file(path).with_context(|| format!("cannot import {}", path.display()))?;
    }
    let dir = CrawlDir::new(args.dir.as_deref());
    let root = dir.root.display().to_string();
    if !dir.exists()? {
        dir.check_unused()?;
    } else if args.dir.is_none() {
        ensure!(
            !journal::any_of_kind(&dir.journal(), "seed", |_| true)?,
            "the folder {root} holds a crawl; for a new one give a new folder with --dir, or to add to that crawl give --dir {root}"
        );
    }
    let lock = dir.lock()?;
    let mut options = Options::load(&dir)?;
    ensure!(
        options.store_url().is_none(),
        "the crawl in {root} has its archive in a store, which import does not write to; import into a new --dir, and then resume that with a --store of its own"
    );
    options.max_size = args.max_size.or(options.max_size);
    options.save(&dir)?;
    Ok((OfflineCrawl::open(dir, Registry::load)?, lock))
}

fn import(crawl: &OfflineCrawl, args: &Args) -> Result<(Summary, ImportCounts)> {
    let dir = &crawl.dir;
    let progress = ScanProgress::start(args.quiet);
    let backlog = Backlog::read(&args.files, dir, crawl.settings.content.clone(), progress)?;

    journal::truncate_torn_end(&dir.journal())?;
    let names = args.files.iter().map(|path| path.display().to_string());
    let events = names.map(|file| JournalEvent::Import { file });
    JournalWriter::open(&dir.journal())?.append_events(events.collect())?;

    let interrupts = Interrupts::catch(&Resources::new()?)?;
    let mut driver = crawl.catch_up()?;
    driver.import(backlog, crawl.settings.codec)?;
    interrupts.forward_to(&driver.handle());
    let _progress = CrawlProgress::start(driver.handle(), args.quiet)?;
    let summary = driver.run()?;
    Ok((summary, driver.import_counts().unwrap_or_default()))
}

fn print_summary(summary: &Summary, counts: &ImportCounts, dir: &CrawlDir) {
    let totals = &summary.details.status.totals;
    tracing::info!(
        "Imported {}: {}, {} in all, {} in {}.",
        count(counts.captures, "capture"),
        count(summary.new_pages, "new page"),
        number(totals.pages),
        size(totals.archive_bytes),
        dir.archive_location()
    );
    print_count(
        counts.superseded,
        "kept only for replay, since the crawl has a later or better version",
    );
    if !counts.omitted.is_empty() {
        tracing::info!("Passed over:");
    }
    for (why, count) in &counts.omitted {
        print_count(*count, why.explain());
    }
    if summary.reason != StopReason::Finished {
        tracing::info!("Stopped before the end. The same command imports the rest.");
    } else if totals.pages > 0 {
        let flag = dir.flag();
        tracing::info!("To export:  crawlhost export{flag} --format jsonl > pages.jsonl");
        tracing::info!("To update:  crawlhost{flag} --refresh");
        // The name comes from a file, and may be pasted into a shell.
        let is_plain = |site: &&str| {
            site.chars()
                .all(|c| c.is_alphanumeric() || ":/._-".contains(c))
        };
        if let Some(site) = counts
            .main_site()
            .filter(is_plain)
            .filter(|_| totals.seeds == 0)
        {
            tracing::info!("To also find new pages:  crawlhost{flag} --refresh {site}/");
        }
    }
}

//! `crawlhost prune`.

use crawlhost::StopReason;
use crawlhost_archive::journal::JournalWriter;
use crawlhost_cluster::ClusterClient;
use crawlhost_engine::config::values::TimeArg;
use crawlhost_engine::control::ControlRequest;
use crawlhost_engine::retention::{PruneOptions, Pruning};
use crawlhost_engine::uploader::Uploader;
use crawlhost_util::format::{count, number, size};

use super::client::CrawlClient;
use super::error::CliError;
use super::progress::ScanProgress;
use super::repair;
use super::summary::print_count;
use super::target::Target;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Remove what was fetched before then: an age such as 90d, or a date such as 2030-01-31
    #[arg(long, value_name = "TIME")]
    older_than: TimeArg,
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args) -> Result<StopReason, CliError> {
    let target = &args.target;
    let options = PruneOptions {
        cutoff: args.older_than.0,
        open_file: None,
        dry_run: args.dry_run,
        progress: ScanProgress::start(false),
    };
    let mut cluster = None;
    if !target.is_only_a_store() {
        cluster = target.cluster().map_err(CliError::Usage)?;
    }
    let pruned = match cluster {
        _ if args.dry_run => {
            let crawl = target.open_for_reading().map_err(CliError::Usage)?;
            Pruning::run(&crawl.dir, None, &options, |_| Ok(()), || Ok(()))?
        }
        Some(cluster) => prune_cluster(&cluster, target, &options)?,
        None => match prune_folder(target, &options)? {
            Some(pruned) => pruned,
            None => return Ok(StopReason::Interrupted),
        },
    };

    let verb = if args.dry_run {
        "Would remove"
    } else {
        "Removed"
    };
    let captures = count(pruned.removed, "capture");
    tracing::info!(
        "{verb} {captures}, {}. {} stay.",
        size(pruned.bytes),
        number(pruned.kept)
    );
    print_count(
        pruned.needed,
        "are older, but stay because later captures refer to their bodies, or they are seeds' redirects",
    );
    print_count(
        pruned.emptied,
        "URL(s) have no capture left; --refresh or --recrawl fetches them again",
    );
    Ok(StopReason::Finished)
}

/// Returns `None` if Ctrl-C came before anything was removed.
fn prune_folder(target: &Target, options: &PruneOptions) -> Result<Option<Pruning>, CliError> {
    let dir = target.dir().map_err(CliError::Usage)?;
    let mut client = CrawlClient::of_folder(dir)?;
    if let Some(pruned) = client.ask_if_running(&ControlRequest::Prune(options.cutoff))? {
        return Ok(Some(pruned));
    }
    let (crawl, _lock) = target.open_offline().map_err(CliError::Usage)?;
    Uploader::attach(&crawl.dir).map_err(CliError::Usage)?;
    // The state's last commit must not lie in a file that is about to shrink.
    let (driver, summary) = repair::catch_up(&crawl, true)?;
    if summary.reason != StopReason::Finished {
        return Ok(None);
    }
    let state = driver.db_snapshot()?;
    drop(driver);
    let mut uploader = Uploader::new(&crawl.dir, crawl.settings.cache_bytes)?;
    let journal = |events| JournalWriter::open(&crawl.dir.journal())?.append_events(events);
    let upload = || match &mut uploader {
        Some(uploader) => uploader.finish(),
        None => Ok(()),
    };
    Ok(Some(Pruning::run(
        &crawl.dir,
        Some(&state),
        options,
        journal,
        upload,
    )?))
}

fn prune_cluster(
    cluster: &ClusterClient,
    target: &Target,
    options: &PruneOptions,
) -> Result<Pruning, CliError> {
    let pruner = cluster.begin_prune(options.cutoff)?;
    let crawl = target.open_for_reading()?;
    let pruned = Pruning::run(
        &crawl.dir,
        None,
        options,
        |events| pruner.journal(events),
        || pruner.check_turn(),
    );
    let finished = pruner.finish();
    let pruned = pruned?;
    finished?;
    Ok(pruned)
}

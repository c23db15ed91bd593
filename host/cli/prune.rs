//! `crawlhost prune`.

use crawlhost_cluster::ClusterClient;
use crawlhost_core::HostMessage;
use crawlhost_engine::config::values::TimeArg;
use crawlhost_engine::driver::{StopReason, Uploader};
use crawlhost_engine::retention::Pruning;
use crawlhost_engine::terminal::say_count;
use crawlhost_model::link::{CaptureLocation, Link};
use crawlhost_util::format::{count, number, size};

use super::{CliError, Target};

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
    let console = (!args.target.is_only_a_store())
        .then(|| args.target.console())
        .transpose()
        .map_err(CliError::Usage)?;
    let pruned = match console.flatten() {
        Some(console) => of_cluster(&console, &args)?,
        None if args.dry_run => {
            let folder = args.target.folder().map_err(CliError::Usage)?;
            let folder = folder.clone().with_store(&folder.remembered()?)?;
            Pruning::run(&folder, None, args.older_than.0, true, |_, _| Ok(()))?
        }
        None => {
            let (upkeep, _lock) = args.target.upkeep().map_err(CliError::Usage)?;
            Uploader::attach(&upkeep.folder).map_err(CliError::Usage)?;
            let runtime = super::runtime()?;
            // The state's checkpoint must not lie in a file that is about to shrink.
            let Some(state) = upkeep.driver(&runtime, true, false)?.catch_up()? else {
                return Ok(StopReason::Interrupted);
            };
            let mut shipper = Uploader::new(&upkeep.folder, upkeep.options.cache_bytes())?;
            let ship = |_, _| shipper.iter_mut().try_for_each(Uploader::finish);
            Pruning::run(&upkeep.folder, Some(&state), args.older_than.0, false, ship)?
        }
    };
    let verb = if args.dry_run {
        "Would remove"
    } else {
        "Removed"
    };
    tracing::info!(
        "{verb} {}, {}. {} stay.",
        count(pruned.removed, "capture"),
        size(pruned.bytes),
        number(pruned.kept)
    );
    say_count(
        pruned.needed,
        "are older, but stay because later captures refer to their bodies, or they are seeds' redirects",
    );
    say_count(
        pruned.emptied,
        "URL(s) have no capture left; --refresh or --recrawl fetches them again",
    );
    Ok(StopReason::Finished)
}

/// The nodes learn of it by letter, when they next run.
fn of_cluster(console: &ClusterClient, args: &Args) -> Result<Pruning, CliError> {
    console.require_stopped().map_err(CliError::Usage)?;
    let crawl = args.target.readable().map_err(CliError::Usage)?;
    let announce = |frames: Vec<u8>, emptied: Vec<(Link, CaptureLocation)>| {
        let letter = |(link, place): (Link, _)| {
            (
                console.partition_of(&link.url),
                HostMessage::Pruned(link, place),
            )
        };
        console.post(emptied.into_iter().map(letter).collect())?;
        let depot = crawl.folder.depot.as_ref().filter(|_| !frames.is_empty());
        depot.map_or(Ok(()), |depot| console.append_to_journal(depot, frames))
    };
    Ok(Pruning::run(
        &crawl.folder,
        None,
        args.older_than.0,
        args.dry_run,
        announce,
    )?)
}

//! `crawlhost prune`.

use super::{Stop, Target};
use crate::archive::Place;
use crate::cluster::Console;
use crate::core::Letter;
use crate::driver::{Ending, Shipper};
use crate::link::{HostId, Link};
use crate::retention::Pruning;
use crate::settings::values::Moment;
use crate::terminal::{count, number, say, say_count, size};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Remove what was fetched before then: an age such as 90d, or a date such as 2030-01-31
    #[arg(long, value_name = "TIME")]
    older_than: Moment,
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args) -> Result<Ending, Stop> {
    let console = (!args.target.is_only_a_store()).then(|| args.target.console()).transpose().map_err(Stop::Usage)?;
    let pruned = match console.flatten() {
        Some(console) => of_cluster(&console, &args)?,
        None if args.dry_run => {
            let folder = args.target.folder().map_err(Stop::Usage)?;
            let folder = folder.clone().with_store(&folder.remembered()?)?;
            Pruning::run(&folder, None, args.older_than.0, true, |_, _| Ok(()))?
        }
        None => {
            let (upkeep, _lock) = args.target.upkeep().map_err(Stop::Usage)?;
            Shipper::attach(&upkeep.folder).map_err(Stop::Usage)?;
            let runtime = super::runtime()?;
            // The state's checkpoint must not lie in a file that is about to shrink.
            let Some(state) = upkeep.driver(&runtime, true, false)?.catch_up()? else { return Ok(Ending::Interrupted) };
            let mut shipper = Shipper::new(&upkeep.folder, upkeep.options.cache_bytes())?;
            let ship = |_, _| shipper.iter_mut().try_for_each(Shipper::finish);
            Pruning::run(&upkeep.folder, Some(&state), args.older_than.0, false, ship)?
        }
    };
    let verb = if args.dry_run { "Would remove" } else { "Removed" };
    say!("{verb} {}, {}. {} stay.", count(pruned.removed, "capture"), size(pruned.bytes), number(pruned.kept));
    say_count(
        pruned.needed,
        "are older, but stay because later captures refer to their bodies, or they are seeds' redirects",
    );
    say_count(pruned.emptied, "URL(s) have no capture left; --refresh or --recrawl fetches them again");
    Ok(Ending::Finished)
}

/// The nodes learn of it by letter, when they next run.
fn of_cluster(console: &Console, args: &Args) -> Result<Pruning, Stop> {
    console.require_stopped().map_err(Stop::Usage)?;
    let crawl = args.target.readable().map_err(Stop::Usage)?;
    let announce = |frames: Vec<u8>, emptied: Vec<(Link, Place)>| {
        let letter = |(link, place): (Link, _)| (HostId::of_url(&link.url).partition(), Letter::Pruned(link, place));
        console.post(emptied.into_iter().map(letter).collect())?;
        let depot = crawl.folder.depot.as_ref().filter(|_| !frames.is_empty());
        depot.map_or(Ok(()), |depot| console.append_to_journal(depot, frames))
    };
    Ok(Pruning::run(&crawl.folder, None, args.older_than.0, args.dry_run, announce)?)
}

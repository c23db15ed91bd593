//! `crawlhost prune`.

use super::{Dir, Stop};
use crate::driver::Ending;
use crate::retention::Pruning;
use crate::settings::values::Moment;
use crate::terminal::{count, number, say, size};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    dir: Dir,
    /// Remove what was fetched before then: an age such as 90d, or a date such as 2030-01-31
    #[arg(long, value_name = "TIME")]
    older_than: Moment,
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args) -> Result<Ending, Stop> {
    let (upkeep, _lock) = args.dir.upkeep().map_err(Stop::Usage)?;
    let runtime = super::runtime()?;
    // The state's checkpoint must not lie in a file that is about to shrink.
    if upkeep.driver(&runtime, true, false)?.run()? == Ending::Interrupted {
        return Ok(Ending::Interrupted);
    }
    let pruned = Pruning::run(&upkeep.folder, args.older_than.0, args.dry_run)?;
    let verb = if args.dry_run { "Would remove" } else { "Removed" };
    say!("{verb} {}, {}. {} stay.", count(pruned.removed, "capture"), size(pruned.bytes), number(pruned.kept));
    if pruned.needed > 0 {
        say!("{:>9}  are older, but stay because later captures refer to their bodies", number(pruned.needed));
    }
    if pruned.emptied > 0 {
        say!("{:>9}  URL(s) have no capture left; --refresh or --recrawl fetches them again", number(pruned.emptied));
    }
    Ok(Ending::Finished)
}

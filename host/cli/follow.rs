//! `crawlhost export --follow`.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_engine::export::{Cursor, Export, Stream, StreamFormat};
use crawlhost_util::format::count;

use super::error::CliError;
use super::target::Target;

/// How long a crawl that was started at the same moment may take to make its folder. It compiles its
/// plugins first.
const PATIENCE: Duration = Duration::from_mins(1);

#[derive(clap::Args)]
#[group(id = "following")]
pub struct Args {
    /// Write each new or changed page as it is committed, until the crawl ends; --out is added to
    #[arg(long, conflicts_with = "cluster")]
    pub follow: bool,
    /// With --follow, go on after the row that has this cursor
    #[arg(long, requires = "follow")]
    cursor: Option<Cursor>,
}

/// Streams the rows of the export that `prepare` makes, and returns what to tell the user.
pub fn run(
    args: &Args,
    target: &Target,
    format: StreamFormat,
    out: Option<&Path>,
    prepare: impl FnOnce() -> Result<Export>,
) -> Result<String, CliError> {
    let open = || {
        check_out(out)?;
        let dir = await_crawl(target)?;
        let export = prepare()?;
        let stream = Stream::open(out, format, args.cursor)?;
        if let Some(cursor) = stream.cursor {
            cursor.check(&dir)?;
        }
        Ok((export, stream))
    };
    let (export, stream) = open().map_err(CliError::Usage)?;
    let written = export.follow(stream).context("the stream has broken off")?;
    super::shells::warn(&export, target);
    let path = out.unwrap_or(Path::new("-")).display();
    Ok(format!("Added {} to {path}.", count(written, "row")))
}

fn check_out(out: Option<&Path>) -> Result<()> {
    let Some(path) = out else { return Ok(()) };
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let packed = ["gz", "zst", "zstd", "xz", "bz2", "br", "lz4", "zip", "7z"];
    ensure!(
        !packed.contains(&extension.to_lowercase().as_str()),
        "--out {}: --follow cannot go on in a compressed file that a kill has cut; leave out .{extension}, or pipe the rows to a compressor",
        path.display()
    );
    Ok(())
}

fn await_crawl(target: &Target) -> Result<CrawlDir> {
    const NOT_LOCAL: &str = "--follow needs the folder of a crawl on one machine, since a store gets pages only minutes later; give --dir, or export with --since";
    ensure!(!target.is_only_a_store(), NOT_LOCAL);
    let dir = target.folder();
    // The settings, which name the plugins, are written just after the folder is made.
    if !dir.settings().exists() && (dir.exists()? || dir.check_unused().is_ok()) {
        tracing::info!("Waiting for a crawl to start in {}.", dir.root.display());
        let start = Instant::now();
        while !dir.settings().exists() && start.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(50));
        }
    }
    ensure!(target.sole_store()?.is_none(), NOT_LOCAL);
    Ok(dir)
}

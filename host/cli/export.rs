//! `crawlhost export`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;

use super::target::Readable;
use super::{Stop, Target};
use crate::archive::Codec;
use crate::export::{Export, Selection, Sink, Skip};
use crate::plugin::{Registry, Runtime};
use crate::settings::Options;
use crate::settings::values::Moment;
use crate::terminal::{count, say};

pub const EXAMPLES: &str = "\
Examples:
  crawlhost export --out corpus.jsonl.zst --skip errors,near-duplicates,noai,tdm
  crawlhost export --format markdown --out pages
  crawlhost export --format links | grep ',404'
  crawlhost export --since 7d --out changes.csv";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// What to write [default: as the name of --out says, or else jsonl]
    #[arg(long)]
    format: Option<Format>,
    /// Write to this file, compressed if it ends in .gz or .zst; for markdown, a folder [default: standard output]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Only what is new, changed or gone since then: 2030-01-31, 2030-01-31T12:00Z, or an age such as 7d
    #[arg(long, value_name = "TIME")]
    since: Option<Moment>,
    /// Leave these out
    #[arg(long, value_name = "WHAT,...", value_delimiter = ',')]
    skip: Vec<Skip>,
    /// Extract with these plugins in place of the crawl's own. Nothing is fetched
    #[arg(long, value_name = "FILE", num_args = 1..)]
    plugins: Vec<PathBuf>,
    /// Use these handlers that are only on request, such as pdf [default: the crawl's]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    types: Vec<String>,
    /// Give a plugin a setting, for this export only
    #[arg(long, value_name = "PLUGIN.KEY=VALUE")]
    set: Vec<String>,
    /// Print only warnings and errors
    #[arg(long, short)]
    quiet: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// One JSON object for each URL
    Jsonl,
    /// The same as a table
    Csv,
    /// A file for each page, with front matter
    Markdown,
    /// A table of every link, with its target's status
    Links,
    /// An index of the archive, for replay tools
    Cdxj,
    /// The archive with its index, in one file for replay tools
    Wacz,
}

impl Format {
    fn of(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        match name.rsplit('.').find(|part| !["gz", "zst", "zstd"].contains(part)) {
            Some("csv") => Self::Csv,
            Some("cdxj") => Self::Cdxj,
            Some("wacz") => Self::Wacz,
            _ => Self::Jsonl,
        }
    }
}

pub fn run(mut args: Args) -> Result<(), Stop> {
    let out = args.out.take().filter(|path| path.as_os_str() != "-");
    let format = args.format.or(out.as_deref().map(Format::of)).unwrap_or(Format::Jsonl);
    // Progress would break up rows that go to the same screen.
    args.quiet |= out.is_none() && std::io::stdout().is_terminal();
    let (export, _copy) = prepare(args, format).map_err(Stop::Usage)?;
    let written = match format {
        Format::Markdown => count(export.markdown(make_folder(out.as_deref()).map_err(Stop::Usage)?)?, "page"),
        _ => {
            let mut sink = Sink::open(out.as_deref()).map_err(Stop::Usage)?;
            let (written, noun) = match format {
                Format::Wacz => {
                    let needs_file = || Stop::Usage(anyhow!("a WACZ package is one plain file; give --out NAME.wacz"));
                    (export.wacz(sink.file().filter(|_| out.is_some()).ok_or_else(needs_file)?), "page")
                }
                Format::Cdxj => (export.cdxj(&mut sink), "capture"),
                Format::Links => (export.links(&mut sink), "link"),
                Format::Csv => (export.csv(&mut sink), "row"),
                _ => (export.jsonl(&mut sink), "row"),
            };
            let written = written.and_then(|written| Ok(sink.finish().map(|()| written)?));
            count(written.context("the export is not complete")?, noun)
        }
    };
    if let Some(path) = out.filter(|_| !export.quiet) {
        say!("Wrote {written} to {}.", path.display());
    }
    Ok(())
}

fn prepare(
    Args { target, since, skip, plugins, types, set, quiet, .. }: Args,
    format: Format,
) -> Result<(Export, Option<TempDir>)> {
    let selection = Selection { since: since.map(|moment| moment.0), skip };
    ensure!(
        selection.is_everything() || !matches!(format, Format::Cdxj | Format::Wacz),
        "--since and --skip pick rows, but cdxj and wacz cover the whole archive; leave them out, or see crawlhost prune"
    );
    let Readable { folder, copy } = target.readable()?;
    // A cluster's settings name its own copies of the plugins.
    let has_own = !plugins.is_empty()
        || folder.depot.as_ref().filter(|_| copy.is_some()).map_or(Ok(false), |it| it.is_cluster())?;
    let options = Options { plugins, types, set, ..Options::default() }.over(&folder.remembered()?)?.cleared();
    if format == Format::Cdxj && options.compression == Some(Codec::Zstd) {
        tracing::warn!("this archive is in zstd, which replay tools do not read; --format wacz converts it");
    }
    let (sandbox, chosen) = (Runtime::new(options.plugin_limits(), false)?, options.handler_selection()?);
    let registry = if has_own { Registry::load } else { Registry::as_kept }(sandbox, chosen, &folder.plugins())?;
    Ok((Export { appetite: options.appetite(), lineup: registry.lineup(), folder, selection, quiet }, copy))
}

fn make_folder(out: Option<&Path>) -> Result<&Path> {
    let folder = out.context("markdown is a file for each page; give their folder with --out")?;
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder --out {}", folder.display()))?;
    Ok(folder)
}

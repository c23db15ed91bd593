//! `crawlhost export`.

mod format;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use crawlhost_archive::Codec;
use crawlhost_engine::config::values::TimeArg;
use crawlhost_engine::config::{Options, ResolvedConfig};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_engine::export::{
    Edit, Export, Language, RowFilter, Sink, Skip, StreamFormat, UrlPatterns, Versions,
    handlers_for_unread, load_handlers,
};
use crawlhost_util::format::{count, number};
use tempfile::TempDir;

use self::format::{COMPRESSIONS, Format, extension, is_markdown_file};
use super::error::CliError;
use super::progress::ScanProgress;
use super::scraping_args::ScrapingArgs;
use super::target::{OpenCrawl, Target};
use super::{follow, shells};

pub const EXAMPLES: &str = "\
Examples:
  crawlhost export --out corpus.jsonl.zst --skip errors,near-duplicates,noai,tdm
  crawlhost export --out corpus.parquet --markdown --language de,fr
  crawlhost export --format markdown --out pages
  crawlhost export --out llms.txt --include /docs/
  crawlhost export --format links | grep ',404'
  crawlhost export --extract rules.toml --records product --out products.csv
  crawlhost export --follow | jq -r .url
  crawlhost export --since 7d --out changes.csv";

const INCOMPLETE: &str = "the export is not complete";
const NO_PARQUET: &str =
    "this crawlhost was built without Parquet; install it again without --no-default-features";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// What to write [default: as the name of --out says, or else jsonl]
    #[arg(long)]
    format: Option<Format>,
    /// Write to this file, compressed if it ends in .gz or .zst; for markdown and screenshots, a folder [default: standard output]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Only what is new, changed or gone since then: 2030-01-31, 2030-01-31T12:00Z, or an age such as 7d
    #[arg(long, value_name = "TIME")]
    since: Option<TimeArg>,
    /// Leave these out
    #[arg(long, value_name = "WHAT,...", value_delimiter = ',')]
    skip: Vec<Skip>,
    /// Only pages whose URL matches one of these regular expressions
    #[arg(long, value_name = "RE")]
    include: Vec<String>,
    /// No page whose URL matches one of these
    #[arg(long, value_name = "RE")]
    exclude: Vec<String>,
    /// Only pages whose text is in one of these languages, such as en, pt-BR or deu
    #[arg(long, value_name = "CODE,...", value_delimiter = ',')]
    language: Vec<Language>,
    /// Add each page's Markdown, and the outline of its headings, to its row
    #[arg(long)]
    markdown: bool,
    /// Write the records of this type, or of all, in place of pages; as jsonl or csv
    #[arg(long, value_name = "TYPE", num_args = 0..=1, default_missing_value = "")]
    records: Option<String>,
    #[command(flatten)]
    scraping: ScrapingArgs,
    /// For a folder of Markdown, also rewrite an unchanged page that links to the web where there now is a file
    #[arg(long)]
    relink: bool,
    /// For a folder of Markdown, print A, M or D and the path of each file that is added, modified or deleted
    #[arg(long)]
    list_changes: bool,
    #[command(flatten)]
    following: follow::Args,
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

pub fn run(mut args: Args) -> Result<(), CliError> {
    let out = args.out.take().filter(|path| path.as_os_str() != "-");
    let format = match (args.format, &out) {
        (Some(format), _) => format,
        (None, Some(path)) => Format::of(path).map_err(CliError::Usage)?,
        (None, None) => Format::Jsonl,
    };
    if args.scraping.has_rules() {
        args.records.get_or_insert_default();
    }
    let is_folder = format == Format::Markdown && !out.as_deref().is_some_and(is_markdown_file);
    check_flags(&args, format, is_folder, out.as_deref()).map_err(CliError::Usage)?;
    // Progress would break up rows that go to the same screen.
    args.quiet |= out.is_none() && std::io::stdout().is_terminal();
    if args.following.follow {
        return stream(&args, format, out.as_deref());
    }
    let (mut export, _copy) = prepare(&args, format).map_err(CliError::Usage)?;
    let report = if is_folder {
        let folder = make_folder(out.as_deref()).map_err(CliError::Usage)?;
        to_folder(&export, folder, &args)?
    } else if format == Format::Screenshots {
        to_screenshots(&export, out.as_deref(), &args)?
    } else {
        to_file(&mut export, format, out.as_deref(), &args)?
    };
    export.warn_of_failed_checks();
    shells::warn(&export, &args.target);
    if out.is_some() && !args.quiet {
        tracing::info!("{report}");
    }
    if format == Format::Wacz && !args.quiet && args.target.is_one_machines_folder() {
        let flag = args.target.folder().flag();
        tracing::info!("To see whether its pages lack anything: crawlhost check{flag}");
    }
    Ok(())
}

fn stream(args: &Args, format: Format, out: Option<&Path>) -> Result<(), CliError> {
    let refuse = |reason: &str| {
        let error = anyhow!("--follow writes jsonl or csv, and not this format: {reason}");
        Err(CliError::Usage(error))
    };
    if args.records.is_some() {
        let error = anyhow!(
            "--follow streams pages, and not records; export those without it, which works during a crawl too"
        );
        return Err(CliError::Usage(error));
    }
    let is_csv = match format {
        Format::Jsonl => false,
        Format::Csv => true,
        Format::Markdown | Format::Llms | Format::LlmsFull => {
            return refuse(
                "its links and its order depend on all pages; for each page's Markdown in its row, give --markdown",
            );
        }
        Format::Screenshots => {
            return refuse(
                "they are files; export them without it, which works during a crawl too",
            );
        }
        Format::Links => {
            return refuse("a link's status is known only later; export it after the crawl");
        }
        Format::Parquet | Format::Cdxj | Format::Wacz => {
            return refuse("it can be read only once it is whole; export it after the crawl");
        }
    };
    let rows = StreamFormat {
        is_csv,
        with_markdown: args.markdown,
    };
    let export = || Ok(prepare(args, format)?.0);
    let report = follow::run(&args.following, &args.target, rows, out, export)?;
    if out.is_some() && !args.quiet {
        tracing::info!("{report}");
    }
    Ok(())
}

/// Refuses flags that the format has no use for, and places that it cannot be written to.
fn check_flags(args: &Args, format: Format, is_folder: bool, out: Option<&Path>) -> Result<()> {
    for (flag, is_given) in [
        ("--list-changes", args.list_changes),
        ("--relink", args.relink),
    ] {
        ensure!(
            is_folder || !is_given,
            "{flag} is for a folder of Markdown; give --out FOLDER/"
        );
    }
    ensure!(
        !args.markdown || matches!(format, Format::Jsonl | Format::Csv | Format::Parquet),
        "--markdown adds to the rows of jsonl, csv and parquet, and this format has none; leave it out"
    );
    ensure!(
        args.records.is_none() || (matches!(format, Format::Jsonl | Format::Csv) && !args.markdown),
        "records are written as jsonl or csv, and have no Markdown; leave out --records and --extract, or change the format"
    );
    if format != Format::Parquet {
        return Ok(());
    }
    ensure!(cfg!(feature = "parquet"), NO_PARQUET);
    let Some(path) = out else {
        ensure!(
            !std::io::stdout().is_terminal(),
            "Parquet is not text; give --out NAME.parquet"
        );
        return Ok(());
    };
    let last_extension = path.extension().unwrap_or_default().to_string_lossy();
    ensure!(
        !COMPRESSIONS.contains(&last_extension.to_lowercase().as_str()),
        "--out {}: Parquet is compressed inside, and no reader opens it packed again; end the name in .parquet",
        path.display()
    );
    Ok(())
}

/// Says why an export is empty, if the likely reason is a slip in a flag.
fn warn_if_empty(written: u64, args: &Args) {
    if written > 0 || args.since.is_some() || args.records.is_some() {
        return;
    }
    if !args.language.is_empty() {
        let names: Vec<_> = args.language.iter().map(|it| it.name()).collect();
        tracing::warn!(
            "no page is left in {}; without --language, each row has its detected_language in fields",
            names.join(" or ")
        );
    } else if !args.include.is_empty() || !args.exclude.is_empty() {
        tracing::warn!(
            "no page is left; --include and --exclude take regular expressions, which are searched for in the whole URL"
        );
    }
}

/// Exports to a folder of Markdown, and returns what to tell the user.
fn to_folder(export: &Export, folder: &Path, args: &Args) -> Result<String> {
    let mut list = if args.list_changes {
        Some(Sink::open(None)?)
    } else {
        None
    };
    let edits = export
        .markdown_folder(folder, args.relink, list.as_mut())
        .context(INCOMPLETE)?;
    if let Some(list) = list {
        list.finish()?;
    }
    let written = edits.count(Edit::Added) + edits.count(Edit::Modified);
    warn_if_empty(written + edits.count(Edit::Unchanged), args);
    let written = count(written, "page");
    let mut report = format!("Wrote {written} to {}.", folder.display());
    for (edit, what) in [(Edit::Deleted, "Removed"), (Edit::Unchanged, "Unchanged")] {
        if edits.count(edit) > 0 {
            report += &format!(" {what}: {}.", number(edits.count(edit)));
        }
    }
    Ok(report)
}

/// Exports screenshots to a folder, and returns what to tell the user.
fn to_screenshots(export: &Export, out: Option<&Path>, args: &Args) -> Result<String, CliError> {
    let Some(folder) = out.filter(|path| !path.is_file()) else {
        let error = anyhow!("screenshots are a file each; give --out FOLDER/");
        return Err(CliError::Usage(error));
    };
    let written = export.screenshots(folder).context(INCOMPLETE)?;
    if written == 0 && args.since.is_none() {
        tracing::warn!(
            "no page of this export has a screenshot; crawl with --screenshots --refresh"
        );
    }
    Ok(format!(
        "Wrote {} to {}.",
        count(written, "screenshot"),
        folder.display()
    ))
}

/// Exports to one file or to standard output, and returns what to tell the user.
fn to_file(
    export: &mut Export,
    format: Format,
    out: Option<&Path>,
    args: &Args,
) -> Result<String, CliError> {
    let mut sink = Sink::open(out).map_err(CliError::Usage)?;
    let kind = args.records.as_deref().filter(|kind| !kind.is_empty());
    let (written, noun) = match format {
        Format::Csv if args.records.is_some() => (export.records_csv(kind, &mut sink), "record"),
        _ if args.records.is_some() => (export.records_jsonl(kind, &mut sink), "record"),
        Format::Wacz => match sink.file() {
            Some(file) if out.is_some() => (export.wacz(file), "page"),
            _ => {
                let error = anyhow!("a WACZ package is one plain file; give --out NAME.wacz");
                return Err(CliError::Usage(error));
            }
        },
        Format::Markdown => (export.markdown_file(&mut sink), "page"),
        Format::Screenshots => unreachable!("screenshots go to a folder"),
        Format::Cdxj => (export.cdxj(&mut sink), "capture"),
        Format::Links => (export.links(&mut sink), "link"),
        Format::Llms => (export.llms(&mut sink), "page"),
        Format::LlmsFull => (export.llms_full(&mut sink), "page"),
        Format::Csv => (export.csv(args.markdown, &mut sink), "row"),
        Format::Jsonl => (export.jsonl(args.markdown, &mut sink), "row"),
        #[cfg(feature = "parquet")]
        Format::Parquet => (export.parquet(args.markdown, &mut sink), "row"),
        #[cfg(not(feature = "parquet"))]
        Format::Parquet => return Err(CliError::Usage(anyhow!(NO_PARQUET))),
    };
    let written = written.context(INCOMPLETE)?;
    warn_if_empty(written, args);
    let written = count(written, noun);
    sink.finish().context(INCOMPLETE)?;
    let Some(path) = out else {
        return Ok(String::new());
    };
    let is_surprise = format == Format::Jsonl && extension(path).as_deref() != Some("jsonl");
    Ok(format!(
        "Wrote {written} to {}{}.",
        path.display(),
        if is_surprise { ", as JSON Lines" } else { "" }
    ))
}

/// Opens the crawl and its plugins. The export needs the temporary folder, if there is one.
fn prepare(args: &Args, format: Format) -> Result<(Export, Option<TempDir>)> {
    let filter = RowFilter {
        since: args.since.map(|since| since.0),
        skip: args.skip.clone(),
        urls: UrlPatterns::new(&args.include, &args.exclude)?,
        languages: args.language.clone(),
    };
    ensure!(
        filter.keeps_everything() || !matches!(format, Format::Cdxj | Format::Wacz),
        "--since, --skip, --include, --exclude and --language pick rows, but cdxj and wacz cover the whole archive; leave them out, or see crawlhost prune"
    );
    let OpenCrawl { dir, copy } = args.target.open_for_reading()?;
    let given = Options {
        plugins: args.plugins.clone(),
        types: args.types.clone(),
        set: args.set.clone(),
        ..args.scraping.options()?
    };
    let mut options = given
        .merged_over(&Options::load(&dir)?)?
        .without_empty_values();
    if args.types.is_empty() && format != Format::Cdxj {
        let handlers = handlers_for_unread(&dir)?;
        options.types.extend(handlers.into_iter().map(String::from));
    }
    let settings = ResolvedConfig::new(options)?;
    if filter.skip.contains(&Skip::Tdm) && !settings.content.sitemaps {
        tracing::warn!(
            "with --no-sitemaps this crawl has not read any site's tdmrep.json, so reserved pages may remain; \
             to read them, run: crawlhost{} --sitemaps --refresh",
            dir.flag()
        );
    }
    if format == Format::Cdxj && settings.codec == Codec::Zstd {
        tracing::warn!(
            "this archive is in zstd, which replay tools do not read; --format wacz converts it"
        );
    }

    let is_cluster = copy.is_some() && dir.require_store()?.is_cluster()?;
    let versions = if is_cluster || !args.plugins.is_empty() {
        Versions::Named
    } else {
        Versions::LastUsed
    };
    let has_rows = !matches!(format, Format::Cdxj | Format::Wacz);
    let plugins = load_handlers(&dir, &settings, versions, has_rows)?;
    if !args.language.is_empty() && plugins.plugins().all(|plugin| plugin.name() != "language") {
        tracing::warn!(
            "this crawl has --disable language, so --language goes by what each page declares"
        );
    }
    let progress = ScanProgress::start(args.quiet);
    let export = Export::new(dir, settings.content, plugins, filter, progress)?;
    Ok((export, copy))
}

fn make_folder(out: Option<&Path>) -> Result<&Path> {
    let folder =
        out.context("markdown is a file for each page; give their folder with --out, or one file as --out NAME.md")?;
    ensure!(
        !CrawlDir::new(Some(folder)).exists().unwrap_or(false),
        "--out {0} is a crawl's own folder; to export that crawl give --dir {0}, and another --out",
        folder.display()
    );
    std::fs::create_dir_all(folder)
        .with_context(|| format!("cannot make the folder --out {}", folder.display()))?;
    Ok(folder)
}

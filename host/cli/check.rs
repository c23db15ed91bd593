//! `crawlhost check`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use crawlhost_engine::check::{Cause, IncompletePage, ReplayCheck};
use crawlhost_engine::config::values::Size;
use crawlhost_engine::config::{Options, ResolvedConfig};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_engine::export::{Versions, load_handlers};
use crawlhost_engine::import::check_file;
use crawlhost_util::format::{count, number, printable_json, shell_word};
use serde::Serialize;
use tempfile::TempDir;

use super::error::CliError;
use super::output::{self, Table};
use super::progress::ScanProgress;
use super::target::{OpenCrawl, Target};

pub const EXAMPLES: &str = "\
Examples:
  crawlhost check --dir site
  crawlhost check site.wacz
  crawlhost check --json | jq -r '.incomplete[].lacks[].url' | sort -u

The exit status is 0 if no page lacks anything, and 3 if one does.";

/// How many pages are listed without `--all`, and how many lacks of each.
const MAX_PAGES: u64 = 20;
const MAX_LACKS: usize = 5;
/// A file's bodies are read up to this size, and a longer one counts as cut.
const MAX_BODY_IN_FILE: Size = Size(512 << 20);

#[derive(clap::Args)]
pub struct Args {
    /// WARC files and WACZ packages, which count as one archive [default: the crawl's archive]
    #[arg(value_name = "FILE", conflicts_with_all = ["dir", "store", "cluster"])]
    files: Vec<PathBuf>,
    #[command(flatten)]
    target: Target,
    /// List every such page, with all that it lacks
    #[arg(long)]
    all: bool,
    /// Print one JSON object, with every such page
    #[arg(long)]
    json: bool,
}

/// The pages that lack something for one cause.
#[derive(Serialize)]
struct Finding {
    cause: Cause,
    pages: u64,
    /// The URL of one thing that is lacking.
    example: String,
    next_step: String,
}

pub fn run(args: Args) -> Result<(), CliError> {
    let (check, crawl, _folder) = prepare(&args).map_err(CliError::Usage)?;
    let mut incomplete = 0;
    let mut findings = BTreeMap::new();
    let pages = check.run(&args.files, |page| {
        incomplete += 1;
        let mut causes = BTreeSet::new();
        for lack in page.lacks.iter().filter(|lack| causes.insert(lack.cause)) {
            let finding = findings.entry(lack.cause).or_insert_with(|| Finding {
                cause: lack.cause,
                pages: 0,
                example: lack.url.clone(),
                next_step: match &crawl {
                    Some(crawl) => crawl.next_step(lack.cause, &lack.url),
                    None => next_step_for_files(&args.files),
                },
            });
            finding.pages += 1;
        }
        if args.json {
            // The pages are printed as they come, since there may be millions.
            let before = if incomplete == 1 {
                "{\"incomplete\": ["
            } else {
                ","
            };
            output::bytes(format!("{before}\n{}", to_json(&page)?).as_bytes())
        } else if args.all || incomplete <= MAX_PAGES {
            print_page(&page, if args.all { usize::MAX } else { MAX_LACKS })
        } else {
            Ok(())
        }
    })?;
    if pages == 0 {
        return Err(anyhow!("the archive has no web page, so there is nothing to check; give a crawl that has fetched some, or another file").into());
    }

    let findings: Vec<_> = findings.into_values().collect();
    if args.json {
        let start = if incomplete == 0 {
            "{\"incomplete\": ["
        } else {
            "\n"
        };
        let findings = to_json(&findings)?;
        output::bytes(
            format!("{start}], \"pages\": {pages}, \"causes\": {findings}}}\n").as_bytes(),
        )?;
    } else {
        print_findings(pages, incomplete, &findings, args.all)?;
    }
    match incomplete {
        0 => Ok(()),
        _ => Err(CliError::Incomplete),
    }
}

fn to_json(value: &impl Serialize) -> Result<String> {
    Ok(printable_json(&serde_json::to_string(value)?))
}

/// Opens the archive. The check needs the temporary folder, if there is one.
fn prepare(args: &Args) -> Result<(ReplayCheck, Option<CheckedCrawl>, Option<TempDir>)> {
    for path in &args.files {
        let name = path.display();
        ensure!(
            !CrawlDir::new(Some(path)).exists().unwrap_or(false),
            "{name} is a crawl's folder; give it as --dir {name}"
        );
        check_file(path).with_context(|| format!("cannot check {name}"))?;
    }
    let is_crawl = args.files.is_empty();
    let OpenCrawl { dir, copy } = match is_crawl {
        true => args.target.open_for_reading()?,
        false => OpenCrawl::empty(None)?,
    };
    let mut options = Options::load(&dir)?.without_empty_values();
    let is_cluster = is_crawl && copy.is_some() && dir.require_store()?.is_cluster()?;
    let crawl = is_crawl.then(|| CheckedCrawl {
        flag: args.target.folder().flag(),
        has_assets: options.assets == Some(true),
        is_cluster,
    });
    options.assets = Some(true);
    if !is_crawl {
        options.max_size = Some(MAX_BODY_IN_FILE);
    }

    let settings = ResolvedConfig::new(options)?;
    let versions = if is_cluster || !is_crawl {
        Versions::Named
    } else {
        Versions::LastUsed
    };
    let plugins = load_handlers(&dir, &settings, versions, false)?;
    let check = ReplayCheck {
        dir,
        config: settings.content,
        plugins,
        progress: ScanProgress::start(false),
    };
    Ok((check, crawl, copy))
}

struct CheckedCrawl {
    flag: String,
    has_assets: bool,
    is_cluster: bool,
}

impl CheckedCrawl {
    fn next_step(&self, cause: Cause, example: &str) -> String {
        let flag = &self.flag;
        // A repair reads the archived pages again, and so queues what they load.
        let fetch_assets = format!("crawlhost repair{flag} && crawlhost{flag}");
        match cause {
            Cause::NeedsBrowser if self.is_cluster => {
                "start the nodes with --render auto --refresh".into()
            }
            _ if self.is_cluster => "start the nodes with --assets --refresh".into(),
            Cause::NotFetched if self.has_assets => fetch_assets,
            Cause::NotFetched => format!("crawlhost{flag} --assets && {fetch_assets}"),
            Cause::NeedsBrowser => format!("crawlhost{flag} --assets --refresh-unrendered"),
            Cause::NotLoaded => {
                format!("crawlhost{flag} --refresh, with any flag that the reason names")
            }
            Cause::Refused => format!("crawlhost why{flag} {}", shell_word(example)),
            Cause::Failed | Cause::Lost => format!("crawlhost{flag} --refresh"),
            Cause::Truncated => format!("crawlhost{flag} --max-size 1GB --refresh"),
        }
    }
}

fn next_step_for_files(files: &[PathBuf]) -> String {
    let names: Vec<_> = files
        .iter()
        .map(|path| shell_word(&path.to_string_lossy()))
        .collect();
    format!(
        "crawlhost import --dir mended {} && crawlhost check --dir mended",
        names.join(" ")
    )
}

fn print_page(page: &IncompletePage, max_lacks: usize) -> Result<()> {
    let mut table = Table::default();
    table.line(&page.url);
    for lack in page.lacks.iter().take(max_lacks) {
        match lack.url == page.url {
            true => table.line(&format!("  {}", lack.reason)),
            false => table.line(&format!("  {}: {}", lack.url, lack.reason)),
        }
    }
    if page.lacks.len() > max_lacks {
        table.line(&format!("  and {} more", page.lacks.len() - max_lacks));
    }
    table.print()
}

fn print_findings(pages: u64, incomplete: u64, findings: &[Finding], has_all: bool) -> Result<()> {
    let mut table = Table::default();
    let pages = count(pages, "page");
    if incomplete == 0 {
        table.line(&format!("Checked {pages}, and found nothing lacking."));
        return table.print();
    }
    if incomplete > MAX_PAGES && !has_all {
        let others = number(incomplete - MAX_PAGES);
        table.line(&format!("and {others} more, which --all lists"));
    }
    table.line("");
    table.line(&format!(
        "Something is lacking in {} of {pages}.",
        number(incomplete)
    ));
    for finding in findings {
        let what = match finding.cause {
            Cause::NotFetched => "with files that were not fetched",
            Cause::NeedsBrowser => "empty without a browser, and not rendered",
            Cause::NotLoaded => "with requests that the browser did not get answered",
            Cause::Refused => "with files that a rule refused",
            Cause::Failed => "with files that failed",
            Cause::Truncated => "with a body that was cut",
            Cause::Lost => "with a body that was pruned or damaged",
        };
        table.line(&format!("{:>9}  {what}", number(finding.pages)));
        table.line(&format!("{:>9}  Next: {}", "", finding.next_step));
    }
    table.print()
}

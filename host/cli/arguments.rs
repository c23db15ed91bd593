//! The command line, as clap parses it. The doc comments here are the text of `--help`.

use clap::{Parser, Subcommand};
use crawlhost_engine::config::Options;

use super::target::Target;
use super::{
    check, ctl, dashboard, export, get, import, plugin, prune, scrape, serve, status, why,
};

const EXAMPLES: &str = "\
Examples:
  crawlhost --demo                                    try it on a built-in site
  crawlhost --scope prefix https://example.com/docs/  crawl one folder of a site
  crawlhost                                           resume the crawl in ./crawl
  crawlhost dashboard                                 look at it in a browser
  crawlhost status                                    see how it goes, and what holds it back
  crawlhost why https://example.com/docs/page         see why a page was or was not fetched
  crawlhost export --format jsonl > pages.jsonl       get its pages as JSON Lines

Seeds and settings are remembered. A flag given again overrides, and '' clears a list.";

/// A polite, resumable web crawler whose parsing, filtering and priority are WebAssembly plugins
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, args_override_self = true, after_help = EXAMPLES, max_term_width = 120)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show totals, rates, errors and the bottleneck, or what one host waits for
    #[command(after_help = status::EXAMPLES)]
    Status(status::Args),
    /// Look at a crawl in a browser, running or not: what went wrong, and each page's Markdown
    #[command(after_help = dashboard::EXAMPLES)]
    Dashboard(dashboard::Args),
    /// Tell where a URL was found, what became of it, and what would change that
    #[command(after_help = why::EXAMPLES)]
    Why(why::Args),
    /// Print a URL's stored body
    #[command(after_help = get::EXAMPLES)]
    Get(get::Args),
    /// Steer a crawl without restarting it
    #[command(after_help = ctl::EXAMPLES)]
    Ctl(ctl::Args),
    /// Write the latest version of each URL, even while the crawl runs
    #[command(after_help = export::EXAMPLES)]
    Export(export::Args),
    /// Tell which pages of an archive lack something that they need to replay, and what
    #[command(after_help = check::EXAMPLES)]
    Check(check::Args),
    /// Print one page as Markdown, or its records, with no crawl folder
    #[command(after_help = scrape::EXAMPLES)]
    Scrape(scrape::Args),
    /// Serve an HTTP API for scrapes and crawls, which Firecrawl's clients can use
    #[command(after_help = serve::EXAMPLES, args_override_self = true)]
    Serve(Box<serve::Args>),
    /// Take in other tools' WARC and WACZ files, as if they had been crawled
    #[command(after_help = import::EXAMPLES)]
    Import(import::Args),
    /// Write, build, try or inspect a plugin
    #[command(subcommand, after_help = plugin::EXAMPLES)]
    Plugin(plugin::Command),
    /// Remove old captures from the archive
    Prune(prune::Args),
    /// Rebuild a crawl's state from its archive and journal
    Repair(Target),
    /// Print a script that completes commands and flags in a shell
    #[command(
        after_help = "Example:\n  crawlhost completions bash > ~/.local/share/bash-completion/completions/crawlhost"
    )]
    Completions { shell: clap_complete::Shell },
}

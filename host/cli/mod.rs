//! The commands, and their exit statuses.

mod crawl;
mod demo;
mod export;
mod plugin;
mod prune;
mod repair;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::driver::Ending;
use crate::settings::Options;
use crate::terminal::say;

const EXAMPLES: &str = "\
Examples:
  crawlhost --demo                                    try it on a built-in site
  crawlhost --scope prefix https://example.com/docs/  crawl one folder of a site
  crawlhost                                           resume the crawl in ./crawl
  crawlhost export --format jsonl > pages.jsonl       get its pages as JSON Lines

Seeds and settings are remembered. A flag given again overrides, and '' clears a list.";

/// A polite, resumable web crawler whose parsing, filtering and priority are WebAssembly plugins
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, args_override_self = true, after_help = EXAMPLES, max_term_width = 120)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Write the latest version of each URL, even while the crawl runs
    #[command(after_help = export::EXAMPLES)]
    Export(export::Args),
    /// Write, build, try or inspect a plugin
    #[command(subcommand, after_help = plugin::EXAMPLES)]
    Plugin(plugin::Command),
    /// Remove old captures from the archive
    Prune(prune::Args),
    /// Rebuild a crawl's state from its archive and journal
    Repair(repair::Args),
}

pub enum Stop {
    /// The call was wrong, and nothing was done.
    Usage(anyhow::Error),
    Failure(anyhow::Error),
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self::Failure(error)
    }
}

fn command_names() -> Vec<String> {
    Cli::command().get_subcommands().map(|command| command.get_name().into()).collect()
}

fn runtime() -> anyhow::Result<tokio::runtime::Runtime> {
    // Sockets need far less processor time than the workers do.
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(3));
    Ok(tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .thread_name("network")
        .enable_all()
        .build()?)
}

pub fn run() -> ExitCode {
    let Cli { command, options } = Cli::parse();
    let result = match command {
        None => crawl::run(options),
        Some(Command::Export(args)) => export::run(args).map(|()| Ending::Finished),
        Some(Command::Plugin(command)) => plugin::run(command).map(|()| Ending::Finished),
        Some(Command::Prune(args)) => prune::run(args),
        Some(Command::Repair(args)) => repair::run(args),
    };
    let (status, error) = match result {
        Ok(Ending::Finished) => return ExitCode::SUCCESS,
        Ok(Ending::Interrupted) => return ExitCode::from(130),
        Err(Stop::Failure(error)) => (1, error),
        Err(Stop::Usage(error)) => (2, error),
    };
    // A reader that has seen enough, as `head` does, is no failure.
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    say!("error: {error:#}");
    ExitCode::from(status)
}

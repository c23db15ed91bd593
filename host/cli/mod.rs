//! The commands, and their exit statuses.

mod authoring;
mod client;
mod crawl;
mod ctl;
mod demo;
mod export;
mod get;
mod listen;
mod node;
mod order;
mod output;
mod plugin;
mod prune;
mod repair;
mod seeds;
mod status;
mod target;
mod why;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use crawlhost_engine::config::Options;
use crawlhost_engine::driver::StopReason;
use crawlhost_engine::logging;
use target::Target;
use tokio::signal::unix::{SignalKind, signal};

const EXAMPLES: &str = "\
Examples:
  crawlhost --demo                                    try it on a built-in site
  crawlhost --scope prefix https://example.com/docs/  crawl one folder of a site
  crawlhost                                           resume the crawl in ./crawl
  crawlhost --listen 9090                             the same, with a dashboard
  crawlhost status                                    see how it goes, and what holds it back
  crawlhost why https://example.com/docs/page         see why a page was or was not fetched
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
    /// Show totals, rates, errors and the bottleneck, or what one host waits for
    #[command(after_help = status::EXAMPLES)]
    Status(status::Args),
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

pub enum CliError {
    /// The call was wrong, and nothing was done.
    Usage(anyhow::Error),
    Failure(anyhow::Error),
}

impl From<anyhow::Error> for CliError {
    fn from(error: anyhow::Error) -> Self {
        Self::Failure(error)
    }
}

fn command_names() -> Vec<String> {
    Cli::command()
        .get_subcommands()
        .map(|command| command.get_name().into())
        .collect()
}

fn runtime() -> anyhow::Result<tokio::runtime::Runtime> {
    // Sockets need far less processor time than the workers do.
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(3));
    Ok(tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .thread_name("network")
        .thread_stack_size(crawlhost_plugin::STACK_BYTES)
        .enable_all()
        .build()?)
}

/// With a handler for its signal, a limit on file size is an error like a full disk rather than a sudden death.
fn survive_file_size_limit() -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    let _context = runtime.enter();
    // The handler stays for the life of the process.
    signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw())).map(drop)
}

pub fn run() -> ExitCode {
    // It fails only if the process has no descriptors left, which the command itself then reports.
    let _ = survive_file_size_limit();
    let Cli { command, options } = Cli::parse_from(order::command_first(
        &Cli::command(),
        std::env::args_os().collect(),
    ));
    let configured = options.clone().with_config();
    let Options {
        verbose,
        log_format,
        ..
    } = configured.as_ref().unwrap_or(&options);
    logging::start(*verbose, log_format.unwrap_or_default());
    let result = match command {
        None => configured.map_err(CliError::Usage).and_then(crawl::run),
        Some(Command::Status(args)) => status::run(args).map(|()| StopReason::Finished),
        Some(Command::Why(args)) => why::run(args).map(|()| StopReason::Finished),
        Some(Command::Get(args)) => get::run(args).map(|()| StopReason::Finished),
        Some(Command::Ctl(args)) => ctl::run(args).map(|()| StopReason::Finished),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "crawlhost", &mut script);
            output::bytes(&script)
                .map(|()| StopReason::Finished)
                .map_err(CliError::Failure)
        }
        Some(Command::Export(args)) => export::run(args).map(|()| StopReason::Finished),
        Some(Command::Plugin(command)) => plugin::run(command).map(|()| StopReason::Finished),
        Some(Command::Prune(args)) => prune::run(args),
        Some(Command::Repair(dir)) => repair::run(dir),
    };
    let (status, error) = match result {
        Ok(StopReason::Finished | StopReason::Stopped) => return ExitCode::SUCCESS,
        Ok(StopReason::Interrupted) => return ExitCode::from(130),
        Err(CliError::Failure(error)) => (1, error),
        Err(CliError::Usage(error)) => (2, error),
    };
    // A reader that has seen enough, as `head` does, is no failure.
    if error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    tracing::error!("{error:#}");
    ExitCode::from(status)
}

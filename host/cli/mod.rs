//! The commands. Whatever is process-wide is here and nowhere below: signals, limits, the logger
//! and the terminal.

mod answers;
mod arguments;
mod authoring;
mod check;
mod client;
mod crawl;
mod ctl;
mod dashboard;
mod error;
mod export;
mod follow;
mod get;
mod import;
mod listen;
mod logging;
mod node;
mod output;
mod plugin;
mod process;
mod progress;
mod prune;
mod reorder;
mod repair;
mod saved_page;
mod scrape;
mod scraping_args;
mod serve;
mod shells;
mod status;
mod summary;
mod target;
mod terminal;
mod tips;
mod why;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use crawlhost::StopReason;
use crawlhost_engine::config::Options;

use self::arguments::{Cli, Command};
use self::error::CliError;

/// The status of a process that SIGINT has ended.
const INTERRUPTED: u8 = 130;

pub fn run() -> ExitCode {
    process::survive_file_size_limit();
    let arguments = reorder::with_bare_flags_closed(std::env::args_os().collect());
    let arguments = reorder::command_first(&Cli::command(), arguments);
    let cli = Cli::try_parse_from(&arguments)
        .unwrap_or_else(|error| tips::improve(error, &Cli::command(), &arguments).exit());
    // A config file can set up the logging, and an error in the file must be logged.
    let flags = match &cli.command {
        Some(Command::Serve(args)) => args.crawl.clone(),
        _ => cli.options,
    };
    let configured = flags.clone().with_config_file();
    let options = configured.as_ref().unwrap_or(&flags);
    logging::start(options.verbose, options.log_format.unwrap_or_default());

    let result = match (cli.command, configured) {
        (_, Err(error)) => Err(CliError::Usage(error)),
        (Some(command), Ok(options)) => run_command(command, options),
        (None, Ok(options)) => crawl::run(options, &command_names()),
    };
    match result {
        Ok(StopReason::Interrupted) => ExitCode::from(INTERRUPTED),
        Ok(_) => ExitCode::SUCCESS,
        Err(error) => error.report(),
    }
}

/// `options` are the flags of a crawl, which only `serve` takes.
fn run_command(command: Command, options: Options) -> Result<StopReason, CliError> {
    match command {
        Command::Import(args) => return import::run(args),
        Command::Prune(args) => return prune::run(args),
        Command::Repair(target) => return repair::run(&target),
        Command::Scrape(args) => return scrape::run(args),
        Command::Serve(args) => serve::run(*args, options)?,
        Command::Status(args) => status::run(args)?,
        Command::Dashboard(args) => dashboard::run(args)?,
        Command::Why(args) => why::run(args)?,
        Command::Get(args) => get::run(args)?,
        Command::Ctl(args) => ctl::run(args, &command_names())?,
        Command::Export(args) => export::run(args)?,
        Command::Check(args) => check::run(args)?,
        Command::Plugin(command) => plugin::run(command)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "crawlhost", &mut script);
            output::bytes(&script)?;
        }
    }
    Ok(StopReason::Finished)
}

fn command_names() -> Vec<String> {
    let cli = Cli::command();
    cli.get_subcommands()
        .map(|command| command.get_name().into())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reordered(line: &str) -> String {
        let words = ["crawlhost"].into_iter().chain(line.split(' '));
        let arguments = reorder::command_first(&Cli::command(), words.map(Into::into).collect());
        arguments[1..].join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn a_command_moves_to_the_front_but_a_value_with_its_name_does_not() {
        for (given, expected) in [
            ("--dir a -q export --out x", "export --dir a -q --out x"),
            ("--dir=a --json ctl pause", "ctl --dir=a --json pause"),
            (
                "--dir export --out status export",
                "export --dir export --out status",
            ),
        ] {
            assert_eq!(reordered(given), expected);
        }
        for unchanged in [
            "--dir export a.test",
            "--assets a.test status",
            "export --dir a",
        ] {
            assert_eq!(reordered(unchanged), unchanged);
        }
    }
}

//! `crawlhost ctl`.

use std::path::PathBuf;

use anyhow::Result;
use crawlhost_engine::control::ControlRequest;
use crawlhost_model::input::host_name;
use crawlhost_model::journal::Action;
use crawlhost_util::format::count;
use serde_json::json;

use super::client::CrawlClient;
use super::output::Table;
use super::seeds::Seeds;
use super::{CliError, Target, output};

pub const EXAMPLES: &str = "\
Examples:
  crawlhost ctl block example.com
  crawlhost ctl set delay=0.5 per-host=2
  crawlhost ctl set --host example.com delay=10
  crawlhost ctl load keywords --set words=rust

Each action is journalled and outlives a restart. On a crawl that is not running, it holds from the next start.";

const SEEDS_AT_ONCE: usize = 10_000;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
    /// Print one JSON object
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Start no more requests until resume
    Pause,
    /// Go on after pause
    Resume,
    /// End the run as Ctrl-C does, and wait for that
    Stop,
    /// Add seeds, or retry ones that failed
    Add {
        #[arg(value_name = "URL", required_unless_present = "seeds")]
        urls: Vec<String>,
        /// Read seeds from a list or a spreadsheet export; - is standard input
        #[arg(long, value_name = "FILE")]
        seeds: Vec<PathBuf>,
    },
    /// Send nothing more to a host and its subdomains, from this moment
    Block {
        #[arg(value_parser = host_name)]
        host: String,
    },
    /// Undo block, and fetch what it held
    Unblock {
        #[arg(value_parser = host_name)]
        host: String,
    },
    /// Fetch what the trap rules hold now, and try parked hosts again
    Release {
        /// Only on this host and its subdomains [default: everywhere]
        #[arg(value_parser = host_name)]
        host: Option<String>,
    },
    /// Change delay, per-host, per-ip, connections, max-pages or max-pages-per-host
    Set {
        /// As for the flag of that name; an empty value takes the setting back
        #[arg(value_name = "KEY=VALUE", required = true)]
        settings: Vec<String>,
        /// Only for this host and its subdomains: delay, per-host or max-pages
        #[arg(long, value_parser = host_name)]
        host: Option<String>,
    },
    /// Use a plugin, or give one that is in use new settings
    Load {
        /// A .wasm file, or the name of a shipped plugin
        #[arg(value_name = "FILE")]
        plugin: PathBuf,
        /// Give it a setting
        #[arg(long, value_name = "KEY=VALUE")]
        set: Vec<String>,
    },
    /// Stop using a plugin
    Unload {
        /// As crawlhost status lists it
        name: String,
    },
}

pub fn run(
    Args {
        command,
        target,
        json,
    }: Args,
) -> Result<(), CliError> {
    // With a node's --dir, only that node stops.
    let mut session = if matches!(command, Command::Stop) {
        target.local_session()
    } else {
        target.session()
    }?;
    if matches!(command, Command::Stop) {
        session.await_start()?;
    }
    let action = match command {
        Command::Add { urls, seeds } => {
            let done = add(
                &mut session,
                Seeds::open(&urls, &seeds).map_err(CliError::Usage)?,
            )?;
            return Ok(tell(&done, &session, json)?);
        }
        Command::Stop if !session.is_running() => {
            return Ok(tell("There is nothing to stop.", &session, json)?);
        }
        Command::Stop => Action::Stop,
        Command::Pause => Action::Pause,
        Command::Resume => Action::Resume,
        Command::Block { host } => Action::Block(host),
        Command::Unblock { host } => Action::Unblock(host),
        Command::Release { host } => Action::Release(host),
        Command::Set { settings, host } => Action::Set { host, settings },
        Command::Load { plugin, set } => {
            let is_shipped = crawlhost_plugin::is_shipped(&plugin);
            let plugin = if is_shipped {
                plugin
            } else {
                std::path::absolute(plugin).map_err(anyhow::Error::from)?
            };
            Action::Load {
                plugin,
                settings: set,
            }
        }
        Command::Unload { name } => Action::Unload(name),
    };
    let done: String = session
        .ask(ControlRequest::Act(action.clone()))
        .map_err(CliError::Usage)?;
    if action == Action::Stop {
        session.await_end()?;
    }
    Ok(tell(&done, &session, json)?)
}

fn add(session: &mut CrawlClient, seeds: Seeds) -> Result<String> {
    let mut batch = Vec::new();
    let added = seeds.for_each(|url| {
        batch.push(url);
        if batch.len() < SEEDS_AT_ONCE {
            Ok(())
        } else {
            session.ask(ControlRequest::Add(std::mem::take(&mut batch)))
        }
    })?;
    session
        .ask(ControlRequest::Add(batch))
        .map(|()| format!("Added {}.", count(added, "seed")))
}

fn tell(done: &str, session: &CrawlClient, json: bool) -> Result<()> {
    if json {
        return output::json(&json!({ "done": done, "running": session.is_running() }));
    }
    let mut sheet = Table::default();
    sheet.line(done);
    if !session.is_running() {
        sheet.line(&format!(
            "The crawl is not running. To go on: crawlhost{}",
            session.flag()
        ));
    }
    sheet.print()
}

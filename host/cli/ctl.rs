//! `crawlhost ctl`.

use std::path::PathBuf;

use anyhow::Result;
use crawlhost_engine::control::ControlRequest;
use crawlhost_engine::launch::Seeds;
use crawlhost_model::input::host_name;
use crawlhost_model::journal::Action;
use crawlhost_util::format::count;
use serde_json::json;

use super::client::CrawlClient;
use super::crawl::check_seed_words;
use super::error::CliError;
use super::output;
use super::output::Table;
use super::target::Target;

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

/// `commands` are the names of the program's commands.
pub fn run(args: Args, commands: &[String]) -> Result<(), CliError> {
    // With a node's --dir, only that node stops.
    let mut client = match args.command {
        Command::Stop => args.target.local_client()?,
        _ => args.target.client()?,
    };
    let message = match args.command {
        Command::Add { urls, seeds } => {
            check_seed_words(&urls, commands).map_err(CliError::Usage)?;
            add(
                &mut client,
                Seeds::open(&urls, &seeds).map_err(CliError::Usage)?,
            )?
        }
        Command::Stop => stop(&mut client)?,
        Command::Pause => act(&mut client, Action::Pause)?,
        Command::Resume => act(&mut client, Action::Resume)?,
        Command::Block { host } => act(&mut client, Action::Block(host))?,
        Command::Unblock { host } => act(&mut client, Action::Unblock(host))?,
        Command::Release { host } => act(&mut client, Action::Release(host))?,
        Command::Set { settings, host } => act(&mut client, Action::Set { host, settings })?,
        Command::Load { mut plugin, set } => {
            // The crawl may run in another working directory.
            if !crawlhost_plugin::is_shipped(&plugin) {
                plugin = std::path::absolute(plugin).map_err(anyhow::Error::from)?;
            }
            act(
                &mut client,
                Action::Load {
                    plugin,
                    settings: set,
                },
            )?
        }
        Command::Unload { name } => act(&mut client, Action::Unload(name))?,
    };
    if args.json {
        output::json(&json!({ "done": message, "running": client.is_running() }))?;
        return Ok(());
    }
    let mut table = Table::default();
    table.line(&message);
    if !client.is_running() {
        table.line(&format!(
            "The crawl is not running. To go on: crawlhost{}",
            client.flag()
        ));
    }
    Ok(table.print()?)
}

fn act(client: &mut CrawlClient, action: Action) -> Result<String, CliError> {
    client
        .ask(&ControlRequest::Act(action))
        .map_err(CliError::Usage)
}

fn stop(client: &mut CrawlClient) -> Result<String, CliError> {
    client.await_start()?;
    if !client.is_running() {
        return Ok("There is nothing to stop.".into());
    }
    let message = act(client, Action::Stop)?;
    client.await_end()?;
    Ok(message)
}

fn add(client: &mut CrawlClient, seeds: Seeds) -> Result<String> {
    let mut batch = Vec::new();
    let added = seeds.read_all(|url| {
        batch.push(url);
        if batch.len() >= SEEDS_AT_ONCE {
            client.ask::<()>(&ControlRequest::Add(std::mem::take(&mut batch)))?;
        }
        Ok(())
    })?;
    client.ask::<()>(&ControlRequest::Add(batch))?;
    Ok(format!("Added {}.", count(added, "seed")))
}

//! `crawlhost status`.

use anyhow::{Context, Result};
use crawlhost_core::HostReport;
use crawlhost_engine::control::ControlRequest;

use super::answers::{self, Subject};
use super::client::CrawlClient;
use super::error::CliError;
use super::output;
use super::target::Target;

pub const EXAMPLES: &str = "\
Examples:
  crawlhost status
  crawlhost status example.com
  crawlhost status --json | jq .rates.pages_per_second";

#[derive(clap::Args)]
pub struct Args {
    /// A host name, or a URL on it
    #[arg(value_parser = crawlhost_model::input::host_name)]
    host: Option<String>,
    #[command(flatten)]
    target: Target,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<(), CliError> {
    match &args.host {
        Some(name) => show_host(args.target.client()?, name, &args)?,
        None => show_crawl(args.target.local_client()?, &args)?,
    }
    Ok(())
}

fn show_host(mut client: CrawlClient, name: &str, args: &Args) -> Result<()> {
    let report: Option<HostReport> = client.ask(&ControlRequest::Host(name.into()))?;
    let subject = Subject::of(&args.target, &client);
    let report = report.with_context(|| answers::host::unknown(name, &subject))?;
    if args.json {
        return output::json(&report);
    }
    answers::host::table(report, &subject).print()
}

fn show_crawl(mut client: CrawlClient, args: &Args) -> Result<()> {
    let report = client.report()?;
    if args.json {
        return output::json(&report);
    }
    answers::crawl::table(&report, &Subject::of(&args.target, &client)).print()
}

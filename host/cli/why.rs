//! `crawlhost why`.

use crawlhost_engine::control::{ControlRequest, UrlReport};

use super::answers::{self, Subject};
use super::error::CliError;
use super::output;
use super::target::Target;

pub const EXAMPLES: &str = "\
Examples:
  crawlhost why https://example.com/docs/page
  crawlhost why --json example.com/docs/page | jq .stopped_by";

#[derive(clap::Args)]
pub struct Args {
    /// In any spelling that has the same key
    #[arg(value_parser = crawlhost_model::input::known_url)]
    url: String,
    #[command(flatten)]
    target: Target,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<(), CliError> {
    let mut client = args.target.client()?;
    let request = ControlRequest::Why {
        url: args.url,
        flag: client.flag(),
    };
    let report: UrlReport = client.ask(&request)?;
    if args.json {
        output::json(&report)?;
    } else {
        answers::url::table(report, &Subject::of(&args.target, &client)).print()?;
    }
    Ok(())
}

//! `crawlhost why`.

use crawlhost_engine::control::{ControlRequest, UrlReport};

use super::error::CliError;
use super::output::Table;
use super::target::Target;
use super::{output, shells};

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
    let report: UrlReport = client.ask(&ControlRequest::Why(args.url))?;
    if args.json {
        output::json(&report)?;
    } else {
        describe(report, client.is_running(), &args.target).print()?;
    }
    Ok(())
}

fn describe(report: UrlReport, is_running: bool, target: &Target) -> Table {
    let how_found = how_found(&report);
    let attempts = report.attempts.iter();
    let mut table = Table::default();
    table.line(&report.url);
    table.line(&report.summary);
    if let Some(blocker) = report.stopped_by {
        table.row("To change", blocker.remedy);
        table.rows("Samples", blocker.samples);
    }
    if report.needs_browser {
        table.row("To render", shells::remedy(target));
    }
    table.row("Key", report.key);
    table.rows(
        "Met as",
        report.found_url.filter(|found| *found != report.url),
    );
    table.rows("Found", how_found);
    table.rows("Path", report.path);
    table.rows("Depth", report.depth.map(|depth| depth.to_string()));
    table.rows(
        "Priority",
        report.priority.map(|priority| format!("{priority:.2}")),
    );
    table.rows(
        "Attempts",
        attempts.map(|attempt| format!("{}  {}", attempt.at, attempt.outcome)),
    );
    if report.state == "queued" {
        table.row(
            "Its host",
            super::status::describe_wait(&report.host, is_running),
        );
        table.rows("Last error", report.host.last_error);
    }
    table
}

/// Such as "as a page link 'Next' on https://example.com/".
fn how_found(report: &UrlReport) -> Option<String> {
    let kind = report.found_as.as_ref()?;
    let article = if kind.starts_with(['a', 'e', 'i', 'o', 'u']) {
        "an"
    } else {
        "a"
    };
    Some(match (&report.referrer, &report.link_text) {
        (None, _) => format!("as {article} {kind}"),
        (Some(page), None) => format!("as {article} {kind} link on {page}"),
        (Some(page), Some(text)) => format!("as {article} {kind} link '{text}' on {page}"),
    })
}

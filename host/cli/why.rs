//! `crawlhost why`.

use crawlhost_engine::control::{ControlRequest, UrlReport};

use super::output::Table;
use super::{CliError, Target, output};

pub const EXAMPLES: &str = "\
Examples:
  crawlhost why https://example.com/docs/page
  crawlhost why --json example.com/docs/page | jq .stopped_by";

#[derive(clap::Args)]
pub struct Args {
    /// In any spelling that has the same key
    #[arg(value_parser = crawlhost_model::input::seed)]
    url: String,
    #[command(flatten)]
    target: Target,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(Args { url, target, json }: Args) -> Result<(), CliError> {
    let mut session = target.session()?;
    let story: UrlReport = session.ask(ControlRequest::Why(url))?;
    if json {
        return Ok(output::json(&story)?);
    }
    let mut sheet = Table::default();
    sheet.line(&story.url);
    sheet.line(&story.summary);
    sheet.rows(
        "To change",
        story.stopped_by.map(|obstacle| obstacle.remedy),
    );
    sheet.row("Key", story.key);
    sheet.rows(
        "Met as",
        story.found_url.filter(|found| *found != story.url),
    );
    let text = story
        .link_text
        .map(|text| format!(" '{text}'"))
        .unwrap_or_default();
    let found = story.found_as.map(|kind| {
        let article = if kind.starts_with(['a', 'e', 'i', 'o', 'u']) {
            "an"
        } else {
            "a"
        };
        let place = story
            .referrer
            .map(|page| format!(" link{text} on {page}"))
            .unwrap_or_default();
        format!("as {article} {kind}{place}")
    });
    sheet.rows("Found", found);
    sheet.rows("Path", story.path);
    sheet.rows("Depth", story.depth.map(|depth| depth.to_string()));
    sheet.rows(
        "Priority",
        story.priority.map(|priority| format!("{priority:.2}")),
    );
    sheet.rows(
        "Attempts",
        story
            .attempts
            .iter()
            .map(|attempt| format!("{}  {}", attempt.at, attempt.outcome)),
    );
    if story.state == "queued" {
        sheet.row(
            "Its host",
            super::status::waiting(&story.host, session.is_running()),
        );
        sheet.rows("Last error", story.host.last_error);
    }
    Ok(sheet.print()?)
}

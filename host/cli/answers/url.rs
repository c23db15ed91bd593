//! Where a URL was found, what became of it, and what would change that.

use crawlhost::UrlReport;
use crawlhost_engine::control::remedy::add_command;

use super::{Subject, host};
use crate::cli::output::Table;

pub fn table(report: UrlReport, subject: &Subject) -> Table {
    let how_found = how_found(&report);
    let attempts = report.attempts.iter();
    let mut table = Table::default();
    table.line(&report.url);
    table.line(&report.summary);
    if report.state != "fetched" {
        table.rows("Host error", host::describe_trouble(&report.host));
    }
    let add = add_command(&report.url, &subject.flag);
    let (step, samples) = match (report.stopped_by, report.state.as_str()) {
        (Some(blocker), _) => (Some(("To change", blocker.remedy)), blocker.samples),
        (None, "unknown") => (Some(("To fetch it", add)), Vec::new()),
        (None, "failed") => (Some(("To retry", add)), Vec::new()),
        (None, _) => (None, Vec::new()),
    };
    // The other remedies are themselves ways to resume the crawl.
    let is_by_ctl = step
        .as_ref()
        .is_some_and(|(_, step)| step.contains("crawlhost ctl"));
    let needs_a_run = is_by_ctl || (step.is_none() && report.state == "queued");
    if let Some((label, step)) = step {
        table.row(label, step);
    }
    table.rows("To go on", subject.restart().filter(|_| needs_a_run));
    table.rows("Samples", samples);
    if report.needs_browser {
        table.row("To render", subject.how_to_render());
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
            host::describe_wait(&report.host, subject.is_running),
        );
        if report.host.trouble.is_none() {
            let last_error = report.host.last_error;
            let describe = |error| format!("{error}, the last on any of its host's URLs");
            table.rows("Last error", last_error.map(describe));
        }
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

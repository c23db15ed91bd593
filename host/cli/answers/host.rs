//! What a host waits for, what is wrong with it, and what the crawl has learnt of it.

use std::time::Duration;

use crawlhost::{HostView, Wait};
use crawlhost_core::{HeldShape, HostReport};
use crawlhost_engine::control::remedy;
use crawlhost_util::format::{count, number, shell_word, span};

use super::Subject;
use crate::cli::output::Table;

pub fn unknown(name: &str, subject: &Subject) -> String {
    format!(
        "the crawl has had nothing to fetch from {name}; to see why: crawlhost why {}{}",
        shell_word(name),
        subject.flag
    )
}

/// What a host waits for, in words that read after "it is".
pub fn describe_wait(host: &HostView, is_running: bool) -> String {
    let outlasts_the_run = matches!(
        host.waits_for,
        Wait::Parked
            | Wait::HostLimit
            | Wait::PageLimit
            | Wait::Blocked
            | Wait::Paused
            | Wait::Nothing
    );
    if !is_running && !outlasts_the_run {
        return "waiting for the crawl to be resumed".into();
    }
    match host.wait_seconds {
        Some(seconds) => format!(
            "{}, for {} more",
            host.explanation,
            span(Duration::from_secs_f64(seconds))
        ),
        None => host.explanation.clone(),
    }
}

/// How a host is in trouble, with the cause.
pub fn describe_trouble(host: &HostView) -> Option<String> {
    let trouble = host.trouble.as_ref()?;
    Some(match &host.last_error {
        Some(error) => format!("{trouble} ({error})"),
        None => trouble.clone(),
    })
}

pub fn table(report: HostReport, subject: &Subject) -> Table {
    let host = &report.host;
    let flag = &subject.flag;
    let mut table = Table::default();
    let wait = describe_wait(host, subject.is_running);
    table.line(&format!("{} is {wait}.", host.host));
    match describe_trouble(host) {
        Some(trouble) => table.row("In trouble", trouble),
        None => table.rows("Last error", host.last_error.clone()),
    }
    table.rows(
        "To change",
        remedy::of_wait(host.waits_for, &host.host, flag),
    );
    table.rows("To go on", subject.restart().filter(|_| host.queued > 0));
    table.row("URLs", describe_urls(host));
    let at_once = count(host.per_host.into(), "request");
    table.row(
        "Pace",
        format!("{at_once} at once, {} s apart", host.delay_seconds),
    );

    if report.has_soft_404 {
        let text = "it answers 200 to any path, so a page like that answer counts as missing";
        table.row("Soft 404", text.into());
    }
    table.rows("Held shapes", report.held_shapes.iter().map(describe_shape));
    let traps = report.traps.iter();
    table.rows(
        "Traps",
        traps.map(|trap| format!("{} {}", count(trap.urls, "URL"), trap.explanation)),
    );
    if !report.held_shapes.is_empty() || !report.traps.is_empty() {
        let name = shell_word(&host.host);
        table.row("To release", format!("crawlhost ctl release {name}{flag}"));
    }
    table
}

fn describe_urls(host: &HostView) -> String {
    let mut text = format!("{} fetched", number(host.fetched));
    if let Some(limit) = host.max_pages {
        text += &format!(" of at most {}", number(limit));
    }
    if host.went_wrong > 0 {
        text += &format!(" ({} went wrong)", number(host.went_wrong));
    }
    format!(
        "{text}, {} queued, {} under way",
        number(host.queued),
        host.in_flight
    )
}

fn describe_shape(held: &HeldShape) -> String {
    let mut text = held.shape.clone();
    if let Some(urls) = held.urls {
        text += &format!(": {}", count(urls, "URL"));
    }
    if let Some(sample) = held.samples.first() {
        text += &format!(", after samples such as {sample}");
    }
    text
}

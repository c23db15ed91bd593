//! `crawlhost status`.

use std::time::Duration;

use anyhow::Context;
use crawlhost_core::HostView;
use crawlhost_core::Wait;
use crawlhost_engine::control::ControlRequest;
use crawlhost_engine::driver::{Phase, Report};
use crawlhost_util::format::{clip, count, name_of, number, size, span};

use super::output::Table;
use super::{CliError, Target, output};

pub const EXAMPLES: &str = "\
Examples:
  crawlhost status
  crawlhost status example.com
  crawlhost status --json | jq .rates.pages_per_second";

const MAX_ROWS: usize = 10;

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

pub fn run(Args { host, target, json }: Args) -> Result<(), CliError> {
    let mut session = if host.is_some() {
        target.session()
    } else {
        target.local_session()
    }?;
    let Some(name) = host else {
        let report = session.report()?;
        return Ok(if json {
            output::json(&report)
        } else {
            overview(&report, &session.flag()).print()
        }?);
    };
    let host: Option<HostView> = session.ask(ControlRequest::Host(name.clone()))?;
    let host = host.with_context(|| {
        format!("the crawl has had nothing to fetch from {name}; crawlhost why URL says why")
    })?;
    Ok(if json {
        output::json(&host)
    } else {
        of_host(&host, session.is_running()).print()
    }?)
}

pub fn waiting(host: &HostView, is_running: bool) -> String {
    let lasts = [
        Wait::Parked,
        Wait::HostLimit,
        Wait::PageLimit,
        Wait::Blocked,
        Wait::Paused,
        Wait::Nothing,
    ];
    match host.wait_seconds {
        _ if !is_running && !lasts.contains(&host.waits_for) => {
            "waiting for the crawl to be resumed".into()
        }
        Some(seconds) => format!(
            "{}, for {} more",
            host.explanation,
            span(Duration::from_secs_f64(seconds))
        ),
        None => host.explanation.clone(),
    }
}

fn of_host(host: &HostView, is_running: bool) -> Table {
    let mut sheet = Table::default();
    sheet.line(&format!("{} is {}.", host.host, waiting(host, is_running)));
    let limit = host
        .max_pages
        .map(|limit| format!(" of at most {}", number(limit)))
        .unwrap_or_default();
    let (fetched, queued) = (number(host.fetched), number(host.queued));
    sheet.row(
        "URLs",
        format!(
            "{fetched} fetched{limit}, {queued} queued, {} under way",
            host.in_flight
        ),
    );
    sheet.row(
        "Pace",
        format!(
            "{} at once, {} s apart",
            count(host.per_host.into(), "request"),
            host.delay_seconds
        ),
    );
    sheet.rows("Last error", host.last_error.clone());
    sheet
}

/// The first few, and a line for the rest.
fn first(rows: impl ExactSizeIterator<Item = String>) -> impl Iterator<Item = String> {
    let more = rows.len().checked_sub(MAX_ROWS).filter(|more| *more > 0);
    rows.take(MAX_ROWS)
        .chain(more.map(|more| format!("and {more} more (see --json)")))
}

fn overview(report: &Report, flag: &str) -> Table {
    let (
        mut sheet,
        Report {
            rates,
            hosts,
            as_of,
            ..
        },
    ) = (Table::default(), report);
    sheet.line(&match report.state {
        Phase::Starting => {
            "Starting: it is taking in seeds, or catching up with its archive.".into()
        }
        Phase::Running => "Running.".into(),
        Phase::Paused => format!("Paused. To go on: crawlhost ctl resume{flag}"),
        Phase::Offline => "Waiting for this machine's network, since no host answers.".into(),
        Phase::Stopping => "Stopping, once the requests under way have ended.".into(),
        Phase::Stopped if report.paused => format!("Not running, and paused, as of {as_of}."),
        Phase::Stopped => format!("Not running, as of {as_of}. To go on: crawlhost{flag}"),
        Phase::Finished => format!("Finished, as of {as_of}."),
    });
    sheet.rows(
        "Bottleneck",
        report
            .bottleneck
            .iter()
            .map(|it| format!("{}: {}", name_of(it.kind), it.explanation)),
    );
    let counts = |counts: &[(u64, &str)]| {
        let shown = counts
            .iter()
            .enumerate()
            .filter(|(index, (n, _))| *index == 0 || *n > 0);
        shown
            .map(|(_, (n, what))| format!("{} {what}", number(*n)))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let Report {
        fetched,
        queued,
        held,
        failed,
        duplicates,
        near_duplicates,
        revisits,
        changes,
        in_flight,
        ..
    } = *report;
    let urls = [
        (fetched, "fetched"),
        (queued, "queued"),
        (held, "held"),
        (failed, "failed"),
        (in_flight, "under way"),
    ];
    sheet.row("URLs", counts(&urls));
    let kinds = [
        (duplicates, "exact duplicates"),
        (near_duplicates, "near"),
        (revisits, "revisits"),
        (changes, "changes"),
    ];
    sheet.row(
        "Archive",
        format!("{}; {}", size(report.archive_bytes), counts(&kinds)),
    );
    if report.is_running() {
        let (pages, errors, cores) = (
            rates.pages_per_second,
            rates.errors_per_second,
            rates.cores_in_use,
        );
        let bytes = size(rates.archive_bytes_per_second as u64);
        sheet.row(
            "Each second",
            format!("{pages:.1} pages, {errors:.1} errors, {bytes}; {cores:.2} cores in use"),
        );
    }
    let mut errors: Vec<_> = report.errors.iter().collect();
    errors.sort_by_key(|(_, tries)| std::cmp::Reverse(**tries));
    sheet.rows(
        "Errors",
        first(
            errors
                .iter()
                .map(|(reason, tries)| format!("{:>9}  {reason}", number(**tries))),
        ),
    );
    let refusals = report.refusals.iter();
    let refusal =
        |count, why, example| format!("{:>9}  {why}, such as {}", number(count), clip(example, 80));
    sheet.rows(
        "Held",
        first(refusals.map(|it| refusal(it.count, &it.explanation, &it.example))),
    );
    let standings = [
        (hosts.active, "active"),
        (hosts.waiting, "waiting"),
        (hosts.parked, "parked"),
        (hosts.at_limit, "at their limit"),
    ];
    sheet.row("Hosts", counts(&standings));
    let busy = |host: &HostView| {
        format!(
            "{}: {} queued, {}",
            host.host,
            number(host.queued),
            waiting(host, true)
        )
    };
    sheet.rows("Busiest", hosts.busiest.iter().take(5).map(busy));
    let parked = |host: &HostView| {
        format!(
            "{}: {}",
            host.host,
            host.last_error.as_deref().unwrap_or_default()
        )
    };
    sheet.rows("Parked", first(hosts.lately_parked.iter().map(parked)));
    sheet.rows("Blocked", first(hosts.blocked.iter().cloned()));
    sheet.rows(
        "Nodes",
        report.nodes.iter().flatten().map(|it| {
            let region = it
                .region
                .as_ref()
                .map(|region| format!(" in {region}"))
                .unwrap_or_default();
            let rate = it
                .pages_per_second
                .map_or("it does not answer".into(), |rate| {
                    format!("{rate:.1} pages a second")
                });
            format!(
                "{}{region}: {}, {rate}",
                it.node,
                count(it.partitions.into(), "partition")
            )
        }),
    );
    let width = report
        .plugins
        .iter()
        .map(|plugin| plugin.name.len())
        .max()
        .unwrap_or(0);
    let plugins = report.plugins.iter().map(|it| {
        let (calls, traps) = (count(it.calls, "call"), count(it.traps, "trap"));
        format!(
            "{:<width$}  {}  {calls:>15}  {:>8.2} s  {traps}",
            it.name,
            clip(&it.hash, 12),
            it.cpu_seconds
        )
    });
    sheet.rows("Plugins", plugins);
    sheet
}

//! `crawlhost status`.

use std::time::Duration;

use anyhow::{Context, Result};
use crawlhost::{HostView, HostsReport, NodeReport, Phase, PluginReport, Report, Wait};
use crawlhost_engine::control::ControlRequest;
use crawlhost_util::format::{clip, count, number, size, span, variant_name};

use super::client::CrawlClient;
use super::error::CliError;
use super::output::Table;
use super::target::Target;
use super::{output, shells};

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

pub fn run(args: Args) -> Result<(), CliError> {
    match &args.host {
        Some(name) => show_host(args.target.client()?, name, args.json)?,
        None => show_crawl(args.target.local_client()?, &args)?,
    }
    Ok(())
}

fn show_host(mut client: CrawlClient, name: &str, as_json: bool) -> Result<()> {
    let host: Option<HostView> = client.ask(&ControlRequest::Host(name.into()))?;
    let host = host.with_context(|| {
        format!("the crawl has had nothing to fetch from {name}; crawlhost why URL says why")
    })?;
    if as_json {
        return output::json(&host);
    }
    let mut table = Table::default();
    table.line(&format!(
        "{} is {}.",
        host.host,
        describe_wait(&host, client.is_running())
    ));
    let mut fetched = format!("{} fetched", number(host.fetched));
    if let Some(limit) = host.max_pages {
        fetched += &format!(" of at most {}", number(limit));
    }
    table.row(
        "URLs",
        format!(
            "{fetched}, {} queued, {} under way",
            number(host.queued),
            host.in_flight
        ),
    );
    let at_once = count(host.per_host.into(), "request");
    table.row(
        "Pace",
        format!("{at_once} at once, {} s apart", host.delay_seconds),
    );
    table.rows("Last error", host.last_error);
    table.print()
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

fn show_crawl(mut client: CrawlClient, args: &Args) -> Result<()> {
    let report = client.report()?;
    if args.json {
        return output::json(&report);
    }
    let mut table = Table::default();
    table.line(&headline(&report, &client.flag()));
    if let Some(bottleneck) = &report.bottleneck {
        table.row(
            "Bottleneck",
            format!(
                "{}: {}",
                variant_name(bottleneck.kind),
                bottleneck.explanation
            ),
        );
    }
    add_totals(&mut table, &report);
    if report.needs_browser > 0 {
        let pages = format!("{} {}", count(report.needs_browser, "page"), shells::WHAT);
        let remedy = format!("To render: {}", shells::remedy(&args.target));
        table.rows("Unrendered", [pages, remedy]);
    }
    let describe_list = |list| format!("{list}: its node died, so give it again with --seeds");
    table.rows(
        "Unread seeds",
        report.unread_seeds.iter().map(describe_list),
    );
    add_problems(&mut table, &report);
    add_hosts(&mut table, &report.hosts);
    table.rows("Nodes", report.nodes.iter().flatten().map(describe_node));
    add_plugins(&mut table, &report.plugins);
    table.print()
}

fn headline(report: &Report, flag: &str) -> String {
    let as_of = &report.as_of;
    match report.state {
        Phase::Starting => {
            "Starting: it is taking in seeds, or catching up with its archive.".into()
        }
        Phase::Paused => format!("Paused. To go on: crawlhost ctl resume{flag}"),
        Phase::Offline => "Waiting for this machine's network, since no host answers.".into(),
        Phase::Stopping => "Stopping, once the requests under way have ended.".into(),
        Phase::Stopped if report.paused => format!("Not running, and paused, as of {as_of}."),
        Phase::Stopped => format!("Not running, as of {as_of}. To go on: crawlhost{flag}"),
        Phase::Finished => format!("Finished, as of {as_of}."),
        _ => "Running.".into(),
    }
}

/// Joins the first count with those of the others that are not zero.
fn join_counts(counts: &[(u64, &str)]) -> String {
    let mut shown = Vec::new();
    for (count, what) in counts {
        if shown.is_empty() || *count > 0 {
            shown.push(format!("{} {what}", number(*count)));
        }
    }
    shown.join(", ")
}

/// The first few rows, and a line for the rest.
fn first_few(rows: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let hidden = rows.len().saturating_sub(MAX_ROWS);
    let mut shown: Vec<_> = rows.take(MAX_ROWS).collect();
    if hidden > 0 {
        shown.push(format!("and {hidden} more (see --json)"));
    }
    shown
}

fn add_totals(table: &mut Table, report: &Report) {
    let urls = join_counts(&[
        (report.fetched, "fetched"),
        (report.queued, "queued"),
        (report.in_transit, "on their way between nodes"),
        (report.held, "held"),
        (report.failed, "failed"),
        (report.in_flight, "under way"),
    ]);
    table.row("URLs", urls);
    let captures = join_counts(&[
        (report.duplicates, "exact duplicates"),
        (report.near_duplicates, "near"),
        (report.revisits, "revisits"),
        (report.changes, "changes"),
    ]);
    table.row(
        "Archive",
        format!("{}; {captures}", size(report.archive_bytes)),
    );
    if report.is_running() {
        let rates = report.rates;
        let text = format!(
            "{:.1} pages, {:.1} errors, {}; {:.2} cores in use",
            rates.pages_per_second,
            rates.errors_per_second,
            size(rates.archive_bytes_per_second as u64),
            rates.cores_in_use
        );
        table.row("Each second", text);
    }
}

fn add_problems(table: &mut Table, report: &Report) {
    let mut errors: Vec<_> = report.errors.iter().collect();
    errors.sort_by_key(|(_, tries)| std::cmp::Reverse(**tries));
    let errors = errors
        .iter()
        .map(|(kind, tries)| format!("{:>9}  {kind}", number(**tries)));
    table.rows("Errors", first_few(errors));
    let refusals = report.refusals.iter().map(|refusal| {
        let example = clip(&refusal.example, 80);
        format!(
            "{:>9}  {}, such as {example}",
            number(refusal.count),
            refusal.explanation
        )
    });
    table.rows("Held", first_few(refusals));
}

fn add_hosts(table: &mut Table, hosts: &HostsReport) {
    let states = join_counts(&[
        (hosts.active, "active"),
        (hosts.waiting, "waiting"),
        (hosts.parked, "parked"),
        (hosts.at_limit, "at their limit"),
    ]);
    table.row("Hosts", states);
    let busiest = hosts.busiest.iter().take(5);
    let busiest = busiest.map(|host| {
        format!(
            "{}: {} queued, {}",
            host.host,
            number(host.queued),
            describe_wait(host, true)
        )
    });
    table.rows("Busiest", busiest);
    let parked = hosts.lately_parked.iter();
    let parked = parked.map(|host| {
        format!(
            "{}: {}",
            host.host,
            host.last_error.as_deref().unwrap_or_default()
        )
    });
    table.rows("Parked", first_few(parked));
    table.rows("Blocked", first_few(hosts.blocked.iter().cloned()));
}

fn describe_node(node: &NodeReport) -> String {
    // Several nodes may run on one machine, so the number is shown too.
    let name = match &node.region {
        Some(region) => format!("{} (node {}, in {region})", node.name, node.node),
        None => format!("{} (node {})", node.name, node.node),
    };
    let partitions = count(node.partitions.into(), "partition");
    match node.pages_per_second {
        Some(rate) => format!("{name}: {partitions}, {rate:.1} pages a second"),
        None => format!("{name}: {partitions}, it does not answer"),
    }
}

fn add_plugins(table: &mut Table, plugins: &[PluginReport]) {
    let width = plugins
        .iter()
        .map(|plugin| plugin.name.len())
        .max()
        .unwrap_or(0);
    let rows = plugins.iter().map(|plugin| {
        format!(
            "{:<width$}  {}  {:>15}  {:>8.2} s  {}",
            plugin.name,
            clip(&plugin.hash, 12),
            count(plugin.calls, "call"),
            plugin.cpu_seconds,
            count(plugin.traps, "trap")
        )
    });
    table.rows("Plugins", rows);
}

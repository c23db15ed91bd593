//! Is the crawl done, how far has it come, and what has gone wrong?

use crawlhost::{Failure, HostsReport, NodeReport, Phase, PluginReport, Report};
use crawlhost_util::format::{clip, count, number, size, variant_name};
use serde::Serialize;

use super::{Subject, host};
use crate::cli::output::Table;
use crate::cli::shells;

const MAX_ROWS: usize = 10;

/// Whether the crawl is done, and what to run if it is not.
#[derive(Serialize)]
pub struct Headline {
    /// A word or two.
    pub state: &'static str,
    pub sentence: String,
    /// What the sentence leads up to, if it ends in a colon.
    pub command: Option<String>,
}

/// What a crawl that is not running has come to rest at, with URLs still queued.
enum Limit {
    Size,
    Pages,
    PagesPerHost,
    FailingHosts,
}

fn limit_of(report: &Report) -> Option<Limit> {
    let hosts = &report.hosts;
    // A report on a whole cluster does not count the hosts that wait for a node.
    let are_all_set_aside = hosts.waiting == 0 && report.nodes.is_none();
    if report.at_size_limit {
        Some(Limit::Size)
    } else if report.queued == 0 {
        None
    } else if report.at_page_limit {
        Some(Limit::Pages)
    } else if are_all_set_aside && hosts.at_limit > 0 {
        Some(Limit::PagesPerHost)
    } else {
        (are_all_set_aside && hosts.parked > 0).then_some(Limit::FailingHosts)
    }
}

/// The command that lets a crawl go on, past any limit that has stopped it.
pub fn start_command(report: &Report, flag: &str) -> String {
    let raised_limit = match limit_of(report) {
        Some(Limit::Size) => " --max-bytes none",
        Some(Limit::Pages) => " --max-pages none",
        Some(Limit::PagesPerHost) => " --max-pages-per-host none",
        Some(Limit::FailingHosts) | None => "",
    };
    // Unlike a refresh, a recrawl is not resumed without its flag.
    let recrawl = if report.is_recrawl { " --recrawl" } else { "" };
    format!("crawlhost{flag}{raised_limit}{recrawl}")
}

pub fn headline(report: &Report, subject: &Subject) -> Headline {
    let as_of = &report.as_of;
    let resume = format!("crawlhost ctl resume{}", subject.flag);
    let start = start_command(report, &subject.flag);
    let at_limit = |flag| {
        let sentence = format!("Not running, as of {as_of}: it has reached {flag}. To go on:");
        ("At its limit", sentence, Some(start.clone()))
    };
    let (state, sentence, command) = match report.state {
        Phase::Starting => (
            "Starting",
            "Starting: it is taking in seeds, or catching up with its archive.".into(),
            None,
        ),
        Phase::Paused => ("Paused", "Paused. To go on:".into(), Some(resume)),
        Phase::Offline => (
            "No network",
            "Waiting for this machine's network, since no host answers.".into(),
            None,
        ),
        Phase::Stopping => (
            "Stopping",
            "Stopping, once the requests under way have ended.".into(),
            None,
        ),
        Phase::Finished if !report.is_recrawl => {
            ("Finished", format!("Finished, as of {as_of}."), None)
        }
        Phase::Stopped | Phase::Finished if report.paused => (
            "Stopped",
            format!("Not running, and paused, as of {as_of}. To go on:"),
            Some(format!("{resume} && {start}")),
        ),
        Phase::Stopped | Phase::Finished => match limit_of(report) {
            Some(Limit::Size) => at_limit("--max-bytes"),
            Some(Limit::Pages) => at_limit("--max-pages"),
            Some(Limit::PagesPerHost) => at_limit("--max-pages-per-host"),
            Some(Limit::FailingHosts) if !report.is_recrawl => (
                "Ended",
                format!(
                    "Ended, as of {as_of}. All that is left is on hosts that keep failing. To try them again:"
                ),
                Some(start),
            ),
            _ => (
                "Stopped",
                format!("Not running, as of {as_of}. To go on:"),
                Some(start),
            ),
        },
        _ => ("Running", "Running.".into(), None),
    };
    Headline {
        state,
        sentence,
        command,
    }
}

pub fn bottleneck(report: &Report) -> Option<String> {
    let bottleneck = report.bottleneck.as_ref()?;
    let kind = variant_name(bottleneck.kind);
    Some(format!("{kind}: {}", bottleneck.explanation))
}

/// Says how many URLs went wrong, and in which ways, if any did.
pub fn failure_count(report: &Report) -> Option<String> {
    let ways = [
        (report.failed, "failed on every try"),
        (report.error_pages, "answered with an error page"),
    ];
    let total: u64 = ways.iter().map(|(urls, _)| urls).sum();
    let ways = ways.iter().filter(|(urls, _)| *urls > 0);
    let ways: Vec<_> = ways
        .map(|(urls, way)| format!("{} {way}", number(*urls)))
        .collect();
    (total > 0).then(|| format!("{}: {}", count(total, "URL"), ways.join(", and ")))
}

/// The command that lists every URL, with its `status`, `error` and `referrer`.
pub fn list_all_failures(subject: &Subject) -> String {
    format!("crawlhost export{} --out pages.csv", subject.flag)
}

pub fn unrendered(report: &Report, subject: &Subject) -> Option<[String; 2]> {
    let pages = format!("{} {}", count(report.needs_browser, "page"), shells::WHAT);
    (report.needs_browser > 0).then(|| [pages, format!("To render: {}", subject.how_to_render())])
}

pub fn table(report: &Report, subject: &Subject) -> Table {
    let mut table = Table::default();
    let Headline {
        sentence, command, ..
    } = headline(report, subject);
    table.line(&format!("{sentence} {}", command.unwrap_or_default()));
    table.rows("Bottleneck", bottleneck(report));
    add_totals(&mut table, report);
    table.rows(
        "Unrendered",
        unrendered(report, subject).into_iter().flatten(),
    );
    let describe_list = |list| format!("{list}: its node died, so give it again with --seeds");
    table.rows(
        "Unread seeds",
        report.unread_seeds.iter().map(describe_list),
    );
    add_failures(&mut table, report, subject);
    add_problems(&mut table, report);
    add_hosts(&mut table, &report.hosts);
    table.rows("Nodes", report.nodes.iter().flatten().map(describe_node));
    add_plugins(&mut table, &report.plugins);
    table
}

/// Only the totals and the nodes, for a node's dashboard.
pub fn cluster_table(report: &Report, subject: &Subject) -> Table {
    let mut table = Table::default();
    table.line(&headline(report, subject).sentence);
    add_totals(&mut table, report);
    table.rows("Went wrong", failure_count(report));
    table.rows("Nodes", report.nodes.iter().flatten().map(describe_node));
    table
}

fn add_failures(table: &mut Table, report: &Report, subject: &Subject) {
    let Some(total) = failure_count(report) else {
        return;
    };
    let mut lines = vec![total];
    lines.extend(report.failures.iter().map(describe_failure));
    if report.failed + report.error_pages > report.failures.len() as u64 {
        let command = if subject.is_cluster {
            list_all_failures(subject)
        } else {
            format!("crawlhost dashboard{}", subject.flag)
        };
        lines.push(format!("For more: {command}"));
    }
    table.rows("Went wrong", lines);
}

fn describe_failure(failure: &Failure) -> String {
    let Failure { url, reason, .. } = failure;
    match &failure.referrer {
        Some(page) => format!("{url}: {reason}; found on {page}"),
        None => format!("{url}: {reason}"),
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
    table.rows("Bad tries", first_few(errors));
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
        (hosts.in_trouble, "in trouble"),
    ]);
    table.row("Hosts", states);
    let busiest = hosts.busiest.iter().take(5);
    let busiest = busiest.map(|host| {
        format!(
            "{}: {} queued, {}",
            host.host,
            number(host.queued),
            host::describe_wait(host, true)
        )
    });
    table.rows("Busiest", busiest);
    let in_trouble = hosts.lately_in_trouble.iter();
    let in_trouble = in_trouble
        .filter_map(|host| Some(format!("{}: {}", host.host, host::describe_trouble(host)?)));
    table.rows("In trouble", in_trouble);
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

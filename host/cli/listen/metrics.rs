//! The report in Prometheus's text format. The names are a stable interface.
//!
//! Every label comes from a small set of plain words, so none needs escaping and none is a host.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use crawlhost::Report;
use crawlhost_util::format::variant_name;

pub const TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

#[derive(Default)]
struct Exposition(String);

impl Exposition {
    fn head(&mut self, name: &str, help: &str) {
        let kind = if name.ends_with("_total") {
            "counter"
        } else {
            "gauge"
        };
        let _ = writeln!(
            self.0,
            "# HELP crawlhost_{name} {help}\n# TYPE crawlhost_{name} {kind}"
        );
    }

    fn single(&mut self, name: &str, help: &str, value: impl Display) {
        self.head(name, help);
        let _ = writeln!(self.0, "crawlhost_{name} {value}");
    }

    fn labelled(
        &mut self,
        name: &str,
        help: &str,
        label: &str,
        rows: impl IntoIterator<Item = (impl Display, impl Display)>,
    ) {
        self.head(name, help);
        for (key, value) in rows {
            let _ = writeln!(self.0, "crawlhost_{name}{{{label}=\"{key}\"}} {value}");
        }
    }
}

pub fn render(report: &Report) -> String {
    let Report { hosts, plugins, .. } = report;
    let mut metrics = Exposition::default();
    metrics.single(
        "pages_total",
        "URLs fetched or failed, over all runs.",
        report.fetched,
    );
    metrics.single(
        "revisits_total",
        "Further visits to pages.",
        report.revisits,
    );
    metrics.single(
        "changes_total",
        "Revisits that found a change.",
        report.changes,
    );
    metrics.single(
        "duplicates_total",
        "Pages whose payload was stored already.",
        report.duplicates,
    );
    metrics.single(
        "near_duplicates_total",
        "Pages with nearly the text of another.",
        report.near_duplicates,
    );
    metrics.single(
        "archive_bytes_total",
        "Bytes written to the archive.",
        report.archive_bytes,
    );
    metrics.labelled(
        "errors_total",
        "Tries that went wrong.",
        "reason",
        &report.errors,
    );
    metrics.single("known_urls", "URLs in any state.", report.known);
    metrics.single(
        "queued_urls",
        "URLs that are still to be fetched.",
        report.queued,
    );
    metrics.single("failed_urls", "URLs whose retries ran out.", report.failed);
    let mut held = BTreeMap::<_, u64>::new();
    for refusal in &report.refusals {
        *held.entry(variant_name(refusal.cause)).or_default() += refusal.count;
    }
    metrics.labelled(
        "held_urls",
        "URLs that a rule keeps from being fetched.",
        "cause",
        held,
    );
    metrics.single(
        "requests_in_flight",
        "Requests under way.",
        report.in_flight,
    );
    let states = [
        ("active", hosts.active),
        ("waiting", hosts.waiting),
        ("parked", hosts.parked),
        ("at-limit", hosts.at_limit),
    ];
    metrics.labelled("hosts", "Hosts that have URLs queued.", "state", states);
    let waits = hosts
        .waits
        .iter()
        .map(|(wait, hosts)| (variant_name(wait), hosts));
    metrics.labelled(
        "active_hosts",
        "Active hosts, by what keeps them from their next request.",
        "waits_for",
        waits,
    );
    metrics.labelled(
        "state",
        "1 for the crawl's state.",
        "state",
        [(variant_name(report.state), 1)],
    );
    let bottleneck = report
        .bottleneck
        .iter()
        .map(|bottleneck| (variant_name(bottleneck.kind), 1));
    metrics.labelled(
        "bottleneck",
        "1 for what has set the pace in the last ten seconds.",
        "kind",
        bottleneck,
    );
    metrics.labelled(
        "plugin_calls_total",
        "Calls to the version in use.",
        "plugin",
        plugins.iter().map(|plugin| (&plugin.name, plugin.calls)),
    );
    metrics.labelled(
        "plugin_traps_total",
        "Its traps and timeouts.",
        "plugin",
        plugins.iter().map(|plugin| (&plugin.name, plugin.traps)),
    );
    metrics.labelled(
        "plugin_cpu_seconds_total",
        "Its processor time.",
        "plugin",
        plugins
            .iter()
            .map(|plugin| (&plugin.name, plugin.cpu_seconds)),
    );
    metrics.single(
        "cpu_seconds_total",
        "Processor time of this run.",
        crawlhost_util::clock::process_cpu_time().as_secs_f64(),
    );
    metrics.0
}

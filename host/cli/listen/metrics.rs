//! The report in Prometheus's text format. The names are a promise to users.
//!
//! Every label comes from a small set of plain words, so none needs escaping and none is a host.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use crawlhost_engine::driver::Report;
use crawlhost_util::format::name_of;

pub const TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

#[derive(Default)]
struct Page(String);

impl Page {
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

    fn one(&mut self, name: &str, help: &str, value: impl Display) {
        self.head(name, help);
        let _ = writeln!(self.0, "crawlhost_{name} {value}");
    }

    fn by(
        &mut self,
        name: &str,
        help: &str,
        label: &str,
        rows: impl IntoIterator<Item = (impl Display, impl Display)>,
    ) {
        self.head(name, help);
        rows.into_iter().for_each(|(key, value)| {
            _ = writeln!(self.0, "crawlhost_{name}{{{label}=\"{key}\"}} {value}")
        });
    }
}

pub fn render(report: &Report) -> String {
    let (mut page, Report { hosts, plugins, .. }) = (Page::default(), report);
    page.one(
        "pages_total",
        "URLs fetched or failed, over all runs.",
        report.fetched,
    );
    page.one(
        "revisits_total",
        "Further visits to pages.",
        report.revisits,
    );
    page.one(
        "changes_total",
        "Revisits that found a change.",
        report.changes,
    );
    page.one(
        "duplicates_total",
        "Pages whose payload was stored already.",
        report.duplicates,
    );
    page.one(
        "near_duplicates_total",
        "Pages with nearly the text of another.",
        report.near_duplicates,
    );
    page.one(
        "archive_bytes_total",
        "Bytes written to the archive.",
        report.archive_bytes,
    );
    page.by(
        "errors_total",
        "Tries that went wrong.",
        "reason",
        &report.errors,
    );
    page.one("known_urls", "URLs in any state.", report.known);
    page.one(
        "queued_urls",
        "URLs that are still to be fetched.",
        report.queued,
    );
    page.one("failed_urls", "URLs whose retries ran out.", report.failed);
    let mut held = BTreeMap::<_, u64>::new();
    report
        .refusals
        .iter()
        .for_each(|refusal| *held.entry(name_of(refusal.cause)).or_default() += refusal.count);
    page.by(
        "held_urls",
        "URLs that a rule keeps from being fetched.",
        "cause",
        held,
    );
    page.one(
        "requests_in_flight",
        "Requests under way.",
        report.in_flight,
    );
    let standings = [
        ("active", hosts.active),
        ("waiting", hosts.waiting),
        ("parked", hosts.parked),
        ("at-limit", hosts.at_limit),
    ];
    page.by("hosts", "Hosts that have URLs queued.", "state", standings);
    let waits = hosts
        .waits
        .iter()
        .map(|(wait, hosts)| (name_of(wait), hosts));
    page.by(
        "active_hosts",
        "Active hosts, by what keeps them from their next request.",
        "waits_for",
        waits,
    );
    page.by(
        "state",
        "1 for the crawl's state.",
        "state",
        [(name_of(report.state), 1)],
    );
    let bottleneck = report
        .bottleneck
        .iter()
        .map(|bottleneck| (name_of(bottleneck.kind), 1));
    page.by(
        "bottleneck",
        "1 for what has set the pace in the last ten seconds.",
        "kind",
        bottleneck,
    );
    let each = || plugins.iter();
    page.by(
        "plugin_calls_total",
        "Calls to the version in use.",
        "plugin",
        each().map(|it| (&it.name, it.calls)),
    );
    page.by(
        "plugin_traps_total",
        "Its traps and timeouts.",
        "plugin",
        each().map(|it| (&it.name, it.traps)),
    );
    page.by(
        "plugin_cpu_seconds_total",
        "Its processor time.",
        "plugin",
        each().map(|it| (&it.name, it.cpu_seconds)),
    );
    page.one(
        "cpu_seconds_total",
        "Processor time of this run.",
        crawlhost_util::clock::process_cpu_time().as_secs_f64(),
    );
    page.0
}

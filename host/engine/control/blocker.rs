//! Works out what has stopped a URL or, for one that has not been tried, what would.

use std::sync::Arc;

use crawlhost_core::{UrlState, UrlStatus, Wait};
use crawlhost_model::journal::{JournalEntry, JournalEvent, RefusalCause};
use crawlhost_model::link::{Link, LinkKind, UrlParts, shape};
use crawlhost_model::robots::forbidding_line;
use crawlhost_model::verdict::Verdict;
use crawlhost_plugin::{Invoker, LinkBatch, PluginSet};
use crawlhost_util::format::variant_name;

use super::remedy;
use super::url_report::Blocker;

/// `entries` are the journal's entries about the URL. `flag` selects the crawl in a command.
pub fn find(
    url: &str,
    status: &UrlStatus,
    entries: &[JournalEntry],
    plugins: &Arc<PluginSet>,
    flag: &str,
) -> Option<Blocker> {
    if let Some(held) = &status.held_for {
        if held.cause == RefusalCause::Blocked && status.blocked_as.is_empty() {
            return Some(Blocker {
                cause: variant_name(held.cause),
                explanation: "held for a block that has been lifted".into(),
                remedy: "let the crawl go on, and it will be queued".into(),
                samples: Vec::new(),
            });
        }
        // The state keeps only so many details, and the journal has them all.
        let detail = journalled_detail(held.cause, entries).unwrap_or(&held.detail);
        return Some(of_refusal(url, held.cause, detail, status, flag));
    }
    let host = UrlParts::of(url).host;
    match (status.record.map(|record| record.state), &status.blocker) {
        (
            Some(UrlState::Queued),
            Some((cause @ (RefusalCause::Blocked | RefusalCause::Robots), detail)),
        )
        | (None, Some((cause, detail))) => Some(of_refusal(url, *cause, detail, status, flag)),
        (None, None) => {
            let (cause, detail) = ask_filters(url, plugins)?;
            Some(of_refusal(url, cause, &detail, status, flag))
        }
        (Some(UrlState::Queued), _) if !status.is_in_flight => {
            of_wait(host, status.host.waits_for, flag)
        }
        (Some(_), _) => None,
    }
}

fn journalled_detail(wanted: RefusalCause, entries: &[JournalEntry]) -> Option<&String> {
    entries.iter().rev().find_map(|entry| match &entry.event {
        JournalEvent::Refused { cause, detail, .. } if *cause == wanted => Some(detail),
        _ => None,
    })
}

fn of_refusal(
    url: &str,
    cause: RefusalCause,
    detail: &str,
    status: &UrlStatus,
    flag: &str,
) -> Blocker {
    let address = url;
    let url = UrlParts::of(address);
    let detail = match cause {
        RefusalCause::Blocked => &status.blocked_as,
        _ => detail,
    };
    let mut explanation = cause.explain(detail);
    if cause == RefusalCause::Robots
        && let Some(rules) = &status.robots
        && let Some(line) = forbidding_line(rules, url.target)
    {
        explanation = format!("forbidden by '{line}' in {}/robots.txt", url.origin);
    }
    let depth = status.record.map_or(1, |record| record.depth);
    let shape = detail
        .strip_prefix(url.host)
        .filter(|_| cause == RefusalCause::View);
    Blocker {
        samples: shape
            .map(|shape| samples_behind(shape, status))
            .unwrap_or_default(),
        cause: variant_name(cause),
        explanation,
        remedy: remedy::of_refusal(cause, detail, address, depth, flag),
    }
}

/// Returns the samples of a shape, or else those of a held shape that has one of its parameters.
fn samples_behind(shape: &str, status: &UrlStatus) -> Vec<String> {
    let shares_parameter = |other: &str| {
        shape::parameters_of(other).any(|known| shape::parameters_of(shape).any(|own| own == known))
    };
    let views = || status.views.iter();
    let view = views()
        .find(|(other, _)| other == shape)
        .or_else(|| views().find(|(other, _)| shares_parameter(other)));
    view.map(|(_, samples)| samples.clone()).unwrap_or_default()
}

/// Only a wait that will not end by itself blocks a URL.
fn of_wait(host: &str, wait: Wait, flag: &str) -> Option<Blocker> {
    let remedy = remedy::of_wait(wait, host, flag)?;
    Some(Blocker {
        cause: variant_name(wait),
        explanation: format!("on a host that is {}", wait.explain()),
        remedy,
        samples: Vec::new(),
    })
}

/// What the filters would say if a seed linked to the URL.
fn ask_filters(url: &str, plugins: &Arc<PluginSet>) -> Option<(RefusalCause, String)> {
    let mut link = Link::new(url.into(), LinkKind::Page);
    link.provenance.depth = 1;
    let batch = LinkBatch::new(
        Arc::new(vec![link]),
        None,
        plugins.claimed_extensions.clone(),
    );
    let mut invoker = Invoker::default();
    invoker.set_plugins(plugins.clone());
    match invoker.judge(batch).pop()? {
        Verdict::Accepted(_) => None,
        Verdict::Refused(reason) => Some((RefusalCause::Filter, reason)),
        Verdict::Unjudged(filter) => Some((RefusalCause::Unjudged, filter)),
    }
}

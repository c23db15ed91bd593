//! Puts together the story of one URL, from the state, its host's queue, the archive and the journal.
//! The field names are a promise to users.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use crawlhost_archive::Capture;
use crawlhost_archive::journal::{Frame, JournalReader};
use crawlhost_core::admit::{UrlRecord, UrlState};
use crawlhost_core::frontier::Wait;
use crawlhost_core::{HostView, UrlStatus};
use crawlhost_model::journal::{JournalEntry, JournalEvent, RefusalCause};
use crawlhost_model::link::{Key, Link, LinkKind, Provenance, UrlParts, normalise};
use crawlhost_model::robots::forbidding_line;
use crawlhost_model::verdict::Verdict;
use crawlhost_model::web::headers;
use crawlhost_plugin::{Invoker, LinkBatch};
use crawlhost_util::format::{count, name_of};
use serde::{Deserialize, Serialize};

use super::Controller;

/// A journal up to this size is read whole. In a longer one, the state says where to start.
const SMALL_JOURNAL: u64 = 2 << 20;
/// For reading the journal, and again for walking back to a seed.
const TIME_LIMIT: Duration = Duration::from_millis(500);
const MAX_CAPTURES: usize = 20;

#[derive(Serialize, Deserialize)]
pub struct UrlReport {
    pub url: String,
    pub key: String,
    /// `fetched`, `redirected`, `failed`, `queued`, `held` or `unknown`.
    pub state: String,
    pub summary: String,
    /// The spelling that the crawl met, which may differ and have the same key.
    pub found_url: Option<String>,
    /// The kind of link, as plugins name it.
    pub found_as: Option<String>,
    pub referrer: Option<Arc<str>>,
    pub link_text: Option<String>,
    /// From a seed to the page that it was found on.
    pub path: Vec<String>,
    pub depth: Option<u16>,
    /// From 0 to 1.
    pub priority: Option<f64>,
    /// Oldest first.
    pub attempts: Vec<Attempt>,
    pub stopped_by: Option<Blocker>,
    pub host: HostView,
}

#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub at: String,
    pub status: Option<u16>,
    pub outcome: String,
}

#[derive(Serialize, Deserialize)]
pub struct Blocker {
    /// A cause of refusal, or what the host waits for.
    pub cause: String,
    pub explanation: String,
    pub remedy: String,
}

impl UrlReport {
    pub fn of(url: &str, desk: &Controller) -> Result<Self> {
        let asked = url.to_owned();
        let mut inquiry = desk
            .remote
            .ask(move |core, now| core.inquire(&asked, now))?;
        let known = inquiry
            .known
            .filter(|known| known.state != UrlState::Dropped || known.place.is_some());
        let versions = known.and_then(|it| it.place).into_iter().flat_map(|it| {
            crawlhost_archive::versions(&desk.folder.archive(), it)
                .take(MAX_CAPTURES)
                .collect::<Vec<_>>()
        });
        let captures: Vec<_> = versions.collect();
        let entries = known
            .map(|known| journal_entries(url, &known, desk))
            .transpose()?
            .unwrap_or_default();

        let journalled = entries.iter().rev().find_map(|entry| match &entry.event {
            JournalEvent::Refused { link, .. }
            | JournalEvent::Failed { link, .. }
            | JournalEvent::Pruned { link, .. } => Some(link.clone()),
            _ => None,
        });
        let is_queued = known.is_some_and(|known| known.state == UrlState::Queued);
        let (queue, store) = &mut inquiry.queue;
        let waiting = is_queued
            .then(|| inquiry.in_hand.take().or_else(|| queue.find(store, url)))
            .flatten();
        let link = waiting
            .or(captures.first().map(|capture| capture.link.clone()))
            .or(journalled);
        let referrer = link.as_ref().and_then(|link| link.referrer.clone());
        let mut attempts: Vec<_> = captures
            .iter()
            .map(Attempt::of)
            .chain(entries.iter().filter_map(Attempt::failed))
            .collect();
        attempts.sort_by(|a, b| a.at.cmp(&b.at));
        let stopped_by = obstacle(url, known, &inquiry, &entries, desk);
        let (state, summary) =
            summarise(url, known, &inquiry, attempts.last(), stopped_by.as_ref());
        Ok(Self {
            url: url.into(),
            key: normalise::key(url).to_string(),
            state: state.into(),
            summary,
            found_as: link
                .as_ref()
                .map(|link| link.kind.name_for_plugins().into()),
            link_text: link
                .as_ref()
                .map(|link| link.text.clone())
                .filter(|text| !text.is_empty()),
            priority: link
                .as_ref()
                .and_then(|link| link.priority)
                .map(|hundredths| f64::from(hundredths) / 100.0),
            path: referrer
                .as_deref()
                .map(|page| path_to(page, desk))
                .transpose()?
                .unwrap_or_default(),
            depth: known.map(|known| known.depth),
            found_url: link.map(|link| link.url),
            host: inquiry.host,
            referrer,
            attempts,
            stopped_by,
        })
    }
}

impl Attempt {
    pub fn of(
        Capture {
            date,
            response,
            annotations,
            duplicate_of,
            ..
        }: &Capture,
    ) -> Self {
        let notes = [
            Some(format!("status {}", response.status)),
            response
                .location()
                .map(|to| format!("to {}", headers::location(to))),
            duplicate_of
                .as_ref()
                .map(|url| format!("the same bytes as {url}")),
            annotations
                .near_duplicate_of
                .as_ref()
                .map(|url| format!("nearly the same as {url}")),
            annotations.history.as_ref().map(|it| {
                if it.latest().changed {
                    "changed"
                } else {
                    "unchanged"
                }
                .into()
            }),
            response.truncation.map(|cut| cut.explain().into()),
            annotations.error.clone(),
            response
                .rendering
                .as_ref()
                .map(|rendering| match rendering.not_loaded.as_slice() {
                    [] => "rendered".into(),
                    notes => format!("rendered without {}", notes.join("; ")),
                }),
            annotations
                .unrendered
                .as_ref()
                .map(|why| format!("not rendered: {why}")),
        ];
        let outcome = notes.into_iter().flatten().collect::<Vec<_>>().join(", ");
        Self {
            at: date.clone(),
            status: Some(response.status),
            outcome,
        }
    }

    fn failed(JournalEntry { at, event }: &JournalEntry) -> Option<Self> {
        let (JournalEvent::Retry { error, .. } | JournalEvent::Failed { error, .. }) = event else {
            return None;
        };
        Some(Self {
            at: at.clone(),
            status: None,
            outcome: error.clone(),
        })
    }
}

fn journal_entries(url: &str, known: &UrlRecord, desk: &Controller) -> Result<Vec<JournalEntry>> {
    if known.noted_at().is_some() {
        desk.remote.commit()?;
    }
    let is_small = desk.folder.journal_len() <= SMALL_JOURNAL;
    let Some(from) = is_small.then_some(0).or(known.noted_at()) else {
        return Ok(Vec::new());
    };
    let (id, host, start) = (Key::of_url(url), UrlParts::of(url).host, Instant::now());
    let (mut reader, mut entries) = (
        JournalReader::from(&desk.folder.journal(), from)?,
        Vec::new(),
    );
    while let Some(frame) =
        reader.next_about(|other| UrlParts::of(other).host == host && Key::of_url(other) == id)?
    {
        let Frame::Entries(found) = frame else {
            continue;
        };
        entries.extend(found);
        let has_the_last = matches!(
            (known.state, entries.last().map(|entry| &entry.event)),
            (UrlState::Held(_), Some(JournalEvent::Refused { .. }))
                | (UrlState::Failed, Some(JournalEvent::Failed { .. }))
        );
        // A refusal is worth waiting for, as it alone says where the URL was found.
        if !is_small
            && (has_the_last
                || start.elapsed() > TIME_LIMIT && !matches!(known.state, UrlState::Held(_)))
        {
            break;
        }
    }
    Ok(entries)
}

fn path_to(page: &str, desk: &Controller) -> Result<Vec<String>> {
    let (mut path, start, archive) = (vec![page.to_owned()], Instant::now(), desk.folder.archive());
    while start.elapsed() < TIME_LIMIT {
        let page = path[0].clone();
        let known = desk
            .remote
            .ask(move |core, _| core.known(&page))?
            .filter(|known| !known.is(UrlRecord::SEED));
        let referrer =
            known.and_then(|known| crawlhost_archive::referrer_at(&archive, known.place?));
        let Some(referrer) = referrer.filter(|referrer| !path.contains(referrer)) else {
            return Ok(path);
        };
        path.insert(0, referrer);
    }
    path.insert(0, "…".into());
    Ok(path)
}

/// What has stopped it, or for a URL that has not been tried, what will or would.
fn obstacle(
    url: &str,
    known: Option<UrlRecord>,
    inquiry: &UrlStatus,
    entries: &[JournalEntry],
    desk: &Controller,
) -> Option<Blocker> {
    let (parts, wait) = (UrlParts::of(url), inquiry.host.waits_for);
    // The state keeps only so many details, and the journal has them all.
    let detail_of = |wanted: RefusalCause| {
        entries.iter().rev().find_map(|entry| match &entry.event {
            JournalEvent::Refused { cause, detail, .. } if *cause == wanted => Some(detail.clone()),
            _ => None,
        })
    };
    let refusal = match (
        known.map(|known| known.state),
        &inquiry.held_for,
        inquiry.obstacle,
    ) {
        (_, Some(reason), _)
            if reason.cause == RefusalCause::Blocked && inquiry.blocked_as.is_empty() =>
        {
            let explanation = "held for a block that has been lifted".into();
            let remedy = "let the crawl go on, and it will be queued".into();
            return Some(Blocker {
                cause: name_of(reason.cause),
                explanation,
                remedy,
            });
        }
        (_, Some(reason), _) => Some((
            reason.cause,
            detail_of(reason.cause).unwrap_or_else(|| reason.detail.clone()),
        )),
        (
            Some(UrlState::Queued),
            _,
            Some(cause @ (RefusalCause::Blocked | RefusalCause::Robots)),
        )
        | (None, _, Some(cause)) => Some((cause, parts.host.into())),
        (None, ..) => ask_filters(url, desk),
        _ => None,
    };
    if let Some((cause, detail)) = refusal {
        let detail = if cause == RefusalCause::Blocked {
            inquiry.blocked_as.clone()
        } else {
            detail
        };
        let line = inquiry
            .robots
            .as_ref()
            .filter(|_| cause == RefusalCause::Robots)
            .and_then(|it| forbidding_line(it, parts.target));
        let explanation = match line {
            Some(line) => format!("forbidden by '{line}' in {}/robots.txt", parts.origin),
            None => cause.explain(&detail),
        };
        let remedy = cause.remedy(&detail, parts.host, known.map_or(1, |known| known.depth));
        return Some(Blocker {
            cause: name_of(cause),
            explanation,
            remedy,
        });
    }
    let remedy = match wait {
        _ if known.is_none_or(|known| known.state != UrlState::Queued) || inquiry.under_way => {
            return None;
        }
        Wait::PageLimit => "resume with a higher --max-pages".into(),
        Wait::HostLimit => format!("crawlhost ctl set --host {} max-pages=none", parts.host),
        Wait::Parked => format!("crawlhost ctl release {}", parts.host),
        Wait::Paused => "crawlhost ctl resume".into(),
        _ => return None,
    };
    Some(Blocker {
        cause: name_of(wait),
        explanation: format!("on a host that is {}", wait.explain()),
        remedy,
    })
}

fn ask_filters(url: &str, desk: &Controller) -> Option<(RefusalCause, String)> {
    let link = Link {
        provenance: Provenance {
            depth: 1,
            ..Provenance::default()
        },
        ..Link::new(url.into(), LinkKind::Page)
    };
    let (lineup, mut caller) = (desk.registry.lineup(), Invoker::default());
    let batch = LinkBatch::new(Arc::new(vec![link]), None, lineup.claimed.clone());
    caller.adopt(lineup);
    match caller.judge(batch).pop()? {
        Verdict::Accepted(_) => None,
        Verdict::Refused(reason) => Some((RefusalCause::Filter, reason)),
        Verdict::Unjudged(filter) => Some((RefusalCause::Unjudged, filter)),
    }
}

fn summarise(
    url: &str,
    known: Option<UrlRecord>,
    inquiry: &UrlStatus,
    last: Option<&Attempt>,
    obstacle: Option<&Blocker>,
) -> (&'static str, String) {
    const UNKNOWN: &str = "The crawl has met no link to it.";
    let (why, host) = (
        obstacle.map(|obstacle| &obstacle.explanation),
        &inquiry.host,
    );
    let outcome = last.map_or("its captures were pruned", |attempt| &attempt.outcome);
    match (known.map(|known| known.state), why) {
        (None, _) if UrlParts::of(url).target == "/robots.txt" && inquiry.robots.is_some() => (
            "fetched",
            "It was fetched for its rules, and is not a page of the crawl.".into(),
        ),
        (None, Some(why)) => (
            "unknown",
            format!("{UNKNOWN} It would not be fetched: it is {why}."),
        ),
        (None, None) if inquiry.robots.is_none() => (
            "unknown",
            format!(
                "{UNKNOWN} It would be admitted, if robots.txt allows, which has not been read yet."
            ),
        ),
        (None, None) => ("unknown", format!("{UNKNOWN} It would be admitted.")),
        (Some(UrlState::Queued), Some(why)) => ("queued", format!("Queued, but it is {why}.")),
        (Some(UrlState::Queued), None) if inquiry.under_way => {
            ("queued", "It is being fetched now.".into())
        }
        (Some(UrlState::Queued), None) => (
            "queued",
            format!(
                "Queued, with {} in all on its host.",
                count(host.queued, "URL")
            ),
        ),
        (_, Some(why)) => ("held", format!("Not fetched: it is {why}.")),
        (Some(UrlState::Failed), None) => (
            "failed",
            format!("It failed: {outcome}. To try again, add it as a seed."),
        ),
        (Some(UrlState::Redirected), None) => ("redirected", format!("It redirects: {outcome}.")),
        (_, None) => ("fetched", format!("Fetched: {outcome}.")),
    }
}

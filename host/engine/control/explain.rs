//! Puts together the report on one URL, from the state, its host's queue, the archive and the
//! journal.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use crawlhost_archive::journal::{Frame, JournalReader};
use crawlhost_archive::{referrer_at, versions};
use crawlhost_core::{UrlRecord, UrlState, UrlStatus};
use crawlhost_model::journal::{JournalEntry, JournalEvent};
use crawlhost_model::link::{Key, Link, UrlParts, normalise};
use crawlhost_plugin::PluginSet;
use crawlhost_util::format::count;

use super::blocker;
use super::url_report::{Attempt, Blocker, UrlReport};
use crate::crawl_dir::CrawlDir;
use crate::driver::DriverHandle;

/// A journal up to this size is read whole. In a longer one, the state says where to start.
const SMALL_JOURNAL: u64 = 2 << 20;
/// The time for reading the journal, and again for walking back to a seed.
const TIME_LIMIT: Duration = Duration::from_millis(500);
const MAX_CAPTURES: usize = 20;

pub struct Explainer<'a> {
    pub driver: &'a DriverHandle,
    pub dir: &'a CrawlDir,
    pub plugins: Arc<PluginSet>,
    /// What selects the crawl in a command.
    pub flag: &'a str,
}

impl Explainer<'_> {
    pub fn explain(&self, url: &str) -> Result<UrlReport> {
        let mut status = self.driver.url_status(url)?;
        // A URL that the crawler only guessed, and never archived, is reported as unknown.
        status.record = status
            .record
            .filter(|record| record.state != UrlState::Dropped || record.location.is_some());
        let mut captures = Vec::new();
        let mut entries = Vec::new();
        let mut queued_link = None;
        if let Some(record) = status.record {
            if let Some(location) = record.location {
                captures.extend(versions(&self.dir.archive(), location).take(MAX_CAPTURES));
            }
            entries = self.journal_entries(url, &record)?;
            if record.state == UrlState::Queued {
                queued_link = status.find_link(url);
            }
        }
        let captured_link = captures.first().map(|capture| &capture.link);
        let link = queued_link
            .as_ref()
            .or(captured_link)
            .or_else(|| journalled_link(&entries));
        let referrer = link.and_then(|link| link.referrer.clone());
        let path = match &referrer {
            Some(page) => self.path_to(page)?,
            None => Vec::new(),
        };

        let mut attempts: Vec<_> = captures.iter().map(Attempt::of_capture).collect();
        attempts.extend(entries.iter().filter_map(Attempt::of_entry));
        attempts.sort_by(|a, b| a.at.cmp(&b.at));
        let stopped_by = blocker::find(url, &status, &entries, &self.plugins, self.flag);
        let (state, summary) = summarise(url, &status, attempts.last(), stopped_by.as_ref());
        let hundredths = link.and_then(|link| link.priority);
        Ok(UrlReport {
            url: url.into(),
            key: normalise::key(url).to_string(),
            state: state.into(),
            summary,
            found_url: link.map(|link| link.url.clone()),
            found_as: link.map(|link| link.kind.name_for_plugins().into()),
            referrer,
            link_text: link
                .map(|link| link.text.clone())
                .filter(|text| !text.is_empty()),
            path,
            depth: status.record.map(|record| record.depth),
            priority: hundredths.map(|hundredths| f64::from(hundredths) / 100.0),
            attempts,
            stopped_by,
            needs_browser: status
                .record
                .is_some_and(|record| record.has(UrlRecord::NEEDS_BROWSER)),
            host: status.host,
        })
    }

    fn journal_entries(&self, url: &str, record: &UrlRecord) -> Result<Vec<JournalEntry>> {
        if record.journal_offset().is_some() {
            // The latest entries may not be on disk yet.
            self.driver.commit()?;
        }
        let is_small = self.dir.journal_len() <= SMALL_JOURNAL;
        let offset = match record.journal_offset() {
            _ if is_small => 0,
            Some(offset) => offset,
            None => return Ok(Vec::new()),
        };
        let key = Key::of_url(url);
        let host = UrlParts::of(url).host;
        let is_same_url =
            |other: &str| UrlParts::of(other).host == host && Key::of_url(other) == key;
        let start = Instant::now();
        let mut reader = JournalReader::open_at(&self.dir.journal(), offset)?;
        let mut entries = Vec::new();
        while let Some(frame) = reader.next_about(is_same_url)? {
            let Frame::Entries(found) = frame else {
                continue;
            };
            entries.extend(found);
            let has_enough = match (record.state, entries.last().map(|entry| &entry.event)) {
                (UrlState::Held(_), Some(JournalEvent::Refused { .. }))
                | (UrlState::Failed, Some(JournalEvent::Failed { .. })) => true,
                // Read on past the time limit, since only the refusal says where the URL was found.
                (UrlState::Held(_), _) => false,
                _ => start.elapsed() > TIME_LIMIT,
            };
            if has_enough && !is_small {
                break;
            }
        }
        Ok(entries)
    }

    /// The pages from a seed to this one. If time runs out, the path starts with an ellipsis.
    fn path_to(&self, page: &str) -> Result<Vec<String>> {
        let archive = self.dir.archive();
        let start = Instant::now();
        let mut path = vec![page.to_owned()];
        while start.elapsed() < TIME_LIMIT {
            if let Some(record) = self.driver.url_record(&path[0])?
                && !record.has(UrlRecord::SEED)
                && let Some(location) = record.location
                && let Some(referrer) = referrer_at(&archive, location)
                && !path.contains(&referrer)
            {
                path.insert(0, referrer);
            } else {
                return Ok(path);
            }
        }
        path.insert(0, "…".into());
        Ok(path)
    }
}

fn journalled_link(entries: &[JournalEntry]) -> Option<&Link> {
    entries.iter().rev().find_map(|entry| match &entry.event {
        JournalEvent::Refused { link, .. }
        | JournalEvent::Failed { link, .. }
        | JournalEvent::Pruned { link, .. } => Some(link),
        _ => None,
    })
}

/// Returns the name of the URL's state, and the answer in words.
fn summarise(
    url: &str,
    status: &UrlStatus,
    last_attempt: Option<&Attempt>,
    blocker: Option<&Blocker>,
) -> (&'static str, String) {
    let why = blocker.map(|blocker| &blocker.explanation);
    let Some(record) = status.record else {
        if UrlParts::of(url).target == "/robots.txt" && status.robots.is_some() {
            return (
                "fetched",
                "It was fetched for its rules, and is not a page of the crawl.".into(),
            );
        }
        let outlook = match (why, &status.robots) {
            (Some(why), _) => format!("It would not be fetched: it is {why}."),
            (None, None) => {
                "It would be admitted, if robots.txt allows, which has not been read yet.".into()
            }
            (None, Some(_)) => "It would be admitted.".into(),
        };
        return (
            "unknown",
            format!("The crawl has met no link to it. {outlook}"),
        );
    };
    let outcome = last_attempt.map_or("its captures were pruned", |attempt| &attempt.outcome);
    match (record.state, why) {
        (UrlState::Queued, Some(why)) => ("queued", format!("Queued, but it is {why}.")),
        (UrlState::Queued, None) if status.is_in_flight => {
            ("queued", "It is being fetched now.".into())
        }
        (UrlState::Queued, None) => {
            let urls = count(status.host.queued, "URL");
            ("queued", format!("Queued, with {urls} in all on its host."))
        }
        (_, Some(why)) => ("held", format!("Not fetched: it is {why}.")),
        (UrlState::Failed, None) => ("failed", format!("It failed: {outcome}.")),
        (UrlState::Redirected, None) if record.has(UrlRecord::ERROR_PAGE) => {
            ("redirected", format!("It redirects in a loop: {outcome}."))
        }
        (UrlState::Redirected, None) => ("redirected", format!("It redirects: {outcome}.")),
        (_, None) if record.has(UrlRecord::ERROR_PAGE) => (
            "fetched",
            format!("Fetched, but it is an error page: {outcome}."),
        ),
        (_, None) if record.has(UrlRecord::NEEDS_BROWSER) => (
            "fetched",
            format!("Fetched: {outcome}. It is empty without a browser, and was not rendered."),
        ),
        (_, None) => ("fetched", format!("Fetched: {outcome}.")),
    }
}

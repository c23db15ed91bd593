//! Asks the recrawler plugins when each page is due, and queues the pages once they are.
//!
//! The revisit queue holds only keys. A page's URL, validators and history are loaded from the
//! archive, in batches: once to plan the visit, and once more to make it.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::History;
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use crate::admission::Admission;
use crate::command::{Command, LoadRevisits, Revisit};
use crate::config::Intervals;
use crate::context::Context;
use crate::tables::revisits::DueRevisit;
use crate::tables::urls::UrlRecord;

const BATCH_SIZE: usize = 256;
/// Bounds one poll's work when most entries turn out to be out of date.
const MAX_ENTRIES_PER_POLL: usize = 4 * BATCH_SIZE;
/// How often the URLs without a capture are tried again. Finding them means reading the journal.
const RETRY_UNCAPTURED: Duration = Duration::from_hours(24);

#[derive(Serialize, Deserialize)]
struct RevisitBatch {
    revisits: Vec<DueRevisit>,
    is_for_planning: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Recrawl {
    /// The bounds, and the hash of the recrawlers, by which the queue was planned.
    planned_by: Option<(Intervals, u64)>,
    /// True from the start of a `--refresh` to its end.
    is_refreshing: bool,
    /// Entries that have left the queue, and whose captures must be loaded.
    batch: Option<RevisitBatch>,
    /// True while the driver is loading that batch.
    #[serde(skip)]
    is_loading: bool,
    #[serde(skip)]
    uncaptured_retried_at: Option<Time>,
    /// In a cluster, pages that were last visited before this time are due as they are taken over.
    #[serde(skip)]
    refreshes_since: Option<Time>,
    /// True while the queue has entries for partitions that are not yet ours, which would be
    /// dropped as invalid.
    #[serde(skip)]
    is_suspended: bool,
}

impl Recrawl {
    pub fn is_refreshing(&self) -> bool {
        self.is_refreshing
    }

    pub fn set_refreshing(&mut self, is_refreshing: bool) {
        self.is_refreshing = is_refreshing;
    }

    pub fn is_revisiting(&self, cx: &Context) -> bool {
        self.is_refreshing || cx.shells.is_refreshing() || cx.config.recrawl.is_some()
    }

    pub fn refreshes_since(&self) -> Option<Time> {
        self.refreshes_since
    }

    pub fn set_refreshes_since(&mut self, since: Option<Time>) {
        self.refreshes_since = since;
    }

    pub fn set_suspended(&mut self, is_suspended: bool) {
        self.is_suspended = is_suspended;
    }

    /// Whether every page that is due now has been queued.
    pub fn is_settled(&self, cx: &Context) -> bool {
        let is_loading_due = self
            .batch
            .as_ref()
            .is_some_and(|batch| !batch.is_for_planning);
        !is_loading_due && !cx.revisits.has_forced()
    }

    /// Makes every page due, including those that have no capture.
    pub fn start_refresh(&mut self, cx: &mut Context) -> Result<()> {
        self.is_refreshing = true;
        if let Some(batch) = self.batch.take() {
            for revisit in batch.revisits {
                cx.revisits.push_unplanned(&mut cx.db, revisit)?;
            }
        }
        cx.revisits.force_all();
        retry_uncaptured(cx);
        Ok(())
    }

    /// Asks the driver to load the next batch, and returns when to call again. `refresh_file` is
    /// the first archive file of the refresh that is under way.
    pub fn poll(&mut self, refresh_file: Option<u32>, cx: &mut Context) -> Result<Option<Time>> {
        if let Some(intervals) = cx.config.recrawl {
            self.keep_plans_current(intervals, cx);
        }
        if self.is_loading || self.is_suspended {
            return Ok(None);
        }
        let mut has_more = false;
        // Pages that are due go ahead of those that need planning.
        for is_for_planning in [false, true] {
            if self.batch.is_none() {
                has_more |= self.fill_batch(is_for_planning, refresh_file, cx)?;
            }
        }
        let Some(batch) = &self.batch else {
            return Ok(if has_more { Some(cx.now) } else { next_due(cx) });
        };
        let mut locations = Vec::new();
        for revisit in &batch.revisits {
            let record = cx.urls.get(revisit.key)?;
            locations.push(record.and_then(|record| record.location));
        }
        cx.commands.push(Command::LoadRevisits(LoadRevisits {
            locations,
            is_for_planning: batch.is_for_planning,
        }));
        self.is_loading = true;
        Ok(None)
    }

    fn keep_plans_current(&mut self, intervals: Intervals, cx: &mut Context) {
        let planned_by = Some((intervals, cx.plugins.recrawlers));
        if self.planned_by != planned_by {
            self.planned_by = planned_by;
            cx.revisits.unplan_all();
        }
        let last_retry = self.uncaptured_retried_at;
        if last_retry.is_none_or(|at| cx.now >= at + RETRY_UNCAPTURED) {
            self.uncaptured_retried_at = Some(cx.now);
            retry_uncaptured(cx);
        }
    }

    /// Returns whether it stopped at its bound, so that the queue may have more.
    fn fill_batch(
        &mut self,
        is_for_planning: bool,
        refresh_file: Option<u32>,
        cx: &mut Context,
    ) -> Result<bool> {
        let mut revisits = Vec::new();
        let mut entries = 0;
        while revisits.len() < BATCH_SIZE && entries < MAX_ENTRIES_PER_POLL {
            entries += 1;
            let is_forced = !is_for_planning && cx.revisits.has_forced();
            let next = if is_forced {
                cx.revisits.pop_forced(&mut cx.db)?
            } else if cx.config.recrawl.is_none() {
                None
            } else if is_for_planning {
                cx.revisits.pop_unplanned(&mut cx.db)?
            } else {
                cx.revisits.pop_due(&mut cx.db, cx.now)?
            };
            let Some(revisit) = next else { break };
            let Some(record) = record_if_valid(revisit, cx)? else {
                continue;
            };
            // After a kill or a repair, a refresh makes all pages due again. Skip those that it has
            // already visited.
            if is_forced && was_refreshed(&record, refresh_file) {
                cx.revisits.push_unplanned(&mut cx.db, revisit)?;
            } else {
                revisits.push(revisit);
            }
        }
        if !revisits.is_empty() {
            self.batch = Some(RevisitBatch {
                revisits,
                is_for_planning,
            });
        }
        Ok(entries == MAX_ENTRIES_PER_POLL)
    }

    pub fn on_loaded(
        &mut self,
        results: Vec<Option<Revisit>>,
        admission: &mut Admission,
        cx: &mut Context,
    ) -> Result<()> {
        self.is_loading = false;
        let Some(batch) = self.batch.take() else {
            return Ok(());
        };
        for (revisit, result) in batch.revisits.into_iter().zip(results) {
            let Some(record) = record_if_valid(revisit, cx)? else {
                continue;
            };
            let Some(Revisit { mut link, interval }) = result else {
                continue;
            };
            let Some(previous) = &mut link.previous else {
                continue;
            };
            if batch.is_for_planning {
                plan(revisit, &record, &previous.history, interval, cx)?;
            } else {
                previous.prompted = revisit.is_prompted;
                admission.enqueue(cx.url_id(&link.url), link, record, cx);
            }
        }
        Ok(())
    }
}

/// When the next planned revisit is due, under `--recrawl`.
pub fn next_due(cx: &Context) -> Option<Time> {
    cx.config.recrawl.and(cx.revisits.next_due())
}

fn retry_uncaptured(cx: &mut Context) {
    cx.rechecks.add_uncaptured();
    cx.recheck_now(&[RefusalCause::Robots]);
}

/// The URL's record, unless the URL has had another result since, or its host is no longer ours.
fn record_if_valid(revisit: DueRevisit, cx: &mut Context) -> Result<Option<UrlRecord>> {
    if !cx.router.owns_url(revisit.key) {
        return Ok(None);
    }
    let record = cx.urls.get(revisit.key)?;
    Ok(record.filter(|record| record.generation == revisit.generation && record.has_result()))
}

fn was_refreshed(record: &UrlRecord, refresh_file: Option<u32>) -> bool {
    match (record.location, refresh_file) {
        (Some(location), Some(first_file)) => location.file >= first_file,
        _ => false,
    }
}

/// `interval` is what the recrawlers said, if they said anything.
fn plan(
    revisit: DueRevisit,
    record: &UrlRecord,
    history: &History,
    interval: Option<Duration>,
    cx: &mut Context,
) -> Result<()> {
    let Some(bounds) = cx.config.recrawl else {
        return cx.revisits.push_unplanned(&mut cx.db, revisit);
    };
    let interval = interval.or(history.last_interval()).unwrap_or(bounds.start);
    // A visit that failed left no capture, so only the record knows of it.
    let last_visit = history.latest().at.max(Time::from_seconds(record.visited));
    let due = last_visit.min(cx.now) + interval.clamp(bounds.min, bounds.max);
    cx.revisits.plan(&mut cx.db, revisit, due, cx.now)
}

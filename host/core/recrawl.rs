//! Visiting pages again: asking the recrawlers when, and queueing them once they are due.
//!
//! An appointment is only a key. The URL, its validators and its history are recalled from the archive.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::{Key, Link};
use crawlhost_state::Db;
use crawlhost_util::clock::{Time, parse_w3c};
use serde::{Deserialize, Serialize};

use crate::admit::{UrlRecord, UrlState};
use crate::frontier::{DueRevisit, RevisitQueue};
use crate::{Command, Core, LoadRevisits, Revisit};

const RECALL_BATCH: usize = 256;
/// Bounds one call's work on void appointments.
const LOOKS_PER_POLL: usize = 4 * RECALL_BATCH;
/// Finding the URLs that have no capture to recall means reading the journal.
const SEEK_UNCAPTURED: Duration = Duration::from_hours(24);

/// The bounds of `--recrawl`.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Intervals {
    pub min: Duration,
    pub start: Duration,
    pub max: Duration,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Recrawl {
    pub timetable: RevisitQueue,
    /// The bounds and the recrawlers that the timetable was planned by.
    planned_by: Option<(Intervals, u64)>,
    /// A `--refresh` has begun and not ended.
    pub refreshing: bool,
    /// Being recalled, and whether that is to plan them.
    out: Option<(Vec<DueRevisit>, bool)>,
    #[serde(skip)]
    ordered: bool,
    #[serde(skip)]
    uncaptured_sought_at: Option<Time>,
}

impl Recrawl {
    /// Makes every page due.
    pub fn call_all(&mut self, store: &mut Db) -> Result<()> {
        self.refreshing = true;
        for appointment in self
            .out
            .take()
            .into_iter()
            .flat_map(|(appointments, _)| appointments)
        {
            self.timetable.add(store, appointment)?;
        }
        self.timetable.call_all();
        Ok(())
    }

    pub fn is_settled(&self) -> bool {
        self.out.as_ref().is_none_or(|(_, to_plan)| *to_plan) && !self.timetable.has_called()
    }
}

impl Core {
    /// Whether it must go on when there is nothing to do now.
    pub fn awaits_revisits(&self) -> bool {
        // A node's totals leave out the pages that it took over.
        let answered = if self.share.is_some() {
            self.seen.answered()
        } else {
            self.ledger.totals.answered
        };
        self.policy.recrawl.is_some() && answered > 0
    }

    pub(super) fn is_revisiting(&self) -> bool {
        self.policy.recrawl.is_some() || self.ledger.revisits.refreshing
    }

    /// The URL has a result, and a capture to ask about next time.
    pub(super) fn book(&mut self, key: Key, known: &mut UrlRecord, at: Time) -> Result<()> {
        (known.stamp, known.visited) = (known.stamp.wrapping_add(1), at.as_seconds());
        self.ledger.revisits.timetable.add(
            &mut self.store,
            DueRevisit {
                key,
                stamp: known.stamp,
                prompted: false,
            },
        )
    }

    /// Brings a page forward if the link to it says that it has changed since its last visit.
    pub(super) fn heed_lastmod(
        &mut self,
        key: Key,
        link: &Link,
        known: UrlRecord,
        now: Time,
    ) -> Result<()> {
        let Some(intervals) = self
            .policy
            .recrawl
            .filter(|_| !known.is(UrlRecord::DOUBTED))
        else {
            return Ok(());
        };
        let visited = Time::from_seconds(known.visited);
        // A time in the future would be news at every visit. A little of that is only a clock that is off.
        let is_news =
            |lastmod: &Time| *lastmod > visited && *lastmod <= now + Duration::from_mins(10);
        if link
            .attribute("lastmod")
            .and_then(parse_w3c)
            .filter(is_news)
            .is_some()
        {
            let appointment = DueRevisit {
                key,
                stamp: known.stamp,
                prompted: true,
            };
            let due = visited + Duration::from_secs(1) + intervals.min;
            self.ledger
                .revisits
                .timetable
                .plan(&mut self.store, appointment, due, now)?;
        }
        Ok(())
    }

    fn if_valid(&mut self, appointment: DueRevisit) -> Result<Option<UrlRecord>> {
        let has_result = |known: &UrlRecord| {
            matches!(
                known.state,
                UrlState::Fetched | UrlState::Redirected | UrlState::Failed
            )
        };
        Ok(self.seen.get(appointment.key)?.filter(|known| {
            known.stamp == appointment.stamp
                && has_result(known)
                && self.owns(appointment.key.partition())
        }))
    }

    /// Returns when to call again.
    pub(super) fn order_recall(&mut self, now: Time) -> Result<Option<Time>> {
        self.keep_recrawl_current(now);
        if self.ledger.revisits.ordered || self.is_inheriting() {
            return Ok(None);
        }
        let mut more = false;
        for to_plan in [false, true] {
            if self.ledger.revisits.out.is_none() {
                more |= self.gather_appointments(to_plan, now)?;
            }
        }
        let Some((appointments, to_plan)) = self.ledger.revisits.out.clone() else {
            let next = self
                .ledger
                .revisits
                .timetable
                .next_time()
                .filter(|_| self.policy.recrawl.is_some());
            return Ok(if more { Some(now) } else { next });
        };
        let mut places = Vec::new();
        for appointment in appointments {
            places.push(
                self.seen
                    .get(appointment.key)?
                    .and_then(|known| known.place),
            );
        }
        self.ledger.revisits.ordered = true;
        self.orders
            .push(Command::Recall(LoadRevisits { places, to_plan }));
        Ok(None)
    }

    fn keep_recrawl_current(&mut self, now: Time) {
        let (Some(intervals), revisits) = (self.policy.recrawl, &mut self.ledger.revisits) else {
            return;
        };
        let planners = (intervals, self.ledger.digests.recrawlers);
        if revisits.planned_by.replace(planners) != Some(planners) {
            revisits.timetable.unplan();
        }
        if revisits
            .uncaptured_sought_at
            .is_none_or(|at| now >= at + SEEK_UNCAPTURED)
        {
            revisits.uncaptured_sought_at = Some(now);
            self.ledger.reviews.ask_for_uncaptured();
            self.ledger
                .reviews
                .ask(&[RefusalCause::Robots], now, Duration::ZERO);
        }
    }

    /// Returns whether it stopped with more to look at.
    fn gather_appointments(&mut self, to_plan: bool, now: Time) -> Result<bool> {
        let (mut appointments, recrawls) = (Vec::new(), self.policy.recrawl.is_some());
        let mut looks = 0..LOOKS_PER_POLL;
        while appointments.len() < RECALL_BATCH && looks.next().is_some() {
            let (timetable, store) = (&mut self.ledger.revisits.timetable, &mut self.store);
            let is_called = !to_plan && timetable.has_called();
            let next = match () {
                () if is_called => timetable.next_called(store)?,
                () if !recrawls => None,
                () if to_plan => timetable.next_unplanned(store)?,
                () => timetable.next_due(store, now)?,
            };
            let Some(appointment) = next else { break };
            match self.if_valid(appointment)? {
                // After a kill or a repair, a refresh calls all pages again.
                Some(known) if is_called && self.refresh.has_visited(&known) => {
                    self.ledger
                        .revisits
                        .timetable
                        .add(&mut self.store, appointment)?;
                }
                Some(_) => appointments.push(appointment),
                None => {}
            }
        }
        self.ledger.revisits.out = (!appointments.is_empty()).then_some((appointments, to_plan));
        Ok(looks.is_empty())
    }

    /// One for each place of the recall, or `None` if the capture could not be read.
    pub fn recalled(&mut self, results: Vec<Option<Revisit>>, now: Time) -> Result<()> {
        self.ledger.revisits.ordered = false;
        let Some((appointments, to_plan)) = self.ledger.revisits.out.take() else {
            return Ok(());
        };
        for (appointment, result) in appointments.into_iter().zip(results) {
            let (Some(known), Some(Revisit { mut link, interval })) =
                (self.if_valid(appointment)?, result)
            else {
                continue;
            };
            let (timetable, Some(previous)) =
                (&mut self.ledger.revisits.timetable, &mut link.previous)
            else {
                continue;
            };
            match self.policy.recrawl {
                _ if !to_plan => {
                    previous.prompted = appointment.prompted;
                    self.enqueue(self.policy.partitioner.url_id(&link.url), link, known);
                }
                Some(Intervals { min, start, max }) => {
                    let interval = interval
                        .or(previous.history.last_interval())
                        .unwrap_or(start)
                        .clamp(min, max);
                    // A visit that failed left no capture.
                    let since = previous
                        .history
                        .latest()
                        .at
                        .max(Time::from_seconds(known.visited))
                        .min(now);
                    timetable.plan(&mut self.store, appointment, since + interval, now)?;
                }
                None => timetable.add(&mut self.store, appointment)?,
            }
        }
        Ok(())
    }
}

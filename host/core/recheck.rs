//! Reviews the journal for URLs to take up again.
//!
//! Held URLs are kept nowhere else, so holding one costs only its journal line and its fingerprint.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::{JournalEvent, RefusalCause};
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use crate::Core;
use crate::admit::{UrlRecord, UrlState};
use crate::control::Release;
use crate::frontier::Permission;

/// How often depths are passed on while URLs are held for theirs.
const LOWERING_INTERVAL: Duration = Duration::from_secs(30);

/// One pass over the journal.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RecheckPass {
    /// Where it starts.
    pub from: u64,
    causes: Vec<RefusalCause>,
    releases: Vec<Release>,
    uncaptured: bool,
    lowered_from: Option<u64>,
    unread_from: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Recheck {
    pub causes: Vec<RefusalCause>,
    pub unread: bool,
    /// URLs that never gave a reply, or were pruned, are to be tried again.
    uncaptured: bool,
    pub releases: Vec<Release>,
    /// A review starts then, or sooner if there is nothing else to do.
    due: Option<Time>,
    /// Offsets before the first such event that no review has dealt with.
    pub lowered_from: Option<u64>,
    pub unread_from: Option<u64>,
    running: Option<RecheckPass>,
    /// The number of pages when the filters were last asked again for want of other work.
    #[serde(skip)]
    unjudged_asked_at: Option<u64>,
}

impl Recheck {
    pub fn ask(&mut self, causes: &[RefusalCause], now: Time, within: Duration) {
        self.causes.retain(|cause| !causes.contains(cause));
        self.causes.extend(causes);
        self.due = Some(self.due.unwrap_or(now + within).min(now + within));
    }

    pub fn ask_for_unread(&mut self, now: Time) {
        self.unread = true;
        self.ask(&[], now, Duration::ZERO);
    }

    /// With whichever review comes next.
    pub fn ask_for_unread_later(&mut self) {
        self.unread = true;
    }

    pub fn ask_for_uncaptured(&mut self) {
        self.uncaptured = true;
        self.ask(&[], Time(0), Duration::ZERO);
    }

    /// A review that was cut short starts over.
    pub fn restart(&mut self) {
        let Some(review) = self.running.take() else {
            return;
        };
        self.ask(&review.causes, Time(0), Duration::ZERO);
        self.releases.extend(review.releases);
        self.uncaptured |= review.uncaptured;
        self.unread |= review.unread_from.is_some();
        self.lowered_from = review.lowered_from.or(self.lowered_from);
        self.unread_from = review.unread_from.or(self.unread_from);
    }
}

impl Core {
    /// Whether some URL has a result but no capture to revisit it by.
    pub(super) fn has_uncaptured(&self) -> bool {
        self.seen.failed() + self.ledger.totals.pruned > 0
    }

    pub(super) fn review_may_be_due(&self) -> bool {
        let Recheck {
            due,
            running,
            lowered_from,
            ..
        } = &self.ledger.reviews;
        due.is_some()
            || running.is_some()
            || lowered_from.is_some() && self.seen.holds(RefusalCause::Depth)
    }

    /// A review that is due, if there is anything for it to find. Ask just before a commit and start
    /// reading once that is on disk, then call `review_ended`.
    pub fn next_review(&mut self, now: Time) -> Option<RecheckPass> {
        let (idle, at_limit, pages) = (
            self.is_idle(),
            self.is_at_page_limit(),
            self.ledger.totals.pages,
        );
        let has_uncaptured = self.has_uncaptured();
        let reviews = &mut self.ledger.reviews;
        let too_deep = reviews.lowered_from.is_some() && self.seen.holds(RefusalCause::Depth);
        if too_deep {
            reviews.ask(&[], now, LOWERING_INTERVAL);
        }
        if reviews.running.is_some()
            || at_limit
            || !reviews.due.is_some_and(|due| idle || due <= now)
        {
            return None;
        }
        let mut causes = std::mem::take(&mut reviews.causes);
        // A filter that never answers must not keep the crawl from ending.
        let new_filters = causes.contains(&RefusalCause::Filter);
        if idle
            && self.seen.holds(RefusalCause::Unjudged)
            && reviews.unjudged_asked_at.replace(pages) == Some(pages)
        {
            causes.retain(|cause| *cause != RefusalCause::Unjudged || new_filters);
        }
        reviews.due = None;
        let (releases, unread) = (
            std::mem::take(&mut reviews.releases),
            std::mem::take(&mut reviews.unread),
        );
        let (lowered_from, unread_from) = (
            reviews.lowered_from.take_if(|_| too_deep),
            reviews.unread_from.take_if(|_| unread),
        );
        let held = self
            .seen
            .reasons()
            .filter(|reason| causes.contains(&reason.cause))
            .map(|reason| reason.since);
        let uncaptured = std::mem::take(&mut reviews.uncaptured) && has_uncaptured;
        let from = held
            .chain(lowered_from)
            .chain(unread_from)
            .chain(uncaptured.then_some(0))
            .min()?;
        reviews.running = Some(RecheckPass {
            from,
            causes,
            releases,
            uncaptured,
            lowered_from,
            unread_from,
        });
        reviews.running.clone()
    }

    pub fn review(&mut self, review: &RecheckPass, event: JournalEvent, now: Time) -> Result<()> {
        let is_foreign = |url: &str| {
            self.share.is_some()
                && !self.owns(self.policy.partitioner.host_id_of_url(url).partition())
        };
        match event {
            JournalEvent::Refused { link, .. }
            | JournalEvent::Failed { link, .. }
            | JournalEvent::Pruned { link, .. }
                if is_foreign(&link.url) => {}
            JournalEvent::Lowered { url, .. } | JournalEvent::Unread { url, .. }
                if is_foreign(&url) => {}
            JournalEvent::Refused { link, cause, .. } if review.causes.contains(&cause) => {
                let id = self.policy.partitioner.url_id(&link.url);
                let Some(mut known) = self.seen.get(id.key)? else {
                    return Ok(());
                };
                if self.seen.cause_of(known.state) != Some(cause) {
                    return Ok(());
                }
                if cause == RefusalCause::Robots {
                    match self.permission(id.host, &link.parts(), now)? {
                        Permission::Forbidden => return Ok(()),
                        Permission::Unknown if self.recheck_robots(id.host, &link, now)? => {
                            return Ok(());
                        }
                        _ => {}
                    }
                }
                if RefusalCause::TRAPS.contains(&cause)
                    && review.releases.iter().any(|it| it.covers(&link, &known))
                {
                    known.mark(UrlRecord::RELEASED);
                    known.stale = 0;
                }
                self.admit(id, link, known)?;
            }
            JournalEvent::Lowered { url, depth, .. } if review.lowered_from.is_some() => {
                let key = self.policy.partitioner.url_id(&url).key;
                // If it was lowered again, that has its own event.
                if let Some(known) = self.seen.get(key)?.filter(|known| known.depth == depth) {
                    self.ask_for_reread(key, known);
                }
            }
            JournalEvent::Failed { link, .. } | JournalEvent::Pruned { link, .. }
                if review.uncaptured =>
            {
                let id = self.policy.partitioner.url_id(&link.url);
                let lacks_capture = |it: &UrlRecord| {
                    matches!(it.state, UrlState::Failed | UrlState::Fetched) && it.place.is_none()
                };
                if let Some(known) = self.seen.get(id.key)?.filter(lacks_capture) {
                    self.enqueue(id, link, known);
                }
            }
            JournalEvent::Unread { url, .. } if review.unread_from.is_some() => {
                let key = self.policy.partitioner.url_id(&url).key;
                self.seen
                    .get(key)?
                    .into_iter()
                    .for_each(|known| self.ask_for_reread(key, known));
            }
            _ => {}
        }
        Ok(())
    }

    pub fn review_ended(&mut self) {
        self.ledger.reviews.running = None;
        self.load.rechecked.clear();
        self.met.clear();
    }
}

//! Brings the state up to date with the journal, at a start or in a repair.

use anyhow::Result;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{CaptureLocation, Link, LinkKind};
use crawlhost_util::clock::{Time, parse_w3c};

use crate::Core;
use crate::admit::{UrlRecord, UrlState};

impl Core {
    /// Applies a journal event that the state may not reflect yet. Applying one twice does no harm.
    /// `offset` is where its frame starts.
    pub fn replay(&mut self, event: JournalEvent, offset: u64, now: Time) -> Result<()> {
        let reviews = &mut self.ledger.reviews;
        match event {
            JournalEvent::Seed(url) => self.add_seed(url, now)?,
            JournalEvent::Failed { link, .. } => {
                let id = self.policy.partitioner.url_id(&link.url);
                if self
                    .seen
                    .get(id.key)?
                    .is_none_or(|known| known.place.is_none())
                {
                    self.fail(id, &link, now)?;
                    self.plan(id.host, now)?;
                }
            }
            JournalEvent::Refused {
                link,
                cause,
                detail,
            } => {
                let id = self.policy.partitioner.url_id(&link.url);
                let mut known = self.seen.get(id.key)?.unwrap_or(UrlRecord::new(&link));
                known.note(offset);
                // One that is queued will meet the rule again.
                if matches!(known.state, UrlState::Dropped | UrlState::Held(_)) {
                    let state = self.seen.held_for(cause, &detail, &link.url, offset);
                    self.seen.set(id.key, known, state);
                }
            }
            JournalEvent::Queued { link } => {
                let id = self.policy.partitioner.url_id(&link.url);
                let known = self.seen.get(id.key)?.unwrap_or(UrlRecord::new(&link));
                if matches!(known.state, UrlState::Dropped | UrlState::Held(_)) {
                    self.enqueue(id, link, known);
                }
            }
            JournalEvent::Refresh { first_file } => self.replay_refresh(first_file),
            JournalEvent::Refreshed { .. } => self.replay_refreshed(),
            JournalEvent::Closed { host, until } => {
                if let Some(until) = parse_w3c(&until).filter(|until| *until > now) {
                    self.frontier
                        .host(&self.store, self.policy.partitioner.host_id(&host))?
                        .pace
                        .close(until, now);
                }
            }
            JournalEvent::Terms { url, terms, .. } => self.keep_terms(&url, &terms)?,
            JournalEvent::Control(action) => self.apply(&action, offset, now)?,
            JournalEvent::Pruned { link, place } => self.forget_capture(&link, place)?,
            JournalEvent::Lowered { .. } => drop(reviews.lowered_from.get_or_insert(offset)),
            JournalEvent::Unread { .. } => drop(reviews.unread_from.get_or_insert(offset)),
            _ => {}
        }
        Ok(())
    }

    /// The URL stays fetched, so that only a revisit fetches it again.
    fn forget_capture(&mut self, link: &Link, place: CaptureLocation) -> Result<()> {
        let id = self.policy.partitioner.url_id(&link.url);
        let mut known = self.seen.get(id.key)?.unwrap_or(UrlRecord::new(link));
        if link.kind == LinkKind::Resource {
            known.place.take_if(|latest| *latest == place);
            self.seen.set(id.key, known, known.state);
        } else if known.place.is_none_or(|latest| latest == place) {
            known.place = None;
            self.settle(id, link, &mut known)?;
            self.seen.set(id.key, known, UrlState::Fetched);
            self.ledger.totals.pruned += 1;
        }
        Ok(())
    }

    /// The replay is over. What is held from here on is held under today's settings, and needs no review.
    pub fn replay_ended(&mut self) {
        let reviews = &mut self.ledger.reviews;
        reviews.causes.retain(|cause| self.seen.holds(*cause));
        reviews.unread &= reviews.unread_from.is_some();
    }
}

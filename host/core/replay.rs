//! Brings the state up to date with the journal, at a start or in a repair.

use super::Core;
use crate::admit::{Known, State};
use crate::archive::Place;
use crate::archive::journal::Event;
use crate::clock::{Time, parse_w3c};
use crate::link::{HostId, Kind, Link, UrlId};
use anyhow::Result;

impl Core {
    /// Applies a journal event that the state may not reflect yet. Applying one twice does no harm.
    /// `offset` is where its frame starts.
    pub fn replay(&mut self, event: Event, offset: u64, now: Time) -> Result<()> {
        let reviews = &mut self.ledger.reviews;
        match event {
            Event::Seed(url) => self.add_seed(url, now)?,
            Event::Failed { link, .. } => {
                let id = UrlId::of(&link.url);
                if self.seen.get(id.key)?.is_none_or(|known| known.place.is_none()) {
                    self.fail(id, &link, now)?;
                    self.plan(id.host, now)?;
                }
            }
            Event::Refused { link, cause, detail } => {
                let id = UrlId::of(&link.url);
                let mut known = self.seen.get(id.key)?.unwrap_or(Known::new(&link));
                known.note(offset);
                // One that is queued will meet the rule again.
                if matches!(known.state, State::Dropped | State::Held(_)) {
                    let state = self.seen.held_for(cause, &detail, &link.url, offset);
                    self.seen.set(id.key, known, state);
                }
            }
            Event::Queued { link } => {
                let id = UrlId::of(&link.url);
                let known = self.seen.get(id.key)?.unwrap_or(Known::new(&link));
                if matches!(known.state, State::Dropped | State::Held(_)) {
                    self.enqueue(id, link, known);
                }
            }
            Event::Refresh { first_file } => self.replay_refresh(first_file),
            Event::Refreshed { .. } => self.replay_refreshed(),
            Event::Closed { host, until } => {
                if let Some(until) = parse_w3c(&until).filter(|until| *until > now) {
                    self.frontier.host(&self.store, HostId::of(&host))?.pace.close(until, now);
                }
            }
            Event::Terms { url, terms, .. } => self.keep_terms(&url, &terms)?,
            Event::Control(action) => self.apply(&action, offset, now)?,
            Event::Pruned { link, place } => self.forget_capture(&link, place)?,
            Event::Lowered { .. } => drop(reviews.lowered_from.get_or_insert(offset)),
            Event::Unread { .. } => drop(reviews.unread_from.get_or_insert(offset)),
            _ => {}
        }
        Ok(())
    }

    /// The URL stays fetched, so that only a revisit fetches it again.
    fn forget_capture(&mut self, link: &Link, place: Place) -> Result<()> {
        let id = UrlId::of(&link.url);
        let mut known = self.seen.get(id.key)?.unwrap_or(Known::new(link));
        if link.kind == Kind::Resource {
            known.place.take_if(|latest| *latest == place);
            self.seen.set(id.key, known, known.state);
        } else if known.place.is_none_or(|latest| latest == place) {
            known.place = None;
            self.settle(id, link, &mut known)?;
            self.seen.set(id.key, known, State::Fetched);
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

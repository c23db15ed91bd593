//! `--refresh`: one more visit to every page.
//!
//! Its start and its end are in the journal. So it goes on after a kill at any moment, and after `repair`.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::{JournalEvent, RefusalCause};
use crawlhost_state::{Db, Keyspace};
use crawlhost_util::clock::Time;

use crate::Core;
use crate::admit::UrlRecord;
use crate::seeds::{SeedResults, Task};

#[derive(Default)]
pub(super) struct Refresh {
    /// Of the refresh that has not ended: the archive file that its captures start in.
    first_file: Option<u32>,
    /// If this run was asked for one while an earlier one had not ended: the run's first file, and the count of
    /// revisits at its start. Should nothing be left of the earlier one, a new one is made.
    asked_again: Option<(u32, u64)>,
}

fn key() -> Vec<u8> {
    Keyspace::Checkpoint.key(&[b"refresh"])
}

impl Refresh {
    pub fn open(store: &Db) -> Result<Self> {
        Ok(Self {
            first_file: store.load(&key())?.flatten(),
            asked_again: None,
        })
    }

    pub fn commit(&self, store: &mut Db) -> Result<()> {
        store.save(key(), &self.first_file)
    }

    pub fn has_visited(&self, known: &UrlRecord) -> bool {
        known
            .place
            .zip(self.first_file)
            .is_some_and(|(place, first_file)| place.file >= first_file)
    }
}

impl Core {
    pub(super) fn replay_refresh(&mut self, first_file: u32) {
        self.refresh.first_file.get_or_insert(first_file);
    }

    pub(super) fn replay_refreshed(&mut self) {
        self.refresh.first_file = None;
        self.ledger.revisits.refreshing = false;
    }

    /// Call once the state has caught up, to start the refresh that the journal has, or to go on with it. `asked` is
    /// this run's first archive file, if the run was given the flag. Returns whether an earlier run began it.
    pub fn take_up_refresh(&mut self, asked: Option<u32>) -> Result<bool> {
        let is_called = self.ledger.revisits.refreshing;
        if self.refresh.first_file.is_none() && !is_called {
            return Ok(false);
        }
        let is_earlier = is_called || self.refresh.first_file != asked;
        self.refresh.asked_again = asked
            .filter(|_| is_earlier)
            .map(|file| (file, self.ledger.totals.revisits));
        self.seeds = SeedResults::new(if is_earlier {
            Task::RestOfRefresh
        } else {
            Task::Refresh
        });
        if !is_called {
            self.call_all()?;
        }
        Ok(is_earlier)
    }

    fn call_all(&mut self) -> Result<()> {
        self.ledger.revisits.call_all(&mut self.store)?;
        self.ledger.reviews.ask_for_uncaptured();
        self.ledger
            .reviews
            .ask(&[RefusalCause::Robots], Time(0), Duration::ZERO);
        Ok(())
    }

    /// Call after each poll of a run that fetches.
    pub fn end_refresh_if_done(&mut self) -> Result<()> {
        // A recrawl may never be idle, and a refresh that seemed unfinished would swallow the next.
        if !self.ledger.revisits.refreshing || !self.is_idle() && self.policy.recrawl.is_none() {
            return Ok(());
        }
        self.ledger.revisits.refreshing = false;
        self.events.extend(
            self.refresh
                .first_file
                .take()
                .map(|first_file| JournalEvent::Refreshed { first_file }),
        );
        let revisits = self.ledger.totals.revisits;
        if let Some((first_file, _)) = self
            .refresh
            .asked_again
            .take()
            .filter(|(_, before)| *before == revisits)
            && self.ledger.totals.troubles.is_empty()
        {
            self.refresh.first_file = Some(first_file);
            self.events.push(JournalEvent::Refresh { first_file });
            self.seeds = SeedResults::new(Task::Refresh);
            self.call_all()?;
        }
        Ok(())
    }
}

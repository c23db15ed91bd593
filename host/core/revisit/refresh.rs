//! `--refresh`: one more visit to every page.
//!
//! Its start and its end are in the journal. So it goes on after a kill at any moment, and after
//! `repair`.

use anyhow::Result;
use crawlhost_model::journal::JournalEvent;
use crawlhost_state::{Db, Keyspace};

use super::recrawl::Recrawl;
use crate::admission::Admission;
use crate::admission::seeds::{RunGoal, SeedResults};
use crate::context::Context;

pub struct Refresh {
    /// For a refresh that has not ended, the archive file in which its captures start.
    first_file: Option<u32>,
    follow_up: Option<FollowUp>,
}

/// A refresh that this run was asked for while an earlier one had not ended. It starts only if
/// the earlier one turns out to have nothing left to do.
struct FollowUp {
    first_file: u32,
    revisits_at_start: u64,
}

fn key() -> Vec<u8> {
    Keyspace::Meta.key(&[b"refresh"])
}

impl Refresh {
    pub fn open(db: &Db) -> Result<Self> {
        Ok(Self {
            first_file: db.load(&key())?.flatten(),
            follow_up: None,
        })
    }

    pub fn commit(&self, db: &mut Db) -> Result<()> {
        db.save(key(), &self.first_file)
    }

    pub fn first_file(&self) -> Option<u32> {
        self.first_file
    }

    pub fn replay_start(&mut self, first_file: u32) {
        self.first_file.get_or_insert(first_file);
    }

    pub fn replay_end(&mut self, recrawl: &mut Recrawl) {
        self.first_file = None;
        recrawl.set_refreshing(false);
    }

    /// Starts the refresh that the journal has, or goes on with it. Returns whether an earlier
    /// run began it. `requested` is this run's first archive file, if the run was given the flag.
    pub fn resume(
        &mut self,
        requested: Option<u32>,
        recrawl: &mut Recrawl,
        admission: &mut Admission,
        cx: &mut Context,
    ) -> Result<bool> {
        if self.first_file.is_none() && !recrawl.is_refreshing() {
            return Ok(false);
        }
        let is_from_earlier_run = recrawl.is_refreshing() || self.first_file != requested;
        if is_from_earlier_run {
            self.follow_up = requested.map(|first_file| FollowUp {
                first_file,
                revisits_at_start: cx.totals.revisits,
            });
            *admission.seeds_mut() = SeedResults::new(RunGoal::RestOfRefresh);
        } else {
            *admission.seeds_mut() = SeedResults::new(RunGoal::Refresh);
        }
        if !recrawl.is_refreshing() {
            recrawl.start_refresh(cx)?;
        }
        Ok(is_from_earlier_run)
    }

    pub fn end(
        &mut self,
        recrawl: &mut Recrawl,
        admission: &mut Admission,
        cx: &mut Context,
    ) -> Result<()> {
        recrawl.set_refreshing(false);
        if let Some(first_file) = self.first_file.take() {
            cx.events.push(JournalEvent::Refreshed { first_file });
        }
        let Some(follow_up) = self.follow_up.take() else {
            return Ok(());
        };
        let had_nothing_left = cx.totals.revisits == follow_up.revisits_at_start
            && cx.totals.example_failures.is_empty();
        if had_nothing_left {
            let first_file = follow_up.first_file;
            self.first_file = Some(first_file);
            cx.events.push(JournalEvent::Refresh { first_file });
            *admission.seeds_mut() = SeedResults::new(RunGoal::Refresh);
            recrawl.start_refresh(cx)?;
        }
        Ok(())
    }
}

//! The part of a round that is about who has what.

use anyhow::Result;
use crawlhost_engine::driver::{CrawlHandle, Stopped};
use crawlhost_model::journal::Action;
use crawlhost_util::format::count;

use super::jobs::BackgroundJob;
use super::{Node, jobs};
use crate::checkpoint::ONE_TRY;
use crate::{assignment, lease, segment};

impl Node {
    pub(super) fn dismiss_the_dead(&mut self) -> Result<()> {
        for term in self.watch.evict(&self.nats, &self.roster, &self.lease)? {
            let mut token = None;
            self.roster = self.nats.amend(|roster| {
                token = roster.members.get(&term).map(|member| member.token);
                let Some(member) = roster.members.get(&term) else {
                    return Ok(false);
                };
                // It may have died between entering its checkpoint here and marking it in the store.
                member
                    .checkpoint
                    .into_iter()
                    .try_for_each(|(sequence, number)| {
                        self.depot.confirm(sequence, number, ONE_TRY)
                    })?;
                roster.dismiss(term);
                Ok(true)
            })?;
            if let Some(token) = token {
                tracing::warn!(
                    "node {term} has not renewed its lease, so its hosts go to the others"
                );
                lease::forget(&self.nats, token)?;
            }
        }
        Ok(())
    }

    /// It goes by what the roster says that it has, so a claim that seemed to fail is taken up all the same.
    pub(super) fn move_partitions(&mut self, remote: &CrawlHandle) -> Result<()> {
        match BackgroundJob::result(&mut self.takeover) {
            Some(Err(error)) if error.is::<Stopped>() => return Err(error),
            Some(Err(error)) => self.fate = Some(Err(error.context("cannot take partitions over"))),
            Some(Ok(())) if std::mem::take(&mut self.release) => {
                remote.tell(|core, now| core.steer(Action::Release(None), now))?;
            }
            Some(Ok(())) | None => {}
        }
        // One that is on its way out hands everything over at once, as it ends.
        if self.takeover.is_some() || self.fate.is_some() || self.member()?.is_leaving {
            return Ok(());
        }
        let (term, share) = (self.term, assignment::share_of(&self.roster, self.term));
        let surplus = self.owned - share;
        if !surplus.is_empty() {
            remote.tell(move |core, now| core.surrender(surplus, now))?;
            self.owned = self.owned - surplus;
        }
        if self
            .roster
            .free
            .iter()
            .any(|lot| !(lot.partitions & share).is_empty())
        {
            self.roster = self
                .nats
                .amend(|roster| Ok(roster.claim(term, assignment::share_of(roster, term))))?;
        }
        let lot = self.member()?.lot.clone();
        let new = lot.partitions - self.held;
        if !new.is_empty() {
            let since = self.roster.refresh_since;
            remote.tell(move |core, _| {
                core.refresh_since(since);
                Ok(())
            })?;
            (!self.quiet)
                .then(|| tracing::info!("Taking over {}.", count(new.len().into(), "partition")));
            self.takeover = Some(jobs::take_over(
                new,
                lot.chain,
                self.depot.bucket.clone(),
                remote.clone(),
                &self.folder,
            )?);
            (self.owned, self.held) = (self.owned | new, self.held | new);
        }
        Ok(())
    }

    pub(super) fn keep_chain_short(&mut self) -> Result<()> {
        if let Some(result) = BackgroundJob::result(&mut self.merge) {
            // Its sources may have been released and merged away by another node.
            self.merged = result
                .inspect_err(|error| tracing::warn!("cannot merge checkpoints: {error:#}"))
                .ok();
        }
        if let Some((sources, built)) = &self.merged {
            self.roster = self.nats.amend(|roster| {
                let chain = roster
                    .members
                    .get_mut(&self.term)
                    .map(|member| &mut member.lot.chain);
                Ok(chain.is_some_and(|chain| chain.replace(sources, built.id, built.size)))
            })?;
            // A piece gets into a chain only from another, or when it is new. So one that is in none is of no more use.
            let is_needed = |id: &u64| {
                self.roster
                    .lots()
                    .any(|lot| lot.chain.pieces().iter().any(|piece| piece.id == *id))
            };
            let unused = sources
                .iter()
                .map(|piece| piece.id)
                .chain([built.id])
                .filter(|id| !is_needed(id));
            unused
                .into_iter()
                .try_for_each(|id| self.depot.bucket.remove(&segment::name(id), ONE_TRY))?;
            self.merged = None;
        }
        // A takeover is reading pieces that a merge would remove.
        if self.merge.is_none()
            && self.takeover.is_none()
            && let Some(sources) = self.member()?.lot.chain.to_merge()
        {
            self.merge = Some(jobs::merge(
                sources.to_vec(),
                self.depot.bucket.clone(),
                &self.folder,
            )?);
        }
        Ok(())
    }
}

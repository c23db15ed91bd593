//! The one value that says who has which partitions, and where their state is. It changes only by compare-and-set.
//!
//! Invariant: each partition is in exactly one lot, a member's or a free one, and that lot's chain has all of its state.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use anyhow::{Context, Result, ensure};
use crawlhost_core::{NodeActivity, Totals, UrlCounts};
use crawlhost_model::journal::Action;
use crawlhost_model::link::{Partitioner, Partitions};
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use crate::segment_list::SegmentList;

const FORMAT: u32 = 1;
const ORDERS_KEPT: usize = 256;

/// The number of one node's one run. It is never used again, and so fences off a node that was given up for dead.
pub type FencingToken = u64;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Assignment {
    pub partitions: Partitions,
    pub chain: SegmentList,
    /// For `status`.
    pub counts: UrlCounts,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Member {
    /// Chosen by the node, which then knows whether a write that timed out has made it a member.
    pub token: u64,
    pub region: Option<String>,
    /// Its mailbox. The next to join gets the lowest that is not in use.
    pub slot: u64,
    pub lot: Assignment,
    /// It takes on nothing more.
    pub is_leaving: bool,
    /// The numbers of the archive file that it writes, and of its next.
    pub files: [u32; 2],
    /// The orders that it has carried out.
    pub heard: u64,
    /// The rest is as of its last checkpoint, which has this sequence and file number.
    pub checkpoint: Option<(u64, u32)>,
    pub totals: Totals,
    /// With the orders that it had carried out by then.
    pub activity: (NodeActivity, u64),
    /// Pages that it may fetch beyond its totals.
    pub allowance: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ClusterState {
    format: u32,
    pub store: String,
    /// What all nodes go by, in TOML. Empty until the first has joined.
    pub settings: String,
    pub max_pages: Option<u64>,
    pub zones: Partitioner,
    pub refresh_since: Option<Time>,
    pub paused: bool,
    pub blocked: BTreeSet<String>,
    /// How many there have been, and the latest, each with the node that has carried it out already.
    pub order_count: u64,
    orders: VecDeque<(Option<FencingToken>, Action)>,

    pub members: BTreeMap<FencingToken, Member>,
    pub free: Vec<Assignment>,
    /// How often the crawl has run out of work. Each node ends when this moves on.
    pub endings: u64,
    /// No node has joined since it last did.
    #[serde(default)]
    pub has_ended: bool,
    stops: u64,
    /// Of the terms that are over.
    past: Totals,
    pub slots: u64,
    terms: FencingToken,
    files: u32,
    pub checkpoints: u64,
}

impl Assignment {
    fn split_off(&mut self, partitions: Partitions) -> Self {
        let partitions = partitions & self.partitions;
        self.partitions = self.partitions - partitions;
        let counts = if self.partitions.is_empty() {
            std::mem::take(&mut self.counts)
        } else {
            UrlCounts::default()
        };
        Self {
            partitions,
            chain: self.chain.split_off(partitions),
            counts,
        }
    }
}

impl ClusterState {
    pub fn new() -> Self {
        Self {
            format: FORMAT,
            free: vec![Assignment {
                partitions: Partitions::ALL,
                ..Assignment::default()
            }],
            ..Self::default()
        }
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let Version { format } =
            serde_json::from_slice(json).context("the crawl's roster in NATS is damaged")?;
        ensure!(
            format <= FORMAT,
            "the crawl is in format {format}, and this crawlhost has format {FORMAT}; upgrade it"
        );
        serde_json::from_slice(json).context("the crawl's roster in NATS is damaged")
    }

    pub fn next_file(&mut self) -> u32 {
        self.files += 1;
        self.files
    }

    pub fn term_of(&self, token: u64) -> Option<FencingToken> {
        self.members
            .iter()
            .find(|(_, member)| member.token == token)
            .map(|(term, _)| *term)
    }

    pub fn enrol(&mut self, token: u64, region: Option<String>) {
        let slot = (0..)
            .find(|slot| self.members.values().all(|member| member.slot != *slot))
            .unwrap_or_default();
        (self.terms, self.slots) = (self.terms + 1, self.slots.max(slot + 1));
        self.has_ended = false;
        let (files, heard) = ([self.next_file(), self.next_file()], self.order_count);
        self.members.insert(
            self.terms,
            Member {
                token,
                region,
                slot,
                files,
                heard,
                ..Member::default()
            },
        );
    }

    /// Its partitions are free from here on, so it must have stopped fetching.
    pub fn dismiss(&mut self, term: FencingToken) {
        if let Some(member) = self.members.remove(&term) {
            self.past.add(&member.totals);
            self.free
                .extend((!member.lot.partitions.is_empty()).then_some(member.lot));
        }
    }

    /// Gives a member those of these that are free. Returns whether there were any.
    pub fn claim(&mut self, term: FencingToken, wanted: Partitions) -> bool {
        let Some(Member {
            lot: own, activity, ..
        }) = self.members.get_mut(&term)
        else {
            return false;
        };
        let before = own.partitions;
        for taken in self.free.iter_mut().map(|lot| lot.split_off(wanted)) {
            own.partitions = own.partitions | taken.partitions;
            own.chain.append(taken.chain);
        }
        self.free.retain(|lot| !lot.partitions.is_empty());
        activity.0 = if own.partitions == before {
            activity.0
        } else {
            NodeActivity::Busy
        };
        own.partitions != before
    }

    pub fn release(&mut self, term: FencingToken, partitions: Partitions) {
        let released = self
            .members
            .get_mut(&term)
            .map(|member| member.lot.split_off(partitions));
        self.free
            .extend(released.filter(|lot| !lot.partitions.is_empty()));
    }

    pub fn holder_of(&self, partition: u16) -> Option<(FencingToken, &Member)> {
        self.members
            .iter()
            .map(|(term, member)| (*term, member))
            .find(|(_, it)| it.lot.partitions.has(partition))
    }

    pub fn lots(&self) -> impl Iterator<Item = &Assignment> {
        self.members
            .values()
            .map(|member| &member.lot)
            .chain(&self.free)
    }

    /// As of the checkpoints, but for the members that `is_counted` turns down.
    pub fn totals(&self, is_counted: impl Fn(FencingToken) -> bool) -> Totals {
        let mut totals = self.past.clone();
        self.members
            .iter()
            .filter(|(term, _)| is_counted(**term))
            .for_each(|(_, member)| totals.add(&member.totals));
        totals
    }

    fn pages_left(&self) -> u64 {
        self.max_pages
            .unwrap_or(0)
            .saturating_sub(self.totals(|_| true).pages)
    }

    /// Those of the limit that are neither fetched nor promised to another member.
    pub fn pages_for(&self, term: FencingToken) -> u64 {
        let others = self
            .members
            .iter()
            .filter(|(other, _)| **other != term)
            .map(|(_, member)| member.allowance);
        others.fold(self.pages_left(), u64::saturating_sub)
    }

    /// The pages by which a member that has `kept` some of its allowance can be topped up to an even share.
    pub fn grant(&self, term: FencingToken, kept: u64) -> u64 {
        let share = self.pages_left().div_ceil(self.members.len().max(1) as u64);
        self.pages_for(term).min(share).saturating_sub(kept)
    }

    /// How often all nodes have had to end. One that was away meanwhile must not carry on alone.
    pub fn halts(&self) -> u64 {
        self.endings + self.stops
    }

    pub fn is_at_page_limit(&self) -> bool {
        self.max_pages
            .is_some_and(|limit| self.totals(|_| true).pages >= limit)
    }

    /// Whether no checkpoint tells of work that could be done. There may still be some in the mail.
    pub fn is_at_rest(&self) -> bool {
        let rests = |(activity, heard): (NodeActivity, u64)| {
            heard == self.order_count
                && (activity == NodeActivity::Idle
                    || activity == NodeActivity::Halted && self.is_at_page_limit())
        };
        self.free.is_empty() && self.members.values().all(|member| rests(member.activity))
    }

    pub fn order(&mut self, done_by: Option<FencingToken>, action: Action) {
        match &action {
            Action::Pause | Action::Resume => self.paused = action == Action::Pause,
            Action::Block(domain) => _ = self.blocked.insert(domain.clone()),
            Action::Unblock(domain) => _ = self.blocked.remove(domain),
            Action::Stop => {
                self.stops += 1;
                self.members
                    .values_mut()
                    .for_each(|member| member.is_leaving = true);
            }
            _ => {}
        }
        self.order_count += 1;
        self.orders.push_back((done_by, action));
        (self.orders.len() > ORDERS_KEPT).then(|| self.orders.pop_front());
    }

    /// The order that follows so many, if there is one and it is still kept.
    pub fn order_after(&self, heard: u64) -> Option<&(Option<FencingToken>, Action)> {
        self.orders.get(
            self.orders
                .len()
                .checked_sub(usize::try_from(self.order_count.checked_sub(heard)?).ok()?)?,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allowances_never_add_up_to_more_than_the_limit_and_use_all_of_it() {
        let (mut roster, mut rng) = (
            ClusterState {
                max_pages: Some(1000),
                ..ClusterState::new()
            },
            fastrand::Rng::with_seed(1),
        );
        for token in 0..2000 {
            if roster.members.len() < 5 {
                roster.enrol(token, None);
            }
            let term = *rng.choice(roster.members.keys()).unwrap();
            let member = roster.members.get_mut(&term).unwrap();
            let used = rng.u64(..=member.allowance);
            (member.totals.pages, member.allowance) =
                (member.totals.pages + used, member.allowance - used);
            let kept = member.allowance;
            let granted = roster.grant(term, kept);
            roster.members.get_mut(&term).unwrap().allowance += granted;
            (rng.u8(..20) == 0).then(|| roster.dismiss(term));
            let promised: u64 = roster.members.values().map(|member| member.allowance).sum();
            assert!(roster.totals(|_| true).pages + promised <= 1000);
        }
        assert!(roster.is_at_page_limit());
    }
}

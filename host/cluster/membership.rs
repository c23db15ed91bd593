//! The cluster state: the one value in NATS that says which node owns which partitions, and where
//! their state is stored. It changes only by compare-and-set. Messages to users call it the roster.
//!
//! Invariant: each partition is in exactly one [`Assignment`], a member's or a free one, and that
//! assignment's segments hold all of the partition's state.
//!
//! The value is stored as JSON, so a field that is renamed needs `#[serde(rename)]`.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use anyhow::{Context, Result, ensure};
use crawlhost_core::{NodeActivity, Totals, UrlCounts};
use crawlhost_model::journal::Action;
use crawlhost_model::link::{Partitioner, Partitions};
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use crate::segment_list::SegmentList;

const FORMAT: u32 = 1;
const MAX_JSON_BYTES: usize = 64 << 20;
/// The length of the log of control actions.
const ACTIONS_KEPT: usize = 256;
const DAMAGED: &str = "the crawl's roster in NATS is damaged";

/// Identifies one run of one node. A number is never used again, so it fences off a node that was
/// given up for dead.
pub type FencingToken = u64;

/// A set of partitions, with the segments that hold their state.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Assignment {
    pub partitions: Partitions,
    #[serde(rename = "chain")]
    pub segments: SegmentList,
    /// The counts of the partitions' URLs, for `status`.
    pub counts: UrlCounts,
}

impl Assignment {
    /// Removes those of `partitions` that are in this assignment, and returns them as a new one.
    fn split_off(&mut self, partitions: Partitions) -> Self {
        let partitions = partitions & self.partitions;
        self.partitions = self.partitions - partitions;
        // Counts are not kept by partition, so they move only with the last of them.
        let counts = if self.partitions.is_empty() {
            std::mem::take(&mut self.counts)
        } else {
            UrlCounts::default()
        };
        Self {
            partitions,
            segments: self.segments.split_off(partitions),
            counts,
        }
    }
}

/// A node that has joined the cluster.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Member {
    /// The ID of the node's lease. The node chooses it, and so can tell whether a write that timed
    /// out has made it a member.
    #[serde(rename = "token")]
    pub lease_id: u64,
    pub region: Option<String>,
    /// The number of the node's mailbox. A node that joins gets the lowest that is not in use.
    #[serde(rename = "slot")]
    pub mailbox: u64,
    #[serde(rename = "lot")]
    pub assignment: Assignment,
    /// True once the node takes on no more partitions or messages.
    pub is_leaving: bool,
    /// The numbers of the archive file that the node is writing, and of its next.
    pub files: [u32; 2],
    /// The number of control actions that the node has applied.
    #[serde(rename = "heard")]
    pub actions_applied: u64,
    /// The sequence number and file number of the node's last checkpoint. The fields below are as
    /// of that checkpoint.
    pub checkpoint: Option<(u64, u32)>,
    pub totals: Totals,
    /// What the node was doing, and the number of control actions that it had applied by then.
    pub activity: (NodeActivity, u64),
    /// The pages that the node may fetch beyond its totals.
    pub allowance: u64,
}

/// Everything that the nodes of a crawl must agree on.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ClusterState {
    format: u32,
    /// The URL of the crawl's store.
    pub store: String,
    /// The settings that all nodes share, in TOML. Empty until the first node has joined.
    pub settings: String,
    pub max_pages: Option<u64>,
    #[serde(rename = "zones")]
    pub partitioner: Partitioner,
    /// When the `--refresh` that is under way began.
    pub refresh_since: Option<Time>,
    pub paused: bool,
    /// The domains that `ctl` has blocked.
    pub blocked: BTreeSet<String>,
    /// The number of control actions that there have ever been.
    #[serde(rename = "order_count")]
    pub action_count: u64,
    /// The latest control actions, each with the node that applied it before it was logged.
    #[serde(rename = "orders")]
    actions: VecDeque<(Option<FencingToken>, Action)>,

    pub members: BTreeMap<FencingToken, Member>,
    /// The assignments that no member owns.
    pub free: Vec<Assignment>,
    /// How often the crawl has run out of work. Each node exits when this grows.
    #[serde(rename = "endings")]
    pub finish_count: u64,
    /// True if no node has joined since the crawl last ran out of work.
    #[serde(default, rename = "has_ended")]
    pub is_finished: bool,
    /// How often the crawl has been told to stop.
    #[serde(rename = "stops")]
    stop_count: u64,
    /// The sum of the totals of all former members.
    #[serde(rename = "past")]
    former_totals: Totals,
    /// The number of mailboxes that have ever been in use.
    #[serde(rename = "slots")]
    pub mailbox_count: u64,
    /// The latest fencing token that was issued.
    #[serde(rename = "terms")]
    last_token: FencingToken,
    /// The latest archive file number that was issued.
    #[serde(rename = "files")]
    last_file: u32,
    /// The number of checkpoints so far, which is the sequence number of the latest.
    pub checkpoints: u64,
}

impl ClusterState {
    /// Returns the state of a crawl that has not begun, in which every partition is free.
    pub fn new() -> Self {
        let everything = Assignment {
            partitions: Partitions::ALL,
            ..Assignment::default()
        };
        Self {
            format: FORMAT,
            free: vec![everything],
            ..Self::default()
        }
    }

    /// Returns the bytes that NATS stores: JSON, compressed with zstd.
    pub fn encode(&self) -> Result<Vec<u8>> {
        Ok(zstd::bulk::compress(&serde_json::to_vec(self)?, 1)?)
    }

    /// Reverses [`Self::encode`]. Fails on a format from a later version of crawlhost.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let json = zstd::bulk::decompress(bytes, MAX_JSON_BYTES)?;
        let Version { format } = serde_json::from_slice(&json).context(DAMAGED)?;
        ensure!(
            format <= FORMAT,
            "the crawl is in format {format}, and this crawlhost has format {FORMAT}; upgrade it"
        );
        serde_json::from_slice(&json).context(DAMAGED)
    }

    /// Issues a new archive file number.
    pub fn allocate_file(&mut self) -> u32 {
        self.last_file += 1;
        self.last_file
    }

    /// Returns the member that has this lease.
    pub fn node_with_lease(&self, lease_id: u64) -> Option<FencingToken> {
        self.members
            .iter()
            .find(|(_, member)| member.lease_id == lease_id)
            .map(|(node, _)| *node)
    }

    /// Adds a member, with a new fencing token and no partitions.
    pub fn add_member(&mut self, lease_id: u64, region: Option<String>) {
        let mut mailbox = 0;
        while self.mailbox_owner(mailbox).is_some() {
            mailbox += 1;
        }
        self.mailbox_count = self.mailbox_count.max(mailbox + 1);
        self.last_token += 1;
        self.is_finished = false;
        let member = Member {
            lease_id,
            region,
            mailbox,
            files: [self.allocate_file(), self.allocate_file()],
            actions_applied: self.action_count,
            ..Member::default()
        };
        self.members.insert(self.last_token, member);
    }

    /// Removes a member. Its partitions are free from here on, so it must have stopped fetching.
    pub fn remove_member(&mut self, node: FencingToken) {
        if let Some(member) = self.members.remove(&node) {
            self.former_totals.add(&member.totals);
            self.add_free(member.assignment);
        }
    }

    /// Gives a member those of the `wanted` partitions that are free. Returns whether there were
    /// any.
    pub fn claim(&mut self, node: FencingToken, wanted: Partitions) -> bool {
        let Some(member) = self.members.get_mut(&node) else {
            return false;
        };
        let before = member.assignment.partitions;
        for free in &mut self.free {
            let taken = free.split_off(wanted);
            member.assignment.partitions = member.assignment.partitions | taken.partitions;
            member.assignment.segments.append(taken.segments);
        }
        self.free.retain(|free| !free.partitions.is_empty());
        let has_gained = member.assignment.partitions != before;
        if has_gained {
            member.activity.0 = NodeActivity::Busy;
        }
        has_gained
    }

    /// Frees some of a member's partitions.
    pub fn release(&mut self, node: FencingToken, partitions: Partitions) {
        if let Some(member) = self.members.get_mut(&node) {
            let released = member.assignment.split_off(partitions);
            self.add_free(released);
        }
    }

    fn add_free(&mut self, assignment: Assignment) {
        if !assignment.partitions.is_empty() {
            self.free.push(assignment);
        }
    }

    /// Returns the member that owns a partition, or `None` if the partition is free.
    pub fn owner_of(&self, partition: u16) -> Option<(FencingToken, &Member)> {
        self.members
            .iter()
            .find(|(_, member)| member.assignment.partitions.contains(partition))
            .map(|(node, member)| (*node, member))
    }

    /// Returns the member that has this mailbox.
    pub fn mailbox_owner(&self, mailbox: u64) -> Option<FencingToken> {
        self.members
            .iter()
            .find(|(_, member)| member.mailbox == mailbox)
            .map(|(node, _)| *node)
    }

    /// Returns every assignment: the members' and the free ones.
    pub fn assignments(&self) -> impl Iterator<Item = &Assignment> {
        self.members
            .values()
            .map(|member| &member.assignment)
            .chain(&self.free)
    }

    /// Sums the totals of all former members, and of the current ones that `is_counted` accepts, as
    /// of their last checkpoints.
    pub fn totals(&self, is_counted: impl Fn(FencingToken) -> bool) -> Totals {
        let mut totals = self.former_totals.clone();
        for (node, member) in &self.members {
            if is_counted(*node) {
                totals.add(&member.totals);
            }
        }
        totals
    }

    fn pages_fetched(&self) -> u64 {
        self.totals(|_| true).pages
    }

    /// Returns the pages left under the limit, or 0 if there is no limit.
    fn pages_left(&self) -> u64 {
        let limit = self.max_pages.unwrap_or(0);
        limit.saturating_sub(self.pages_fetched())
    }

    pub fn is_at_page_limit(&self) -> bool {
        self.max_pages
            .is_some_and(|limit| self.pages_fetched() >= limit)
    }

    /// Returns the pages under the limit that are neither fetched nor promised to another member.
    pub fn pages_available_to(&self, node: FencingToken) -> u64 {
        let mut available = self.pages_left();
        for (other, member) in &self.members {
            if *other != node {
                available = available.saturating_sub(member.allowance);
            }
        }
        available
    }

    /// Returns how many more pages to grant a member, to bring it up to an even share. `kept` is
    /// the unused allowance that it keeps.
    pub fn grantable_pages(&self, node: FencingToken, kept: u64) -> u64 {
        let even_share = self.pages_left().div_ceil(self.members.len().max(1) as u64);
        let target = self.pages_available_to(node).min(even_share);
        target.saturating_sub(kept)
    }

    /// Returns how often all nodes have had to exit. A node that was away meanwhile must not carry
    /// on alone.
    pub fn halt_count(&self) -> u64 {
        self.finish_count + self.stop_count
    }

    /// Returns whether the checkpoints show no work that could be done. Messages that are still in
    /// the queue may hold some.
    pub fn is_idle(&self) -> bool {
        let is_member_idle = |member: &Member| {
            let (activity, actions_applied) = member.activity;
            if actions_applied != self.action_count {
                return false;
            }
            match activity {
                NodeActivity::Busy => false,
                NodeActivity::Halted => self.is_at_page_limit(),
                NodeActivity::Idle => true,
            }
        };
        self.free.is_empty() && self.members.values().all(is_member_idle)
    }

    /// Logs a control action, for every node but `applied_by` to apply.
    pub fn log_action(&mut self, applied_by: Option<FencingToken>, action: Action) {
        match &action {
            Action::Pause => self.paused = true,
            Action::Resume => self.paused = false,
            Action::Block(domain) => {
                self.blocked.insert(domain.clone());
            }
            Action::Unblock(domain) => {
                self.blocked.remove(domain);
            }
            Action::Stop => {
                self.stop_count += 1;
                for member in self.members.values_mut() {
                    member.is_leaving = true;
                }
            }
            _ => {}
        }
        self.action_count += 1;
        self.actions.push_back((applied_by, action));
        if self.actions.len() > ACTIONS_KEPT {
            self.actions.pop_front();
        }
    }

    /// Returns the control action that follows the first `applied`, if there is one and the log
    /// still has it.
    pub fn action_after(&self, applied: u64) -> Option<&(Option<FencingToken>, Action)> {
        let pending = usize::try_from(self.action_count.checked_sub(applied)?).ok()?;
        let index = self.actions.len().checked_sub(pending)?;
        self.actions.get(index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allowances_never_add_up_to_more_than_the_limit_and_use_all_of_it() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut state = ClusterState::new();
        state.max_pages = Some(1000);
        for lease_id in 0..2000 {
            if state.members.len() < 5 {
                state.add_member(lease_id, None);
            }
            let node = *rng.choice(state.members.keys()).unwrap();
            let member = state.members.get_mut(&node).unwrap();
            let used = rng.u64(..=member.allowance);
            member.totals.pages += used;
            member.allowance -= used;
            let kept = member.allowance;
            let granted = state.grantable_pages(node, kept);
            state.members.get_mut(&node).unwrap().allowance += granted;
            if rng.u8(..20) == 0 {
                state.remove_member(node);
            }
            let promised: u64 = state.members.values().map(|member| member.allowance).sum();
            assert!(state.pages_fetched() + promised <= 1000);
        }
        assert!(state.is_at_page_limit());
    }

    #[test]
    fn the_stored_json_keeps_its_field_names() {
        fn sorted_keys(value: impl Serialize) -> String {
            let json = serde_json::to_value(value).unwrap();
            let mut keys: Vec<_> = json.as_object().unwrap().keys().cloned().collect();
            keys.sort();
            keys.join(" ")
        }
        assert_eq!(
            sorted_keys(ClusterState::new()),
            "blocked checkpoints endings files format free has_ended max_pages members order_count \
             orders past paused refresh_since settings slots stops store terms zones"
        );
        assert_eq!(
            sorted_keys(Member::default()),
            "activity allowance checkpoint files heard is_leaving lot region slot token totals"
        );
        assert_eq!(
            sorted_keys(Assignment::default()),
            "chain counts partitions"
        );
    }
}

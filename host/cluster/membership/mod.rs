//! The cluster state: the one value in NATS that says which node owns which partitions, and where
//! their state is stored. It changes only by compare-and-set. Messages to users call it the roster.
//!
//! Invariant: each partition is in exactly one [`Assignment`], a member's or a free one, and that
//! assignment's segments hold all of the partition's state.
//!
//! The value is stored as JSON, so a field that is renamed needs `#[serde(rename)]`.

mod page_limit;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use crawlhost_core::{NodeActivity, Totals};
use crawlhost_model::journal::Action;
use crawlhost_model::link::{Partitioner, Partitions};
use crawlhost_util::clock::Time;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::assignment;
use crate::member::{Assignment, FencingToken, MailLog, Member, OpenFiles, SeedList};
use crate::objects::StoredObject;

const FORMAT: u32 = 2;
const MAX_JSON_BYTES: usize = 64 << 20;
/// The length of the log of control actions.
const ACTIONS_KEPT: usize = 256;
const DAMAGED: &str = "the crawl's roster is damaged";
/// All nodes write to the one roster, so each does so less often as there are more.
const MIN_CHECKPOINT_INTERVAL: Duration = Duration::from_secs(3);
const CHECKPOINT_INTERVAL_PER_NODE: Duration = Duration::from_millis(500);

/// A prune that is under way.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Prune {
    pub id: u64,
    pub cutoff: Time,
}

/// Everything that the nodes of a crawl must agree on.
#[derive(Default, Serialize, Deserialize)]
pub struct ClusterState {
    format: u32,
    /// The URL of the crawl's store.
    pub store: String,
    /// The ID of the settings that all nodes share, which are in the store.
    #[serde(default, rename = "settings_id")]
    pub settings: Option<u64>,
    /// Format 1 had the settings themselves here.
    #[serde(default, rename = "settings", skip_serializing_if = "String::is_empty")]
    format_1_settings: String,
    /// The ID of the object with the values that plugins have saved.
    #[serde(default)]
    pub saved_values: Option<u64>,
    #[serde(default)]
    pub prune: Option<Prune>,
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
    /// The mail logs that no member has taken on: new seeds, and those of former members.
    #[serde(default)]
    pub mail_logs: Vec<MailLog>,
    /// The lists that former members had not finished reading.
    #[serde(default)]
    pub unread_seeds: Vec<SeedList>,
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
    /// The number of the latest change that is copied to the store, such as a checkpoint. Unlike
    /// the revision in NATS, it means the same after a restore.
    #[serde(rename = "checkpoints")]
    pub sequence: u64,
    /// The sequence numbers that the latest restore skipped.
    #[serde(default)]
    pub skipped: Option<Range<u64>>,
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

    pub fn needs_migration(&self) -> bool {
        self.format < FORMAT
    }

    /// Takes the settings out of a state of format 1, which completes its migration.
    pub fn take_format_1_settings(&mut self) -> String {
        self.format = FORMAT;
        std::mem::take(&mut self.format_1_settings)
    }

    /// Returns whether any node has ever joined.
    pub fn has_begun(&self) -> bool {
        self.last_token > 0
    }

    pub fn checkpoint_interval(&self) -> Duration {
        MIN_CHECKPOINT_INTERVAL.max(CHECKPOINT_INTERVAL_PER_NODE * self.members.len() as u32)
    }

    /// Returns a hash of the parts whose change every node should learn of at once. An ordinary
    /// checkpoint changes none of them.
    pub fn news_digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for (node, member) in &self.members {
            (node, member.is_active(), member.assignment.partitions).hash(&mut hasher);
        }
        let prune = self.prune.map(|prune| prune.id);
        (
            self.action_count,
            self.finish_count,
            self.mail_logs.len(),
            prune,
        )
            .hash(&mut hasher);
        hasher.finish()
    }

    /// Returns the objects in the store that this state needs.
    pub fn objects(&self) -> HashSet<StoredObject> {
        let mut objects = HashSet::default();
        for assignment in self.assignments() {
            let segments = assignment.segments.as_slice().iter();
            objects.extend(segments.map(|segment| StoredObject::Segment(segment.id)));
            objects.extend(assignment.ranks.iter().copied().map(StoredObject::Ranks));
        }
        let members_logs = self.members.values().flat_map(|member| &member.mail_logs);
        let logs = members_logs.chain(&self.mail_logs);
        objects.extend(logs.map(|log| StoredObject::MailLog(log.id)));
        objects.extend(self.saved_values.map(StoredObject::SavedValues));
        objects
    }

    /// Returns how many URLs are in the mail logs that no member has taken on.
    pub fn unsent_urls(&self) -> u64 {
        self.mail_logs.iter().map(|log| log.urls).sum()
    }

    /// Adds mail logs for some node to send. Returns false if they are there already.
    pub fn add_mail_logs(&mut self, logs: &[MailLog]) -> bool {
        let known = self.objects();
        let is_new = |log: &&MailLog| !known.contains(&StoredObject::MailLog(log.id));
        let old_count = self.mail_logs.len();
        self.mail_logs.extend(logs.iter().filter(is_new));
        self.mail_logs.len() > old_count
    }

    /// Gives a member the mail logs that no member has. Returns whether there were any.
    pub fn take_on_mail_logs(&mut self, node: FencingToken) -> bool {
        match self.members.get_mut(&node) {
            Some(member) if !self.mail_logs.is_empty() => {
                member.mail_logs.append(&mut self.mail_logs);
                true
            }
            _ => false,
        }
    }

    pub fn skip_files(&mut self, count: u32) {
        self.last_file += count;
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
    pub fn add_member(&mut self, newcomer: Member) {
        let mut mailbox = 0;
        while self.mailbox_owner(mailbox).is_some() {
            mailbox += 1;
        }
        self.mailbox_count = self.mailbox_count.max(mailbox + 1);
        self.last_token += 1;
        self.is_finished = false;
        let member = Member {
            mailbox,
            files: OpenFiles {
                current: self.allocate_file(),
                next: self.allocate_file(),
            },
            actions_applied: self.action_count,
            ..newcomer
        };
        self.members.insert(self.last_token, member);
    }

    /// Removes a member. Its partitions are free from here on, so it must have stopped fetching.
    pub fn remove_member(&mut self, node: FencingToken) {
        if let Some(member) = self.members.remove(&node) {
            self.former_totals.add(&member.totals);
            self.mail_logs.extend(member.mail_logs);
            self.unread_seeds.extend(member.unread_seeds);
            self.add_free(member.assignment);
        }
    }

    /// Evens out the partitions that the members should have.
    pub fn rebalance(&mut self) {
        assignment::rebalance(&mut self.members, &self.partitioner);
    }

    /// Returns the member that looks after whatever has no owner, which is the oldest active one.
    pub fn coordinator(&self) -> Option<FencingToken> {
        let mut active = self.members.iter().filter(|(_, member)| member.is_active());
        active.next().map(|(node, _)| *node)
    }

    /// Gives a member the partitions of its share that are free. Returns whether there were any.
    pub fn claim(&mut self, node: FencingToken) -> bool {
        let Some(member) = self.members.get_mut(&node) else {
            return false;
        };
        let before = member.assignment.partitions;
        for free in &mut self.free {
            member.assignment.append(free.split_off(member.share));
        }
        self.free.retain(|free| !free.partitions.is_empty());
        let has_gained = member.assignment.partitions != before;
        if has_gained {
            member.progress.activity = NodeActivity::Busy;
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

    pub fn assignments_mut(&mut self) -> impl Iterator<Item = &mut Assignment> {
        self.members
            .values_mut()
            .map(|member| &mut member.assignment)
            .chain(&mut self.free)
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

    /// Returns how often all nodes have had to exit. A node that was away meanwhile must not carry
    /// on alone.
    pub fn halt_count(&self) -> u64 {
        self.finish_count + self.stop_count
    }

    /// Returns whether the checkpoints show no work that could be done. Messages that are still in
    /// the queue may hold some.
    pub fn is_idle(&self) -> bool {
        let is_member_idle = |member: &Member| {
            if member.progress.actions_applied != self.action_count || !member.mail_logs.is_empty()
            {
                return false;
            }
            match member.progress.activity {
                NodeActivity::Busy => false,
                NodeActivity::Halted => self.is_at_page_limit(),
                NodeActivity::Idle => true,
            }
        };
        self.free.is_empty()
            && self.mail_logs.is_empty()
            && self.members.values().all(is_member_idle)
    }

    /// Ends the crawl, which has no work left.
    pub fn finish(&mut self) {
        self.finish_count += 1;
        self.is_finished = true;
        self.refresh_since = None;
        for member in self.members.values_mut() {
            member.is_leaving = true;
        }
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
    fn a_member_of_format_1_is_read() {
        let mut json = serde_json::to_value(Member::default()).unwrap();
        json["files"] = serde_json::json!([7, 9]);
        json["checkpoint"] = serde_json::json!([4, 5]);
        json["activity"] = serde_json::json!(["idle", 3]);
        for added in ["name", "share", "unread_seeds", "mail_logs"] {
            json.as_object_mut().unwrap().remove(added);
        }
        let member: Member = serde_json::from_str(&json.to_string()).unwrap();
        assert_eq!([member.files.current, member.files.next], [7, 9]);
        assert_eq!(member.checkpoint.unwrap().file, 5);
        assert_eq!(member.progress.actions_applied, 3);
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
            "blocked checkpoints endings files format free has_ended mail_logs max_pages members \
             order_count orders past paused prune refresh_since saved_values settings_id skipped slots \
             stops store terms unread_seeds zones"
        );
        assert_eq!(
            sorted_keys(Member::default()),
            "activity allowance checkpoint files heard is_leaving lot mail_logs name region share \
             slot token totals unread_seeds"
        );
        assert_eq!(
            sorted_keys(Assignment::default()),
            "chain counts partitions ranks"
        );
    }
}

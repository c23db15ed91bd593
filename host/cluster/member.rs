//! A node's entry in the roster.
//!
//! The roster is stored as JSON, so a field that is renamed needs `#[serde(rename)]`, and one that
//! is added needs a default. Format 1 wrote the small structs here as arrays, so their fields must
//! also keep their order.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use crawlhost_core::{NodeActivity, Totals, UrlCounts};
use crawlhost_model::link::Partitions;
use serde::{Deserialize, Serialize};

use crate::segment_list::SegmentList;

/// Identifies one run of one node. A number is never used again, so it fences off a node that was
/// given up for dead.
pub type FencingToken = u64;

/// A set of partitions, with the objects that hold their state.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Assignment {
    pub partitions: Partitions,
    #[serde(rename = "chain")]
    pub segments: SegmentList,
    /// The IDs of the tables of ranks that the partitions' owners have saved.
    #[serde(default)]
    pub ranks: BTreeSet<u64>,
    /// The counts of the partitions' URLs, for `status`.
    pub counts: UrlCounts,
}

impl Assignment {
    /// Removes those of `partitions` that are in this assignment, and returns them as a new one.
    pub fn split_off(&mut self, partitions: Partitions) -> Self {
        let partitions = partitions & self.partitions;
        if partitions.is_empty() {
            return Self::default();
        }
        // Counts are not kept by partition, so they move only with the last of them.
        if partitions == self.partitions {
            return std::mem::take(self);
        }
        self.partitions = self.partitions - partitions;
        Self {
            partitions,
            segments: self.segments.split_off(partitions),
            ranks: self.ranks.clone(),
            counts: UrlCounts::default(),
        }
    }

    /// Takes in other partitions. Their new owner counts their URLs afresh.
    pub fn append(&mut self, other: Self) {
        self.partitions = self.partitions | other.partitions;
        self.segments.append(other.segments);
        self.ranks.extend(other.ranks);
    }
}

/// A node that has joined the cluster.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Member {
    /// The ID of the node's lease. The node chooses it, and so can tell whether a write that timed
    /// out has made it a member.
    #[serde(rename = "token")]
    pub lease_id: u64,
    /// The host name of its machine.
    #[serde(default)]
    pub name: String,
    pub region: Option<String>,
    /// The number of the node's mailbox. A node that joins gets the lowest that is not in use.
    #[serde(rename = "slot")]
    pub mailbox: u64,
    /// The partitions that it should have.
    #[serde(default)]
    pub share: Partitions,
    /// The partitions that it has.
    #[serde(rename = "lot")]
    pub assignment: Assignment,
    /// True once the node takes on no more partitions or messages.
    pub is_leaving: bool,
    /// The lists that it is still reading seeds from.
    #[serde(default)]
    pub unread_seeds: Vec<SeedList>,
    /// The logs whose messages it must see delivered.
    #[serde(default)]
    pub mail_logs: Vec<MailLog>,
    pub files: OpenFiles,
    /// The number of control actions that the node has applied.
    #[serde(rename = "heard")]
    pub actions_applied: u64,
    /// The node's last checkpoint. The fields below are as of that.
    pub checkpoint: Option<CheckpointId>,
    pub totals: Totals,
    #[serde(rename = "activity")]
    pub progress: Progress,
    /// The pages that the node may fetch beyond its totals.
    pub allowance: u64,
}

impl Member {
    /// Whether the node takes its share of the work.
    pub fn is_active(&self) -> bool {
        !self.is_leaving && self.unread_seeds.is_empty()
    }
}

/// The numbers of a node's archive files that are in no checkpoint yet.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct OpenFiles {
    pub current: u32,
    pub next: u32,
}

impl OpenFiles {
    pub fn contains(self, file: u32) -> bool {
        file == self.current || file == self.next
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct CheckpointId {
    /// Its place among the checkpoints of all nodes.
    pub sequence: u64,
    /// The number of its archive file and of its part of the journal.
    pub file: u32,
}

/// What a node was doing, and which orders it had followed by then.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub activity: NodeActivity,
    pub actions_applied: u64,
    /// The ID of the prune that it was making way for.
    #[serde(default)]
    pub prune: Option<u64>,
}

/// An object in the store with messages that may not have reached their nodes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct MailLog {
    pub id: u64,
    /// How many of the messages are links or seeds.
    pub urls: u64,
}

/// A list of seeds on one machine.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SeedList {
    pub machine: String,
    /// `-` for a pipe.
    pub path: PathBuf,
    /// The size of the file.
    pub bytes: Option<u64>,
}

impl SeedList {
    /// Whether giving `other` counts as giving this list again. A file may have been copied to
    /// another machine, and what came through a pipe may have been saved.
    pub fn is_given_again_as(&self, other: &Self) -> bool {
        let is_same_machine = self.machine == other.machine;
        if self.is_pipe() {
            return other.is_pipe() || is_same_machine;
        }
        let is_copy = self.path.file_name() == other.path.file_name() && self.bytes == other.bytes;
        is_copy || (is_same_machine && self.path == other.path)
    }

    fn is_pipe(&self) -> bool {
        self.path.as_os_str() == "-"
    }
}

impl fmt::Display for SeedList {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_pipe() {
            write!(f, "a pipe on {}", self.machine)
        } else {
            write!(f, "{} on {}", self.path.display(), self.machine)
        }
    }
}

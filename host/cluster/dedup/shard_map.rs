//! What the threads that look for duplicates know of the cluster. The node's rounds keep it current.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crawlhost_model::link::Partitions;

use crate::member::{FencingToken, Member};
use crate::membership::ClusterState;

/// How long pages wait for a partition that does not answer. It covers the takeover from a dead
/// node.
pub const TAKEOVER_TIME: Duration = Duration::from_secs(20);

pub type SharedShardMap = Arc<Mutex<ShardMap>>;

#[derive(Clone, Default)]
pub struct ShardMap {
    pub node: FencingToken,
    pub state: Arc<ClusterState>,
    /// The partitions whose entries are all in this node's tables.
    pub served: Partitions,
}

impl ShardMap {
    fn member(&self) -> Option<&Member> {
        self.state.members.get(&self.node)
    }

    pub fn is_leaving(&self) -> bool {
        self.member().is_some_and(|member| member.is_leaving)
    }

    /// Whether this may be one of the node's archive files that no checkpoint has.
    pub fn is_open_file(&self, file: u32) -> bool {
        self.member()
            .is_none_or(|member| member.files.contains(file))
    }

    /// How long a claim lasts, and how long a page waits for others' claims.
    pub fn claim_time(&self) -> Duration {
        TAKEOVER_TIME + 2 * self.state.checkpoint_interval()
    }
}

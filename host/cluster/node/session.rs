//! What every part of a node works with: its connections, its identity and its view of the cluster.

use std::sync::Arc;

use anyhow::{Context, Result};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_engine::driver::FetchPermit;
use crawlhost_store::RemoteStore;

use crate::membership::{ClusterState, FencingToken, Member};
use crate::nats::Nats;

/// Why a node cannot go on as the member that it is.
pub enum Fatal {
    /// The other nodes have given it up for dead.
    Evicted,
    Failed(anyhow::Error),
}

pub struct Session {
    pub nats: Nats,
    pub dir: CrawlDir,
    pub store: Arc<RemoteStore>,
    pub permit: Arc<FetchPermit>,
    pub node: FencingToken,
    /// The cluster as this node last read or wrote it.
    pub state: ClusterState,
    /// Once this is set, the node ends its driver. Any other error only fails the present round.
    pub fatal: Option<Fatal>,
}

impl Session {
    /// This node's entry in the cluster's state.
    pub fn member(&self) -> Result<&Member> {
        self.state
            .members
            .get(&self.node)
            .context("this node is not on the roster")
    }
}

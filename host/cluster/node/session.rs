//! What every part of a node works with: its connections, its identity and its view of the cluster.

use std::sync::Arc;

use anyhow::{Context, Result};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_engine::driver::FetchPermit;
use crawlhost_model::link::rank::Ranks;
use crawlhost_store::Bucket;

use crate::lease::Lease;
use crate::mail::{MailReceiver, MailSender};
use crate::member::{FencingToken, Member};
use crate::membership::ClusterState;
use crate::roster::Roster;

/// Why a node cannot go on as the member that it is.
pub enum Fatal {
    /// The other nodes have given it up for dead.
    Evicted,
    /// NATS no longer has what the node has acted on.
    RolledBack,
    Failed(anyhow::Error),
}

pub struct Session {
    pub roster: Roster,
    pub dir: CrawlDir,
    pub lease: Arc<Lease>,
    pub permit: Arc<FetchPermit>,
    pub ranks: Arc<Ranks>,
    pub sender: MailSender,
    pub receiver: MailReceiver,
    pub node: FencingToken,
    /// The cluster as this node last read or wrote it.
    pub state: Arc<ClusterState>,
    /// Once this is set, the node ends its driver. Any other error only fails the present round.
    pub fatal: Option<Fatal>,
}

impl Session {
    /// `state` has the member that holds `lease`.
    pub fn new(
        roster: Roster,
        dir: CrawlDir,
        lease: Arc<Lease>,
        permit: Arc<FetchPermit>,
        state: Arc<ClusterState>,
    ) -> Result<Self> {
        let node = state.node_with_lease(lease.id);
        let node = node.context("this node was dismissed as it joined; start it again")?;
        Ok(Self {
            sender: MailSender::new(roster.nats.clone(), state.members[&node].mailbox),
            receiver: MailReceiver::new(roster.nats.clone()),
            ranks: Arc::default(),
            fatal: None,
            roster,
            dir,
            lease,
            permit,
            node,
            state,
        })
    }

    /// This node's entry in the cluster's state.
    pub fn member(&self) -> Result<&Member> {
        self.state
            .members
            .get(&self.node)
            .context("this node is not on the roster")
    }

    pub fn bucket(&self) -> &Bucket {
        &self.roster.store.bucket
    }
}

//! How a node hands its work over once its driver has ended.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use crawlhost_core::{Totals, UrlCounts};
use crawlhost_engine::driver::NodeSnapshot;

use super::rounds::{Node, ROUND};
use super::session::Fatal;
use crate::lease;
use crate::member::Progress;
use crate::roster::RolledBack;

/// How long a node tries to hand its work over.
const LEAVING_TIME: Duration = Duration::from_secs(20);

pub enum NodeExit {
    Left(Box<ClusterSummary>),
    /// What the node has done since its last checkpoint is void, and it has to start afresh.
    Evicted {
        reason: &'static str,
        /// How often the crawl had ended or been stopped when the node joined.
        halts: u64,
    },
}

/// The whole crawl, from the checkpoints of all nodes.
pub struct ClusterSummary {
    pub totals: Totals,
    pub counts: UrlCounts,
    pub at_page_limit: bool,
    /// The lists of seeds that a node died reading.
    pub unread_seeds: Vec<String>,
}

impl Node {
    /// Leaves the cluster. Call once the driver has ended, with its last snapshot or its error.
    pub fn leave(mut self, last_snapshot: Result<NodeSnapshot>) -> Result<NodeExit> {
        if let Some(fatal) = self.session.fatal.take() {
            let reason = match fatal {
                Fatal::Evicted => "the other nodes gave this one up for dead, and have its hosts",
                Fatal::RolledBack => {
                    "NATS has lost some or all of the crawl since this node joined"
                }
                Fatal::Failed(error) => return Err(error),
            };
            let halts = self.halts_at_join;
            return Ok(NodeExit::Evicted { reason, halts });
        }
        let snapshot = last_snapshot?;
        let has_no_requests = snapshot.has_no_requests;
        let mut snapshot = Some(snapshot);
        self.session.permit.lease_until(Duration::ZERO);
        let start = Instant::now();
        while let Err(error) = self.hand_over(&mut snapshot, has_no_requests) {
            let is_hopeless = self.session.fatal.is_some() || error.is::<RolledBack>();
            if is_hopeless || start.elapsed() > LEAVING_TIME {
                tracing::warn!(
                    "{error:#}; what this node fetched since its last checkpoint will be fetched again"
                );
                break;
            }
            std::thread::sleep(ROUND);
        }
        let state = &self.session.state;
        Ok(NodeExit::Left(Box::new(ClusterSummary {
            totals: state.totals(|_| true),
            counts: state
                .assignments()
                .map(|assignment| assignment.counts)
                .sum(),
            at_page_limit: state.is_at_page_limit(),
            unread_seeds: state.unread_seeds.iter().map(ToString::to_string).collect(),
        })))
    }

    /// Makes the last checkpoint, and frees the node's partitions. If requests were still under
    /// way, it keeps them until its lease has run out.
    fn hand_over(
        &mut self,
        snapshot: &mut Option<NodeSnapshot>,
        has_no_requests: bool,
    ) -> Result<()> {
        let session = &mut self.session;
        self.checkpointer.commit(session)?;
        self.saved_values.push(&self.registry, session)?;
        if let Some(snapshot) = snapshot.take() {
            // Its partitions may have work, so the crawl must not end before another node has them.
            let busy = Progress::default();
            let is_taking_over = self.partitions.is_taking_over();
            self.checkpointer.save_ranks_with_next();
            self.checkpointer
                .begin(snapshot, busy, is_taking_over, session);
            ensure!(session.fatal.is_none(), "cannot write a last checkpoint");
        }
        self.checkpointer.commit(session)?;
        if has_no_requests {
            // Another node sends what is in its mail logs.
            session.state = session.roster.commit(|state| {
                let is_member = state.members.contains_key(&session.node);
                state.remove_member(session.node);
                Ok(is_member)
            })?;
            lease::delete(&session.roster.nats, session.lease.id)?;
        }
        session.roster.tidy_up();
        Ok(())
    }
}

//! Finds the members that have stopped renewing their leases, and frees their partitions.
//!
//! Members form a ring, in the order of their tokens. Each watches only the next few, so its
//! traffic does not grow with the cluster. It looks further for as long as those seem dead.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use foldhash::HashMap;

use crate::lease::{self, EVICTION_DELAY, Lease, LeaseState, RENEWAL_INTERVAL};
use crate::member::{FencingToken, Member};
use crate::membership::ClusterState;
use crate::nats::Nats;
use crate::objects::ONE_TRY;
use crate::roster::Roster;

/// A node watches the members after it, up to this many that are alive.
const LIVE_MEMBERS_WATCHED: usize = 2;
/// A member counts as alive if its lease has been seen to change within this time.
const LIVE_WITHIN: Duration = Duration::from_secs(3);

/// The latest revision of another member's lease.
struct Observation {
    revision: u64,
    first_read_at: Instant,
    /// False for the first revision that was read, which may be of any age.
    is_renewal: bool,
}

#[derive(Default)]
pub struct FailureDetector {
    observations: HashMap<FencingToken, Observation>,
    last_check: Option<Instant>,
}

impl FailureDetector {
    /// Removes the dead members from the roster. Returns the new state, if there were any. `own` is
    /// the caller's lease, if it is a node.
    pub fn evict(
        &mut self,
        roster: &Roster,
        state: &ClusterState,
        own: Option<&Lease>,
    ) -> Result<Option<Arc<ClusterState>>> {
        if self
            .last_check
            .is_some_and(|at| at.elapsed() < RENEWAL_INTERVAL)
        {
            return Ok(None);
        }
        self.last_check = Some(Instant::now());
        let dead = self.find_dead(&roster.nats, state, own)?;
        if dead.is_empty() {
            return Ok(None);
        }
        remove(roster, &dead).map(Some)
    }

    /// Marks expired leases as evicted, and returns the members whose leases are over for good.
    fn find_dead(
        &mut self,
        nats: &Nats,
        state: &ClusterState,
        own: Option<&Lease>,
    ) -> Result<Vec<FencingToken>> {
        let own_node = own.and_then(|lease| state.node_with_lease(lease.id));
        let watched = self.watched(state, own_node);
        self.observations
            .retain(|node, _| watched.iter().any(|(watched, _)| watched == node));
        let leases = lease::read_all(nats, watched.iter().map(|(_, member)| *member))?;

        let may_evict = !own.is_some_and(Lease::has_failed_recently);
        let mut dead = Vec::new();
        for ((node, member), lease) in watched.into_iter().zip(leases) {
            let has_expired = self.observe(node, lease.revision()) >= EVICTION_DELAY && may_evict;
            let is_over = match lease {
                LeaseState::Evicted => true,
                LeaseState::Missing => has_expired,
                LeaseState::Held { revision } => {
                    has_expired && lease::evict(nats, member.lease_id, revision)?
                }
            };
            if is_over {
                dead.push(node);
            }
        }
        Ok(dead)
    }

    /// Returns the members whose leases to read. A caller that is no member watches all.
    fn watched<'a>(
        &self,
        state: &'a ClusterState,
        own_node: Option<FencingToken>,
    ) -> Vec<(FencingToken, &'a Member)> {
        let members = state.members.iter().map(|(node, member)| (*node, member));
        let Some(own_node) = own_node else {
            return members.collect();
        };
        let later = members.clone().filter(|(node, _)| *node > own_node);
        let earlier = members.filter(|(node, _)| *node < own_node);
        let mut watched = Vec::new();
        let mut live_count = 0;
        for (node, member) in later.chain(earlier) {
            if live_count == LIVE_MEMBERS_WATCHED {
                break;
            }
            watched.push((node, member));
            // A member that is reading its seeds or leaving does not watch those after it.
            if member.is_active() && self.seems_alive(node) {
                live_count += 1;
            }
        }
        watched
    }

    fn seems_alive(&self, node: FencingToken) -> bool {
        self.observations
            .get(&node)
            .is_some_and(|seen| seen.is_renewal && seen.first_read_at.elapsed() < LIVE_WITHIN)
    }

    /// Records the revision of a node's lease, and returns how long ago it was first read.
    fn observe(&mut self, node: FencingToken, revision: u64) -> Duration {
        let known = self.observations.get(&node);
        if let Some(known) = known
            && known.revision == revision
        {
            return known.first_read_at.elapsed();
        }
        let observation = Observation {
            revision,
            first_read_at: Instant::now(),
            is_renewal: known.is_some(),
        };
        self.observations.insert(node, observation);
        Duration::ZERO
    }
}

fn remove(roster: &Roster, dead: &[FencingToken]) -> Result<Arc<ClusterState>> {
    let mut removed = Vec::new();
    let state = roster.commit(|state| {
        removed = dead
            .iter()
            .filter_map(|node| Some((*node, state.members.get(node)?.clone())))
            .collect();
        if removed.is_empty() {
            return Ok(false);
        }
        // A node may have died between entering its checkpoint here and marking it in the store.
        roster.copy_to_store(state)?;
        for (node, member) in &removed {
            if let Some(last) = member.checkpoint {
                roster
                    .store
                    .confirm_checkpoint(last.sequence, last.file, ONE_TRY)?;
            }
            state.remove_member(*node);
        }
        Ok(true)
    })?;
    for (node, member) in removed {
        let name = &member.name;
        tracing::warn!(
            "node {node} on {name} has not renewed its lease, so its hosts go to the others"
        );
        for list in &member.unread_seeds {
            tracing::warn!(
                "it was reading its seeds from {list}; give that list again, with --seeds on any node"
            );
        }
        lease::delete(&roster.nats, member.lease_id)?;
    }
    Ok(state)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_watches_two_live_members_and_all_dead_ones_before_them() {
        let mut state = ClusterState::new();
        for _ in 0..64 {
            state.add_member(Member::default());
        }
        let mut detector = FailureDetector::default();
        let watched_by_62 = |detector: &FailureDetector| -> Vec<_> {
            let watched = detector.watched(&state, Some(62));
            watched.into_iter().map(|(node, _)| node).collect()
        };
        assert_eq!(watched_by_62(&detector).len(), 63);

        for node in 1..=64 {
            detector.observe(node, 1);
            let is_dead = [64, 1, 2].contains(&node);
            detector.observe(node, if is_dead { 1 } else { 2 });
        }
        assert_eq!(watched_by_62(&detector), [63, 64, 1, 2, 3]);
    }
}

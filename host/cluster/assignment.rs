//! Decides which node should own each partition.
//!
//! It uses rendezvous hashing, so a node that joins or dies moves only its own share.

use crawlhost_model::link::{PARTITIONS, Partitions};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::membership::{ClusterState, FencingToken};

/// Returns the partitions that a node should own.
pub fn target_partitions(state: &ClusterState, node: FencingToken) -> Partitions {
    (0..PARTITIONS)
        .filter(|partition| preferred_owner(state, *partition) == Some(node))
        .collect()
}

/// Chooses among the nodes in the partition's region. If it has no region, or the region has no
/// node, this chooses among all nodes.
fn preferred_owner(state: &ClusterState, partition: u16) -> Option<FencingToken> {
    let region = state.partitioner.region_of(partition);
    let staying = state
        .members
        .iter()
        .filter(|(_, member)| !member.is_leaving);
    let (node, _) = staying.max_by_key(|(node, member)| {
        let is_in_region = region.is_some() && member.region.as_deref() == region;
        let score = xxh3_64_with_seed(&partition.to_le_bytes(), **node);
        (is_in_region, score)
    })?;
    Some(*node)
}

#[cfg(test)]
mod tests {
    use crawlhost_model::link::Partitioner;

    use super::*;

    /// With `--nocapture` this prints the figures in docs/cluster.md.
    #[test]
    fn hosts_are_shared_evenly_and_a_join_moves_only_the_newcomers_share() {
        const HOSTS: u32 = 100_000;
        let mut hosts_by_partition = [0u32; PARTITIONS as usize];
        for n in 0..HOSTS {
            let host = Partitioner::default().host_id(&format!("www.site{n}.com"));
            hosts_by_partition[usize::from(host.partition())] += 1;
        }
        let fraction_of_hosts = |share: Partitions| {
            let counts = share
                .iter()
                .map(|partition| hosts_by_partition[usize::from(partition)]);
            f64::from(counts.sum::<u32>()) / f64::from(HOSTS)
        };

        for (nodes, max_load) in [(4, 1.15), (16, 1.4), (64, 1.9)] {
            let mut state = ClusterState::new();
            for lease_id in 0..nodes {
                state.add_member(lease_id, None);
            }
            let shares: Vec<_> = (1..=nodes)
                .map(|node| target_partitions(&state, node))
                .collect();
            let loads = shares
                .iter()
                .map(|share| fraction_of_hosts(*share) * nodes as f64);
            let lowest = loads.clone().fold(f64::MAX, f64::min);
            let highest = loads.fold(0.0, f64::max);
            assert!(highest < max_load, "{nodes}: {highest}");

            state.add_member(nodes, None);
            let moved = target_partitions(&state, nodes + 1);
            for (node, old_share) in (1..).zip(&shares) {
                assert_eq!(target_partitions(&state, node), *old_share - moved);
            }
            let moved_fraction = fraction_of_hosts(moved);
            assert!(
                moved_fraction < 2.0 / (nodes + 1) as f64,
                "{nodes}: {moved_fraction}"
            );
            println!(
                "{nodes} nodes: {lowest:.2} to {highest:.2} of the mean; a join moves {:.1}%",
                100.0 * moved_fraction
            );
        }
    }

    #[test]
    fn a_region_keeps_its_partitions_for_as_long_as_it_has_a_node() {
        let mut state = ClusterState::new();
        state.partitioner = Partitioner::new(&[("de".into(), "eu".into())]);
        let european: Partitions = (0..PARTITIONS)
            .filter(|partition| state.partitioner.region_of(*partition) == Some("eu"))
            .collect();
        assert_eq!(european.len(), 512);

        state.add_member(0, Some("eu".into()));
        state.add_member(1, Some("us".into()));
        assert_eq!(target_partitions(&state, 1) & european, european);
        assert!(target_partitions(&state, 2).len() > 200);

        state.remove_member(1);
        assert_eq!(target_partitions(&state, 2), Partitions::ALL);
    }
}

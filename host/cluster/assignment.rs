//! Decides which node should own each partition.
//!
//! Shares are kept in the roster and are only adjusted, so they are even, and a node that joins or
//! dies moves only its own.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crawlhost_model::link::{PARTITIONS, Partitioner, Partitions};

use crate::member::{FencingToken, Member};

/// Evens out the members' shares. A region's partitions go to its nodes. Those that have no region,
/// or whose region has no node, go to all nodes.
pub fn rebalance(members: &mut BTreeMap<FencingToken, Member>, partitioner: &Partitioner) {
    let mut by_region = BTreeMap::<_, Vec<u16>>::new();
    for partition in 0..PARTITIONS {
        let region = partitioner.region_of(partition);
        by_region.entry(region).or_default().push(partition);
    }
    for (region, partitions) in by_region {
        let is_local = |member: &Member| region.is_some() && member.region.as_deref() == region;
        let has_local_node = members
            .values()
            .any(|member| member.is_active() && is_local(member));
        let partitions: Partitions = partitions.into_iter().collect();
        let mut eligible = Vec::new();
        for member in members.values_mut() {
            if member.is_active() && (is_local(member) || !has_local_node) {
                eligible.push(&mut member.share);
            } else {
                member.share = member.share - partitions;
            }
        }
        deal_out(partitions, eligible);
    }
}

/// Gives each share an equal number of the partitions, and moves as few as that allows.
fn deal_out(partitions: Partitions, mut shares: Vec<&mut Partitions>) {
    // Those that have the most keep the remainder.
    shares.sort_by_key(|share| Reverse((**share & partitions).len()));
    let total = partitions.len() as usize;
    let count = shares.len();
    let quota = |position: usize| total / count + usize::from(position < total % count);

    let mut undealt = partitions;
    for (position, share) in shares.iter_mut().enumerate() {
        let kept: Partitions = (**share & partitions)
            .iter()
            .take(quota(position))
            .collect();
        **share = (**share - partitions) | kept;
        undealt = undealt - kept;
    }
    let mut undealt = undealt.iter();
    for (position, share) in shares.iter_mut().enumerate() {
        let missing = quota(position) - (**share & partitions).len() as usize;
        **share = **share | undealt.by_ref().take(missing).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_region(region: &str) -> Member {
        Member {
            region: Some(region.into()),
            ..Member::default()
        }
    }

    /// With `--nocapture` this prints the figures in docs/cluster.md.
    #[test]
    fn hosts_are_shared_evenly_and_only_the_share_of_a_node_that_comes_or_goes_moves() {
        const HOSTS: u32 = 100_000;
        let partitioner = Partitioner::default();
        let mut hosts_by_partition = [0u32; PARTITIONS as usize];
        for n in 0..HOSTS {
            let host = partitioner.host_id(&format!("www.site{n}.com"));
            hosts_by_partition[usize::from(host.partition())] += 1;
        }
        let fraction_of_hosts = |share: Partitions| {
            let counts = share
                .iter()
                .map(|partition| hosts_by_partition[usize::from(partition)]);
            f64::from(counts.sum::<u32>()) / f64::from(HOSTS)
        };

        let mut members = BTreeMap::<_, Member>::new();
        for nodes in 1..=64 {
            let before = members.clone();
            members.insert(nodes, Member::default());
            rebalance(&mut members, &partitioner);
            let moved = members[&nodes].share;
            for (node, old) in &before {
                assert_eq!(members[node].share, old.share - moved);
            }
            let loads = members
                .values()
                .map(|member| fraction_of_hosts(member.share) * nodes as f64);
            assert!((loads.clone().sum::<f64>() - nodes as f64).abs() < 1e-6);
            let lowest = loads.clone().fold(f64::MAX, f64::min);
            let highest = loads.fold(0.0, f64::max);
            assert!(highest < 1.15, "{nodes}: {highest}");
            if [4, 16, 64].contains(&nodes) {
                println!("{nodes} nodes: {lowest:.2} to {highest:.2} of the mean");
            }
        }

        let before = members.clone();
        let freed = members.remove(&7).unwrap().share;
        rebalance(&mut members, &partitioner);
        for (node, member) in &members {
            assert_eq!(member.share - freed, before[node].share);
            assert!((16..=17).contains(&member.share.len()));
        }
    }

    #[test]
    fn a_region_keeps_its_partitions_for_as_long_as_it_has_a_node() {
        let partitioner = Partitioner::new(&[("de".into(), "eu".into())]);
        let european: Partitions = (0..PARTITIONS)
            .filter(|partition| partitioner.region_of(*partition) == Some("eu"))
            .collect();
        assert_eq!(european.len(), 512);

        let mut members = BTreeMap::from([(1, in_region("eu")), (2, in_region("us"))]);
        rebalance(&mut members, &partitioner);
        assert_eq!(members[&1].share & european, european);
        assert_eq!(members[&2].share.len(), 256);

        members.get_mut(&1).unwrap().is_leaving = true;
        rebalance(&mut members, &partitioner);
        assert!(members[&1].share.is_empty());
        assert_eq!(members[&2].share, Partitions::ALL);
    }
}

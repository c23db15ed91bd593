//! Which node should have each partition, by rendezvous hashing: a join or a death moves only that node's share.

use crawlhost_model::link::{PARTITIONS, Partitions};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::membership::{ClusterState, FencingToken};

/// Among the nodes in its region, or all if it has none or that is empty.
fn best_for(roster: &ClusterState, partition: u16) -> Option<FencingToken> {
    let region = roster.zones.region_of(partition);
    let staying = roster
        .members
        .iter()
        .filter(|(_, member)| !member.is_leaving);
    let rank = |term: FencingToken, own: Option<&str>| {
        (
            region.is_some() && own == region,
            xxh3_64_with_seed(&partition.to_le_bytes(), term),
        )
    };
    staying
        .max_by_key(|(term, member)| rank(**term, member.region.as_deref()))
        .map(|(term, _)| *term)
}

pub fn share_of(roster: &ClusterState, term: FencingToken) -> Partitions {
    (0..PARTITIONS)
        .filter(|partition| best_for(roster, *partition) == Some(term))
        .collect()
}

#[cfg(test)]
mod tests {
    use crawlhost_model::link::Partitioner;

    use super::*;

    /// With `--nocapture` it prints the figures of docs/cluster.md.
    #[test]
    fn hosts_are_shared_evenly_and_a_join_moves_only_the_newcomers_share() {
        let mut hosts = [0u32; PARTITIONS as usize];
        (0..100_000).for_each(|n| {
            hosts[usize::from(
                Partitioner::default()
                    .host_id(&format!("www.site{n}.com"))
                    .partition(),
            )] += 1
        });
        let weight = |share: Partitions| {
            f64::from(share.iter().map(|it| hosts[usize::from(it)]).sum::<u32>()) / 1e5
        };
        for (nodes, most) in [(4, 1.15), (16, 1.4), (64, 1.9)] {
            let mut roster = ClusterState::new();
            (0..nodes).for_each(|token| roster.enrol(token, None));
            let before: Vec<_> = (1..=nodes).map(|term| share_of(&roster, term)).collect();
            let loads = before.iter().map(|share| weight(*share) * nodes as f64);
            let (least, busiest) = (
                loads.clone().fold(f64::MAX, f64::min),
                loads.fold(0.0, f64::max),
            );
            roster.enrol(nodes, None);
            let moved = share_of(&roster, nodes + 1);
            assert!(
                (1..)
                    .zip(&before)
                    .all(|(term, share)| share_of(&roster, term) == *share - moved)
            );
            assert!(
                busiest < most && weight(moved) < 2.0 / (nodes + 1) as f64,
                "{nodes}: {busiest}"
            );
            println!(
                "{nodes} nodes: {least:.2} to {busiest:.2} of the mean; a join moves {:.1}%",
                100.0 * weight(moved)
            );
        }
    }

    #[test]
    fn a_region_keeps_its_partitions_for_as_long_as_it_has_a_node() {
        let mut roster = ClusterState::new();
        roster.zones = Partitioner::new(&[("de".into(), "eu".into())]);
        let european: Partitions = (0..PARTITIONS)
            .filter(|it| roster.zones.region_of(*it) == Some("eu"))
            .collect();
        roster.enrol(0, Some("eu".into()));
        roster.enrol(1, Some("us".into()));
        assert_eq!(
            (share_of(&roster, 1) & european, european.len()),
            (european, 512)
        );
        assert!(share_of(&roster, 2).len() > 200);
        roster.dismiss(1);
        assert_eq!(share_of(&roster, 2), Partitions::ALL);
    }
}

//! Two cores as the nodes of a cluster. They exchange messages, and partitions move between them.

use std::collections::BTreeMap;

use crawlhost_model::journal::JournalEntry;
use crawlhost_model::link::{PARTITIONS, Partitions};

use super::driver::{FOR_EVER, SECOND, Simulation, config_for};
use super::web::{Site, Web, url};
use crate::partition::record::{DeltaKey, DeltaRecord};
use crate::{Event, Scope};

struct Cluster {
    simulation: Simulation,
    /// The checkpoints in the store, merged.
    store: BTreeMap<DeltaKey, DeltaRecord>,
}

impl Cluster {
    /// Node 0 starts with the even partitions, and node 1 with the odd ones.
    fn new(sites: Vec<Site>) -> Self {
        let mut web = Web::new(sites, SECOND, 1);
        // The limit for an address holds on each node by itself.
        web.per_ip = 1000;
        let mut config = config_for(&web);
        config.scope = Scope::All;
        let mut simulation = Simulation::new(web, config, Vec::new());
        simulation.add_core();
        for (node, core) in simulation.cores.iter_mut().enumerate() {
            let share = (0..PARTITIONS).skip(node).step_by(2).collect();
            core.partitioning(simulation.now)
                .join_cluster(Default::default());
            core.partitioning(simulation.now).take_over(share).unwrap();
        }
        simulation.send(0, Event::Seeds(vec![url(0, 0)]));
        Self {
            simulation,
            store: BTreeMap::new(),
        }
    }

    /// Returns the partitions that the node has released.
    fn checkpoint(&mut self, node: usize) -> Partitions {
        let now = self.simulation.now;
        let core = &mut self.simulation.cores[node];
        for event in core.take_journal_events() {
            let entry = JournalEntry {
                at: String::new(),
                event,
            };
            core.partitioning(now).note_journal_entry(&entry).unwrap();
        }
        let delta = core.partitioning(now).take_delta().unwrap();
        for record in delta.records {
            let older = self.store.remove(&record.name);
            self.store.insert(record.name, record.merged_over(older));
        }
        delta.released
    }

    fn move_partitions(&mut self, partitions: Partitions, from: usize, to: usize) {
        let now = self.simulation.now;
        let giver = self.simulation.cores[from].partitioning(now);
        giver.release_partitions(partitions).unwrap();
        let mut released = self.checkpoint(from);
        while released != partitions {
            self.simulation.run_for(SECOND / 10);
            released = released | self.checkpoint(from);
        }

        // The store keeps its records, so the node gets copies.
        let moving = self.store.values();
        let moving = moving.filter(|record| partitions.contains(record.name.partition));
        let bytes = postcard::to_stdvec(&moving.collect::<Vec<_>>()).unwrap();
        let mut records: Vec<DeltaRecord> = postcard::from_bytes(&bytes).unwrap();
        let links = records
            .iter_mut()
            .filter_map(DeltaRecord::take_link)
            .collect();
        let now = self.simulation.now;
        let taker = &mut self.simulation.cores[to];
        taker.partitioning(now).import_records(records).unwrap();
        taker.partitioning(now).take_over(partitions).unwrap();
        taker.partitioning(now).requeue(links).unwrap();
    }

    fn pages_fetched_by(&self, node: usize) -> u64 {
        self.simulation.cores[node].view().totals().pages
    }
}

/// Every fifth site's robots.txt redirects to another site, which is often the other node's.
fn sites(count: usize) -> Vec<Site> {
    let mut sites: Vec<_> = (0..count).map(|n| Site::new(30, n as u32)).collect();
    for (number, site) in sites.iter_mut().enumerate().step_by(5) {
        site.robots_at = Some((number + 7) % count);
    }
    sites
}

#[test]
fn two_nodes_fetch_each_page_once() {
    let mut cluster = Cluster::new(sites(60));
    assert!(cluster.simulation.run_for(FOR_EVER));
    cluster.simulation.assert_complete();
    assert!(cluster.simulation.messages_sent > 30);
    assert!(cluster.pages_fetched_by(0) >= 300);
    assert!(cluster.pages_fetched_by(1) >= 300);
}

#[test]
fn partitions_move_back_and_forth_without_a_lost_page_or_a_broken_delay() {
    let mut cluster = Cluster::new(sites(60));
    let moving: Partitions = (0..PARTITIONS).step_by(4).collect();
    let mut moves = 0;
    while !cluster.simulation.run_for(7 * SECOND) {
        cluster.move_partitions(moving, moves % 2, (moves + 1) % 2);
        moves += 1;
    }
    assert!(moves >= 4, "only {moves} moves");
    cluster.simulation.assert_complete();
}

//! The order of hosts that wait for room, and what a swap of plugins does to it.

use std::time::Duration;

use crawlhost_model::link::Link;

use super::driver::{FOR_EVER, SECOND, Simulation, config_for};
use super::web::{Site, Web, url};

const SITES: usize = 60;
const FAVOURITE: usize = SITES - 1;

/// Only four of the sites can be active at once.
fn crowded(score: fn(&Link, u64) -> f32) -> Simulation {
    let sites = (0..SITES).map(|n| Site::new(30, n as u32));
    let web = Web::new(sites.collect(), SECOND, 1);
    let mut config = config_for(&web);
    config.max_active_hosts = 4;
    let seeds = (0..SITES).map(|site| url(site, 0));
    let mut simulation = Simulation::new(web, config, seeds.collect());
    simulation.score = score;
    simulation
}

fn is_favourite(link: &Link) -> bool {
    link.url == url(FAVOURITE, 0)
}

fn has_served_favourite(simulation: &Simulation) -> bool {
    let favourite = url(FAVOURITE, 0);
    simulation.pages_served().contains(&favourite.as_str())
}

#[test]
fn the_waiting_host_with_the_best_url_gets_the_first_room() {
    let mut simulation = crowded(|link, _| if is_favourite(link) { 0.9 } else { 0.5 });
    // That is time for the first four sites, and not for eight.
    simulation.run_for(45 * SECOND);
    assert!(has_served_favourite(&simulation));
}

#[test]
fn after_a_swap_a_waiting_host_takes_the_room_of_a_worse_one_at_once() {
    let mut simulation = crowded(|link, swaps| match swaps {
        0 => 1.0,
        _ if is_favourite(link) => 0.6,
        _ => 0.1,
    });
    simulation.run_for(5 * SECOND);
    simulation.commit();
    assert!(!has_served_favourite(&simulation));
    simulation.swap_prioritizer();
    // A host makes way at its next turn, and the favourite must wait a second after its robots.txt.
    simulation.run_for(3 * SECOND);
    assert!(has_served_favourite(&simulation));
    let status = simulation.core().view().status();
    assert_eq!(status.waiting_hosts, SITES as u64 - 4);
    assert!(simulation.run_for(FOR_EVER));
    simulation.assert_complete();
}

/// Crawls to the end after some swaps, and counts the pages whose last score came without the
/// filters being asked.
fn pages_spared_the_filters(swap: impl FnOnce(&mut Simulation)) -> usize {
    let mut simulation = crowded(|link, _| if link.has_passed_filters { 1.0 } else { 0.5 });
    simulation.run_for(SECOND / 2);
    swap(&mut simulation);
    assert!(simulation.run_for(FOR_EVER));
    simulation.assert_complete();
    let pages = simulation.archive.iter();
    pages.filter(|page| page.link.priority == Some(100)).count()
}

#[test]
fn only_a_swap_of_the_prioritizer_alone_spares_the_filters() {
    // The seeds of the four active hosts had left their queues.
    let spared = pages_spared_the_filters(Simulation::swap_prioritizer);
    assert_eq!(spared, SITES - 4);

    let overtaken_before_any_score = pages_spared_the_filters(|simulation| {
        simulation.swap_filter_and_prioritizer();
        simulation.swap_prioritizer();
    });
    assert_eq!(overtaken_before_any_score, 0);

    let changed_while_being_scored = pages_spared_the_filters(|simulation| {
        simulation.swap_prioritizer();
        simulation.run_for(Duration::ZERO);
        simulation.swap_filter_and_prioritizer();
    });
    assert_eq!(changed_while_being_scored, 0);
}

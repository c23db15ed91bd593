//! The core in simulated time. The web asserts politeness on every request; these tests add the rest.

mod breadth;
mod driver;
mod web;

use std::collections::HashMap;
use std::time::Duration;

use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{Link, LinkKind, Partitioner, UrlParts};
use driver::Simulation;
use web::{RETRIES, Site, Web, url};

use crate::admit::Scope;
use crate::frontier::{HostLimits, HostOverrides, MAX_ACTIVE};
use crate::schedule::Band;
use crate::{CoreConfig, Intervals};

const SECOND: Duration = Duration::from_secs(1);
const FOR_EVER: Duration = Duration::from_hours(24 * 365);

/// As a crawl without flags has it.
fn default_policy() -> CoreConfig {
    CoreConfig {
        partitioner: Partitioner::default(),
        reach: Scope::Host,
        pacing: HostLimits {
            delay: SECOND,
            per_host: 1,
            budget: None,
            exhausted: false,
        },
        overrides: HostOverrides::default(),
        per_address: 4,
        connections: 4096,
        max_active_hosts: MAX_ACTIVE,
        max_pages: None,
        max_depth: 1000,
        max_queue: 1_000_000,
        retries: 3,
        assets: false,
        allow_private: false,
        obeys_nofollow: true,
        proxies: Default::default(),
        credentials: Default::default(),
        agent: 1,
        recrawl: None,
    }
}

fn policy(web: &Web) -> CoreConfig {
    let mut policy = CoreConfig {
        per_address: web.per_address,
        retries: RETRIES,
        ..default_policy()
    };
    policy.pacing.delay = web.delay;
    policy
}

fn simulate(sites: Vec<Site>, delay: Duration, adjust: impl FnOnce(&mut CoreConfig)) -> Simulation {
    let (seeds, web) = (
        (0..sites.len()).map(|site| url(site, 0)).collect(),
        Web::new(sites, delay, 1),
    );
    let mut policy = policy(&web);
    adjust(&mut policy);
    Simulation::new(web, policy, seeds)
}

fn pages_served(simulation: &Simulation) -> Vec<&str> {
    simulation
        .web
        .served
        .iter()
        .map(|(_, url)| url.as_str())
        .filter(|url| !url.contains("robots"))
        .collect()
}

/// Each page is archived once, and was served once unless a kill came in between.
#[track_caller]
fn assert_complete(simulation: &mut Simulation) {
    let sites = simulation.web.sites.iter().enumerate();
    let mut expected: Vec<_> = sites
        .flat_map(|(n, site)| (0..site.pages).map(move |page| (url(n, page), 200)))
        .collect();
    let pages = simulation
        .archive
        .iter()
        .filter(|(link, ..)| link.kind != LinkKind::Robots);
    let mut archived: Vec<_> = pages
        .map(|(link, status, _)| (link.url.clone(), *status))
        .collect();
    expected.sort();
    archived.sort();
    assert!(
        archived == expected,
        "{} archived of {}",
        archived.len(),
        expected.len()
    );
    let mut spare: HashMap<&str, i32> = expected.iter().map(|(url, _)| (url.as_str(), 1)).collect();
    simulation
        .interrupted
        .iter()
        .for_each(|url| *spare.entry(url).or_default() += 1);
    pages_served(simulation)
        .into_iter()
        .for_each(|url| *spare.entry(url).or_default() -= 1);
    assert_eq!(
        spare.iter().find(|(_, spare)| **spare < 0),
        None,
        "served twice"
    );
    let status = simulation.core().status();
    assert_eq!(
        (status.totals.pages, status.queued, status.failed),
        (expected.len() as u64, 0, 0)
    );
}

/// Crawls a web of failing sites to its end, through swaps and kills. The seed picks the web and the accidents.
fn crawl_through_accidents(seed: u64, hosts: usize) -> Simulation {
    let mut rng = fastrand::Rng::with_seed(seed);
    let start = crawlhost_util::clock::Time(0) + Duration::from_hours(1000);
    let sites = (0..hosts).map(|_| {
        let mut site = Site::new(
            if rng.u8(..100) == 0 {
                260
            } else {
                rng.u32(1..10)
            },
            rng.u32(..700),
        );
        site.latency = Duration::from_millis(1 << rng.u8(3..14));
        site.crawl_delay = SECOND * *rng.choice(&[0, 0, 0, 5, 60, 900]).unwrap();
        site.flakiness = *rng.choice(&[0, 0, 5, 40]).unwrap();
        site.robots_at = (rng.u8(..20) == 0).then(|| rng.usize(..hosts));
        let falls = start + SECOND * rng.u32(..20_000);
        site.down = (
            falls,
            falls + SECOND * *rng.choice(&[0, 0, 0, 20, 40_000]).unwrap(),
        );
        site
    });
    let mut web = Web::new(sites.collect(), 10 * SECOND, seed);
    web.outage = (
        start + Duration::from_hours(2),
        start + Duration::from_hours(3),
    );
    let policy = CoreConfig {
        reach: Scope::All,
        max_active_hosts: 150,
        connections: 40,
        ..policy(&web)
    };
    let mut simulation = Simulation::new(web, policy, vec![url(0, 0)]);
    simulation.score = |link, version| {
        (xxhash_rust::xxh3::xxh3_64_with_seed(link.url.as_bytes(), version) % 100) as f32 / 99.0
    };
    let (mut kills, mut swaps) = (0, 0);
    loop {
        // Accidents are closer together while there is most to lose.
        let span = (simulation.now - start) / 20 + 20 * SECOND;
        if simulation.run_for(span.mul_f32(rng.f32())) {
            if simulation.core().status().queued == 0 {
                break;
            }
            // Only parked hosts are left, which is for a later run.
            simulation.commit();
            simulation.now = simulation.now + Duration::from_hours(3);
            simulation.restart();
        }
        let roll = rng.u8(..10);
        match roll {
            0 => simulation.restart(),
            1 => simulation.swap_prioritizer(),
            _ => simulation.commit(),
        }
        (kills, swaps) = (kills + u32::from(roll == 0), swaps + u32::from(roll == 1));
    }
    assert!(kills > 5 && swaps > 5);
    simulation
}

fn seed() -> u64 {
    std::env::var("SIMULATION_SEED").map_or(1, |seed| seed.parse().unwrap())
}

#[test]
fn days_of_failures_swaps_and_kills_lose_nothing_and_break_no_delay() {
    let mut simulation = crawl_through_accidents(seed(), 2000);
    // A change that should not alter the core's decisions must leave this as it was.
    let digest = xxhash_rust::xxh3::xxh3_64(format!("{:?}", simulation.web.served).as_bytes());
    println!("digest of all requests and their times: {digest:016x}");
    assert_complete(&mut simulation);
    assert!(simulation.now - simulation.web.served[0].0 > Duration::from_hours(48));
    assert!(
        simulation
            .journal
            .iter()
            .any(|event| matches!(event, JournalEvent::Parked { .. }))
    );
}

#[test]
fn one_seed_gives_the_same_requests_at_the_same_times() {
    let [first, second] = [(); 2].map(|()| crawl_through_accidents(seed(), 400).web.served);
    assert_eq!(
        first.iter().zip(&second).find(|(one, other)| one != other),
        None
    );
    assert_eq!(first.len(), second.len());
}

#[test]
fn an_outage_of_an_hour_parks_no_host_and_fails_no_url() {
    let mut simulation = simulate((0..50).map(|n| Site::new(40, n)).collect(), SECOND, |_| {});
    simulation.web.outage = (simulation.now + 10 * SECOND, simulation.now + 3610 * SECOND);
    assert!(simulation.run_for(3700 * SECOND));
    assert_complete(&mut simulation);
    assert!(
        !simulation
            .core()
            .events
            .iter()
            .any(|event| matches!(event, JournalEvent::Parked { .. }))
    );
}

#[test]
fn a_dead_host_is_parked_with_its_queue_after_a_few_requests() {
    let mut simulation = simulate(vec![Site::new(200, 0)], SECOND, |_| {});
    simulation.web.sites[0].down = (simulation.now + 30 * SECOND, simulation.now + 3600 * SECOND);
    assert!(simulation.run_for(200 * SECOND));
    let status = simulation.core().status();
    assert_eq!((status.parked_hosts, status.failed), (1, 0));
    assert_eq!(
        simulation
            .core()
            .events
            .iter()
            .filter(|event| matches!(event, JournalEvent::Retry { .. }))
            .count(),
        8
    );
    simulation.commit();
    simulation.now = simulation.now + 3600 * SECOND;
    simulation.restart();
    assert!(simulation.run_for(FOR_EVER));
    assert_complete(&mut simulation);
}

#[test]
fn thousands_of_slow_requests_delay_no_other_host() {
    let mut sites: Vec<_> = (0..3000).map(|n| Site::new(1, n)).collect();
    sites[1..]
        .iter_mut()
        .for_each(|site| site.latency = 20 * SECOND);
    sites[0].pages = 100;
    let mut simulation = simulate(sites, Duration::ZERO, |_| {});
    assert!(!simulation.run_for(9 * SECOND));
    assert_eq!(
        (
            simulation.core().load.requests,
            simulation.core().status().totals.pages
        ),
        (2999, 100)
    );
}

#[test]
fn equal_scores_are_breadth_first_and_a_busy_host_never_waits_for_dns_again() {
    let mut simulation = simulate(vec![Site::new(1000, 0)], SECOND, |_| {});
    assert!(simulation.run_for(FOR_EVER));
    assert_eq!(
        pages_served(&simulation),
        Vec::from_iter((0..1000).map(|page| url(0, page)))
    );
    // 1,100 s at a TTL of 300 s, with each answer renewed after four fifths of that.
    assert_eq!(simulation.web.lookups, 5);
}

#[test]
fn robots_txt_is_fetched_again_after_a_day() {
    let mut simulation = simulate(vec![Site::new(60, 0)], 3600 * SECOND, |_| {});
    assert!(simulation.run_for(FOR_EVER));
    let asked: Vec<_> = simulation
        .web
        .served
        .iter()
        .filter(|(_, url)| url.contains("robots"))
        .map(|(at, _)| *at)
        .collect();
    assert_eq!(asked.len(), 3);
    assert!(
        asked
            .windows(2)
            .all(|pair| (24..26).contains(&((pair[1] - pair[0]).as_secs() / 3600)))
    );
}

#[test]
fn no_band_starves_within_a_host_or_between_hosts() {
    let sites = (0..8)
        .map(|n| Site::new(if n < 4 { 1_000_000 } else { 1 }, n))
        .collect();
    let mut simulation = simulate(sites, Duration::ZERO, |policy| policy.connections = 1);
    // Four sites never run out of top-band pages. Their pages 2 to 16, and the other sites, are in lower bands.
    simulation.score = |link, _| match UrlParts::of(&link.url).path[1..].parse::<u32>() {
        Ok(page @ 2..=16) => (page - 2) as f32 / 16.0,
        _ if link.url >= url(4, 0) => 0.0,
        _ => 1.0,
    };
    simulation.run_for(150 * SECOND);
    let served = pages_served(&simulation);
    let low = (0..4)
        .flat_map(|site| (2..=16).map(move |page| url(site, page)))
        .chain((4..8).map(|site| url(site, 0)));
    assert_eq!(
        low.filter(|url| !served.contains(&url.as_str()))
            .collect::<Vec<_>>(),
        [""; 0]
    );
}

#[test]
fn due_pages_and_new_ones_share_a_busy_host() {
    let minute = Duration::from_mins(1);
    let recrawl = Some(Intervals {
        min: minute,
        start: minute,
        max: minute,
    });
    let mut simulation = simulate(vec![Site::new(1_000_000, 0)], SECOND, |policy| {
        policy.recrawl = recrawl
    });
    simulation.run_for(3000 * SECOND);
    let (visits, pages) = (
        pages_served(&simulation).len() as u64,
        simulation.core().status().totals.pages,
    );
    assert!(
        visits > 2500 && (45..55).contains(&(100 * pages / visits)),
        "{pages} new in {visits}"
    );
}

#[test]
fn every_page_keeps_its_interval_through_kills_and_failures() {
    let hour = Duration::from_hours(1);
    let mut sites: Vec<_> = (0..20).map(|n| Site::new(10, n)).collect();
    sites.iter_mut().for_each(|site| site.flakiness = 5);
    let recrawl = Some(Intervals {
        min: hour,
        start: 6 * hour,
        max: 24 * hour,
    });
    let mut simulation = simulate(sites, SECOND, |policy| {
        (policy.recrawl, policy.max_active_hosts) = (recrawl, 5)
    });
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..240 {
        assert!(!simulation.run_for(hour / 4));
        if rng.u8(..10) == 0 {
            simulation.restart()
        } else {
            simulation.commit()
        }
    }
    for page in (0..20).flat_map(|site| (0..10).map(move |page| url(site, page))) {
        let visits = simulation
            .archive
            .iter()
            .filter(|(link, ..)| link.url == page)
            .map(|(.., at)| *at);
        let times: Vec<_> = visits.chain([simulation.now + 6 * hour]).collect();
        let gaps: Vec<_> = times
            .windows(2)
            .map(|pair| (pair[1] - pair[0]).as_secs() / 3600)
            .collect();
        assert!(
            gaps.len() >= 7 && gaps.iter().all(|hours| (6..16).contains(hours)),
            "{page}: {gaps:?}"
        );
    }
}

#[test]
fn a_failing_host_gets_through_a_queue_of_spent_entries() {
    let mut simulation = simulate(vec![Site::new(1, 0)], SECOND, |_| {});
    assert!(simulation.run_for(FOR_EVER));
    let (now, link) = (simulation.now, Link::new(url(0, 0), LinkKind::Page));
    let (core, id) = (
        simulation.core(),
        Partitioner::default().url_id(&link.url).host,
    );
    let host = core.frontier.host(&core.store, id).unwrap();
    host.queue
        .push(&mut core.store, Band::MIDDLE, &link)
        .unwrap();
    while !host.pace.is_open() {
        host.pace.failed(now, false, &mut core.rng);
    }
    core.wake(id, now).unwrap();
    assert!(simulation.run_for(FOR_EVER));
    assert_complete(&mut simulation);
}

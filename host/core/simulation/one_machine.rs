//! One core, through failures, outages, swaps and kills.

use std::time::Duration;

use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{Link, LinkKind, UrlParts};
use crawlhost_util::clock::Time;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::driver::{FOR_EVER, SECOND, Simulation, config_for};
use super::web::{Site, Web, url};
use crate::schedule::round_robin::Band;
use crate::{Intervals, Scope};

const HOUR: Duration = Duration::from_hours(1);

fn random_site(hosts: usize, start: Time, rng: &mut fastrand::Rng) -> Site {
    let pages = if rng.u8(..100) == 0 {
        260
    } else {
        rng.u32(1..10)
    };
    let mut site = Site::new(pages, rng.u32(..700));
    site.latency = Duration::from_millis(1 << rng.u8(3..14));
    site.crawl_delay = SECOND * *rng.choice(&[0, 0, 0, 5, 60, 900]).unwrap();
    site.flakiness = *rng.choice(&[0, 0, 5, 40]).unwrap();
    if rng.u8(..20) == 0 {
        site.robots_at = Some(rng.usize(..hosts));
    }
    let falls = start + SECOND * rng.u32(..20_000);
    site.down = falls..falls + SECOND * *rng.choice(&[0, 0, 0, 20, 40_000]).unwrap();
    site
}

/// Crawls a web of failing sites to its end, through swaps and kills. The seed picks the web and
/// the accidents.
fn crawl_through_accidents(seed: u64, hosts: usize) -> Simulation {
    let mut rng = fastrand::Rng::with_seed(seed);
    let start = Time(0) + 1000 * HOUR;
    let sites = (0..hosts).map(|_| random_site(hosts, start, &mut rng));
    let mut web = Web::new(sites.collect(), 10 * SECOND, seed);
    web.outage = start + 2 * HOUR..start + 3 * HOUR;
    let mut config = config_for(&web);
    config.scope = Scope::All;
    config.max_active_hosts = 150;
    config.connections = 40;
    let mut simulation = Simulation::new(web, config, vec![url(0, 0)]);
    simulation.score =
        |link, swaps| (xxh3_64_with_seed(link.url.as_bytes(), swaps) % 100) as f32 / 99.0;
    let mut kills = 0;
    let mut swaps = 0;
    loop {
        // Swaps and kills come most often early in the crawl, when the most work is queued.
        let span = (simulation.now - start) / 20 + 20 * SECOND;
        if simulation.run_for(span.mul_f32(rng.f32())) {
            if simulation.core().view().status().queued == 0 {
                break;
            }
            // Only parked hosts are left, which is for a later run.
            simulation.commit();
            simulation.now = simulation.now + 3 * HOUR;
            simulation.restart();
        }
        match rng.u8(..10) {
            0 => {
                simulation.restart();
                kills += 1;
            }
            1 => {
                simulation.swap_prioritizer();
                swaps += 1;
            }
            _ => simulation.commit(),
        }
    }
    assert!(kills > 5 && swaps > 5);
    simulation
}

fn seed() -> u64 {
    std::env::var("SIMULATION_SEED").map_or(1, |seed| seed.parse().unwrap())
}

fn is_parking(event: &JournalEvent) -> bool {
    matches!(event, JournalEvent::Parked { .. })
}

#[test]
fn days_of_failures_swaps_and_kills_lose_nothing_and_break_no_delay() {
    let simulation = crawl_through_accidents(seed(), 2000);
    // A change that should not alter the core's decisions must leave this as it was.
    let digest = xxh3_64(format!("{:?}", simulation.web.served).as_bytes());
    println!("digest of all requests and their times: {digest:016x}");
    simulation.assert_complete();
    let (first_request, _) = simulation.web.served[0];
    assert!(simulation.now - first_request > 48 * HOUR);
    assert!(simulation.journal.iter().any(is_parking));
}

#[test]
fn one_seed_gives_the_same_requests_at_the_same_times() {
    let first = crawl_through_accidents(seed(), 400).web.served;
    let second = crawl_through_accidents(seed(), 400).web.served;
    let difference = first.iter().zip(&second).find(|(one, other)| one != other);
    assert_eq!(difference, None);
    assert_eq!(first.len(), second.len());
}

#[test]
fn an_outage_of_an_hour_parks_no_host_and_fails_no_url() {
    let sites = (0..50).map(|n| Site::new(40, n)).collect();
    let mut simulation = Simulation::of_sites(sites, SECOND, |_| {});
    simulation.web.outage = simulation.now + 10 * SECOND..simulation.now + 3610 * SECOND;
    assert!(simulation.run_for(3700 * SECOND));
    simulation.assert_complete();
    assert!(
        !simulation
            .core()
            .take_journal_events()
            .iter()
            .any(is_parking)
    );
}

#[test]
fn a_dead_host_is_parked_with_its_queue_after_a_few_requests() {
    let mut simulation = Simulation::of_sites(vec![Site::new(200, 0)], SECOND, |_| {});
    simulation.web.sites[0].down = simulation.now + 30 * SECOND..simulation.now + HOUR;
    assert!(simulation.run_for(200 * SECOND));
    let status = simulation.core().view().status();
    assert_eq!(status.parked_hosts, 1);
    assert_eq!(status.failed, 0);
    simulation.commit();
    let is_retry = |event: &&JournalEvent| matches!(event, JournalEvent::Retry { .. });
    assert_eq!(simulation.journal.iter().filter(is_retry).count(), 8);

    simulation.now = simulation.now + HOUR;
    simulation.restart();
    assert!(simulation.run_for(FOR_EVER));
    simulation.assert_complete();
}

#[test]
fn thousands_of_slow_requests_delay_no_other_host() {
    let mut sites: Vec<_> = (0..3000).map(|n| Site::new(1, n)).collect();
    sites[0].pages = 100;
    for site in &mut sites[1..] {
        site.latency = 20 * SECOND;
    }
    let mut simulation = Simulation::of_sites(sites, Duration::ZERO, |_| {});
    assert!(!simulation.run_for(9 * SECOND));
    let status = simulation.core().view().status();
    assert_eq!(status.requests, 2999);
    assert_eq!(status.totals.pages, 100);
}

#[test]
fn equal_scores_are_breadth_first_and_a_busy_host_never_waits_for_dns_again() {
    let mut simulation = Simulation::of_sites(vec![Site::new(1000, 0)], SECOND, |_| {});
    assert!(simulation.run_for(FOR_EVER));
    let in_order: Vec<_> = (0..1000).map(|page| url(0, page)).collect();
    assert_eq!(simulation.pages_served(), in_order);
    // 1,100 s at a TTL of 300 s, with each answer renewed after four fifths of that.
    assert_eq!(simulation.web.lookups, 5);
}

#[test]
fn robots_txt_is_fetched_again_after_a_day() {
    let mut simulation = Simulation::of_sites(vec![Site::new(60, 0)], HOUR, |_| {});
    assert!(simulation.run_for(FOR_EVER));
    let served = simulation.web.served.iter();
    let robots = served.filter(|(_, url)| url.contains("robots"));
    let times: Vec<_> = robots.map(|(at, _)| *at).collect();
    assert_eq!(times.len(), 3);
    for pair in times.windows(2) {
        assert!((24 * HOUR..26 * HOUR).contains(&(pair[1] - pair[0])));
    }
}

#[test]
fn no_band_starves_within_a_host_or_between_hosts() {
    let sites = (0..8).map(|n| Site::new(if n < 4 { 1_000_000 } else { 1 }, n));
    let mut simulation = Simulation::of_sites(sites.collect(), Duration::ZERO, |config| {
        config.connections = 1;
    });
    // Four sites never run out of pages in the top band. Their pages 2 to 16, and the other sites,
    // are in lower bands.
    simulation.score = |link, _| match UrlParts::of(&link.url).path[1..].parse::<u32>() {
        Ok(page @ 2..=16) => (page - 2) as f32 / 16.0,
        _ if link.url >= url(4, 0) => 0.0,
        _ => 1.0,
    };
    simulation.run_for(150 * SECOND);
    let served = simulation.pages_served();
    let low_pages = (0..4).flat_map(|site| (2..=16).map(move |page| url(site, page)));
    let low_sites = (4..8).map(|site| url(site, 0));
    for url in low_pages.chain(low_sites) {
        assert!(served.contains(&url.as_str()), "{url} starved");
    }
}

#[test]
fn due_pages_and_new_ones_share_a_busy_host() {
    let minute = Duration::from_mins(1);
    let mut simulation = Simulation::of_sites(vec![Site::new(1_000_000, 0)], SECOND, |config| {
        config.recrawl = Some(Intervals {
            min: minute,
            start: minute,
            max: minute,
        });
    });
    simulation.run_for(3000 * SECOND);
    let visits = simulation.pages_served().len() as u64;
    let pages = simulation.core().view().totals().pages;
    assert!(visits > 2500);
    assert!(
        (45..55).contains(&(100 * pages / visits)),
        "{pages} new in {visits}"
    );
}

#[test]
fn every_page_keeps_its_interval_through_kills_and_failures() {
    let mut sites: Vec<_> = (0..20).map(|n| Site::new(10, n)).collect();
    for site in &mut sites {
        site.flakiness = 5;
    }
    let mut simulation = Simulation::of_sites(sites, SECOND, |config| {
        config.max_active_hosts = 5;
        config.recrawl = Some(Intervals {
            min: HOUR,
            start: 6 * HOUR,
            max: 24 * HOUR,
        });
    });
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..240 {
        assert!(!simulation.run_for(HOUR / 4));
        if rng.u8(..10) == 0 {
            simulation.restart();
        } else {
            simulation.commit();
        }
    }
    for page in (0..20).flat_map(|site| (0..10).map(move |page| url(site, page))) {
        let visits = simulation
            .archive
            .iter()
            .filter(|visit| visit.link.url == page);
        let mut times: Vec<_> = visits.map(|visit| visit.at).collect();
        times.push(simulation.now + 6 * HOUR);
        let gaps: Vec<_> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let is_on_time = |gap| (6 * HOUR..16 * HOUR).contains(gap);
        assert!(
            gaps.len() >= 7 && gaps.iter().all(is_on_time),
            "{page}: {gaps:?}"
        );
    }
}

#[test]
fn a_failing_host_gets_through_a_queue_of_spent_entries() {
    let mut simulation = Simulation::of_sites(vec![Site::new(1, 0)], SECOND, |_| {});
    assert!(simulation.run_for(FOR_EVER));
    let (hosts, cx) = simulation.core().internals();
    let link = Link::new(url(0, 0), LinkKind::Page);
    let id = cx.host_id_of_url(&link.url);
    let host = hosts.get(id, cx).unwrap();
    host.queue.push(&mut cx.db, Band::MIDDLE, &link).unwrap();
    while !host.politeness.is_breaker_open() {
        host.politeness.on_failure(cx.now, false, &mut cx.rng);
    }
    hosts.wake(id, cx).unwrap();
    assert!(simulation.run_for(FOR_EVER));
    simulation.assert_complete();
}

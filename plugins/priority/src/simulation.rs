//! Compares the recrawler with a uniform schedule, on pages that change at random.
//! `docs/recrawling.md` has its figures.

use std::time::Duration;

use crawlhost_sdk::testing::FakeUrl;

use super::Priority;

const MINUTE: f64 = 60.0;
const DAY: f64 = 86_400.0;
/// The length of the simulation, in seconds.
const DURATION: f64 = 180.0 * DAY;
const PAGES: u32 = 100;
/// How many of a page's visits a schedule is shown.
const HISTORY_LENGTH: usize = 16;

struct SimulatedVisit {
    /// Seconds from the start of the simulation.
    time: f64,
    changed: bool,
}

#[derive(Default)]
struct Totals {
    fetches: f64,
    /// Visits that found a change.
    changes_found: f64,
    /// Seconds for which a copy was current.
    fresh_seconds: f64,
}

impl Totals {
    fn print(&self, schedule: &str) {
        let freshness = self.fresh_seconds / DURATION / f64::from(PAGES);
        println!(
            "{schedule}: {} fetches, {} changes, freshness {freshness:.3}",
            self.fetches, self.changes_found
        );
    }
}

/// A page's mean seconds between changes: from 10 minutes to 180 days, evenly on a logarithmic
/// scale.
fn mean_change_interval(page: u32) -> f64 {
    let shortest = 10.0 * MINUTE;
    let fraction = f64::from(page) / f64::from(PAGES - 1);
    shortest * (DURATION / shortest).powf(fraction)
}

/// Simulates a recrawl of every page. `schedule` is given a page's latest visits, and returns the
/// seconds until the next.
fn simulate(schedule: impl Fn(&[SimulatedVisit]) -> f64) -> Totals {
    let mut totals = Totals::default();
    let mut random = fastrand::Rng::with_seed(1);
    for page in 0..PAGES {
        let mean = mean_change_interval(page);
        let mut visits = vec![SimulatedVisit {
            time: 0.0,
            changed: false,
        }];
        let mut now = 0.0;
        while now < DURATION {
            let wait = schedule(&visits[visits.len().saturating_sub(HISTORY_LENGTH)..]);
            let until_change = -mean * random.f64().ln();
            totals.fresh_seconds += wait.min(until_change).min(DURATION - now);
            now += wait;
            if now < DURATION {
                let changed = until_change < wait;
                visits.push(SimulatedVisit { time: now, changed });
                totals.fetches += 1.0;
                totals.changes_found += f64::from(changed);
            }
        }
    }
    totals
}

/// Asks the recrawler, and applies the host's default bounds to its answer.
fn recrawler_schedule(visits: &[SimulatedVisit]) -> f64 {
    let now = visits.last().unwrap().time;
    let mut url = FakeUrl::new("https://example.test/");
    for visit in visits {
        url = url.visited(Duration::from_secs_f64(now - visit.time), visit.changed);
    }
    match url.next_visit(&mut Priority).unwrap() {
        Some(interval) => interval.as_secs_f64().clamp(5.0 * MINUTE, 30.0 * DAY),
        None => DAY,
    }
}

#[test]
fn the_same_fetches_find_50_percent_more_changes_than_a_uniform_schedule() {
    let adaptive = simulate(recrawler_schedule);
    let uniform = simulate(|_| DURATION * f64::from(PAGES) / adaptive.fetches);
    adaptive.print("priority");
    uniform.print("uniform");
    assert!((adaptive.fetches / uniform.fetches - 1.0).abs() < 0.001);
    assert!(
        adaptive.changes_found >= 1.5 * uniform.changes_found,
        "{} against {}",
        adaptive.changes_found,
        uniform.changes_found
    );
}

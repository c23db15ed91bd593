//! Compares the recrawler with a uniform schedule, on pages that change at random.
//! `docs/recrawling.md` has its figures.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::RangeInclusive;
use std::time::Duration;

use crawlhost_sdk::testing::{self, FakeUrl};

use super::Priority;

const MINUTE: f64 = 60.0;
const DAY: f64 = 86_400.0;
/// How many of a page's visits a schedule is shown.
const HISTORY_LENGTH: usize = 16;
/// What the goal `versions` spends, which the default must not exceed.
const VERSIONS_FETCHES: f64 = 262_000.0;

struct SimulatedVisit {
    /// Seconds from the start of the simulation.
    time: f64,
    changed: bool,
}

/// The means over the seeds of a simulation.
#[derive(Default)]
struct Outcome {
    fetches: f64,
    /// Visits that found a change.
    changes_found: f64,
    /// The share of the time in which a copy was current.
    freshness: f64,
}

#[derive(Clone, Copy, Debug)]
struct Corpus {
    pages: u32,
    days: f64,
    /// Pages are put in folders in order of their rates, so those of a small folder are alike.
    pages_per_folder: u32,
}

/// All pages are in one folder, so a sibling says nothing of a page's own rate.
const MIXED: Corpus = Corpus {
    pages: 100,
    days: 180.0,
    pages_per_folder: 100,
};

/// A young crawl of ten folders, each with rates that are within a factor of three.
const ALIKE: Corpus = Corpus {
    pages: 500,
    days: 30.0,
    pages_per_folder: 50,
};

impl Corpus {
    /// The seed is in the URL since it decides which pages the plugin samples.
    fn url(self, page: u32, seed: u64) -> String {
        let folder = page / self.pages_per_folder;
        format!("https://site{seed}.test/{folder}/{page}")
    }

    /// A page's mean seconds between changes: from 10 minutes to 180 days, evenly on a logarithmic
    /// scale.
    fn mean_change_interval(self, page: u32) -> f64 {
        let (shortest, longest) = (10.0 * MINUTE, 180.0 * DAY);
        let fraction = f64::from(page) / f64::from(self.pages - 1);
        shortest * (longest / shortest).powf(fraction)
    }

    fn page_days(self) -> f64 {
        f64::from(self.pages) * self.days
    }
}

/// One seed keeps the tests quick. `SEEDS=N` runs N of them, for the figures in the docs. The
/// constants were tuned on seeds below 100.
fn seeds() -> RangeInclusive<u64> {
    let count = std::env::var("SEEDS").map_or(1, |count| count.parse().unwrap());
    101..=100 + count
}

/// Simulates a recrawl of every page. `schedule` is given a page and its latest visits, and returns
/// the seconds until the next. The visits are made in order of time, since the recrawler learns
/// from one page about another.
fn simulate(
    corpus: Corpus,
    seed: u64,
    mut schedule: impl FnMut(u32, &[SimulatedVisit]) -> f64,
) -> Outcome {
    let end = corpus.days * DAY;
    let mut outcome = Outcome::default();
    let mut random = fastrand::Rng::with_seed(seed);
    let mut histories: Vec<Vec<SimulatedVisit>> = (0..corpus.pages).map(|_| Vec::new()).collect();
    // Times are queued as their bits, which for positive floats have the same order. A random
    // number breaks ties, or the pages would first be visited in order of their rates.
    let mut queue: BinaryHeap<_> = (0..corpus.pages)
        .map(|page| Reverse((0, random.u32(..), page, false)))
        .collect();
    while let Some(Reverse((time, tie_break, page, changed))) = queue.pop() {
        let time = f64::from_bits(time);
        let visits = &mut histories[page as usize];
        visits.push(SimulatedVisit { time, changed });
        let wait = schedule(page, &visits[visits.len().saturating_sub(HISTORY_LENGTH)..]);
        let until_change = -corpus.mean_change_interval(page) * random.f64().ln();
        let fresh_seconds = wait.min(until_change).min(end - time);
        outcome.freshness += fresh_seconds / DAY / corpus.page_days();
        if time + wait < end {
            let changed = until_change < wait;
            queue.push(Reverse(((time + wait).to_bits(), tie_break, page, changed)));
            outcome.fetches += 1.0;
            outcome.changes_found += f64::from(changed);
        }
    }
    outcome
}

/// Runs each seed on a thread of its own, which gives it saved values of its own, and prints the
/// means.
fn average(name: &str, run: impl Fn(u64) -> Outcome + Sync) -> Outcome {
    let count = seeds().count() as f64;
    let mut mean = Outcome::default();
    let mut lowest = 1.0_f64;
    for seed in seeds() {
        let outcome = std::thread::scope(|scope| scope.spawn(|| run(seed)).join().unwrap());
        mean.fetches += outcome.fetches / count;
        mean.changes_found += outcome.changes_found / count;
        mean.freshness += outcome.freshness / count;
        lowest = lowest.min(outcome.freshness);
    }
    println!(
        "{name}: {:.0} fetches, {:.0} changes, freshness {:.4} (lowest {lowest:.4})",
        mean.fetches, mean.changes_found, mean.freshness
    );
    mean
}

/// Asks the recrawler, and applies the host's default bounds to its answers.
fn recrawler(settings: &[(&str, &str)], corpus: Corpus) -> Outcome {
    average(&format!("priority {settings:?}, {corpus:?}"), |seed| {
        // The host has an instance for each worker, and any of them may be asked about a page.
        let mut instances = [(); 2].map(|()| testing::start::<Priority>(settings).unwrap());
        simulate(corpus, seed, |page, visits| {
            let now = visits.last().unwrap().time;
            let mut url = FakeUrl::new(&corpus.url(page, seed));
            for visit in visits {
                url = url.visited(Duration::from_secs_f64(now - visit.time), visit.changed);
            }
            instances.swap(0, 1);
            match url.next_visit(&mut instances[0]).unwrap() {
                Some(interval) => interval.as_secs_f64().clamp(5.0 * MINUTE, 30.0 * DAY),
                None => DAY,
            }
        })
    })
}

fn uniform(fetches: f64, corpus: Corpus) -> Outcome {
    let interval = DAY * corpus.page_days() / fetches;
    average(&format!("uniform, {corpus:?}"), |seed| {
        simulate(corpus, seed, |_, _| interval)
    })
}

#[test]
fn the_default_keeps_84_percent_current_with_fewer_fetches_than_catching_versions() {
    let outcome = recrawler(&[], MIXED);
    assert!(outcome.fetches <= VERSIONS_FETCHES);
    assert!(outcome.freshness >= 0.84);
    assert!(outcome.freshness >= uniform(outcome.fetches, MIXED).freshness + 0.03);
}

#[test]
fn the_budget_of_catching_versions_keeps_84_percent_current() {
    let outcome = recrawler(&[("visits-per-day", "14.5")], MIXED);
    assert!((0.95..=1.0).contains(&(outcome.fetches / VERSIONS_FETCHES)));
    assert!(outcome.freshness >= 0.84);
}

#[test]
fn a_visit_a_day_keeps_58_percent_current() {
    let budget = MIXED.page_days();
    let outcome = recrawler(&[("visits-per-day", "1")], MIXED);
    assert!((0.95..=1.0).contains(&(outcome.fetches / budget)));
    assert!(outcome.freshness >= 0.58);
    assert!(outcome.freshness >= uniform(budget, MIXED).freshness + 0.02);
}

#[test]
fn siblings_that_are_alike_make_the_same_budget_go_further() {
    let without_siblings = Corpus {
        pages_per_folder: 1,
        ..ALIKE
    };
    let [alike, alone] =
        [ALIKE, without_siblings].map(|corpus| recrawler(&[("visits-per-day", "1")], corpus));
    assert!(alike.fetches <= ALIKE.page_days());
    assert!(alike.freshness >= alone.freshness + 0.005);
    assert!(alone.freshness > uniform(ALIKE.page_days(), ALIKE).freshness);
}

#[test]
fn the_goal_versions_finds_twice_as_many_changes_as_a_uniform_schedule() {
    let outcome = recrawler(&[("goal", "versions")], MIXED);
    assert!((outcome.fetches / VERSIONS_FETCHES - 1.0).abs() < 0.02);
    assert!(outcome.changes_found >= 2.0 * uniform(outcome.fetches, MIXED).changes_found);
}

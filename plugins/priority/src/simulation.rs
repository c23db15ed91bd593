//! The recrawler against a uniform schedule, on pages that change at random. `docs/recrawling.md` has its figures.

use std::time::Duration;

use crawlhost_sdk::testing::FakeUrl;

use super::Priority;

const MINUTE: f64 = 60.0;
const DAY: f64 = 86_400.0;
const SPAN: f64 = 180.0 * DAY;
const PAGES: u32 = 100;

#[derive(Default)]
struct Tally {
    fetches: f64,
    /// Visits that found a change.
    caught: f64,
    /// Seconds for which a copy was current.
    fresh: f64,
}

/// `next` is given the latest visits, as their times and whether they found a change.
fn crawl(mut next: impl FnMut(&[(f64, bool)]) -> f64) -> Tally {
    let (mut tally, mut rng) = (Tally::default(), fastrand::Rng::with_seed(1));
    for page in 0..PAGES {
        // From 10 minutes to 180 days, evenly on a logarithmic scale.
        let mean =
            10.0 * MINUTE * (SPAN / (10.0 * MINUTE)).powf(f64::from(page) / f64::from(PAGES - 1));
        let (mut visits, mut now) = (vec![(0.0, false)], 0.0);
        while now < SPAN {
            let (wait, until_change) = (
                next(&visits[visits.len().saturating_sub(16)..]),
                -mean * rng.f64().ln(),
            );
            tally.fresh += wait.min(until_change).min(SPAN - now);
            now += wait;
            if now < SPAN {
                visits.push((now, until_change < wait));
                tally.fetches += 1.0;
                tally.caught += f64::from(until_change < wait);
            }
        }
    }
    tally
}

#[test]
fn the_same_fetches_catch_half_as_many_changes_again_as_a_uniform_schedule() {
    let ours = crawl(|visits| {
        let now = visits[visits.len() - 1].0;
        let visited = |url: FakeUrl, (at, changed): &(f64, bool)| {
            url.visited(Duration::from_secs_f64(now - at), *changed)
        };
        let answer = visits
            .iter()
            .fold(FakeUrl::new("https://example.test/"), visited)
            .next_visit(&mut Priority);
        // The host's default bounds.
        answer.unwrap().map_or(DAY, |interval| {
            interval.as_secs_f64().clamp(5.0 * MINUTE, 30.0 * DAY)
        })
    });
    let uniform = crawl(|_| SPAN * f64::from(PAGES) / ours.fetches);
    for (
        name,
        Tally {
            fetches,
            caught,
            fresh,
        },
    ) in [("priority", &ours), ("uniform", &uniform)]
    {
        println!(
            "{name}: {fetches} fetches, {caught} changes, freshness {:.3}",
            fresh / SPAN / f64::from(PAGES)
        );
    }
    assert!((ours.fetches / uniform.fetches - 1.0).abs() < 0.001);
    assert!(
        ours.caught >= 1.5 * uniform.caught,
        "{} against {}",
        ours.caught,
        uniform.caught
    );
}

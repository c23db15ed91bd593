//! When to visit a page again, from the changes that earlier visits found.

use std::time::Duration;

use crawlhost_sdk::Visit;

/// Each gap between visits counts this much of the one after it, so a page that changes its habits is followed.
const FADING: f64 = 0.85;
/// After this many changes in a row the estimate is only a lower bound, so the interval is halved as well.
const STREAK: usize = 3;

/// The time from the latest visit to the next: about the time between changes, over `importance`.
/// `None` until there have been two visits.
pub fn interval(history: &[Visit], importance: f64) -> Option<Duration> {
    let gap = |pair: &[Visit]| {
        (
            pair[0]
                .age
                .saturating_sub(pair[1].age)
                .as_secs_f64()
                .max(0.001),
            pair[1].changed,
        )
    };
    let gaps: Vec<_> = history.windows(2).rev().map(gap).collect();
    let lengths = || gaps.iter().map(|(length, _)| *length);
    let (latest, longest) = (lengths().next()?, lengths().fold(0.0, f64::max));
    let seconds = match gaps.iter().take_while(|(_, changed)| *changed).count() {
        streak if streak == gaps.len() => lengths().fold(latest, f64::min) / 3.0,
        // An important page backs off too, only more slowly.
        _ if gaps.iter().all(|(_, changed)| !changed) => longest * (1.0 + 1.0 / importance),
        STREAK.. => (time_between_changes(&gaps) / importance).min(latest / 2.0),
        _ => (time_between_changes(&gaps) / importance).min(2.0 * longest),
    };
    Duration::try_from_secs_f64(seconds).ok()
}

/// The likeliest, if changes are a Poisson process. A visit cannot tell one change from many, so
/// counting them would make every busy page look slower than it is.
fn time_between_changes(gaps: &[(f64, bool)]) -> f64 {
    let slope = |mean: f64| -> f64 {
        let term = |&(length, changed): &(f64, bool)| {
            if changed {
                length / (length / mean).exp_m1()
            } else {
                -length
            }
        };
        gaps.iter()
            .rev()
            .fold(0.0, |sum, gap| sum * FADING + term(gap))
    };
    let (mut low, mut high) = (1e-3_f64, 1e10_f64);
    for _ in 0..12 {
        let middle = (low * high).sqrt();
        if slope(middle) > 0.0 {
            high = middle
        } else {
            low = middle
        }
    }
    high
}

//! Decides when to visit a page again, from the changes that earlier visits found.

use std::time::Duration;

use crawlhost_sdk::Visit;

/// The weight of a gap relative to the one after it. Old gaps fade, so the estimate follows a page
/// whose rate of change shifts.
const GAP_DECAY: f64 = 0.85;
/// After this many changes in a row the estimate is only a lower bound on the rate of change, so
/// the interval is halved as well.
const LONG_STREAK: usize = 3;
const MIN_GAP_SECONDS: f64 = 0.001;

/// The time between two consecutive visits.
struct Gap {
    seconds: f64,
    /// Whether the later visit found a change.
    changed: bool,
}

impl Gap {
    fn between(earlier: &Visit, later: &Visit) -> Self {
        let length = earlier.age.saturating_sub(later.age);
        Self {
            seconds: length.as_secs_f64().max(MIN_GAP_SECONDS),
            changed: later.changed,
        }
    }
}

/// The time from the latest visit to the next: about the time between changes, divided by
/// `importance`. It is `None` until there have been two visits.
pub fn interval(history: &[Visit], importance: f64) -> Option<Duration> {
    let gaps: Vec<Gap> = history
        .windows(2)
        .map(|pair| Gap::between(&pair[0], &pair[1]))
        .collect();
    let latest = gaps.last()?.seconds;
    let longest = gaps.iter().map(|gap| gap.seconds).fold(latest, f64::max);
    let change_streak = gaps.iter().rev().take_while(|gap| gap.changed).count();

    let seconds = if change_streak == gaps.len() {
        let shortest = gaps.iter().map(|gap| gap.seconds).fold(latest, f64::min);
        shortest / 3.0
    } else if gaps.iter().all(|gap| !gap.changed) {
        // An important page backs off too, only more slowly.
        longest * (1.0 + 1.0 / importance)
    } else {
        let limit = if change_streak >= LONG_STREAK {
            latest / 2.0
        } else {
            2.0 * longest
        };
        (mean_time_between_changes(&gaps) / importance).min(limit)
    };
    Duration::try_from_secs_f64(seconds).ok()
}

/// The maximum-likelihood estimate of the seconds between changes, if they are a Poisson process.
///
/// A visit cannot tell one change from many, so counting them would make every busy page look
/// slower than it is.
fn mean_time_between_changes(gaps: &[Gap]) -> f64 {
    // Bisect, on a logarithmic scale, for the mean at which the slope is zero.
    let mut low = 1e-3_f64;
    let mut high = 1e10_f64;
    for _ in 0..12 {
        let middle = (low * high).sqrt();
        if likelihood_slope(gaps, middle) > 0.0 {
            high = middle;
        } else {
            low = middle;
        }
    }
    high
}

/// The derivative of the weighted log-likelihood with respect to the rate of change, at one change
/// in `mean` seconds. It is positive if `mean` is too long. The gaps are given oldest first.
fn likelihood_slope(gaps: &[Gap], mean: f64) -> f64 {
    let mut slope = 0.0;
    for gap in gaps {
        let term = if gap.changed {
            gap.seconds / (gap.seconds / mean).exp_m1()
        } else {
            -gap.seconds
        };
        slope = slope * GAP_DECAY + term;
    }
    slope
}

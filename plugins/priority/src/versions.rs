//! The interval that catches as many of a page's versions as it can: one visit for each change.

use crate::gap::Gap;

/// The weight of a gap relative to the one after it. Old gaps fade, so the estimate follows a page
/// whose rate of change shifts.
const GAP_DECAY: f64 = 0.85;
/// After this many changes in a row the estimate is only a lower bound on the rate of change, so
/// the interval is halved as well.
const LONG_STREAK: usize = 3;

/// The seconds from the latest visit to the next: about the time between changes, divided by
/// `importance`. There must be at least one gap.
pub fn interval(gaps: &[Gap], importance: f64) -> f64 {
    let latest = gaps[gaps.len() - 1].seconds;
    let longest = gaps.iter().map(|gap| gap.seconds).fold(latest, f64::max);
    let change_streak = gaps.iter().rev().take_while(|gap| gap.changed).count();

    if change_streak == gaps.len() {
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
        (mean_time_between_changes(gaps) / importance).min(limit)
    }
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

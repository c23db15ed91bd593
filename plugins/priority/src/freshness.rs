//! The interval that does most for the freshness of the whole corpus.
//!
//! A visit has a price: the seconds of being current that it could buy on another page. If every
//! page gets the interval at which its freshness exceeds the price of its visits by the most, no
//! other use of as many visits is fresher (Cho and Garcia-Molina). That gives the most visits to
//! pages of a middling rate, and few to those that are stale again at once.

use std::array;
use std::sync::LazyLock;

use crate::change_rate::{self, Estimate, STEPS};
use crate::gap::Gap;

/// The number of intervals to choose from. The first is the price, and each is √2 times the last.
const CHOICES: usize = 20;
/// The longest interval, in prices, of a page that most visits find changed. It buys next to no
/// freshness, but the copy does not grow old and a page that calms down is noticed.
const BUSY_PAGE_INTERVAL: f64 = 96.0;
/// A page with no change in its history waits at least this share of the time that the history
/// covers. Old visits are forgotten, so the estimate alone would never back off beyond a point.
const QUIET_PAGE_BACK_OFF: f64 = 0.1;
/// If every visit found a change, long gaps cannot tell a page that is worth following from one
/// that is not. So before an interval of more than this many prices, the page is probed.
const PROBE_BEYOND: f64 = 12.0;
/// The interval of a probe, in prices.
const PROBE_INTERVAL: f64 = 2.0;
/// How many probes a history must have. As they drop out of it, the page is probed again.
const PROBES: usize = 4;
/// The weight that the gaps of a full history have in the next interval.
const SMOOTHING: f64 = 0.5;
/// The most that smoothing moves an interval by, since the gaps may date from other settings.
const MAX_SMOOTHING_FACTOR: f64 = 2.0;
/// The host shows a recrawler 16 visits.
const FULL_HISTORY_GAPS: usize = 15;

/// For each interval and each rate of change, the worth of the copy less the price of the visits.
type Gains = [[f64; STEPS]; CHOICES];

/// The worth of a page's copy is the share of the time in which it is current.
static PAGE_GAINS: LazyLock<Gains> =
    LazyLock::new(|| gains(|changes| -(-changes).exp_m1() / changes));
/// Each missed change of a hub hides new pages, so a stale copy goes on losing worth. This is the
/// harmonic staleness of Kolobov and others, under which a faster page never gets fewer visits.
static HUB_GAINS: LazyLock<Gains> = LazyLock::new(|| gains(|changes| -changes.ln_1p()));

/// `worth` is given the mean number of changes in an interval.
fn gains(worth: impl Fn(f64) -> f64) -> Gains {
    array::from_fn(|choice| {
        let interval = interval_at(choice);
        array::from_fn(|step| worth(interval / change_rate::mean_at(step)) - 1.0 / interval)
    })
}

/// The interval of a choice, in prices.
fn interval_at(choice: usize) -> f64 {
    (choice as f64 / 2.0).exp2()
}

/// The seconds from the latest visit to the next. `estimate` must be made with the same `price`.
pub fn interval(gaps: &[Gap], estimate: &Estimate, price: f64, is_hub: bool) -> f64 {
    let gains = if is_hub { &HUB_GAINS } else { &PAGE_GAINS };
    let best = price * interval_at(best_choice(gains, estimate));
    let changes = gaps.iter().filter(|gap| gap.changed).count();
    if changes == 0 {
        let quiet: f64 = gaps.iter().map(|gap| gap.seconds).sum();
        return best.max(QUIET_PAGE_BACK_OFF * quiet);
    }
    if changes == gaps.len() && best > PROBE_BEYOND * price && lacks_probes(gaps, price) {
        return PROBE_INTERVAL * price;
    }
    let is_busy = 2 * changes > gaps.len();
    let limit = if is_busy {
        BUSY_PAGE_INTERVAL * price
    } else {
        f64::INFINITY
    };
    smooth(best.min(limit), gaps).clamp(price, limit)
}

fn lacks_probes(gaps: &[Gap], price: f64) -> bool {
    // A visit may be late, and the price moves.
    let longest_probe = 1.5 * PROBE_INTERVAL * price;
    gaps.iter()
        .filter(|gap| gap.seconds < longest_probe)
        .count()
        < PROBES
}

/// Moves an interval towards the geometric mean of the gaps. They were chosen from visits that the
/// history no longer has, so this keeps some of what those showed.
fn smooth(interval: f64, gaps: &[Gap]) -> f64 {
    let pull: f64 = gaps.iter().map(|gap| (gap.seconds / interval).ln()).sum();
    let factor = (SMOOTHING * pull / gaps.len().max(FULL_HISTORY_GAPS) as f64).exp();
    interval * factor.clamp(1.0 / MAX_SMOOTHING_FACTOR, MAX_SMOOTHING_FACTOR)
}

/// The choice with the highest expected gain.
fn best_choice(gains: &Gains, estimate: &Estimate) -> usize {
    let mut expected = [0.0; CHOICES];
    for (step, &probability) in estimate.probabilities.iter().enumerate() {
        // Most steps have been ruled out, and skipping them saves most of the work.
        if probability > 1e-4 {
            for choice in 0..CHOICES {
                expected[choice] += probability * gains[choice][step];
            }
        }
    }
    (0..CHOICES)
        .max_by(|&a, &b| expected[a].total_cmp(&expected[b]))
        .unwrap_or_default()
}

//! Estimates how often a page changes, if its changes are a Poisson process.
//!
//! The estimate is a distribution and not one number. Sixteen visits say little, and if all or none
//! of them found a change they give only a bound.

use crate::gap::Gap;

/// The number of mean times between changes that are considered. Each is twice the one before.
pub const STEPS: usize = 20;
/// The shortest of them, in prices. Pages that change faster are all equally hard to keep current.
const SHORTEST: f64 = 1.0 / 32.0;
/// How many siblings the assumption that any rate is as likely as another counts for. It lets a
/// page's own history show that it is unlike its siblings.
const FLAT_PRIOR_WEIGHT: f64 = 4.0;
/// The probability that is left out at each end of a [`Range`].
const TAIL: f64 = 0.2;

/// The mean time between changes at a step, in prices.
pub fn mean_at(step: usize) -> f64 {
    SHORTEST * f64::from(1_u32 << step)
}

/// Bounds on a page's mean time between changes, as binary logarithms of seconds.
#[derive(Clone, Copy)]
pub struct Range {
    pub shortest: i8,
    pub longest: i8,
}

/// The posterior distribution of a page's mean time between changes.
pub struct Estimate {
    /// The probability of each step.
    pub probabilities: [f64; STEPS],
    /// The binary logarithm of the first step's seconds.
    origin: f64,
}

impl Estimate {
    /// The steps are laid out around `price`, in seconds, since that is where precision matters.
    pub fn new(gaps: &[Gap], siblings: &[Range], price: f64) -> Self {
        let origin = (SHORTEST * price).log2();
        let mut probabilities = prior(siblings, origin);
        weigh_by_likelihood(&mut probabilities, gaps, price);
        let total: f64 = probabilities.iter().sum();
        for probability in &mut probabilities {
            *probability /= total;
        }
        Self {
            probabilities,
            origin,
        }
    }

    /// The range in which the mean most likely lies.
    pub fn range(&self) -> Range {
        Range {
            shortest: self.quantile(TAIL),
            longest: self.quantile(1.0 - TAIL),
        }
    }

    fn quantile(&self, share: f64) -> i8 {
        let mut total = 0.0;
        let below = self.probabilities.iter().take_while(|&probability| {
            total += probability;
            total < share
        });
        (self.origin + below.count() as f64).round() as i8
    }
}

/// Each sibling adds a weight of one, spread over its range.
fn prior(siblings: &[Range], origin: f64) -> [f64; STEPS] {
    let origin = origin.round() as i32;
    let step = |log: i8| (i32::from(log) - origin).clamp(0, STEPS as i32 - 1) as usize;
    let mut weights = [FLAT_PRIOR_WEIGHT / STEPS as f64; STEPS];
    for range in siblings {
        let first = step(range.shortest);
        let last = step(range.longest).max(first);
        for weight in &mut weights[first..=last] {
            *weight += 1.0 / (last - first + 1) as f64;
        }
    }
    weights
}

/// Multiplies each step's weight by the probability of what the visits found, up to a factor that
/// is the same for all steps.
fn weigh_by_likelihood(weights: &mut [f64; STEPS], gaps: &[Gap], price: f64) {
    let slowest = price * mean_at(STEPS - 1);
    for gap in gaps.iter().filter(|gap| gap.changed) {
        // At twice the rate, the chance of no change is squared.
        let mut chance = -(-gap.seconds / slowest).exp_m1();
        for weight in weights.iter_mut().rev() {
            *weight *= chance;
            chance *= 2.0 - chance;
        }
    }
    let unchanged = gaps.iter().filter(|gap| !gap.changed);
    let quiet: f64 = unchanged.map(|gap| gap.seconds).sum();
    for (step, weight) in weights.iter_mut().enumerate() {
        // The slowest step keeps its weight, so that a long quiet cannot round them all to zero.
        *weight *= (quiet / slowest - quiet / (price * mean_at(step))).exp();
    }
}

//! Finds the price of a visit at which the crawl keeps to the user's budget.
//!
//! A higher price lengthens the intervals about in proportion. So a sample of pages notes each
//! one's demand, which is the price over its interval, and the next price is the one at which the
//! mean demand would just use the budget. Once the price is steady that is exact.

use std::str::FromStr;

use crate::sample::Sample;

const DAY: f64 = 86_400.0;
const SAMPLE_SIZE: usize = 1024;
/// The demand that is assumed until a page has been planned.
const TYPICAL_DEMAND: f64 = 0.1;
/// The least that the mean demand is taken to be. Where hardly anything changes, the price would
/// otherwise fall without end to use up a budget that is not needed.
const MIN_DEMAND: f64 = 0.01;
/// The share of the budget that is planned, since the sample lags behind the crawl.
const PLANNED_SHARE: f64 = 0.99;

/// The most visits that the average page may get.
#[derive(Clone, Copy)]
pub struct Budget {
    visits_per_day: f64,
}

impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().parse() {
            Ok(visits_per_day) if (1e-3..=1e7).contains(&visits_per_day) => {
                Ok(Self { visits_per_day })
            }
            _ => Err(
                "it is not a number from 0.001 to 10000000; write 1 for a visit a day to the \
                 average page, 0.14 for one a week, or `none` for no budget",
            ),
        }
    }
}

impl Budget {
    /// Gives `interval_at` the current price, and counts the interval that it returns for `page`
    /// against the budget. Both are in seconds.
    pub fn spend(self, page: u32, interval_at: impl FnOnce(f64) -> f64) -> f64 {
        let sample = Sample::load("budget".into());
        let price = mean_demand(&sample) * DAY / (PLANNED_SHARE * self.visits_per_day);
        let interval = interval_at(price);
        let demand = (price / interval) as f32;
        sample.record(page, demand.to_le_bytes(), SAMPLE_SIZE);
        interval
    }
}

fn mean_demand(sample: &Sample) -> f64 {
    let pages = sample.pages();
    if pages.is_empty() {
        return TYPICAL_DEMAND;
    }
    let total: f32 = pages
        .iter()
        .map(|&(_, note)| f32::from_le_bytes(note))
        .sum();
    (f64::from(total) / pages.len() as f64).max(MIN_DEMAND)
}

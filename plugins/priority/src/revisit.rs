//! Decides when to visit a page again, by the rule that fits the user's goal.

use std::time::Duration;

use crawlhost_sdk::{Candidate, Kind};

use crate::change_rate::Estimate;
use crate::gap::{self, Gap};
use crate::goal::Goal;
use crate::siblings::Siblings;
use crate::{freshness, sample, versions};

/// The price of a visit without a budget, in seconds for which it must keep a copy current.
const DEFAULT_PRICE: f64 = 8.0 * 60.0;
/// A gap that is shorter than this is well below the default `--recrawl-min`. So the user has
/// lowered the bounds, to follow pages on a scale at which the default price would give up on all.
const SHORT_GAP_SECONDS: f64 = 4.0 * 60.0;
/// The most that an interval exceeds the longest gap by, as a factor, after a visit that found no
/// change. The two factors let a crawl leave a short `--recrawl-start` by degrees, with the pages
/// that change well behind those that do not.
const UNCHANGED_GROWTH: f64 = 2.0;
/// The same after a visit that found a change.
const CHANGED_GROWTH: f64 = 1.1;

/// The time from the latest visit to the next. It is `None` until there have been two visits, since
/// the first interval is the user's `--recrawl-start`.
pub fn interval(url: &Candidate, goal: Goal) -> Option<Duration> {
    let gaps = gap::gaps(url.history());
    let latest = gaps.last()?;
    let page = sample::hash(url.url());
    let seconds = match goal {
        Goal::Freshness(Some(budget)) => {
            budget.spend(page, |price| interval_at_price(url, page, &gaps, price))
        }
        Goal::Freshness(None) if latest.seconds >= SHORT_GAP_SECONDS => {
            let longest = gaps.iter().map(|gap| gap.seconds).fold(0.0, f64::max);
            let growth = if latest.changed {
                CHANGED_GROWTH
            } else {
                UNCHANGED_GROWTH
            };
            interval_at_price(url, page, &gaps, DEFAULT_PRICE).min(growth * longest)
        }
        Goal::Freshness(None) | Goal::Versions => versions::interval(&gaps, importance(url)),
    };
    Duration::try_from_secs_f64(seconds).ok()
}

/// The interval that is best for freshness. It also tells the page's siblings of the estimate.
fn interval_at_price(url: &Candidate, page: u32, gaps: &[Gap], price: f64) -> f64 {
    // To count a page's freshness twice is the same as to halve the price of its visits.
    let price = price / importance(url);
    let siblings = Siblings::of(url, page);
    let estimate = Estimate::new(gaps, &siblings.ranges(), price);
    siblings.record(estimate.range());
    freshness::interval(gaps, &estimate, price, is_hub(url))
}

/// A hub leads to new pages, so being late with one is being late with many.
fn is_hub(url: &Candidate) -> bool {
    url.depth() == 0 || matches!(url.kind(), Kind::Sitemap | Kind::Feed)
}

fn importance(url: &Candidate) -> f64 {
    let least = if is_hub(url) { 2.0 } else { 1.0 };
    url.rank().sqrt().clamp(least, 3.0).into()
}

//! Tells a catalogue from a calendar trap. In both, pages differ only in their numbers.
//!
//! A calendar's or a counter's numbers are dates, or come from its URLs. A page with other numbers
//! counts as new. But a program can generate those too, so each URL pattern has a budget of such
//! pages for each run of the crawler.

use std::sync::Mutex;

use crawlhost_model::link::{Link, UrlParts, pattern};
use crawlhost_plugin::RawLink;
use crawlhost_util::sync::lock;
use foldhash::{HashMap, HashSet};

/// The budget of each URL pattern. The most convincing pages cost 1 each.
const PATTERN_BUDGET: u32 = 100_000;
/// The patterns tracked for each domain. A trap may generate a new pattern for each page.
const PATTERNS_PER_DOMAIN: usize = 64;
const MAX_DOMAINS: usize = 16_384;

/// The numbers that a page could have derived from its own URL and the URLs that it links to.
pub struct UrlNumbers<'a> {
    in_any_url: HashSet<&'a str>,
    /// The numbers in the page's own path and query.
    in_own_url: Vec<u64>,
}

impl<'a> UrlNumbers<'a> {
    pub fn new(url: &'a str, links: impl Iterator<Item = &'a RawLink>) -> Self {
        let urls = std::iter::once(url).chain(links.map(|link| link.href.as_str()));
        let own_target = UrlParts::of(url).target;
        Self {
            in_any_url: urls.flat_map(digit_runs).collect(),
            in_own_url: digit_runs(own_target).map(parse_run).collect(),
        }
    }

    /// Returns whether every number in `word` could come from the URLs.
    pub fn account_for(&self, word: &str) -> bool {
        digit_runs(word).all(|run| self.in_any_url.contains(run) || self.is_off_by_one(run))
    }

    /// A page may count from one where its URL counts from zero.
    fn is_off_by_one(&self, run: &str) -> bool {
        let mut own_numbers = self.in_own_url.iter();
        own_numbers.any(|own| own.abs_diff(parse_run(run)) == 1)
    }
}

/// Returns each run of digits, without its leading zeros. Zero itself becomes the empty string.
fn digit_runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_digit())
        .filter(|run| !run.is_empty())
        .map(|run| run.trim_start_matches('0'))
}

fn parse_run(run: &str) -> u64 {
    if run.is_empty() {
        0
    } else {
        run.parse().unwrap_or(u64::MAX)
    }
}

/// Returns whether `word` could be a day, a week or a year, in any language.
pub fn could_be_date_part(word: &str) -> bool {
    let numbers: Vec<_> = digit_runs(word).map(parse_run).collect();
    matches!(numbers[..], [0..=53 | 1900..=2100])
}

struct PatternBudget {
    pattern: String,
    spent: u32,
}

/// Tracks how much of its budget each URL pattern has spent.
#[derive(Default)]
pub struct PatternBudgets {
    by_domain: Mutex<HashMap<u64, Vec<PatternBudget>>>,
}

impl PatternBudgets {
    /// Charges a page to its URL pattern, and returns whether the page still counts as new.
    ///
    /// `is_convincing` says that the page has several numbers of its own.
    pub fn spend(&self, domain: u64, page: &Link, is_convincing: bool) -> bool {
        let own_pattern = pattern(&page.parts());
        let is_linked_from_same_pattern = page
            .referrer
            .as_ref()
            .is_some_and(|referrer| pattern(&UrlParts::of(referrer)) == own_pattern);
        let pages_allowed = if !is_convincing {
            100
        } else if is_linked_from_same_pattern {
            2000
        } else {
            PATTERN_BUDGET
        };

        let mut by_domain = lock(&self.by_domain);
        if by_domain.len() >= MAX_DOMAINS {
            by_domain.clear();
        }
        let budgets = by_domain.entry(domain).or_default();
        let known = budgets
            .iter_mut()
            .find(|budget| budget.pattern == own_pattern);
        let cost = PATTERN_BUDGET / pages_allowed;
        if let Some(budget) = known {
            budget.spent = budget.spent.saturating_add(cost);
            return budget.spent <= PATTERN_BUDGET;
        }
        if budgets.len() >= PATTERNS_PER_DOMAIN {
            return false;
        }
        budgets.push(PatternBudget {
            pattern: own_pattern,
            spent: cost,
        });
        true
    }
}

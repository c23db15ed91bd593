//! Tells a catalogue from a calendar. In both, pages differ only in their numbers.
//!
//! A calendar's or a counter's numbers are dates, or come from its URLs. A page with other numbers is taken to be new.
//! But a program can make those too, so each pattern of URLs has a budget of such pages in a run.

use std::sync::Mutex;

use crawlhost_model::link::{Link, UrlParts, pattern};
use crawlhost_plugin::RawLink;
use crawlhost_util::sync::lock;
use foldhash::{HashMap, HashSet};

const PATTERN_BUDGET: u32 = 100_000;
/// A trap may make a new pattern for each page.
const PATTERNS_PER_DOMAIN: usize = 64;
const MAX_DOMAINS: usize = 16_384;

/// The numbers that a page could have made from its own URL and those that it links to.
pub struct UrlNumbers<'a>(HashSet<&'a str>, Vec<u64>);

fn digit_runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_digit())
        .filter(|run| !run.is_empty())
        .map(|run| run.trim_start_matches('0'))
}

fn value(run: &str) -> u64 {
    if run.is_empty() {
        0
    } else {
        run.parse().unwrap_or(u64::MAX)
    }
}

impl<'a> UrlNumbers<'a> {
    pub fn of(url: &'a str, links: impl Iterator<Item = &'a RawLink>) -> Self {
        let all = [url]
            .into_iter()
            .chain(links.map(|link| link.href.as_str()))
            .flat_map(digit_runs);
        Self(
            all.collect(),
            digit_runs(UrlParts::of(url).target).map(value).collect(),
        )
    }

    /// A page may count from one where its URL counts from zero.
    pub fn explain(&self, word: &str) -> bool {
        digit_runs(word).all(|run| {
            self.0.contains(run) || self.1.iter().any(|own| own.abs_diff(value(run)) == 1)
        })
    }
}

/// Whether it could not be a day, a week or a year, in whatever language.
pub fn is_no_part_of_a_date(word: &str) -> bool {
    let runs: Vec<_> = digit_runs(word).map(value).collect();
    !matches!(runs[..], [0..=53 | 1900..=2100])
}

/// How much of its budget each pattern of each domain has spent.
#[derive(Default)]
pub struct Budgets(Mutex<HashMap<u64, Vec<(String, u32)>>>);

impl Budgets {
    /// Returns whether the page still counts as new. `is_convincing` says that it has several numbers of its own.
    pub fn spend(&self, domain: u64, page: &Link, is_convincing: bool) -> bool {
        let own = pattern(&page.parts());
        let feeds_itself = page
            .referrer
            .as_ref()
            .is_some_and(|referrer| pattern(&UrlParts::of(referrer)) == own);
        let pages_allowed = match (is_convincing, feeds_itself) {
            (false, _) => 100,
            (true, true) => 2000,
            (true, false) => PATTERN_BUDGET,
        };
        let mut domains = lock(&self.0);
        if domains.len() >= MAX_DOMAINS {
            domains.clear();
        }
        let patterns = domains.entry(domain).or_default();
        if patterns.len() < PATTERNS_PER_DOMAIN && patterns.iter().all(|(known, _)| *known != own) {
            patterns.push((own.clone(), 0));
        }
        let Some((_, spent)) = patterns.iter_mut().find(|(known, _)| *known == own) else {
            return false;
        };
        *spent = spent.saturating_add(PATTERN_BUDGET / pages_allowed);
        *spent <= PATTERN_BUDGET
    }
}

//! The default prioritizer and recrawler: the order of a crawl, and how often pages are revisited.

mod budget;
mod change_rate;
mod freshness;
mod gap;
mod goal;
mod revisit;
mod sample;
mod siblings;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;
mod versions;

use std::time::Duration;

use crawlhost_sdk::{Candidate, Kind, Manifest, Plugin, Prioritizer, Recrawler, Result, Settings};

use goal::Goal;

const SEED_SCORE: f32 = 0.97;
/// The highest score of a link. No link, however important, overtakes a seed.
const MAX_LINK_SCORE: f32 = 0.93;
/// The least that a sitemap or a feed starts from.
const INDEX_SCORE: f32 = 0.9;
/// The least that an asset starts from. A page and its assets should be captured close together in
/// time.
const ASSET_SCORE: f32 = 0.85;
/// The score at which deep pages level off. It leaves room below for links from poor pages.
const DEEP_PAGE_SCORE: f32 = 0.3;

/// The bonus for being near a seed. It is the only guide until a second page links to a URL.
const SHALLOWNESS_BONUS: f32 = 0.34;
/// The share of [`SHALLOWNESS_BONUS`] that is kept with each level of depth.
const DEPTH_DECAY: f32 = 0.8;
/// The depth beyond which all pages count as equally deep.
const MAX_DEPTH: u32 = 64;

/// The rank of a page that nothing links to.
const MIN_RANK: f32 = 0.15;
/// The bonus for each doubling of a URL's rank.
const RANK_DOUBLING_BONUS: f32 = 0.2;
/// The bonus for each doubling of a URL's in-links. They are easy to inflate, and a menu does so.
const IN_LINK_DOUBLING_BONUS: f32 = 0.02;

/// The difference between a sitemap's priorities 0 and 1. Sites overrate their pages, so it is
/// small.
const SITEMAP_PRIORITY_WEIGHT: f32 = 0.2;
/// The bonus for a page whose last visit found a change, which puts it ahead of others that are
/// due.
const RECENT_CHANGE_BONUS: f32 = 0.2;
/// The penalty for each parameter in a query. A page then comes before its views, and so they can be
/// seen to add nothing.
const PARAMETER_PENALTY: f32 = 0.13;
const MAX_PENALISED_PARAMETERS: usize = 2;
/// The share of its score that a link from pure spam loses.
const SPAM_PENALTY: f32 = 0.7;

struct Priority {
    goal: Goal,
}

impl Plugin for Priority {
    fn manifest() -> Manifest {
        Manifest::new(
            "priority",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
        .setting_with_default(
            goal::GOAL,
            "What revisits aim at: `freshness` keeps copies current, `versions` catches every change",
            "freshness",
        )
        .setting(
            goal::BUDGET,
            "The budget for freshness: the most visits that the average page gets in a day",
        )
    }

    fn new(settings: &Settings) -> Result<Self> {
        let goal = Goal::from_settings(settings)?;
        Ok(Self { goal })
    }
}

impl Prioritizer for Priority {
    fn prioritize(&mut self, url: &Candidate) -> Result<Option<f32>> {
        let kind_score = match url.kind() {
            Kind::Sitemap | Kind::Feed => INDEX_SCORE,
            Kind::Asset => ASSET_SCORE,
            _ if url.depth() == 0 => return Ok(Some(SEED_SCORE)),
            _ => 0.0,
        };
        let graph_score =
            DEEP_PAGE_SCORE + shallowness_bonus(url) + popularity_bonus(url) - query_penalty(url);
        let score = graph_score.max(kind_score) + sitemap_adjustment(url) + change_bonus(url);
        let trust = 1.0 - SPAM_PENALTY * (1.0 - url.source_quality());
        Ok(Some(score.min(MAX_LINK_SCORE) * trust))
    }
}

fn shallowness_bonus(url: &Candidate) -> f32 {
    let depth = url.depth().min(MAX_DEPTH);
    SHALLOWNESS_BONUS * DEPTH_DECAY.powi(depth as i32)
}

fn query_penalty(url: &Candidate) -> f32 {
    let parameters = url
        .query()
        .map_or(0, |query| query.split(['&', ';']).count());
    PARAMETER_PENALTY * parameters.min(MAX_PENALISED_PARAMETERS) as f32
}

/// The bonus for rank and in-links. A single link says nothing of importance, so it earns none.
fn popularity_bonus(url: &Candidate) -> f32 {
    let in_links = url.in_links();
    if in_links < 2 {
        return 0.0;
    }
    let rank_doublings = (url.rank() / MIN_RANK).max(1.0).log2();
    let in_link_doublings = (in_links as f32).log2();
    RANK_DOUBLING_BONUS * rank_doublings + IN_LINK_DOUBLING_BONUS * in_link_doublings
}

/// What a sitemap's `priority` adds or takes away. The default of 0.5 changes nothing, and nor does
/// an invalid value.
fn sitemap_adjustment(url: &Candidate) -> f32 {
    url.attribute("priority")
        .and_then(|value| value.trim().parse::<f32>().ok())
        .filter(|priority| (0.0..=1.0).contains(priority))
        .map_or(0.0, |priority| (priority - 0.5) * SITEMAP_PRIORITY_WEIGHT)
}

fn change_bonus(url: &Candidate) -> f32 {
    let has_changed = url.history().last().is_some_and(|visit| visit.changed);
    if has_changed {
        RECENT_CHANGE_BONUS
    } else {
        0.0
    }
}

impl Recrawler for Priority {
    fn next_visit(&mut self, url: &Candidate) -> Result<Option<Duration>> {
        Ok(revisit::interval(url, self.goal))
    }
}

crawlhost_sdk::plugin!(Priority: Prioritizer, Recrawler);

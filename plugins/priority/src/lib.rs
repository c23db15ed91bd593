//! The default order of a crawl, and the default pace of a recrawl.

mod revisit;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;

use std::time::Duration;

use crawlhost_sdk::{Candidate, Kind, Manifest, Plugin, Prioritizer, Recrawler, Result, Settings};

const SEED: f32 = 0.97;
/// No link, however important, overtakes a seed.
const CEILING: f32 = 0.93;
/// Deep pages level off here, which leaves room below for links from poor pages.
const FLOOR: f32 = 0.3;
/// What being near a seed is worth. It is the only guide until a second page links to a URL.
const NEARNESS: f32 = 0.34;
const KEPT_PER_LEVEL: f32 = 0.8;
/// The rank of a page that nothing links to.
const LEAST_RANK: f32 = 0.15;
/// What a doubling of each adds. In-links alone are easy to inflate, and a menu does so.
const PER_RANK_DOUBLING: f32 = 0.2;
const PER_IN_LINK_DOUBLING: f32 = 0.02;
const INDEX: f32 = 0.9;
/// A page and its assets should be captured close together in time.
const ASSET: f32 = 0.85;
/// The span between a sitemap's priorities 0 and 1. Sites flatter themselves, so it is small.
const SITEMAP_SWAY: f32 = 0.2;
/// For a page whose last visit found a change, among others that are due.
const LIVELY: f32 = 0.2;
/// The share of its score that a link from pure spam loses.
const SPAM_PENALTY: f32 = 0.7;

struct Priority;

impl Plugin for Priority {
    fn manifest() -> Manifest {
        Manifest::new(
            "priority",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(Self)
    }
}

fn popularity(url: &Candidate) -> f32 {
    match url.in_links() {
        0 | 1 => 0.0,
        in_links => {
            PER_RANK_DOUBLING * (url.rank() / LEAST_RANK).max(1.0).log2()
                + PER_IN_LINK_DOUBLING * (in_links as f32).log2()
        }
    }
}

impl Prioritizer for Priority {
    fn prioritize(&mut self, url: &Candidate) -> Result<Option<f32>> {
        let by_kind = match url.kind() {
            Kind::Sitemap | Kind::Feed => INDEX,
            Kind::Asset => ASSET,
            _ if url.depth() == 0 => return Ok(Some(SEED)),
            _ => 0.0,
        };
        let by_graph =
            FLOOR + NEARNESS * KEPT_PER_LEVEL.powi(url.depth().min(64) as i32) + popularity(url);
        let stated = url
            .attribute("priority")
            .and_then(|value| value.trim().parse::<f32>().ok());
        let nudge = stated
            .filter(|value| (0.0..=1.0).contains(value))
            .map_or(0.0, |value| (value - 0.5) * SITEMAP_SWAY);
        let lively = if url.history().last().is_some_and(|visit| visit.changed) {
            LIVELY
        } else {
            0.0
        };
        let trust = 1.0 - SPAM_PENALTY * (1.0 - url.source_quality());
        Ok(Some(
            (by_graph.max(by_kind) + nudge + lively).min(CEILING) * trust,
        ))
    }
}

impl Recrawler for Priority {
    fn next_visit(&mut self, url: &Candidate) -> Result<Option<Duration>> {
        // These lead to new pages, so being late with one is being late with many.
        let is_hub = url.depth() == 0 || matches!(url.kind(), Kind::Sitemap | Kind::Feed);
        let importance = url.rank().sqrt().clamp(if is_hub { 2.0 } else { 1.0 }, 3.0);
        Ok(revisit::interval(url.history(), importance.into()))
    }
}

crawlhost_sdk::plugin!(Priority: Prioritizer, Recrawler);

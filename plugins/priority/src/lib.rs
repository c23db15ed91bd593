//! The default order of a crawl: breadth first, with what leads to or completes pages brought forward.

use crawlhost_sdk::{Candidate, Kind, Manifest, Plugin, Prioritizer, Result, Settings};

#[cfg(test)]
mod tests;

const SEED: f32 = 0.97;
/// Deep pages level off here, which leaves room below for links from poor pages.
const FLOOR: f32 = 0.3;
/// Large enough a fall that each of the first levels has one of the host's 16 bands to itself.
const KEPT_PER_LEVEL: f32 = 0.8;
const INDEX: f32 = 0.9;
/// A page and its assets should be captured close together in time.
const ASSET: f32 = 0.85;
/// The span between a sitemap's priorities 0 and 1. Sites flatter themselves, so it is small.
const SITEMAP_SWAY: f32 = 0.2;
/// The share of its score that a link from pure spam loses.
const SPAM_PENALTY: f32 = 0.7;

struct Priority;

impl Plugin for Priority {
    fn manifest() -> Manifest {
        Manifest::new("priority", env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_DESCRIPTION"))
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(Self)
    }
}

impl Prioritizer for Priority {
    fn prioritize(&mut self, url: &Candidate) -> Result<Option<f32>> {
        let by_depth = FLOOR + (SEED - FLOOR) * KEPT_PER_LEVEL.powi(url.depth().min(64) as i32);
        let by_kind = match url.kind() {
            Kind::Sitemap | Kind::Feed => INDEX,
            Kind::Asset => ASSET,
            _ => 0.0,
        };
        let stated = url.attribute("priority").and_then(|value| value.trim().parse::<f32>().ok());
        let nudge =
            stated.filter(|value| (0.0..=1.0).contains(value)).map_or(0.0, |value| (value - 0.5) * SITEMAP_SWAY);
        let trust = 1.0 - SPAM_PENALTY * (1.0 - url.source_quality());
        Ok(Some(((by_depth.max(by_kind) + nudge) * trust).clamp(0.0, 1.0)))
    }
}

crawlhost_sdk::plugin!(Priority: Prioritizer);

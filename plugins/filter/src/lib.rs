//! The default URL filter: `--include`, `--exclude`, `--blocklist`, and media that nothing would
//! read.

mod blocklist;
mod media;
mod patterns;
#[cfg(test)]
mod tests;

use blocklist::Blocklist;
use crawlhost_sdk::{Candidate, Filter, Kind, Manifest, Plugin, Result, Settings, Verdict};
use patterns::Patterns;

struct Rules {
    include: Option<Patterns>,
    exclude: Option<Patterns>,
    blocklist: Blocklist,
}

impl Plugin for Rules {
    fn manifest() -> Manifest {
        Manifest::new(
            "filter",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
        .setting(
            "include",
            "Fetch only pages whose URL holds this regular expression; may be repeated",
        )
        .setting(
            "exclude",
            "Fetch nothing whose URL holds this regular expression; may be repeated",
        )
        .setting(
            "block",
            "Domains to avoid with their subdomains, one a line; may be repeated",
        )
    }

    fn new(settings: &Settings) -> Result<Self> {
        let block_lists: Vec<_> = settings.all("block").collect();
        Ok(Self {
            include: Patterns::from_setting(settings, "include")?,
            exclude: Patterns::from_setting(settings, "exclude")?,
            blocklist: Blocklist::new(&block_lists),
        })
    }
}

impl Filter for Rules {
    fn filter(&mut self, url: &Candidate) -> Result<Verdict> {
        if !self.blocklist.is_empty() && self.blocklist.covers(url.host()) {
            return Ok(Verdict::refuse("on the blocklist"));
        }
        if let Some(exclude) = &mut self.exclude
            && let Some(pattern) = exclude.find(url.url())?
        {
            return Ok(Verdict::refuse(format!("matches --exclude {pattern}")));
        }
        if let Some(include) = &mut self.include
            && include_applies_to(url)
            && include.find(url.url())?.is_none()
        {
            return Ok(Verdict::refuse("matches no --include"));
        }
        if is_unwanted_media(url) {
            return Ok(Verdict::refuse("media (see --types and --assets)"));
        }
        Ok(Verdict::Accept)
    }
}

/// Whether a URL must match `--include`. Sitemaps, feeds, assets and a seed's redirects need not,
/// since they serve the included pages wherever they are.
fn include_applies_to(url: &Candidate) -> bool {
    matches!(url.kind(), Kind::Page | Kind::Canonical | Kind::Redirect) && url.depth() > 0
}

/// Whether a URL looks like a media file that nothing in the crawl would read.
fn is_unwanted_media(url: &Candidate) -> bool {
    // A sitemap or a feed is recognised by its link, and is often a `.gz`.
    media::is_media(url.path())
        && !matches!(url.kind(), Kind::Asset | Kind::Sitemap | Kind::Feed)
        && !url.claimed()
}

crawlhost_sdk::plugin!(Rules: Filter);

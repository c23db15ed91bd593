//! The default URL filter: `--include`, `--exclude`, `--blocklist`, and media that nothing would
//! read.

mod blocklist;
mod folder;
mod media;
mod patterns;
mod queries;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use blocklist::Blocklist;
use crawlhost_sdk::{Candidate, Filter, Kind, Manifest, Plugin, Result, Settings, Verdict};
use folder::Folder;
use patterns::Patterns;
use queries::FirstQueries;

struct Rules {
    include: Option<Patterns>,
    exclude: Option<Patterns>,
    include_path: Option<Patterns>,
    exclude_path: Option<Patterns>,
    matches_whole_url: bool,
    within: Option<Folder>,
    first_queries: Option<FirstQueries>,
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
        .setting("include-path", "Like include, for the URL's path alone")
        .setting("exclude-path", "Like exclude, for the URL's path alone")
        .setting(
            "whole-url",
            "With true, those two are searched for in the whole URL",
        )
        .setting(
            "within",
            "HOST/FOLDER/: on that host, fetch only the pages in that folder",
        )
        .setting(
            "one-query",
            "With true, fetch only the first of the pages whose URLs differ in their query alone",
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
            include_path: Patterns::from_setting(settings, "include-path")?,
            exclude_path: Patterns::from_setting(settings, "exclude-path")?,
            matches_whole_url: settings.get("whole-url")? == Some(true),
            within: settings.get("within")?,
            first_queries: (settings.get("one-query")? == Some(true)).then(FirstQueries::default),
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
            && let Some(pattern) = exclude.find(&with_route(url))?
        {
            return Ok(Verdict::refuse(format!("matches --exclude {pattern}")));
        }
        if let Some(include) = &mut self.include
            && include_applies_to(url)
            && include.find(&with_route(url))?.is_none()
        {
            return Ok(Verdict::refuse("matches no --include"));
        }
        if is_unwanted_media(url) {
            return Ok(Verdict::refuse("media (see --types and --assets)"));
        }
        // The rules on paths pick pages. They leave alone what those pages need, and the way to
        // them from a seed.
        if matches!(url.kind(), Kind::Page | Kind::Canonical) {
            return self.filter_by_path(url);
        }
        Ok(Verdict::Accept)
    }
}

impl Rules {
    fn filter_by_path(&mut self, url: &Candidate) -> Result<Verdict> {
        let path = if self.matches_whole_url {
            url.url()
        } else {
            url.path()
        };
        if let Some(exclude) = &mut self.exclude_path
            && let Some(pattern) = exclude.find(path)?
        {
            return Ok(Verdict::refuse(format!("matches exclude-path {pattern}")));
        }
        if let Some(include) = &mut self.include_path
            && include.find(path)?.is_none()
        {
            return Ok(Verdict::refuse("matches no include-path"));
        }
        if self
            .within
            .as_ref()
            .is_some_and(|folder| folder.excludes(url))
        {
            return Ok(Verdict::refuse("outside the folder"));
        }
        if self
            .first_queries
            .as_mut()
            .is_some_and(|first| !first.admit(url))
        {
            return Ok(Verdict::refuse("its path is known with another query"));
        }
        Ok(Verdict::Accept)
    }
}

/// Returns a URL with its hash route, such as `#/about`, so that patterns can name that too.
fn with_route<'a>(url: &'a Candidate) -> Cow<'a, str> {
    match url.attribute("crawlhost:route") {
        Some(route) => [url.url(), route].concat().into(),
        None => url.url().into(),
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
    let is_read_by_kind = matches!(url.kind(), Kind::Asset | Kind::Sitemap | Kind::Feed);
    // A download's URL often redirects to its file, and a seed is wanted whatever its type.
    let is_seed_redirect = url.kind() == Kind::Redirect && url.depth() == 0;
    media::is_media(url.path()) && !(is_read_by_kind || is_seed_redirect || url.claimed())
}

crawlhost_sdk::plugin!(Rules: Filter);

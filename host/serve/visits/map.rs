//! `/v2/map`: a site's URLs, from its sitemaps and its links.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::Result;
use crawlhost_archive::{Archive, Capture};
use crawlhost_core::Scope;
use crawlhost_engine::config::limits::{Limit, RunTime};
use crawlhost_engine::export::ExportedCapture;
use crawlhost_engine::process::{ContentConfig, PageLinks, Parser, RenderMode, links};
use crawlhost_engine::status::{StopReason, Summary};
use crawlhost_model::link::{Key, Link, LinkKind, UrlParts, is_within};
use crawlhost_plugin::Wants;
use serde::Serialize;

use super::visit::{Visitor, failure_of};
use crate::api::{MapRequest, PageOptions, SitemapUse};
use crate::crawls::Plan;
use crate::error::ApiResult;
use crate::limits::MAX_MAP_LINKS;

/// A site without a sitemap is crawled for this long, or for this many pages.
const CRAWL_TIME: Duration = Duration::from_secs(10);
const CRAWL_PAGES: u64 = 500;

#[derive(Serialize)]
pub struct SiteMap {
    success: bool,
    links: Vec<MapLink>,
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<&'static str>,
}

#[derive(Serialize)]
struct MapLink {
    url: String,
    /// Known only of a page that was fetched.
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    /// The text of the first link to it, to search in.
    #[serde(skip)]
    text: String,
    /// True once a fetch has shown that it is a redirect or an error.
    #[serde(skip)]
    is_dead: bool,
}

pub fn map(request: &MapRequest, deadline: Instant, visitor: &mut Visitor) -> ApiResult<SiteMap> {
    let launcher = visitor.launcher.clone();
    launcher.check_url(&request.url)?;
    let new_plan = |time: Duration| {
        let mut plan = Plan::of_seeds(&launcher.defaults, &request.headers);
        plan.options.max_time = Some(Limit(Some(RunTime(time))));
        plan.options.screenshots = None;
        plan
    };
    let time_left = || deadline.saturating_duration_since(Instant::now());
    let reads_sitemaps = match request.sitemap {
        Some(sitemap) => sitemap != SitemapUse::Skip,
        None => launcher.defaults.sitemaps != Some(false),
    };
    let mut plan = new_plan(time_left());
    plan.options.sitemaps = Some(reads_sitemaps);

    let config = plan.settings()?.content;
    let mut parser = Parser::new(config.clone());
    parser
        .invoker
        .set_plugins(launcher.plugins.for_reading(&PageOptions::default(), &[])?);
    let mut found = Found::new(request, parser, config);
    let mut last_run: Option<Summary> = None;
    if reads_sitemaps {
        last_run = Some(found.add_crawl(plan, visitor)?);
    }
    let has_failed = last_run
        .as_ref()
        .is_some_and(|run| run.details.seed_failure.is_some());
    if !found.has_sitemap
        && !found.is_full()
        && !has_failed
        && request.sitemap != Some(SitemapUse::Only)
    {
        let mut plan = new_plan(time_left().min(CRAWL_TIME)).with_max_pages(Some(CRAWL_PAGES));
        plan.options.scope = Some(Scope::Prefix);
        plan.options.max_depth = None;
        plan.options.render = plan.options.render.map(|mode| {
            if mode == RenderMode::Always {
                RenderMode::Auto
            } else {
                mode
            }
        });
        plan.discovery.page_links = PageLinks::Followed;
        last_run = Some(found.add_crawl(plan, visitor)?);
    }

    let is_cut_short = last_run
        .as_ref()
        .is_some_and(|run| run.reason == StopReason::TimeLimit || run.report.queued > 0);
    let is_partial = is_cut_short && !found.is_full();
    let has_nothing = found.links.iter().all(|link| link.is_dead);
    if let Some(run) = last_run.filter(|run| has_nothing && run.details.seed_failure.is_some()) {
        return Err(failure_of(&run, &request.url));
    }
    Ok(SiteMap {
        success: true,
        links: found.best(),
        warning: is_partial
            .then_some("the site has more pages than a map has time for; a crawl finds them all"),
    })
}

/// The URLs so far.
struct Found<'a> {
    request: &'a MapRequest,
    parser: Parser,
    config: ContentConfig,
    /// The URL that was given and where it has led, each with its folder.
    roots: Vec<(String, String)>,
    links: Vec<MapLink>,
    positions: HashMap<Key, usize>,
    has_sitemap: bool,
}

impl<'a> Found<'a> {
    fn new(request: &'a MapRequest, parser: Parser, config: ContentConfig) -> Self {
        let root = (request.url.clone(), UrlParts::of(&request.url).as_folder());
        Self {
            request,
            parser,
            config,
            roots: vec![root],
            links: Vec::new(),
            positions: HashMap::new(),
            has_sitemap: false,
        }
    }

    fn add_crawl(&mut self, plan: Plan, visitor: &mut Visitor) -> Result<Summary> {
        visitor.crawl(plan, &self.request.url, |capture, archive| {
            self.add_capture(capture, archive);
            match self.is_full() {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        })
    }

    /// A search has to see more URLs than it returns.
    fn is_full(&self) -> bool {
        let most = match self.request.search.is_empty() {
            true => self.request.limit,
            false => MAX_MAP_LINKS as usize,
        };
        self.positions.len() >= most
    }

    fn add_capture(&mut self, capture: Capture, archive: &Archive) {
        let kind = capture.link.kind;
        if !kind.is_page() && !kind.is_sitemap() {
            return;
        }
        let wants = Wants {
            sitemaps: true,
            ..Wants::CONTENT
        };
        let ExportedCapture {
            row,
            result,
            capture,
        } = ExportedCapture::new(capture, archive, &mut self.parser, wants, None);
        let link = &capture.link;
        let is_sitemap = result.page.mime.contains("sitemap");
        if link.provenance.from_seed && link.kind != LinkKind::Seed && row.is_success() {
            self.roots
                .push((link.url.clone(), link.parts().folder().into()));
        }
        if !row.is_success() {
            if let Some(position) = self.positions.remove(&Key::of_url(&link.url)) {
                self.links[position].is_dead = true;
            }
            return;
        }
        if !is_sitemap && (!kind.is_page() || self.request.sitemap == Some(SitemapUse::Only)) {
            return;
        }
        if !is_sitemap && let Some(page) = self.add(link) {
            page.description = row
                .fields
                .get("description")
                .and_then(|value| value.as_str())
                .map(Into::into);
            page.title = row.title;
        }
        let plugins = self.parser.invoker.plugin_set();
        for target in links::on_page(link, result, 0, &self.config, plugins) {
            if target.kind == LinkKind::Page && !target.is_request() && !self.is_full() {
                self.has_sitemap |= self.add(&target).is_some() && is_sitemap;
            }
        }
    }

    /// Returns the URL's entry, or `None` if it is outside the map.
    fn add(&mut self, link: &Link) -> Option<&mut MapLink> {
        if !self.covers(&link.parts()) {
            return None;
        }
        let url = match link.url.split_once('?') {
            Some((plain, _)) if self.request.drops_queries => plain,
            _ => &link.url,
        };
        let position = *self
            .positions
            .entry(Key::of_url(url))
            .or_insert(self.links.len());
        if position == self.links.len() {
            self.links.push(MapLink {
                url: url.into(),
                title: None,
                description: None,
                text: link.text.clone(),
                is_dead: false,
            });
        }
        Some(&mut self.links[position]).filter(|entry| entry.title.is_none() || url == link.url)
    }

    fn covers(&self, url: &UrlParts) -> bool {
        let bare = |host: &'_ str| host.strip_prefix("www.").unwrap_or(host).to_owned();
        self.roots.iter().any(|(root, folder)| {
            let root = UrlParts::of(root);
            let is_on_site = match self.request.has_subdomains {
                true => is_within(url.host, &bare(root.host)),
                false => bare(url.host) == bare(root.host),
            };
            is_on_site && url.port == root.port && format!("{}/", url.path).starts_with(folder)
        })
    }

    /// With a search, keeps the URLs that have one of its words, and puts those with most first.
    fn best(self) -> Vec<MapLink> {
        let search = self.request.search.to_lowercase();
        let words: Vec<_> = search
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let mut scored: Vec<_> = self
            .links
            .into_iter()
            .map(|link| (link.count_words(&words), link))
            .collect();
        scored.retain(|(score, link)| !link.is_dead && (words.is_empty() || *score > 0));
        scored.sort_by_key(|(score, _)| Reverse(*score));
        scored
            .into_iter()
            .map(|(_, link)| link)
            .take(self.request.limit)
            .collect()
    }
}

impl MapLink {
    /// A word in the URL counts twice.
    fn count_words(&self, words: &[&str]) -> usize {
        if words.is_empty() {
            return 0;
        }
        let url = percent_encoding::percent_decode_str(&self.url)
            .decode_utf8_lossy()
            .to_lowercase();
        let about = [
            self.title.as_deref(),
            self.description.as_deref(),
            Some(&self.text),
        ];
        let about = about
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" ")
            .to_lowercase();
        let score =
            |word: &&str| 2 * usize::from(url.contains(word)) + usize::from(about.contains(word));
        words.iter().map(score).sum()
    }
}

//! The bodies of calls to `/v2/crawl` and `/v2/batch/scrape`.

use std::collections::HashSet;
use std::time::Duration;

use crawlhost_util::format::{clip, number};
use serde::{Deserialize, Serialize};

use super::fields::{Fields, NEEDS_MODEL, parse_url};
use super::map::SitemapUse;
use super::page::PageOptions;
use super::webhook::Webhook;
use crate::error::{ApiError, ApiResult};
use crate::limits::{MAX_BATCH_URLS, MAX_CRAWL_PAGES, MAX_DELAY};

pub struct JobRequest {
    pub spec: JobSpec,
    pub webhook: Option<Webhook>,
    /// The URLs of a batch that cannot be fetched, and that the job leaves out.
    pub invalid_urls: Vec<String>,
    /// Whether one such URL is to fail the call.
    pub needs_all_urls: bool,
}

/// What a job is to do. This is stored.
#[derive(Serialize, Deserialize)]
pub struct JobSpec {
    pub work: Work,
    pub page: PageOptions,
    pub max_concurrency: Option<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Work {
    Crawl(CrawlOptions),
    Batch(Vec<Target>),
}

/// One page of a batch.
#[derive(Serialize, Deserialize)]
pub struct Target {
    /// The URL as the caller wrote it.
    pub source: String,
    pub url: String,
}

/// `None` leaves the choice to the server's flags.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CrawlOptions {
    pub url: String,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub matches_whole_url: bool,
    pub max_depth: Option<u16>,
    pub sitemap: Option<SitemapUse>,
    pub ignores_queries: bool,
    pub limit: Option<u64>,
    pub leaves_folder: Option<bool>,
    pub has_subdomains: Option<bool>,
    pub has_other_sites: Option<bool>,
    pub delay: Duration,
}

impl JobRequest {
    pub fn read_crawl(mut fields: Fields) -> ApiResult<Self> {
        fields.refuse("prompt", NEEDS_MODEL)?;
        for name in ["ignoreRobotsTxt", "robotsUserAgent"] {
            fields.refuse(name, "a caller cannot change how robots.txt is obeyed")?;
        }
        if fields.take("deduplicateSimilarURLs")? == Some(false) {
            let reason = "a crawl always leaves out copies of a page";
            return Err(ApiError::unsupported(
                "deduplicateSimilarURLs: false",
                reason,
            ));
        }
        let older_name = fields.take("allowBackwardLinks")?;
        let options = CrawlOptions {
            url: fields.url("url")?.1,
            include: fields.texts("includePaths")?,
            exclude: fields.texts("excludePaths")?,
            matches_whole_url: fields.take("regexOnFullURL")?.unwrap_or_default(),
            max_depth: fields
                .count("maxDiscoveryDepth", 0..=u16::MAX.into())?
                .map(|depth| depth as u16),
            sitemap: fields.take("sitemap")?,
            ignores_queries: fields.take("ignoreQueryParameters")?.unwrap_or_default(),
            limit: fields.count("limit", 1..=MAX_CRAWL_PAGES)?,
            leaves_folder: fields.take("crawlEntireDomain")?.or(older_name),
            has_subdomains: fields.take("allowSubdomains")?,
            has_other_sites: fields.take("allowExternalLinks")?,
            delay: Duration::from_secs_f64(
                fields
                    .number("delay", 0..=MAX_DELAY.as_secs())?
                    .unwrap_or_default(),
            ),
        };
        let mut scrape_options = fields.object("scrapeOptions")?;
        scrape_options.ignore(&["origin", "integration", "auditMetadata"]);
        let page = PageOptions::read(&mut scrape_options)?;
        scrape_options.finish()?;
        Self::read_rest(fields, Work::Crawl(options), page)
    }

    pub fn read_batch(mut fields: Fields) -> ApiResult<Self> {
        fields.refuse("appendToId", "a batch cannot grow, so start another")?;
        let sources: Vec<String> = fields.require("urls")?;
        if !(1..=MAX_BATCH_URLS).contains(&sources.len()) {
            let problem = format!(
                "give 1 to {} URLs, and start more batches for more",
                number(MAX_BATCH_URLS as u64)
            );
            return Err(fields.invalid("urls", &problem));
        }
        let needs_all_urls = fields.take("ignoreInvalidURLs")? == Some(false);
        let page = PageOptions::read(&mut fields)?;

        let (mut targets, mut invalid_urls, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let mut first_problem = None;
        for source in sources
            .into_iter()
            .filter(|source| seen.insert(source.clone()))
        {
            match parse_url(&source) {
                Ok(url) => targets.push(Target { source, url }),
                Err(problem) => {
                    // What stands before an @ may be a password.
                    let shown = clip(source.rsplit('@').next().unwrap_or_default(), 200);
                    first_problem.get_or_insert_with(|| format!("urls: '{shown}': {problem}"));
                    invalid_urls.push(source);
                }
            }
        }
        if let Some(problem) = first_problem.filter(|_| needs_all_urls || targets.is_empty()) {
            return Err(ApiError::bad_request(problem));
        }
        Ok(Self {
            invalid_urls,
            needs_all_urls,
            ..Self::read_rest(fields, Work::Batch(targets), page)?
        })
    }

    fn read_rest(mut fields: Fields, work: Work, page: PageOptions) -> ApiResult<Self> {
        fields.refuse("zeroDataRetention", "a job is stored until it expires")?;
        let max_concurrency = fields.count("maxConcurrency", 1..=u32::MAX.into())?;
        let request = Self {
            spec: JobSpec {
                work,
                page,
                max_concurrency: max_concurrency.map(|count| count as u32),
            },
            webhook: Webhook::read(&mut fields)?,
            invalid_urls: Vec::new(),
            needs_all_urls: false,
        };
        fields.finish()?;
        Ok(request)
    }
}

impl Work {
    pub fn seeds(&self) -> Vec<String> {
        match self {
            Self::Crawl(options) => vec![options.url.clone()],
            Self::Batch(targets) => targets.iter().map(|target| target.url.clone()).collect(),
        }
    }
}

//! Fetches one page by a crawl in a temporary folder, so that every rule of a crawl holds for it:
//! robots.txt, the address guard, and where cookies and credentials may go.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use crawlhost::{Crawler, Error, StopReason};
use crawlhost_archive::Capture;
use crawlhost_engine::config::Options;
use crawlhost_engine::config::values::DurationArg;
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_engine::export::ArchiveScan;
use crawlhost_engine::launch::Invocation;
use crawlhost_model::link::Link;
use crawlhost_model::response::Response;

use crate::cli::error::CliError;
use crate::cli::process::Interrupts;

/// Returns the link at which the redirects ended, and its response, or `None` after Ctrl-C.
pub fn fetch(url: &str, given: Options) -> Result<Option<(Link, Response)>, CliError> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder; check TMPDIR")?;
    let options = Options {
        urls: vec![url.into()],
        dir: Some(folder.path().into()),
        max_depth: Some(0),
        sitemaps: Some(false),
        // Someone is waiting, as at a browser. A `Crawl-delay` still holds.
        delay: Some(DurationArg(Duration::ZERO)),
        retries: Some(0),
        quiet: true,
        ..given
    };
    let call = Invocation::open(options).map_err(CliError::Usage)?;
    let dir = call.dir.clone();
    let failed = |error| match error {
        Error::NoPage(causes) if causes.starts_with(url) => {
            CliError::Failure(anyhow!("cannot fetch {causes}"))
        }
        Error::NoPage(causes) => CliError::Failure(anyhow!("cannot fetch {url}: {causes}")),
        other => CliError::of_crawl(other, &dir),
    };
    let crawler = Crawler::new().map_err(failed)?;
    let interrupts = Interrupts::catch(crawler.resources())?;
    let opened = crawler.open(call).map_err(failed)?;
    interrupts.forward_to(opened.controller().driver());
    let summary = crawler
        .spawn(opened)
        .and_then(|crawl| crawl.wait())
        .map_err(failed)?;
    if summary.reason == StopReason::Interrupted {
        return Ok(None);
    }
    // An ordinary page may have a box to sign in, so this is no error.
    if summary.details.login_page.is_some() {
        tracing::warn!(
            "it redirects to a page that asks for a password; if that stands in its place, sign in with a browser, and give its cookies with --cookies FILE"
        );
    }
    let capture = last_page(&dir).with_context(|| format!("cannot fetch {url}"))?;
    if capture.link.url != url {
        tracing::info!("Redirected to {}", capture.link.url);
    }
    Ok(Some((capture.link, capture.response)))
}

/// At depth 0 only redirects are followed, so the last capture is where they ended.
fn last_page(dir: &CrawlDir) -> Result<Capture> {
    let mut captures = ArchiveScan::new(dir, "Reading", None)?;
    let mut last = None;
    while let Some(capture) = captures.next()? {
        if capture.link.kind.is_counted() {
            last = Some(capture);
        }
    }
    let mut last = last.context("no reply came")?;
    ensure!(
        last.response.is_success(),
        "{} answered with status {}",
        last.link.url,
        last.response.status
    );
    last.load_payload(&dir.archive())?;
    Ok(last)
}

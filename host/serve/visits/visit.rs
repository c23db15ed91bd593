//! One temporary crawl, whose captures are read as they come.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use crawlhost_archive::{Archive, Capture, read_as_stored};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_engine::driver::FeedCursor;
use crawlhost_engine::launch::HostedCrawl;
use crawlhost_engine::status::Summary;
use crawlhost_engine::thread;
use crawlhost_model::journal::RefusalCause;
use tempfile::TempDir;

use crate::crawls::{Canceller, Launcher, Plan};
use crate::error::{ApiError, cannot_fetch};

/// Runs the crawls of one call, and keeps them until the call has been answered.
pub struct Visitor {
    pub launcher: Arc<Launcher>,
    scratch: PathBuf,
    canceller: Arc<Canceller>,
    ended: Vec<(HostedCrawl, TempDir)>,
}

impl Visitor {
    pub fn new(launcher: Arc<Launcher>, scratch: PathBuf, canceller: Arc<Canceller>) -> Self {
        Self {
            launcher,
            scratch,
            canceller,
            ended: Vec::new(),
        }
    }

    fn is_cancelled(&self) -> bool {
        self.canceller.is_cancelled()
    }

    /// Crawls from a seed until there is nothing left, or `on_capture` has seen enough.
    pub fn crawl(
        &mut self,
        mut plan: Plan,
        seed: &str,
        mut on_capture: impl FnMut(Capture, &Archive) -> ControlFlow<()>,
    ) -> Result<Summary> {
        // Someone is waiting, and can ask again. Nothing is kept for replay.
        plan.options.retries = Some(0);
        plan.options.assets = None;
        let folder = tempfile::tempdir_in(&self.scratch)
            .with_context(|| format!("cannot write to {}", self.scratch.display()))?;
        let dir = CrawlDir::new(Some(folder.path()));
        let archive = dir.archive();
        let mut crawl = self.launcher.start_visit(&plan, dir, seed)?;
        let driver = crawl.driver.handle();
        self.canceller.attach(Some(driver.clone()));

        let mut captures = FeedCursor::new(crawl.driver.capture_feed());
        let summary = std::thread::scope(|scope| {
            let running = thread::builder("driver").spawn_scoped(scope, || crawl.driver.run())?;
            let mut read_all = || {
                while let Some(location) =
                    captures.next_location(|| running.is_finished() && self.is_cancelled())
                {
                    let capture = read_as_stored(&archive, location)?;
                    captures.advance(capture.extent.size());
                    if on_capture(capture, &archive).is_break() {
                        break;
                    }
                }
                anyhow::Ok(())
            };
            let read = read_all();
            driver.abort();
            let summary = running
                .join()
                .map_err(|_| anyhow!("a crawl hit a bug in crawlhost"))?;
            read.and(summary)
        });
        self.ended.push((crawl, folder));
        summary
    }
}

/// Says why a crawl got no page for its seed.
pub fn failure_of(summary: &Summary, url: &str) -> ApiError {
    let report = &summary.report;
    // The seed itself gave a page if that was a stub which leads to the trouble.
    let refused = report
        .refusals
        .first()
        .map(|it| format!("{}: it is {}", it.example, it.explanation));
    let failed = summary
        .details
        .status
        .totals
        .example_failures
        .first()
        .cloned();
    let cause = summary.details.seed_failure.clone().or(refused).or(failed);
    let message = cannot_fetch(
        url,
        cause.as_deref().unwrap_or("its redirects lead to no page"),
    );
    let is_forbidden = |cause| {
        matches!(
            cause,
            RefusalCause::Private | RefusalCause::Robots | RefusalCause::Filter
        )
    };
    if report
        .refusals
        .iter()
        .any(|refusal| is_forbidden(refusal.cause))
    {
        ApiError::forbidden(message)
    } else {
        ApiError::site_failed(message)
    }
}

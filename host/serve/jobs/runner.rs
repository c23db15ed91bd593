//! Takes one job from wherever it stands to its end.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use crawlhost_engine::driver::DriverHandle;
use crawlhost_engine::status::{Refusal, StopReason, Summary};
use crawlhost_engine::thread;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::UrlParts;
use crawlhost_util::format::count;
use crossbeam_channel::RecvTimeoutError;

use super::job::Job;
use super::publish::publish;
use super::state::Status;
use crate::api::{JobSpec, Work};
use crate::crawls::{Launcher, Plan};
use crate::error::cannot_fetch;
use crate::keys::Keys;
use crate::limits::DEFAULT_CRAWL_PAGES;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
/// While a job runs, its documents are written again after this many times as long as that took.
const REST_PER_EXPORT: u32 = 10;
const MIN_REST: Duration = Duration::from_secs(1);

pub struct Runner<'a> {
    job: &'a Job,
    launcher: &'a Launcher,
    spec: JobSpec,
    /// The most documents.
    limit: u64,
}

impl<'a> Runner<'a> {
    pub fn new(job: &'a Job, launcher: &'a Launcher, keys: &Keys) -> Result<Self> {
        let mut spec = job.spec()?;
        spec.page.headers = job.secrets(keys)?.headers;
        let limit = match &spec.work {
            Work::Crawl(crawl) => {
                let default = launcher.defaults.max_pages.and_then(|pages| pages.0);
                crawl.limit.or(default).unwrap_or(DEFAULT_CRAWL_PAGES)
            }
            Work::Batch(targets) => targets.len() as u64,
        };
        Ok(Self {
            job,
            launcher,
            spec,
            limit,
        })
    }

    /// Returns how the job ended and what to say of that, or `None` if the server is closing.
    pub fn run(&self) -> Result<Option<(Status, Option<String>)>> {
        let is_crawl = matches!(self.spec.work, Work::Crawl(_));
        let mut max_pages = is_crawl.then_some(self.limit);
        loop {
            let result = self.crawl(max_pages);
            let is_cancelled = self.job.read(|state| state.status == Status::Cancelled);
            if self.job.canceller.is_cancelled() && !is_cancelled {
                return Ok(None);
            }
            // Whatever ended the crawl, the pages that it got are the caller's.
            let published = self.publish(true);
            let summary = result?;
            published?;
            if is_cancelled {
                return Ok(Some((Status::Cancelled, None)));
            }
            match self.more_pages(&summary).filter(|_| is_crawl) {
                Some(more) => max_pages = Some(more),
                None => return Ok(Some(self.ending(summary))),
            }
        }
    }

    /// The crawl's page limit counts redirects, errors and views, and the caller's counts documents.
    /// So this returns a higher limit if the crawl stopped short, up to about three times the caller's.
    fn more_pages(&self, summary: &Summary) -> Option<u64> {
        let documents = self.job.read(|state| state.documents);
        let fetched = summary.report.fetched;
        let lacking = self.limit.saturating_sub(documents);
        let wanted = fetched + (lacking * fetched).div_ceil(documents.max(1));
        let more = wanted.min(3 * self.limit + 20);
        let is_held_back = summary.details.status.at_page_limit && summary.report.queued > 0;
        (summary.reason == StopReason::Finished && is_held_back && more > fetched).then_some(more)
    }

    fn ending(&self, summary: Summary) -> (Status, Option<String>) {
        let documents = self.job.read(|state| state.documents);
        if let Work::Crawl(crawl) = &self.spec.work {
            if let Some(causes) = summary.details.seed_failure.filter(|_| documents == 0) {
                return (Status::Failed, Some(cannot_fetch(&crawl.url, &causes)));
            }
            let host = UrlParts::of(&crawl.url).host;
            let is_beside = |held: &Refusal| {
                held.cause == RefusalCause::Scope && UrlParts::of(&held.example).host == host
            };
            if documents == 1 && self.limit > 1 && summary.report.refusals.iter().any(is_beside) {
                let hint = "no other page is below its URL; for the rest of the site, give crawlEntireDomain";
                return (Status::Completed, Some(hint.into()));
            }
        }
        let left = count(summary.report.queued, "URL");
        let notice = match summary.reason {
            StopReason::TimeLimit => Some(format!(
                "it reached the server's --max-time, with {left} left"
            )),
            StopReason::SizeLimit => Some(format!(
                "it reached the server's --max-bytes, with {left} left"
            )),
            _ if summary.report.queued == 0 || documents >= self.limit => None,
            _ if summary.details.status.at_page_limit => Some(format!(
                "most pages were errors or views of others, so it stopped with {left} left; give a higher limit"
            )),
            _ => Some(format!(
                "it left {left} on hosts that failed or reached their limit; see its errors"
            )),
        };
        (Status::Completed, notice)
    }

    fn publish(&self, is_final: bool) -> Result<()> {
        if self.job.crawl_dir().journal_len() == 0 {
            return Ok(());
        }
        publish(self.job, &self.spec, self.launcher, self.limit, is_final)
    }

    fn crawl(&self, max_pages: Option<u64>) -> Result<Summary> {
        let job = self.job;
        let plan = Plan::of_job(&self.launcher.defaults, &self.spec).with_max_pages(max_pages);
        // A seed that is given again is tried again.
        let is_new = !job.read(|state| state.has_started);
        let seeds = if is_new {
            self.spec.work.seeds()
        } else {
            Vec::new()
        };
        let mut crawl = self.launcher.start_job(&plan, job.crawl_dir(), seeds)?;
        if is_new {
            job.update(|state| state.has_started = true);
            job.save()?;
        }
        let driver = crawl.driver.handle();
        job.canceller.attach(Some(driver.clone()));
        let result = std::thread::scope(|scope| {
            let (sender, ended) = crossbeam_channel::bounded(1);
            thread::builder("driver").spawn_scoped(scope, move || {
                let _ = sender.send(crawl.driver.run());
                // The folder is closed before the scope ends, so the next run can open it.
                drop(crawl);
            })?;
            let mut watch = Watch {
                pages: 0,
                next_export: Instant::now(),
            };
            loop {
                match ended.recv_timeout(PROGRESS_INTERVAL) {
                    Ok(result) => return result,
                    Err(RecvTimeoutError::Timeout) => self.report(&driver, &mut watch),
                    Err(RecvTimeoutError::Disconnected) => {
                        return Err(anyhow!("its crawl hit a bug in crawlhost"));
                    }
                }
            }
        });
        job.canceller.attach(None);
        result
    }

    /// Updates the job's counts, and its documents if someone is watching.
    fn report(&self, driver: &DriverHandle, watch: &mut Watch) {
        let Ok(progress) = driver.progress() else {
            return;
        };
        let (status, totals) = (&progress.status, &progress.status.totals);
        let good = totals
            .answered
            .saturating_sub(totals.error_statuses + totals.duplicates);
        self.job.update(|state| {
            state.completed = good.min(self.limit);
            state.total = match self.spec.work {
                Work::Crawl(_) => (good + status.queued).min(self.limit),
                Work::Batch(_) => self.limit,
            };
            state.errors = state.errors.max(status.failed);
            state.bytes = totals.archive_bytes
                + self
                    .job
                    .results_path()
                    .metadata()
                    .map_or(0, |file| file.len());
        });
        let is_due = totals.pages > watch.pages && Instant::now() >= watch.next_export;
        if is_due && self.job.is_watched.swap(false, Relaxed) {
            let start = Instant::now();
            // The last export meets any lasting failure again, and reports it.
            let _ = self.publish(false);
            watch.pages = totals.pages;
            watch.next_export = Instant::now() + MIN_REST.max(start.elapsed() * REST_PER_EXPORT);
        }
    }
}

/// When the documents of a running job were last written.
struct Watch {
    pages: u64,
    next_export: Instant,
}

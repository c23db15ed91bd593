//! Starts the threads that run plugins and compress, and hands them work.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use crawlhost_archive::{Compressor, DigestQueue};
use crawlhost_model::link::Link;
use crawlhost_model::link::rank::Ranks;
use crawlhost_model::seen_cache::SeenCache;
use crawlhost_plugin::PluginSet;

use super::message::Requester;
use super::outbox::Outbox;
use super::scorer::{self, ScoringJob};
use super::worker::{Job, QueuedJob, Worker};
use crate::config::ResolvedConfig;
use crate::crawl_dir::CrawlDir;
use crate::process::{ContentConfig, Processor, WorkerShared};

use crate::thread::{JobQueue, JoinOnDrop};

/// With more jobs than this waiting for each worker, no request starts. Its response would only
/// wait, and go cold in the processor's cache.
const MAX_JOBS_PER_WORKER: usize = 32;
/// With fewer jobs than this for each worker, [`Workers::slack`] is zero.
const MIN_JOBS_FOR_SLACK: usize = 4;
/// Roughly the time that a worker spends on a small page.
const TIME_PER_JOB: Duration = Duration::from_micros(200);

pub struct Workers {
    jobs: JobQueue<QueuedJob>,
    digests: Option<Arc<DigestQueue>>,

    scoring_jobs: JobQueue<(ScoringJob, Arc<PluginSet>)>,
    plugins: Arc<PluginSet>,
    content: ContentConfig,
    shared: Arc<WorkerShared>,
    worker_count: usize,
    /// Ends a worker's wait for a store that is down, so that its thread can be joined.
    is_cancelled: Arc<AtomicBool>,
    threads: Vec<JoinOnDrop>,
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }
}

impl Workers {
    pub fn start(
        dir: &CrawlDir,
        settings: &ResolvedConfig,
        plugins: Arc<PluginSet>,
        ranks: Arc<Ranks>,
        seen_cache: Arc<SeenCache>,
        worker_count: usize,
        outbox: &Outbox,
    ) -> Result<Self> {
        let mut workers = Self {
            jobs: JobQueue::default(),
            digests: DigestQueue::new(),
            scoring_jobs: JobQueue::default(),
            plugins,
            content: settings.content.clone(),
            shared: Arc::new(WorkerShared::new(ranks, seen_cache)),
            worker_count,
            is_cancelled: Arc::default(),
            threads: Vec::new(),
        };
        // Giving up on a capture while the store is down would lose its revisit.
        let archive = dir
            .cancellable_archive(workers.is_cancelled.clone())
            .with_retry_for(Duration::MAX);
        for _ in 0..workers.worker_count {
            let worker = Worker {
                processor: workers.processor(),
                compressor: Compressor::new(settings.codec)?,
                archive: archive.clone(),
                is_cancelled: workers.is_cancelled.clone(),
                ranks: workers.ranks(),
            };
            let jobs = workers.jobs.receiver();
            let thread = outbox.spawn("worker", move |outbox| worker.run(jobs, outbox))?;
            workers.threads.push(thread);
        }
        let jobs = workers.scoring_jobs.receiver();
        let ranks = workers.ranks();
        let thread = outbox.spawn("scorer", move |outbox| {
            scorer::run(jobs, &ranks, outbox);
            Ok(())
        })?;
        workers.threads.push(thread);
        Ok(workers)
    }

    /// A processor like the workers', which shares what they have learnt.
    pub fn processor(&self) -> Processor {
        Processor::new(self.content.clone(), self.shared.clone())
    }

    pub fn ranks(&self) -> Arc<Ranks> {
        self.shared.ranks.clone()
    }

    pub fn plugins(&self) -> &Arc<PluginSet> {
        &self.plugins
    }

    pub fn set_plugins(&mut self, plugins: Arc<PluginSet>) {
        self.plugins = plugins;
    }

    pub fn is_behind(&self) -> bool {
        self.jobs.waiting() > MAX_JOBS_PER_WORKER * self.worker_count
    }

    /// How long the driver can sleep before the workers risk running out of jobs.
    pub fn slack(&self) -> Duration {
        let jobs_each = (self.jobs.waiting() / self.worker_count).min(MAX_JOBS_PER_WORKER);
        if jobs_each < MIN_JOBS_FOR_SLACK {
            Duration::ZERO
        } else {
            TIME_PER_JOB * jobs_each as u32
        }
    }

    pub fn submit(&self, job: Job) {
        let digest = match (&job, &self.digests) {
            (Job::Process(received), Some(queue)) => {
                Some(queue.push(received.exchange.response.body.clone()))
            }
            _ => None,
        };
        self.jobs.push(QueuedJob {
            job,
            plugins: self.plugins.clone(),
            digest,
        });
    }

    pub fn score(&self, links: Arc<Vec<Link>>) {
        self.scoring_jobs
            .push((ScoringJob::Batch(links), self.plugins.clone()));
    }

    /// Asks the filters about a URL that is in no queue.
    pub fn filter(&self, requester: Requester, link: Link) {
        let job = ScoringJob::Single(requester, Box::new(link));
        self.scoring_jobs.push((job, self.plugins.clone()));
    }
}

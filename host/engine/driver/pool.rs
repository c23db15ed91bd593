//! Starts the threads that run plugins and compress, and hands them work.
//!
//! The channels have no bound of their own. Bodies are bounded in bytes by their charges, and links
//! by the core, which stops fetching while many await judging.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use crawlhost_archive::{Codec, Compressor};
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::rank::Ranks;
use crawlhost_model::link::{HostId, Link};
use crawlhost_model::seen_cache::SeenCache;
use crawlhost_model::verdict::Verdict;
use crawlhost_plugin::{Invoker, LinkBatch, PluginSet, STACK_BYTES};
use crossbeam_channel::Sender;

use super::messages::Message;
use super::worker::{Job, Worker};
use crate::crawl_dir::CrawlDir;
use crate::process::{ContentConfig, Processor, WorkerShared};

const JOBS_PER_WORKER: usize = 32;
const JOBS_FOR_SLACK: usize = 4;
/// About what a small page takes.
const SLACK_PER_JOB: Duration = Duration::from_micros(200);

enum ScoringJob {
    Batch(Arc<Vec<Link>>),
    Vet(Asker, Box<Link>),
}

/// Who needs a URL that is in no queue.
#[derive(Clone, Copy)]
pub enum Asker {
    /// The page in the browser that has this number.
    Page(u64),
    /// A handshake with this host, which lacks a certificate.
    Handshake(HostId),
}

/// In words, if the filters do not let the URL through.
pub fn refusal(judgement: Verdict) -> Option<String> {
    match judgement {
        Verdict::Accepted(_) => None,
        Verdict::Refused(reason) => Some(RefusalCause::Filter.explain(&reason)),
        Verdict::Unjudged(filter) => Some(RefusalCause::Unjudged.explain(&filter)),
    }
}

pub struct Workers {
    jobs: Sender<(Job, Arc<PluginSet>)>,
    batches: Sender<(ScoringJob, Arc<PluginSet>)>,
    shared: Arc<WorkerShared>,
    workers: usize,
}

/// A thread whose error or panic stops the crawl, which would otherwise wait for it for ever.
pub fn spawn(
    name: &'static str,
    outbox: Sender<Message>,
    body: impl FnOnce(&Sender<Message>) -> Result<()> + Send + 'static,
) -> Result<()> {
    std::thread::Builder::new()
        .name(name.into())
        .stack_size(STACK_BYTES)
        .spawn(move || {
            let panicked = |_| {
                Err(anyhow!(
                    "the {name} thread hit a bug in crawlhost; run the same command to resume"
                ))
            };
            if let Err(error) =
                catch_unwind(AssertUnwindSafe(|| body(&outbox))).unwrap_or_else(panicked)
            {
                let _ = outbox.send(Message::Failed(error));
            }
        })?;
    Ok(())
}

impl Workers {
    pub fn start(
        folder: &CrawlDir,
        appetite: &ContentConfig,
        codec: Codec,
        met: Arc<SeenCache>,
        outbox: &Sender<Message>,
    ) -> Result<Self> {
        let shared = Arc::new(WorkerShared::new(Ranks::load(&folder.ranks()), met));
        let ((jobs, job_queue), (batches, batch_queue)) = (
            crossbeam_channel::unbounded(),
            crossbeam_channel::unbounded(),
        );
        let threads = Self {
            jobs,
            batches,
            shared,
            workers: std::thread::available_parallelism().map_or(1, Into::into),
        };
        for _ in 0..threads.workers {
            let (processor, packer) = (threads.processor(appetite), Compressor::new(codec)?);
            // Giving up on a capture while the store is down would lose its revisit.
            let archive = folder.archive().with_patience(Duration::MAX);
            let worker = Worker {
                processor,
                packer,
                archive,
                ranks: threads.ranks(),
            };
            let queue = job_queue.clone();
            spawn("worker", outbox.clone(), move |outbox| {
                worker.run(queue, outbox)
            })?;
        }
        // One thread, so that batches stay in order and each filter and prioritizer has one instance.
        let ranks = threads.ranks();
        spawn("judge", outbox.clone(), move |outbox| {
            let mut caller = Invoker::default();
            for (question, lineup) in batch_queue {
                caller.adopt(lineup);
                let mut judge = |links| {
                    caller.judge(LinkBatch::new(
                        links,
                        Some(ranks.clone()),
                        caller.lineup().claimed.clone(),
                    ))
                };
                let _ = outbox.send(match question {
                    ScoringJob::Batch(links) => Message::Judged(judge(links)),
                    ScoringJob::Vet(asker, link) => {
                        let judgement = judge(Arc::new(vec![(*link).clone()])).remove(0);
                        Message::Vetted(asker, link, judgement)
                    }
                });
            }
            Ok(())
        })?;
        Ok(threads)
    }

    pub fn processor(&self, appetite: &ContentConfig) -> Processor {
        Processor::new(appetite.clone(), self.shared.clone())
    }

    pub fn ranks(&self) -> Arc<Ranks> {
        self.shared.ranks.clone()
    }

    /// More requests would only have their replies wait, and go cold in the processor's cache.
    pub fn is_behind(&self) -> bool {
        self.jobs.len() > JOBS_PER_WORKER * self.workers
    }

    /// How long the workers can do without the core, with jobs to spare.
    pub fn slack(&self) -> Duration {
        let jobs_each = (self.jobs.len() / self.workers).min(JOBS_PER_WORKER);
        if jobs_each < JOBS_FOR_SLACK {
            Duration::ZERO
        } else {
            SLACK_PER_JOB * jobs_each as u32
        }
    }

    pub fn work(&self, job: Job, lineup: Arc<PluginSet>) {
        let _ = self.jobs.send((job, lineup));
    }

    pub fn judge(&self, links: Arc<Vec<Link>>, lineup: Arc<PluginSet>) {
        let _ = self.batches.send((ScoringJob::Batch(links), lineup));
    }

    pub fn vet(&self, asker: Asker, link: Link, lineup: Arc<PluginSet>) {
        let _ = self
            .batches
            .send((ScoringJob::Vet(asker, Box::new(link)), lineup));
    }
}

//! Starts the threads that run plugins and compress, and hands them work.
//!
//! The channels have no bound of their own. Bodies are bounded in bytes by their charges, and links
//! by the core, which stops fetching while many await judging.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use crossbeam_channel::Sender;

use super::messages::Message;
use super::worker::{Job, Worker};
use crate::archive::journal::Cause;
use crate::archive::{Codec, Packer};
use crate::folder::Folder;
use crate::link::rank::Ranks;
use crate::link::{HostId, Link};
use crate::plugin::{Batch, Caller, Judgement, Lineup, STACK_BYTES};
use crate::process::{Appetite, Met, Processor, Shared};

const JOBS_PER_WORKER: usize = 32;
const JOBS_FOR_SLACK: usize = 4;
/// About what a small page takes.
const SLACK_PER_JOB: Duration = Duration::from_micros(200);

enum Question {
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
pub fn refusal(judgement: Judgement) -> Option<String> {
    match judgement {
        Judgement::Accepted(_) => None,
        Judgement::Refused(reason) => Some(Cause::Filter.explain(&reason)),
        Judgement::Unjudged(filter) => Some(Cause::Unjudged.explain(&filter)),
    }
}

pub struct Threads {
    jobs: Sender<(Job, Arc<Lineup>)>,
    batches: Sender<(Question, Arc<Lineup>)>,
    shared: Arc<Shared>,
    workers: usize,
}

/// A thread whose error or panic stops the crawl, which would otherwise wait for it for ever.
pub fn spawn(
    name: &'static str,
    outbox: Sender<Message>,
    body: impl FnOnce(&Sender<Message>) -> Result<()> + Send + 'static,
) -> Result<()> {
    std::thread::Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(move || {
        let panicked = |_| Err(anyhow!("the {name} thread hit a bug in crawlhost; run the same command to resume"));
        if let Err(error) = catch_unwind(AssertUnwindSafe(|| body(&outbox))).unwrap_or_else(panicked) {
            let _ = outbox.send(Message::Failed(error));
        }
    })?;
    Ok(())
}

impl Threads {
    pub fn start(
        folder: &Folder,
        appetite: &Appetite,
        codec: Codec,
        met: Arc<Met>,
        outbox: &Sender<Message>,
    ) -> Result<Self> {
        let shared = Arc::new(Shared::new(Ranks::load(&folder.ranks()), met));
        let ((jobs, job_queue), (batches, batch_queue)) =
            (crossbeam_channel::unbounded(), crossbeam_channel::unbounded());
        let threads =
            Self { jobs, batches, shared, workers: std::thread::available_parallelism().map_or(1, Into::into) };
        for _ in 0..threads.workers {
            let (processor, packer) = (threads.processor(appetite), Packer::new(codec)?);
            // Giving up on a capture while the store is down would lose its revisit.
            let archive = folder.archive().with_patience(Duration::MAX);
            let worker = Worker { processor, packer, archive, ranks: threads.ranks() };
            let queue = job_queue.clone();
            spawn("worker", outbox.clone(), move |outbox| worker.run(queue, outbox))?;
        }
        // One thread, so that batches stay in order and each filter and prioritizer has one instance.
        let ranks = threads.ranks();
        spawn("judge", outbox.clone(), move |outbox| {
            let mut caller = Caller::default();
            for (question, lineup) in batch_queue {
                caller.adopt(lineup);
                let mut judge =
                    |links| caller.judge(Batch::new(links, Some(ranks.clone()), caller.lineup().claimed.clone()));
                let _ = outbox.send(match question {
                    Question::Batch(links) => Message::Judged(judge(links)),
                    Question::Vet(asker, link) => {
                        let judgement = judge(Arc::new(vec![(*link).clone()])).remove(0);
                        Message::Vetted(asker, link, judgement)
                    }
                });
            }
            Ok(())
        })?;
        Ok(threads)
    }

    pub fn processor(&self, appetite: &Appetite) -> Processor {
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
        if jobs_each < JOBS_FOR_SLACK { Duration::ZERO } else { SLACK_PER_JOB * jobs_each as u32 }
    }

    pub fn work(&self, job: Job, lineup: Arc<Lineup>) {
        let _ = self.jobs.send((job, lineup));
    }

    pub fn judge(&self, links: Arc<Vec<Link>>, lineup: Arc<Lineup>) {
        let _ = self.batches.send((Question::Batch(links), lineup));
    }

    pub fn vet(&self, asker: Asker, link: Link, lineup: Arc<Lineup>) {
        let _ = self.batches.send((Question::Vet(asker, Box::new(link)), lineup));
    }
}

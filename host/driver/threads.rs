//! The threads that run plugins and compress, and what they send back.
//!
//! The channels have no bound of their own. Bodies are bounded in bytes by their [`Charge`], and links
//! by the core, which stops fetching while many await judging.

use std::net::IpAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use crossbeam_channel::{Receiver, Sender};
use tokio::signal::unix::{SignalKind, signal};

use super::remote::Call;
use super::studio::Sitter;
use crate::archive::{Archive, Codec, Exchange, Packed, Packer, read_capture, recall};
use crate::core::{Failure, Recall, Recalled, Reply, Reread, Ticket};
use crate::fetch::Charge;
use crate::folder::Folder;
use crate::link::rank::Ranks;
use crate::link::{HostId, Link};
use crate::plugin::{Batch, Caller, Change, Judgement, Lineup, Registry, STACK_BYTES};
use crate::process::{Appetite, Familiar, Findings, Met, Processor, Shared};
use crate::render::News;

const WATCH_INTERVAL: Duration = Duration::from_millis(50);
const JOBS_PER_WORKER: usize = 32;
const JOBS_FOR_SLACK: usize = 4;
/// About what a small page takes.
const SLACK_PER_JOB: Duration = Duration::from_micros(200);

pub type Outcome = Result<(Reply, Exchange), Failure>;

pub enum Message {
    Resolved(HostId, Result<(Vec<IpAddr>, Duration), Failure>),
    Fetched(Box<(Ticket, Outcome, Charge)>),
    Processed(Box<Processed>),
    Reread(Reread, Option<Box<(Link, Findings)>>),
    Recalled(Vec<Option<Recalled>>),
    Judged(Vec<Judgement>),
    /// In place of `Processed`.
    Shell(Box<Sitter>),
    /// These two are about the page in the browser that has this number.
    Tab(u64, News),
    Vetted(u64, Box<Link>, Judgement),
    Committed(Result<()>),
    Plugins(Vec<Change>),
    Call(Call),
    Stop,
    Failed(anyhow::Error),
}

pub struct Processed {
    pub ticket: Ticket,
    pub packed: Packed,
    pub findings: Findings,
    pub _charge: Charge,
}

pub struct Received {
    pub ticket: Ticket,
    pub exchange: Exchange,
    pub charge: Charge,
    /// False if it is back from the browser.
    pub may_render: bool,
}

/// With the number of the page in the browser that wants its one link, if it is not the core that asks.
type Question = (Arc<Vec<Link>>, Option<u64>, Arc<Lineup>);

pub enum Job {
    Process(Box<Received>),
    Reread(Reread),
    Recall(Recall),
}

pub struct Threads {
    jobs: Sender<(Job, Arc<Lineup>)>,
    batches: Sender<Question>,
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
        let shared = Arc::new(Shared { familiar: Familiar::new(), ranks: Arc::new(Ranks::load(&folder.ranks())), met });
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
            for (links, page, lineup) in batch_queue {
                let asked = page.zip(page.and_then(|_| links.first().cloned()));
                let batch = Batch::new(links, Some(ranks.clone()), lineup.claimed.clone());
                caller.adopt(lineup);
                let mut judgements = caller.judge(batch);
                let _ = outbox.send(match asked {
                    Some((page, link)) => Message::Vetted(page, Box::new(link), judgements.remove(0)),
                    None => Message::Judged(judgements),
                });
            }
            Ok(())
        })?;
        Ok(threads)
    }

    pub fn start_watching(registry: Arc<Registry>, outbox: Sender<Message>) -> Result<()> {
        spawn("watch", outbox, move |outbox| watch(&registry, outbox))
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
        let _ = self.batches.send((links, None, lineup));
    }

    pub fn vet(&self, page: u64, link: Link, lineup: Arc<Lineup>) {
        let _ = self.batches.send((Arc::new(vec![link]), Some(page), lineup));
    }
}

struct Worker {
    processor: Processor,
    packer: Packer,
    archive: Archive,
    ranks: Arc<Ranks>,
}

impl Worker {
    fn run(mut self, jobs: Receiver<(Job, Arc<Lineup>)>, outbox: &Sender<Message>) -> Result<()> {
        for (job, lineup) in jobs {
            self.processor.adopt(lineup);
            let _ = outbox.send(match job {
                Job::Process(received) => self.process(*received)?,
                Job::Reread(order) => Message::Reread(order, self.reread(order)),
                Job::Recall(order) => Message::Recalled(self.recall(order)),
            });
        }
        Ok(())
    }

    fn process(&mut self, Received { ticket, exchange, charge, may_render }: Received) -> Result<Message> {
        let mut findings = self.processor.process(&ticket.link, &exchange, may_render, &self.archive);
        if let Some(shell) = findings.shell.take() {
            return Ok(Message::Shell(Box::new(Sitter { ticket, exchange, shell: *shell })));
        }
        let packed = Packed::new(&ticket.link, exchange, findings.dense, &mut self.packer)?;
        Ok(Message::Processed(Box::new(Processed { ticket, packed, findings, _charge: charge })))
    }

    fn recall(&mut self, Recall { places, to_plan }: Recall) -> Vec<Option<Recalled>> {
        let warn = |error: &anyhow::Error| tracing::warn!("{error:#}; to fetch it again, run crawlhost repair");
        let mut links: Vec<_> =
            places.iter().map(|place| recall(&self.archive, (*place)?).inspect_err(warn).ok()).collect();
        for link in links.iter_mut().flatten().filter(|_| !to_plan) {
            self.processor.drop_validators_of_shell(link, &self.archive);
        }
        let (caller, asked) = (self.processor.caller(), links.iter().flatten().filter(|_| to_plan).cloned().collect());
        let batch = Batch::new(Arc::new(asked), Some(self.ranks.clone()), caller.lineup().claimed.clone());
        let mut intervals = caller.next_visits(batch).into_iter();
        links.into_iter().map(|link| Some(Recalled { link: link?, interval: intervals.next().flatten() })).collect()
    }

    fn reread(&mut self, order: Reread) -> Option<Box<(Link, Findings)>> {
        let capture = read_capture(&self.archive, order.place);
        let mut capture = capture.inspect_err(|error| tracing::warn!("{error:#}")).ok()?;
        (capture.link.trail.depth, capture.annotations.stale) = (order.depth, order.stale);
        let findings = self.processor.reprocess(&capture);
        Some(Box::new((capture.link, findings)))
    }
}

fn watch(registry: &Registry, outbox: &Sender<Message>) -> Result<()> {
    for polls in 0u64.. {
        std::thread::sleep(WATCH_INTERVAL);
        let changes = registry.poll();
        if !changes.is_empty() {
            // First, so that no page is read by a version of which the crawl has no copy.
            registry.keep()?;
            let _ = outbox.send(Message::Plugins(changes));
        }
        if polls % 20 == 0 {
            registry.persist()?;
        }
    }
    Ok(())
}

pub fn forward_signals(runtime: &tokio::runtime::Runtime, outbox: Sender<Message>) -> Result<()> {
    let _context = runtime.enter();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signals, outbox) = (signal(kind)?, outbox.clone());
        runtime.spawn(async move { while signals.recv().await.is_some() && outbox.send(Message::Stop).is_ok() {} });
    }
    // With a handler, a limit on file size is an error like a full disk rather than a sudden death.
    signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw())).map(drop)?;
    Ok(())
}

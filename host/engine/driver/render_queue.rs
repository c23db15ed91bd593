//! The pages that wait for the browser or are in it, and the requests that pass between the tabs
//! and the core.
//!
//! A page is archived only once it has been rendered, so to the core it is simply a response that
//! takes long to process.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crawlhost_core::{Core, Event, SubresourceRequest};
use crawlhost_fetch::MemoryBudget;
use crawlhost_model::link::{CaptureLocation, HostId, Key, Link, LinkKind, Note, Partitions};
use crawlhost_model::page::{ContentSize, ParsedPage};
use crawlhost_model::request::ActiveRequest;
use crawlhost_model::response::Rendering;
use crawlhost_render::{PageJob, RenderConfig, SubresourceResult, TabEvent, TabPool};
use crawlhost_util::clock::Time;
use crossbeam_channel::Sender;
use foldhash::HashMap;

use super::message::{Message, Received, RenderJob, Requester};
use super::outbox::Outbox;
use super::render_stats::{PageKind, RenderStats};
use super::worker::Job;
use super::workers::Workers;
use crate::crawl_dir::CrawlDir;
use crate::status::RenderCounts;

/// A host with this many pages in the queue fetches no more.
const MAX_PAGES_PER_HOST: usize = 32;
/// With this many pages waiting, each host may have only one.
const CROWDED: usize = 256;
/// With this many bytes in the queue, no host fetches a page.
const MAX_BYTES: usize = 128 << 20;
/// Answers are cached, so that a dead tracker does not hold up every page, and so that a node does
/// not ask another for the same script again and again.
const ANSWER_TTL: Duration = Duration::from_mins(1);
const MAX_CACHED_ANSWERS: usize = 4096;

/// Where a subresource's response is, or why there is none.
type Answer = Result<CaptureLocation, String>;

/// A page that is open in a tab.
struct ActiveRender {
    job: RenderJob,
    answers: Sender<SubresourceResult>,
    /// The page's subresources that the core has yet to answer.
    wanted: Vec<String>,
}

/// A page that has left the browser, and is being processed.
struct FinishedRender {
    /// What the page had without rendering.
    plain: ContentSize,
    kind: PageKind,
    error: Option<String>,
}

pub struct RenderQueue {
    tabs: TabPool,
    busy_tabs: usize,
    waiting: VecDeque<RenderJob>,
    /// By id.
    open: HashMap<u64, ActiveRender>,
    last_id: u64,
    finished: HashMap<Key, FinishedRender>,
    /// The size of the pages that are waiting or open.
    bytes: usize,
    pages_per_host: HashMap<HostId, usize>,
    /// By URL, each with the time at which it expires.
    cached_answers: HashMap<String, (Time, Answer)>,
    memory: Arc<MemoryBudget>,
    stats: RenderStats,
    counts: RenderCounts,
}

fn size_of_job(job: &RenderJob) -> usize {
    job.exchange.response.body.len() + job.candidate.body.len() + 4096
}

impl RenderQueue {
    pub fn new(
        config: RenderConfig,
        dir: &CrawlDir,
        memory: Arc<MemoryBudget>,
        outbox: &Outbox,
    ) -> Result<Self> {
        let outbox = outbox.clone();
        let on_event = move |page, event| outbox.send(Message::Tab(page, event));
        Ok(Self {
            tabs: TabPool::new(config, dir.browser(), dir.archive(), on_event)?,
            busy_tabs: 0,
            waiting: VecDeque::new(),
            open: HashMap::default(),
            last_id: 0,
            finished: HashMap::default(),
            bytes: 0,
            pages_per_host: HashMap::default(),
            cached_answers: HashMap::default(),
            memory,
            stats: RenderStats::default(),
            counts: RenderCounts::default(),
        })
    }

    pub fn counts(&self) -> RenderCounts {
        self.counts
    }

    /// While the crawl makes no requests, the tabs' time limits must not run.
    pub fn set_paused(&self, is_paused: bool) {
        self.tabs.set_paused(is_paused);
    }

    pub fn enqueue(
        &mut self,
        job: RenderJob,
        workers: &Workers,
        core: &mut Core,
        now: Time,
    ) -> Result<()> {
        let host = job.request.id.host;
        *self.pages_per_host.entry(host).or_default() += 1;
        self.bytes += size_of_job(&job);
        self.report_backlog(host, core, now)?;
        self.waiting.push_back(job);
        self.fill_tabs(workers, core, now)
    }

    /// Takes a page that leaves the queue off the counts.
    fn release(&mut self, job: &RenderJob, core: &mut Core, now: Time) -> Result<()> {
        let host = job.request.id.host;
        match self.pages_per_host.get_mut(&host) {
            Some(pages) if *pages > 1 => *pages -= 1,
            _ => {
                self.pages_per_host.remove(&host);
            }
        }
        self.bytes -= size_of_job(job);
        self.report_backlog(host, core, now)
    }

    fn report_backlog(&self, host: HostId, core: &mut Core, now: Time) -> Result<()> {
        let limit = if self.waiting.len() < CROWDED {
            MAX_PAGES_PER_HOST.max(self.tabs.tab_count())
        } else {
            1
        };
        let for_host = Event::RenderBacklog {
            host: Some(host),
            is_full: self
                .pages_per_host
                .get(&host)
                .is_some_and(|pages| *pages >= limit),
        };
        let for_all = Event::RenderBacklog {
            host: None,
            is_full: self.bytes >= MAX_BYTES,
        };
        core.handle(for_host, now)?;
        core.handle(for_all, now)
    }

    fn fill_tabs(&mut self, workers: &Workers, core: &mut Core, now: Time) -> Result<()> {
        while self.busy_tabs < self.tabs.tab_count()
            && let Some(job) = self.waiting.pop_front()
        {
            let kind = PageKind::new(job.request.id.host, &job.candidate);
            if job.candidate.is_forced || self.stats.is_worth_a_try(kind) {
                self.open_tab(job);
            } else {
                self.send_to_worker(job, workers, core, now)?;
            }
        }
        Ok(())
    }

    fn open_tab(&mut self, job: RenderJob) {
        let mut headers = job.exchange.response.headers.clone();
        if let Ok(content_type) = job.candidate.content_type.parse() {
            headers.insert(http::header::CONTENT_TYPE, content_type);
        }
        let (sender, answers) = crossbeam_channel::unbounded();
        self.last_id += 1;
        self.busy_tabs += 1;
        self.tabs.submit(PageJob {
            id: self.last_id,
            url: job.request.link.url.clone(),
            headers,
            body: job.candidate.body.clone(),
            is_revisit: job.request.link.previous.is_some(),
            subresources: answers,
        });
        let render = ActiveRender {
            job,
            answers: sender,
            wanted: Vec::new(),
        };
        self.open.insert(self.last_id, render);
    }

    fn send_to_worker(
        &mut self,
        job: RenderJob,
        workers: &Workers,
        core: &mut Core,
        now: Time,
    ) -> Result<()> {
        self.release(&job, core, now)?;
        workers.submit(Job::Process(Box::new(Received {
            request: job.request,
            exchange: job.exchange,
            memory: self.memory.reserve(),
            may_render: false,
        })));
        Ok(())
    }

    pub fn on_tab_event(
        &mut self,
        page: u64,
        event: TabEvent,
        workers: &Workers,
        core: &mut Core,
        now: Time,
    ) -> Result<()> {
        match event {
            TabEvent::NeedsSubresource(mut link) => {
                if let Some(render) = self.open.get(&page) {
                    let source = &render.job.request.link;
                    link.provenance.depth = source.provenance.depth;
                    link.referrer = Some(source.url.as_str().into());
                    workers.filter(Requester::Page(page), *link);
                }
                Ok(())
            }
            TabEvent::Done(result) => {
                self.busy_tabs -= 1;
                // The page is not there if it was discarded meanwhile.
                if let Some(ActiveRender { mut job, .. }) = self.open.remove(&page) {
                    self.attach_rendering(&mut job, result);
                    self.send_to_worker(job, workers, core, now)?;
                }
                self.fill_tabs(workers, core, now)
            }
        }
    }

    fn attach_rendering(&mut self, job: &mut RenderJob, result: Result<Box<Rendering>, String>) {
        let mut finished = FinishedRender {
            plain: job.candidate.plain,
            kind: PageKind::new(job.request.id.host, &job.candidate),
            error: None,
        };
        match result {
            Ok(rendering) => job.exchange.response.rendering = Some(rendering),
            Err(error) => finished.error = Some(error),
        }
        self.finished.insert(job.request.id.key, finished);
    }

    /// Handles the filters' answer on a subresource. If it is wanted and not cached, asks the core.
    pub fn on_filtered(
        &mut self,
        page: u64,
        link: Link,
        refusal: Option<String>,
        core: &mut Core,
        now: Time,
    ) -> Result<()> {
        let Some(render) = self.open.get_mut(&page) else {
            return Ok(());
        };
        let request = &render.job.request;
        let is_revisit = request.link.previous.is_some();
        let needs_fresh = is_revisit || link.note(Note::Reload).is_some();
        let answer = match (refusal, self.cached_answers.get(&link.url)) {
            (Some(refusal), _) => Err(refusal),
            (None, Some((expires, answer)))
                if now < *expires && (!needs_fresh || answer.is_err()) =>
            {
                answer.clone()
            }
            (None, _) => {
                render.wanted.push(link.url.clone());
                let wanted = SubresourceRequest {
                    link,
                    page_host: request.id.host,
                    is_revisit,
                };
                return core.handle(Event::SubresourceWanted(wanted), now);
            }
        };
        let _ = render.answers.send((link.url, answer));
        Ok(())
    }

    /// Gives the core's answer to every page that waits for it.
    pub fn serve(&mut self, url: String, answer: Answer, now: Time) {
        for render in self.open.values_mut() {
            if render.wanted.contains(&url) {
                render.wanted.retain(|other| *other != url);
                let _ = render.answers.send((url.clone(), answer.clone()));
            }
        }
        if self.cached_answers.len() >= MAX_CACHED_ANSWERS {
            self.cached_answers.clear();
        }
        self.cached_answers.insert(url, (now + ANSWER_TTL, answer));
    }

    /// Call for every response that is about to be archived, to learn whether rendering helps.
    pub fn on_processed(&mut self, request: &ActiveRequest, page: &mut ParsedPage) {
        let ActiveRequest { id, link, .. } = request;
        // A subresource may have the URL of a page that is being rendered.
        if link.kind == LinkKind::Subresource {
            return;
        }
        let Some(finished) = self.finished.remove(&id.key) else {
            return;
        };
        match finished.error {
            None => self.counts.rendered += 1,
            Some(_) => self.counts.failed += 1,
        }
        page.annotations.unrendered = finished.error;
        let has_gained = page
            .rendered
            .is_some_and(|rendered| match finished.kind.may_be_short {
                true => rendered.adds_content_to(finished.plain),
                false => rendered.adds_to(finished.plain),
            });
        self.stats.count_render(finished.kind, has_gained);
    }

    /// Drops the pages in these partitions, whose subresources would never be fetched. The next
    /// run or the next node fetches them again. Returns whether there were any.
    pub fn discard(&mut self, partitions: Partitions, core: &mut Core, now: Time) -> Result<bool> {
        if partitions.is_empty() {
            return Ok(false);
        }
        let is_discarded = |job: &RenderJob| partitions.contains(job.request.id.host.partition());
        let (mut discarded, kept): (VecDeque<_>, _) =
            self.waiting.drain(..).partition(is_discarded);
        self.waiting = kept;
        let open = self.open.extract_if(|_, render| is_discarded(&render.job));
        discarded.extend(open.map(|(_, render)| render.job));
        let has_discarded = !discarded.is_empty();
        for job in discarded {
            self.release(&job, core, now)?;
            core.handle(Event::Discarded(job.request), now)?;
        }
        Ok(has_discarded)
    }
}

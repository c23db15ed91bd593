//! The pages that wait for the browser or are in it, and the requests that pass between the tabs and the core.
//!
//! A page is archived only once it is back, so to the core it is simply a reply that takes long to process.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use crawlhost_archive::Archive;
use crawlhost_model::link::{
    CaptureLocation, HostId, Key, Link, LinkKind, Note, Partitions, Provenance,
};
use crawlhost_model::page::{ParsedPage, RenderCandidate};
use crawlhost_model::request::ActiveRequest;
use crawlhost_model::response::{Exchange, Rendering};
use crawlhost_model::verdict::Verdict;
use crawlhost_render::{
    PageJob, RenderConfig, SubresourceRequest, SubresourceResult, TabEvent, TabPool,
};
use crawlhost_util::clock::Time;
use crossbeam_channel::Sender;
use foldhash::HashMap;

use super::Driver;
use super::messages::{Message, Received};
use super::pool::{Asker, refusal};
use super::render_stats::RenderStats;
use super::worker::Job;

/// A host with this many pages here fetches no more, or with just one once so many wait that it is crowded.
const PAGES_PER_HOST: usize = 32;
const CROWDED: usize = 256;
/// With this much waiting, no host does.
const FULL_BYTES: usize = 128 << 20;
/// So that a dead tracker does not hold up every page, and in a cluster a script is not asked after for each.
const ANSWER_LIFE: Duration = Duration::from_mins(1);
const ANSWERS_KEPT: usize = 4096;

pub struct RenderJob {
    pub ticket: ActiveRequest,
    pub exchange: Exchange,
    pub shell: RenderCandidate,
}

impl RenderJob {
    fn size(&self) -> usize {
        self.exchange.response.body.len() + self.shell.body.len() + 4096
    }
}

struct ActiveRender {
    sitter: RenderJob,
    answers: Sender<SubresourceResult>,
    /// Its URLs that the filters have let through, and that the core has yet to answer.
    wanted: Vec<String>,
}

pub struct RenderQueue {
    tabs: TabPool,
    busy_tabs: usize,
    waiting: VecDeque<RenderJob>,
    /// By the number of each.
    open: HashMap<u64, ActiveRender>,
    serial: u64,
    /// Of those that wait or are open.
    bytes: usize,
    per_host: HashMap<HostId, usize>,
    /// Those that are back and being processed, each with why it was not rendered, if so.
    back: HashMap<Key, (RenderCandidate, Option<String>)>,
    recent: HashMap<String, (Time, Result<CaptureLocation, String>)>,
    lessons: RenderStats,
    /// In this run: the pages that were rendered, and those that fell back.
    pub counts: (u64, u64),
}

impl RenderQueue {
    pub fn new(
        setup: RenderConfig,
        profile: PathBuf,
        archive: Archive,
        outbox: Sender<Message>,
    ) -> Result<Self> {
        let tabs = TabPool::new(setup, profile, archive, move |page, news| {
            drop(outbox.send(Message::Tab(page, news)))
        })?;
        let (busy_tabs, waiting, open, serial, bytes, per_host, back, recent, lessons, counts) =
            Default::default();
        Ok(Self {
            tabs,
            busy_tabs,
            waiting,
            open,
            serial,
            bytes,
            per_host,
            back,
            recent,
            lessons,
            counts,
        })
    }

    pub fn loaded(&mut self, url: String, answer: Result<CaptureLocation, String>, now: Time) {
        for ActiveRender {
            answers, wanted, ..
        } in self.open.values_mut()
        {
            if wanted.extract_if(.., |other| *other == url).count() > 0 {
                let _ = answers.send((url.clone(), answer.clone()));
            }
        }
        (self.recent.len() >= ANSWERS_KEPT).then(|| self.recent.clear());
        self.recent.insert(url, (now + ANSWER_LIFE, answer));
    }

    /// Call for every page that is about to be archived.
    pub fn conclude(&mut self, ticket: &ActiveRequest, findings: &mut ParsedPage) {
        let back =
            (ticket.link.kind != LinkKind::Resource).then(|| self.back.remove(&ticket.id.key));
        let Some((shell, failure)) = back.flatten() else {
            if ticket.link.kind.is_page() && findings.status == 200 {
                self.lessons.count_plain_page(ticket.id.host);
            }
            return;
        };
        *if failure.is_none() {
            &mut self.counts.0
        } else {
            &mut self.counts.1
        } += 1;
        findings.annotations.unrendered = failure;
        self.lessons.learn(
            ticket.id.host,
            findings
                .rendered
                .is_some_and(|rendered| rendered.adds_to(shell.plain)),
        );
    }

    fn open(&mut self, sitter: RenderJob) {
        let ((tell, answers), mut headers) = (
            crossbeam_channel::unbounded(),
            sitter.exchange.response.headers.clone(),
        );
        headers.extend(
            sitter
                .shell
                .content_type
                .parse()
                .ok()
                .map(|value| (http::header::CONTENT_TYPE, value)),
        );
        (self.serial, self.busy_tabs) = (self.serial + 1, self.busy_tabs + 1);
        let (url, body) = (sitter.ticket.link.url.clone(), sitter.shell.body.clone());
        self.tabs.open(PageJob {
            number: self.serial,
            url,
            headers,
            body,
            answers,
        });
        self.open.insert(
            self.serial,
            ActiveRender {
                sitter,
                answers: tell,
                wanted: Vec::new(),
            },
        );
    }
}

impl Driver {
    pub(super) fn seat(&mut self, sitter: RenderJob, now: Time) -> Result<()> {
        self.count(&sitter, true, now)?;
        self.studio
            .as_mut()
            .context("a page needs a browser, but there is none")?
            .waiting
            .push_back(sitter);
        self.fill_tabs(now)
    }

    /// Call as a page comes and as it goes.
    fn count(&mut self, sitter: &RenderJob, has_come: bool, now: Time) -> Result<()> {
        let (Some(studio), host) = (&mut self.studio, sitter.ticket.id.host) else {
            return Ok(());
        };
        let before = studio.per_host.remove(&host).unwrap_or(0);
        let (pages, bytes) = match has_come {
            true => (before + 1, studio.bytes + sitter.size()),
            false => (before - 1, studio.bytes - sitter.size()),
        };
        studio.per_host.extend((pages > 0).then_some((host, pages)));
        studio.bytes = bytes;
        let limit = if studio.waiting.len() < CROWDED {
            PAGES_PER_HOST.max(studio.tabs.count())
        } else {
            1
        };
        self.core.await_browser(Some(host), pages >= limit, now)?;
        self.core.await_browser(None, bytes >= FULL_BYTES, now)
    }

    fn fill_tabs(&mut self, now: Time) -> Result<()> {
        while let Some(studio) = self
            .studio
            .as_mut()
            .filter(|studio| studio.busy_tabs < studio.tabs.count())
            && let Some(sitter) = studio.waiting.pop_front()
        {
            let RenderJob { shell, ticket, .. } = &sitter;
            match shell.is_forced
                || studio
                    .lessons
                    .is_worth_a_try(ticket.id.host, shell.may_be_short)
            {
                true => studio.open(sitter),
                false => self.send_back(sitter, None, now)?,
            }
        }
        Ok(())
    }

    /// `result` is `None` if the browser was not asked.
    fn send_back(
        &mut self,
        sitter: RenderJob,
        result: Option<Result<Rendering, String>>,
        now: Time,
    ) -> Result<()> {
        self.count(&sitter, false, now)?;
        let RenderJob {
            ticket,
            mut exchange,
            shell,
        } = sitter;
        if let Some((studio, result)) = self.studio.as_mut().zip(result) {
            studio
                .back
                .insert(ticket.id.key, (shell, result.as_ref().err().cloned()));
            exchange.response.rendering = result.ok().map(Box::new);
        }
        let received = Received {
            ticket,
            exchange,
            charge: self.budget.open(),
            may_render: false,
        };
        self.threads
            .work(Job::Process(Box::new(received)), self.lineup.clone());
        Ok(())
    }

    pub(super) fn hear_tab(&mut self, page: u64, news: TabEvent, now: Time) -> Result<()> {
        let Some(studio) = &mut self.studio else {
            return Ok(());
        };
        match (news, studio.open.get(&page)) {
            (
                TabEvent::Wants(SubresourceRequest {
                    url,
                    origin,
                    is_reload,
                }),
                Some(ActiveRender { sitter, .. }),
            ) => {
                let source = &sitter.ticket.link;
                let (provenance, referrer) = (
                    Provenance {
                        depth: source.provenance.depth,
                        ..Provenance::default()
                    },
                    &*source.url,
                );
                let mut link = Link {
                    provenance,
                    referrer: Some(referrer.into()),
                    ..Link::new(url, LinkKind::Resource)
                };
                if let Some(origin) = origin {
                    link.add_note(Note::Origin, &origin);
                }
                if is_reload {
                    link.add_note(Note::Reload, "");
                }
                self.threads
                    .vet(Asker::Page(page), link, self.lineup.clone());
            }
            (TabEvent::Wants(_), None) => {}
            (TabEvent::Done(result), _) => {
                studio.busy_tabs -= 1;
                if let Some(sitting) = studio.open.remove(&page) {
                    self.send_back(sitting.sitter, Some(result), now)?;
                }
                self.fill_tabs(now)?;
            }
        }
        Ok(())
    }

    pub(super) fn vetted(
        &mut self,
        page: u64,
        link: Link,
        judgement: Verdict,
        now: Time,
    ) -> Result<()> {
        let Some(RenderQueue { open, recent, .. }) = &mut self.studio else {
            return Ok(());
        };
        let Some(ActiveRender {
            sitter: RenderJob { ticket, .. },
            answers,
            wanted,
        }) = open.get_mut(&page)
        else {
            return Ok(());
        };
        let is_revisit = ticket.link.previous.is_some();
        let needs_new = is_revisit || link.note(Note::Reload).is_some();
        let answer = match (refusal(judgement), recent.get(&link.url)) {
            (Some(why), _) => Err(why),
            (_, Some((expires, answer))) if now < *expires && (!needs_new || answer.is_err()) => {
                answer.clone()
            }
            _ => {
                wanted.push(link.url.clone());
                return self.core.load(link, ticket.id.host, is_revisit, now);
            }
        };
        let _ = answers.send((link.url, answer));
        Ok(())
    }

    /// Call on every turn of the loop.
    pub(super) fn mind_studio(&mut self, is_held: bool, now: Time) -> Result<()> {
        let Some(studio) = &mut self.studio else {
            return Ok(());
        };
        studio
            .tabs
            .set_held(is_held || self.core.is_paused() || self.core.is_offline());
        // Their requests would never be made. They are fetched again, in the next run or by the next node.
        let leaving = if self.stops > 0 {
            Partitions::ALL
        } else {
            self.core.leaving()
        };
        if leaving.is_empty() {
            return Ok(());
        }
        let leaves = |sitter: &RenderJob| leaving.has(sitter.ticket.id.host.partition());
        let (mut left, staying): (VecDeque<_>, _) = std::mem::take(&mut studio.waiting)
            .into_iter()
            .partition(leaves);
        left.extend(
            studio
                .open
                .extract_if(|_, sitting| leaves(&sitting.sitter))
                .map(|(_, sitting)| sitting.sitter),
        );
        studio.waiting = staying;
        for sitter in left {
            self.count(&sitter, false, now)?;
            self.core.put_back(&sitter.ticket, now)?;
            self.changed = true;
        }
        Ok(())
    }
}

//! Feeds the core from another tool's archives, a batch at a time.
//!
//! A capture takes the steps of a fetched response: it is parsed, compared with the crawl, archived
//! and recorded. So after a kill, the usual replay finds it.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::Result;
use crawlhost_archive::{Archive, Codec, Compressor, EncodedCapture, read_as_stored, revisit_link};
use crawlhost_core::{Core, Event, ParsedCapture, is_transient};
use crawlhost_model::link::{CaptureLocation, Key, Link, LinkKind};
use crawlhost_model::page::{Annotations, ParsedPage};
use crawlhost_model::request::{ActiveRequest, Purpose};
use crawlhost_plugin::PluginSet;
use crawlhost_util::clock::Time;
use crawlhost_util::sync::lock;

use super::storage::Storage;
use super::workers::Workers;
use crate::import::{Backlog, ImportCounts, ImportedCapture, Visit};
use crate::process::Processor;
use crate::resources::cores;

const BATCH_VISITS: usize = 64;
const BATCH_BYTES: usize = 16 << 20;

pub struct Importer {
    backlog: Backlog,
    archive: Archive,
    /// One for each core.
    parsers: Vec<(Processor, Compressor)>,
    /// A visit that had to wait, since the last batch had one to the same URL.
    waiting: Option<Visit>,
    is_done: bool,
}

struct Job {
    capture: ImportedCapture,
    is_superseded: bool,
}

struct Parsed {
    link: Link,
    encoded: EncodedCapture,
    page: ParsedPage,
    identity: Key,
}

impl Importer {
    pub fn new(
        backlog: Backlog,
        archive: Archive,
        codec: Codec,
        workers: &Workers,
    ) -> Result<Self> {
        let parser = |_| Ok((workers.processor(), Compressor::new(codec)?));
        Ok(Self {
            backlog,
            archive,
            parsers: (0..cores()).map(parser).collect::<Result<_>>()?,
            waiting: None,
            is_done: false,
        })
    }

    pub fn is_done(&self) -> bool {
        self.is_done
    }

    pub fn counts(&self) -> &ImportCounts {
        &self.backlog.counts
    }

    /// Imports one batch, if the core and the disk have room for it. Returns whether it did.
    pub fn feed(
        &mut self,
        core: &mut Core,
        storage: &mut Storage,
        plugins: &Arc<PluginSet>,
        now: Time,
    ) -> Result<bool> {
        if self.is_done || !core.view().has_room() || storage.is_slow() {
            return Ok(false);
        }
        let jobs = self.next_batch(core)?;
        for parsed in self.parse_all(jobs, plugins) {
            self.add(parsed?, core, storage, now)?;
        }
        storage.mark_changed();
        storage.flush()?;
        Ok(true)
    }

    /// No URL is in a batch twice, since each version is compared with the one before.
    fn next_batch(&mut self, core: &mut Core) -> Result<Vec<Job>> {
        let mut jobs = Vec::new();
        let mut urls = HashSet::new();
        let mut bytes = 0;
        while urls.len() < BATCH_VISITS && bytes < BATCH_BYTES {
            let next = match self.waiting.take() {
                None => self.backlog.next_visit()?,
                waiting => waiting,
            };
            let Some(visit) = next else {
                self.is_done = true;
                break;
            };
            if !urls.insert(Key::of_url(&visit.url)) {
                self.waiting = Some(visit);
                break;
            }
            let latest = core.url_record(&visit.url)?.and_then(|it| it.location);
            if let Some(capture) = self.backlog.capture_of(&visit, latest)? {
                bytes += capture.exchange.response.body.len();
                jobs.push(self.job_for(capture, latest));
            }
        }
        Ok(jobs)
    }

    /// Makes a capture a revisit of its URL's latest one, unless that is later or better.
    fn job_for(&self, mut capture: ImportedCapture, latest: Option<CaptureLocation>) -> Job {
        let known = latest.and_then(|location| revisit_link(&self.archive, location).ok());
        let mut is_superseded = false;
        if let Some(mut link) = known.filter(|link| link.kind != LinkKind::Subresource)
            && let Some(previous) = &link.previous
        {
            let response = &capture.exchange.response;
            let was_good = || {
                read_as_stored(&self.archive, previous.location)
                    .is_ok_and(|earlier| earlier.response.is_success())
            };
            is_superseded = previous.history.latest().at > capture.exchange.started.into()
                || (is_transient(response.status) && was_good());
            if !is_superseded {
                // A redirect that a file tells of does not widen the scope.
                link.provenance.from_seed &= response.location().is_none();
                link.url = capture.link.url;
                capture.link = link;
            }
        }
        Job {
            capture,
            is_superseded,
        }
    }

    /// Parses and compresses on every core, and keeps the order.
    fn parse_all(&mut self, jobs: Vec<Job>, plugins: &Arc<PluginSet>) -> Vec<Result<Parsed>> {
        let thread_count = jobs.len();
        let jobs = Mutex::new(jobs.into_iter().enumerate());
        let next_job = || lock(&jobs).next();
        let results = Mutex::new(Vec::new());
        thread::scope(|scope| {
            for (processor, compressor) in self.parsers.iter_mut().take(thread_count) {
                processor.set_plugins(plugins.clone());
                scope.spawn(|| {
                    while let Some((index, job)) = next_job() {
                        let parsed = parse(job, processor, compressor, &self.archive);
                        lock(&results).push((index, parsed));
                    }
                });
            }
        });
        let mut results = std::mem::take(&mut *lock(&results));
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, parsed)| parsed).collect()
    }

    fn add(
        &mut self,
        parsed: Parsed,
        core: &mut Core,
        storage: &mut Storage,
        now: Time,
    ) -> Result<()> {
        let Parsed {
            mut link,
            encoded,
            mut page,
            identity,
        } = parsed;
        // A new page starts at depth 0, unless an earlier one has linked to it.
        if link.previous.is_none()
            && let Some(record) = core.url_record(&link.url)?
        {
            let outlinks = page.links.iter_mut().map(|outlink| &mut outlink.link);
            for link in outlinks.chain([&mut link]) {
                link.provenance.depth = link.provenance.depth.saturating_add(record.depth);
            }
        }
        let mut request = ActiveRequest {
            session: Default::default(),
            id: core.view().config().partitioner.url_id(&link.url),
            link,
            purpose: Purpose::Page,
            ip_slot: None,
            is_breaker_probe: false,
            has_spare_cookies: false,
        };
        let mut near_duplicate = core.annotate(&mut request, encoded.payload_key, &mut page)?;
        if page.annotations.is_superseded || page.wall_before_good_capture().is_some() {
            near_duplicate = None;
            page.annotations = Annotations {
                is_superseded: true,
                original: page.annotations.original,
                source: page.annotations.source,
                ..Annotations::default()
            };
            self.backlog.counts.superseded += 1;
        }
        let info = storage.append(&request, encoded, &mut page, near_duplicate)?;
        self.backlog.counts.captures += 1;
        let ActiveRequest { id, link, .. } = request;
        self.backlog
            .note_archived(&link.url, identity, info.location)?;
        let capture = ParsedCapture {
            id,
            link,
            info,
            page,
        };
        core.handle(Event::ReplayCapture(capture), now)
    }
}

fn parse(
    job: Job,
    processor: &mut Processor,
    compressor: &mut Compressor,
    archive: &Archive,
) -> Result<Parsed> {
    let ImportedCapture {
        link,
        exchange,
        source,
        identity,
    } = job.capture;
    let mut page = match job.is_superseded {
        true => ParsedPage::default(),
        false => processor.process(&link, &exchange, false, archive),
    };
    page.annotations.is_superseded = job.is_superseded;
    page.annotations.source = Some(Box::new(source));
    Ok(Parsed {
        encoded: EncodedCapture::new(&link, exchange, None, page.is_compressed, compressor)?,
        link,
        page,
        identity,
    })
}

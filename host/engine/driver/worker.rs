//! The costly work on a page: plugins, fingerprints and compression.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use crawlhost_archive::{
    Archive, Compressor, EncodedCapture, PendingDigest, is_pruned, read_capture, revisit_link,
};
use crawlhost_core::{Event, LoadRevisits, Reparse, Revisit};
use crawlhost_model::link::rank::Ranks;
use crawlhost_model::link::{CaptureLocation, Link};
use crawlhost_model::page::ParsedPage;
use crawlhost_plugin::{LinkBatch, PluginSet};
use crossbeam_channel::Receiver;

use super::message::{Message, Processed, Received, RenderJob};
use super::outbox::Outbox;
use crate::process::Processor;

pub enum Job {
    ReadSession(Box<Received>),
    Process(Box<Received>),
    Reparse(Reparse),
    LoadRevisits(LoadRevisits),
}

/// A job as it waits for a worker.
pub struct QueuedJob {
    pub job: Job,
    /// The plugins that were in use when the job was made.
    pub plugins: Arc<PluginSet>,
    pub digest: Option<PendingDigest>,
}

pub struct Worker {
    pub processor: Processor,
    pub compressor: Compressor,
    pub archive: Archive,
    /// True once the run has ended. Reads from the store then fail, which is worth no warning.
    pub is_cancelled: Arc<AtomicBool>,
    pub ranks: Arc<Ranks>,
}

impl Worker {
    pub fn run(mut self, jobs: Receiver<QueuedJob>, outbox: &Outbox) -> Result<()> {
        for QueuedJob {
            job,
            plugins,
            digest,
        } in jobs
        {
            self.processor.set_plugins(plugins);
            match job {
                Job::ReadSession(received) => {
                    let response = &received.exchange.response;
                    let reading = self
                        .processor
                        .read_session(&received.request.link, response);
                    outbox.send(Message::SessionRead(received, Box::new(reading)));
                }
                Job::Process(received) => outbox.send(self.process(*received, digest)?),
                Job::Reparse(job) => {
                    let result = self.reparse(job);
                    outbox.send(Event::Reparsed { job, result });
                }
                Job::LoadRevisits(job) => {
                    outbox.send(Event::RevisitsLoaded(self.load_revisits(job)))
                }
            }
        }
        Ok(())
    }

    fn process(&mut self, received: Received, digest: Option<PendingDigest>) -> Result<Message> {
        let digest = digest.and_then(PendingDigest::take);
        let Received {
            request,
            exchange,
            memory,
            may_render,
        } = received;
        let link = &request.link;
        let mut page = self
            .processor
            .process(link, &exchange, may_render, &self.archive);
        if let Some(candidate) = page.render_candidate.take() {
            return Ok(Message::NeedsRender(Box::new(RenderJob {
                request,
                exchange,
                candidate: *candidate,
            })));
        }
        let encoded = EncodedCapture::new(
            link,
            exchange,
            digest,
            page.is_compressed,
            &mut self.compressor,
        )?;
        Ok(Message::Processed(Box::new(Processed {
            request,
            encoded,
            page,
            claims: Vec::new(),
            _memory: memory,
        })))
    }

    fn load_revisits(&mut self, job: LoadRevisits) -> Vec<Option<Revisit>> {
        let mut revisits: Vec<_> = job
            .locations
            .iter()
            .map(|location| self.load_revisit((*location)?, job.is_for_planning))
            .collect();
        if job.is_for_planning {
            let links = revisits
                .iter()
                .flatten()
                .map(|revisit| revisit.link.clone());
            let invoker = self.processor.invoker();
            let extensions = invoker.plugin_set().claimed_extensions.clone();
            let batch = LinkBatch::new(
                Arc::new(links.collect()),
                Some(self.ranks.clone()),
                extensions,
            );
            for (revisit, interval) in revisits
                .iter_mut()
                .flatten()
                .zip(invoker.next_visits(batch))
            {
                revisit.interval = interval;
            }
        }
        revisits
    }

    fn load_revisit(
        &mut self,
        location: CaptureLocation,
        is_for_planning: bool,
    ) -> Option<Revisit> {
        let mut link = match revisit_link(&self.archive, location) {
            Ok(link) => link,
            Err(_) if self.is_failure_expected(location) => return None,
            Err(error) => {
                tracing::warn!(
                    "{error:#}; to fetch it again, stop the crawl and repair it (see crawlhost repair --help)"
                );
                return None;
            }
        };
        if !is_for_planning {
            self.processor
                .drop_validators_if_app_shell(&mut link, &self.archive);
        }
        self.processor.expect_revisit(&link);
        Some(Revisit {
            link,
            interval: None,
        })
    }

    /// Whether a capture could not be read because the run has ended, or because of a prune. A
    /// cluster's nodes hear of that only after the store has changed.
    fn is_failure_expected(&self, location: CaptureLocation) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
            || (self.archive.has_remote() && is_pruned(&self.archive, location).unwrap_or(false))
    }

    fn reparse(&mut self, job: Reparse) -> Option<(Link, ParsedPage)> {
        let mut capture = match read_capture(&self.archive, job.location) {
            Ok(capture) => capture,
            Err(_) if self.is_failure_expected(job.location) => return None,
            Err(error) => {
                tracing::warn!("{error:#}");
                return None;
            }
        };
        capture.link.provenance.depth = job.depth;
        capture.annotations.stale = job.stale;
        let page = self.processor.reprocess(&capture);
        Some((capture.link, page))
    }
}

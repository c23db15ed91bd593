//! The costly work on a page: plugins, fingerprints and compression.

use std::sync::Arc;

use anyhow::Result;
use crawlhost_archive::{Archive, Compressor, EncodedCapture, read_capture, recall};
use crawlhost_core::{LoadRevisits, Reparse, Revisit};
use crawlhost_model::link::Link;
use crawlhost_model::link::rank::Ranks;
use crawlhost_model::page::ParsedPage;
use crawlhost_plugin::{LinkBatch, PluginSet};
use crossbeam_channel::{Receiver, Sender};

use super::messages::{Message, Processed, Received};
use super::render_queue::RenderJob;
use crate::process::Processor;

pub enum Job {
    Process(Box<Received>),
    Reread(Reparse),
    Recall(LoadRevisits),
}

pub struct Worker {
    pub processor: Processor,
    pub packer: Compressor,
    pub archive: Archive,
    pub ranks: Arc<Ranks>,
}

impl Worker {
    pub fn run(
        mut self,
        jobs: Receiver<(Job, Arc<PluginSet>)>,
        outbox: &Sender<Message>,
    ) -> Result<()> {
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

    fn process(
        &mut self,
        Received {
            ticket,
            exchange,
            charge,
            may_render,
        }: Received,
    ) -> Result<Message> {
        let mut findings =
            self.processor
                .process(&ticket.link, &exchange, may_render, &self.archive);
        if let Some(shell) = findings.shell.take() {
            return Ok(Message::Shell(Box::new(RenderJob {
                ticket,
                exchange,
                shell: *shell,
            })));
        }
        let packed = EncodedCapture::new(&ticket.link, exchange, findings.is_compressed, &mut self.packer)?;
        Ok(Message::Processed(Box::new(Processed {
            ticket,
            packed,
            findings,
            _charge: charge,
        })))
    }

    fn recall(&mut self, LoadRevisits { places, to_plan }: LoadRevisits) -> Vec<Option<Revisit>> {
        let warn = |error: &anyhow::Error| {
            tracing::warn!("{error:#}; to fetch it again, run crawlhost repair")
        };
        let mut links: Vec<_> = places
            .iter()
            .map(|place| recall(&self.archive, (*place)?).inspect_err(warn).ok())
            .collect();
        for link in links.iter_mut().flatten().filter(|_| !to_plan) {
            self.processor.drop_validators_of_shell(link, &self.archive);
        }
        links
            .iter()
            .flatten()
            .for_each(|link| self.processor.expect_revisit(link));
        let (caller, asked) = (
            self.processor.caller(),
            links
                .iter()
                .flatten()
                .filter(|_| to_plan)
                .cloned()
                .collect(),
        );
        let batch = LinkBatch::new(
            Arc::new(asked),
            Some(self.ranks.clone()),
            caller.lineup().claimed.clone(),
        );
        let mut intervals = caller.next_visits(batch).into_iter();
        links
            .into_iter()
            .map(|link| {
                Some(Revisit {
                    link: link?,
                    interval: intervals.next().flatten(),
                })
            })
            .collect()
    }

    fn reread(&mut self, order: Reparse) -> Option<Box<(Link, ParsedPage)>> {
        let capture = read_capture(&self.archive, order.place);
        let mut capture = capture
            .inspect_err(|error| tracing::warn!("{error:#}"))
            .ok()?;
        (capture.link.provenance.depth, capture.annotations.stale) = (order.depth, order.stale);
        let findings = self.processor.reprocess(&capture);
        Some(Box::new((capture.link, findings)))
    }
}

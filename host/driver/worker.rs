//! The costly work on a page: plugins, fingerprints and compression.

use super::messages::{Message, Processed, Received};
use super::studio::Sitter;
use crate::archive::{Archive, Packed, Packer, read_capture, recall};
use crate::core::{Recall, Recalled, Reread};
use crate::link::Link;
use crate::link::rank::Ranks;
use crate::plugin::{Batch, Lineup};
use crate::process::{Findings, Processor};
use anyhow::Result;
use crossbeam_channel::{Receiver, Sender};
use std::sync::Arc;

pub enum Job {
    Process(Box<Received>),
    Reread(Reread),
    Recall(Recall),
}

pub struct Worker {
    pub processor: Processor,
    pub packer: Packer,
    pub archive: Archive,
    pub ranks: Arc<Ranks>,
}

impl Worker {
    pub fn run(mut self, jobs: Receiver<(Job, Arc<Lineup>)>, outbox: &Sender<Message>) -> Result<()> {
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
        links.iter().flatten().for_each(|link| self.processor.expect_revisit(link));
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

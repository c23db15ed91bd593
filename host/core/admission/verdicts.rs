//! Sends queued links to the filters and prioritizers, and acts on their verdicts.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::{HostId, Link, LinkKind, UrlId};
use crawlhost_model::verdict::Verdict;
use crawlhost_util::clock::Time;

use super::links::Admission;
use super::scoring::BATCH_SIZE;
use crate::context::Context;
use crate::hosts::Hosts;
use crate::schedule::round_robin::Band;
use crate::tables::urls::UrlRecord;

/// How many of one host's links are taken for rescoring before the next host gets a turn.
const RESCORED_PER_TURN: usize = 64;
/// When to ask a filter again that failed to answer.
const RETRY_UNJUDGED: Duration = Duration::from_mins(10);

impl Admission {
    /// Sends batches of links to be scored. Returns when to call again, if it held links back.
    pub fn start_scoring(
        &mut self,
        more_links_are_coming: bool,
        is_halted: bool,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<Option<Time>> {
        while self.scoring.may_start_batch() {
            while !is_halted
                && self.scoring.waiting() < BATCH_SIZE
                && let Some((host, links)) = hosts.take_outdated(RESCORED_PER_TURN, cx)?
            {
                for link in links {
                    self.scoring.push(host, link);
                }
            }
            if self.scoring.waiting() == 0 {
                break;
            }
            if let Some(until) = self.scoring.linger(more_links_are_coming, cx.now) {
                return Ok(Some(until));
            }
            self.scoring.start_batch(cx);
        }
        Ok(None)
    }

    /// Applies the verdicts on the oldest batch, and queues or holds each link.
    pub fn finish_scoring(
        &mut self,
        verdicts: Vec<Verdict>,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<()> {
        let Some(links) = self.scoring.finish_batch(cx.plugins.scorers) else {
            return Ok(());
        };
        let mut to_wake = Vec::new();
        for ((host, link), verdict) in links.zip(verdicts) {
            // The host has moved to another node, which scores the link again.
            if !cx.router.owns(host) {
                continue;
            }
            match verdict {
                Verdict::Accepted(score) => {
                    push_to_queue(host, link, score, hosts, cx)?;
                    if to_wake.last() != Some(&host) {
                        to_wake.push(host);
                    }
                }
                // A promoted link only asked for a better band. The URL's first queue entry
                // remains.
                Verdict::Refused(_) | Verdict::Unjudged(_) if link.promoted => {}
                Verdict::Refused(reason) => {
                    self.hold_filtered(host, link, RefusalCause::Filter, reason, cx)?;
                }
                Verdict::Unjudged(filter) => {
                    cx.recheck_within(&[RefusalCause::Unjudged], RETRY_UNJUDGED);
                    self.hold_filtered(host, link, RefusalCause::Unjudged, filter, cx)?;
                }
            }
        }
        for host in to_wake {
            hosts.wake(host, cx)?;
        }
        Ok(())
    }

    fn hold_filtered(
        &mut self,
        host: HostId,
        link: Link,
        cause: RefusalCause,
        detail: String,
        cx: &mut Context,
    ) -> Result<()> {
        let id = UrlId::on_host(host, &link.url);
        let Some(record) = cx.urls.get(id.key)? else {
            return Ok(());
        };
        // As a seed or an asset the URL has another entry, which gets its own verdict.
        let has_other_entry = record.has(UrlRecord::SEED)
            || (record.has(UrlRecord::ASSET) && link.kind != LinkKind::Asset);
        if record.is_queued_as(&link) && !has_other_entry {
            self.hold_with_detail(id, link, record, cause, detail, cx);
        }
        Ok(())
    }
}

fn push_to_queue(
    host: HostId,
    mut link: Link,
    score: Option<f32>,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    link.priority = score.map(|score| (score * 100.0).round() as u8);
    let queue = &mut hosts.get_for_url(host, &link.url, cx)?.queue;
    queue.set_scorers(&cx.plugins);
    queue.push(&mut cx.db, score.map_or(Band::MIDDLE, Band::of), &link)
}

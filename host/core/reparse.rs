//! Takes the links from archived pages again, when a depth, a staleness or a handler has changed.

use anyhow::Result;
use crawlhost_model::link::{Key, Link};
use crawlhost_model::page::ParsedPage;
use crawlhost_util::clock::Time;

use crate::admit::{UrlRecord, UrlState};
use crate::{Command, Core, Reparse};

const REREADS_OUT: usize = 16;

impl Core {
    pub(super) fn ask_for_reread(&mut self, key: Key, known: UrlRecord) {
        self.ledger.rereads.extend(known.place.map(|place| Reparse {
            key,
            place,
            depth: known.depth,
            stale: known.stale,
        }));
    }

    pub(super) fn order_rereads(&mut self) {
        let ledger = &mut self.ledger;
        let due = ledger
            .rereads
            .iter()
            .take(REREADS_OUT)
            .skip(ledger.rereads_out);
        self.orders.extend(due.copied().map(Command::Reread));
        ledger.rereads_out = ledger.rereads.len().min(REREADS_OUT);
    }

    /// `result` is `None` if the capture could not be read.
    pub fn reread(
        &mut self,
        order: Reparse,
        result: Option<(Link, ParsedPage)>,
        now: Time,
    ) -> Result<()> {
        if let Some(index) = self.ledger.rereads.iter().position(|asked| *asked == order) {
            self.ledger.rereads.remove(index);
            self.ledger.rereads_out -= 1;
        }
        let Some((link, mut findings)) = result else {
            return Ok(());
        };
        let id = self.policy.partitioner.url_id(&link.url);
        findings.needs_refetch &= self.owns(id.host.partition());
        if let Some(known) = self
            .seen
            .get(id.key)?
            .filter(|known| findings.needs_refetch && known.state == UrlState::Fetched)
        {
            self.enqueue(id, link, known);
            return Ok(());
        }
        findings.leave_scope_alone();
        self.follow(id, &link, findings, now)
    }
}

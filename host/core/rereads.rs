//! Takes the links from archived pages again, when a depth, a staleness or a handler has changed.

use super::{Core, Order, Reread};
use crate::admit::{Known, State};
use crate::clock::Time;
use crate::link::{Key, Link, UrlId};
use crate::process::Findings;
use anyhow::Result;

const REREADS_OUT: usize = 16;

impl Core {
    pub(super) fn ask_for_reread(&mut self, key: Key, known: Known) {
        self.ledger.rereads.extend(known.place.map(|place| Reread {
            key,
            place,
            depth: known.depth,
            stale: known.stale,
        }));
    }

    pub(super) fn order_rereads(&mut self) {
        let ledger = &mut self.ledger;
        let due = ledger.rereads.iter().take(REREADS_OUT).skip(ledger.rereads_out);
        self.orders.extend(due.copied().map(Order::Reread));
        ledger.rereads_out = ledger.rereads.len().min(REREADS_OUT);
    }

    /// `result` is `None` if the capture could not be read.
    pub fn reread(&mut self, order: Reread, result: Option<(Link, Findings)>, now: Time) -> Result<()> {
        if let Some(index) = self.ledger.rereads.iter().position(|asked| *asked == order) {
            self.ledger.rereads.remove(index);
            self.ledger.rereads_out -= 1;
        }
        let Some((link, mut findings)) = result else { return Ok(()) };
        let id = UrlId::of(&link.url);
        findings.refetch &= self.owns(id.host.partition());
        if let Some(known) = self.seen.get(id.key)?.filter(|known| findings.refetch && known.state == State::Fetched) {
            self.enqueue(id, link, known);
            return Ok(());
        }
        findings.leave_scope_alone();
        self.follow(id, &link, findings, now)
    }
}

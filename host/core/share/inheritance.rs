//! Taking partitions over: first all their records, then the partitions themselves, and last their queued links.

use std::time::Duration;

use anyhow::{Context, Result};

use super::record::{Change, Name, Record, Subject};
use crate::admit::{Known, State};
use crate::archive::journal::{Cause, Entry, Event};
use crate::clock::Time;
use crate::core::Core;
use crate::frontier::{Appointment, Origin};
use crate::link::{HostId, Key, Link, Partitions};

const DAMAGED: &str = "a checkpoint in the store is damaged";
/// The settings or the filters may have changed while no node had the partitions.
const REVIEWED: [Cause; 9] = [
    Cause::Scope,
    Cause::Nofollow,
    Cause::Depth,
    Cause::QueueFull,
    Cause::Robots,
    Cause::Private,
    Cause::Filter,
    Cause::Unjudged,
    Cause::Blocked,
];

impl Core {
    /// Pages that are taken over from now on are visited again at once, unless that was done since then.
    pub fn refresh_since(&mut self, since: Option<Time>) {
        self.share.iter_mut().for_each(|share| share.refresh_since = since);
    }

    /// Each record must be whole, and come once. Returns entries for this node's journal, where reviews look.
    pub fn inherit(&mut self, records: Vec<Record>, now: Time) -> Result<Vec<Entry>> {
        let (mut entries, journal) = (Vec::new(), self.ledger.checkpoint.journal);
        self.share.iter_mut().for_each(|share| share.is_inheriting = true);
        for Record { name: Name { subject, key, .. }, change } in records {
            let host = HostId(key.mixed_bits());
            match change {
                Change::Scope(value) => self.scope.adopt(key, value),
                Change::Content(sighting) => self.content.adopt(key, sighting),
                Change::Rules(origin, rules) => Origin::new(origin).adopt_rules(&mut self.store, host, &rules)?,
                Change::Host(bytes) => {
                    self.frontier.adopt(&mut self.store, host, postcard::from_bytes(&bytes).context(DAMAGED)?, now)?;
                }
                Change::Url { known, entry, .. } => {
                    let entry: Option<Entry> =
                        entry.map(|line| serde_json::from_str(&line)).transpose().context(DAMAGED)?;
                    match (subject, known) {
                        (Subject::Url, Some(known)) => self.inherit_url(key, known, entry.as_ref())?,
                        (Subject::Lowered, _) => _ = self.ledger.reviews.lowered_from.get_or_insert(journal),
                        (Subject::Unread, _) => _ = self.ledger.reviews.unread_from.get_or_insert(journal),
                        _ => {}
                    }
                    entries.extend(entry);
                }
            }
        }
        Ok(entries)
    }

    fn inherit_url(&mut self, key: Key, mut known: Known, entry: Option<&Entry>) -> Result<()> {
        let journal = self.ledger.checkpoint.journal;
        // The numbers of reasons and the offsets in the journal are each node's own.
        known.noted = None;
        entry.is_some().then(|| known.note(journal));
        known.state = match (known.state, entry.map(|entry| &entry.event)) {
            (State::Held(_), Some(Event::Refused { link, cause, detail })) => {
                self.seen.held_for(*cause, detail, &link.url, journal)
            }
            (State::Held(_), _) => State::Dropped,
            (state, _) => state,
        };
        self.ledger.totals.pruned += u64::from(matches!(entry, Some(Entry { event: Event::Pruned { .. }, .. })));
        self.seen.adopt(key, known);
        let Some(share) = &mut self.share else { return Ok(()) };
        *share.counts.entry((key.partition(), known.state)).or_default() += 1;
        let (timetable, appointment) =
            (&mut self.ledger.revisits.timetable, Appointment { key, stamp: known.stamp, prompted: false });
        match share.refresh_since {
            _ if known.place.is_none() || known.visited == 0 || known.state == State::Queued => Ok(()),
            Some(since) if known.visited <= since.as_seconds() => timetable.call(&mut self.store, appointment),
            _ => timetable.add(&mut self.store, appointment),
        }
    }

    pub fn take_over(&mut self, partitions: Partitions, now: Time) -> Result<()> {
        self.gather_changes()?;
        let Some(share) = &mut self.share else { return Ok(()) };
        (share.owned, share.held) = (share.owned | partitions, share.held | partitions);
        share.is_inheriting = false;
        if share.refresh_since.is_some() {
            self.ledger.revisits.refreshing = true;
            self.ledger.reviews.ask_for_uncaptured();
        }
        // Their last holder may have made requests that no checkpoint tells of.
        self.floor = now;
        self.met.clear();
        self.ledger.reviews.ask(&REVIEWED, now, Duration::from_mins(10));
        self.ledger.reviews.ask_for_unread_later();
        Ok(())
    }

    /// As [`Record::take_link`] gave them.
    pub fn requeue(&mut self, links: Vec<Vec<u8>>) -> Result<()> {
        for bytes in links {
            let link: Link = postcard::from_bytes(&bytes).context(DAMAGED)?;
            self.ledger.judging.push(HostId::of_url(&link.url), link);
        }
        Ok(())
    }
}

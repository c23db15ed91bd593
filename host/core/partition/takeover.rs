//! Taking partitions over: first all their records, then the partitions themselves, and last their queued links.

use std::time::Duration;

use anyhow::{Context, Result};
use crawlhost_model::journal::{JournalEntry, JournalEvent, RefusalCause};
use crawlhost_model::link::{HostId, Key, Link, Partitions};
use crawlhost_util::clock::Time;

use super::record::{DeltaKey, DeltaKind, DeltaRecord, DeltaValue};
use crate::Core;
use crate::admit::{UrlRecord, UrlState};
use crate::frontier::{DueRevisit, Origin};

const DAMAGED: &str = "a checkpoint in the store is damaged";
/// The settings or the filters may have changed while no node had the partitions.
const REVIEWED: [RefusalCause; 9] = [
    RefusalCause::Scope,
    RefusalCause::Nofollow,
    RefusalCause::Depth,
    RefusalCause::QueueFull,
    RefusalCause::Robots,
    RefusalCause::Private,
    RefusalCause::Filter,
    RefusalCause::Unjudged,
    RefusalCause::Blocked,
];

impl Core {
    /// Pages that are taken over from now on are visited again at once, unless that was done since then.
    pub fn refresh_since(&mut self, since: Option<Time>) {
        self.share
            .iter_mut()
            .for_each(|share| share.refresh_since = since);
    }

    /// Each record must be whole, and come once. Returns entries for this node's journal, where reviews look.
    pub fn inherit(&mut self, records: Vec<DeltaRecord>, now: Time) -> Result<Vec<JournalEntry>> {
        let (mut entries, journal) = (Vec::new(), self.ledger.checkpoint.journal);
        self.share
            .iter_mut()
            .for_each(|share| share.is_inheriting = true);
        for DeltaRecord {
            name: DeltaKey { subject, key, .. },
            change,
        } in records
        {
            let host = HostId(key.mixed_bits());
            match change {
                DeltaValue::Scope(value) => self.scope.adopt(key, value),
                DeltaValue::Content(sighting) => self.content.adopt(key, sighting),
                DeltaValue::Rules(origin, rules) => {
                    Origin::new(origin).adopt_rules(&mut self.store, host, &rules)?
                }
                DeltaValue::Host(bytes) => {
                    self.frontier.adopt(
                        &mut self.store,
                        host,
                        postcard::from_bytes(&bytes).context(DAMAGED)?,
                        now,
                    )?;
                }
                DeltaValue::Url { known, entry, .. } => {
                    let entry: Option<JournalEntry> = entry
                        .map(|line| serde_json::from_str(&line))
                        .transpose()
                        .context(DAMAGED)?;
                    match (subject, known) {
                        (DeltaKind::Url, Some(known)) => {
                            self.inherit_url(key, known, entry.as_ref())?
                        }
                        (DeltaKind::Lowered, _) => {
                            _ = self.ledger.reviews.lowered_from.get_or_insert(journal)
                        }
                        (DeltaKind::Unread, _) => {
                            _ = self.ledger.reviews.unread_from.get_or_insert(journal)
                        }
                        _ => {}
                    }
                    entries.extend(entry);
                }
            }
        }
        Ok(entries)
    }

    fn inherit_url(
        &mut self,
        key: Key,
        mut known: UrlRecord,
        entry: Option<&JournalEntry>,
    ) -> Result<()> {
        let journal = self.ledger.checkpoint.journal;
        // The numbers of reasons and the offsets in the journal are each node's own.
        known.noted = None;
        entry.is_some().then(|| known.note(journal));
        known.state = match (known.state, entry.map(|entry| &entry.event)) {
            (
                UrlState::Held(_),
                Some(JournalEvent::Refused {
                    link,
                    cause,
                    detail,
                }),
            ) => self.seen.held_for(*cause, detail, &link.url, journal),
            (UrlState::Held(_), _) => UrlState::Dropped,
            (state, _) => state,
        };
        self.ledger.totals.pruned += u64::from(matches!(
            entry,
            Some(JournalEntry {
                event: JournalEvent::Pruned { .. },
                ..
            })
        ));
        self.seen.adopt(key, known);
        let Some(share) = &mut self.share else {
            return Ok(());
        };
        *share
            .counts
            .entry((key.partition(), known.state))
            .or_default() += 1;
        let (timetable, appointment) = (
            &mut self.ledger.revisits.timetable,
            DueRevisit {
                key,
                stamp: known.stamp,
                prompted: false,
            },
        );
        match share.refresh_since {
            _ if known.place.is_none() || known.visited == 0 || known.state == UrlState::Queued => {
                Ok(())
            }
            Some(since) if known.visited <= since.as_seconds() => {
                timetable.call(&mut self.store, appointment)
            }
            _ => timetable.add(&mut self.store, appointment),
        }
    }

    pub fn take_over(&mut self, partitions: Partitions, now: Time) -> Result<()> {
        self.gather_changes()?;
        let Some(share) = &mut self.share else {
            return Ok(());
        };
        (share.owned, share.held) = (share.owned | partitions, share.held | partitions);
        share.is_inheriting = false;
        if share.refresh_since.is_some() {
            self.ledger.revisits.refreshing = true;
            self.ledger.reviews.ask_for_uncaptured();
        }
        // Their last holder may have made requests that no checkpoint tells of.
        self.floor = now;
        self.met.clear();
        self.ledger
            .reviews
            .ask(&REVIEWED, now, Duration::from_mins(10));
        self.ledger.reviews.ask_for_unread_later();
        Ok(())
    }

    /// As [`DeltaRecord::take_link`] gave them.
    pub fn requeue(&mut self, links: Vec<Vec<u8>>) -> Result<()> {
        for bytes in links {
            let link: Link = postcard::from_bytes(&bytes).context(DAMAGED)?;
            self.ledger
                .judging
                .push(self.policy.partitioner.host_id_of_url(&link.url), link);
        }
        Ok(())
    }
}

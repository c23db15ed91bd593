//! Fetches what a site says of the use of its pages, and journals each change of it for exports.

use anyhow::Result;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{Link, LinkKind, Partitioner, TDMREP_PATH, UrlParts};
use crawlhost_model::page::Outlink;
use crawlhost_model::robots::terms::Term;
use crawlhost_state::Keyspace;
use crawlhost_util::clock::{Time, timestamp};

use crate::Core;
use crate::admit::{UrlRecord, UrlState};
use crate::frontier::PendingUrl;

fn key(url: &str, partitioner: &Partitioner) -> Vec<u8> {
    Keyspace::Terms.key(&[
        &partitioner.host_id_of_url(url).0.to_be_bytes(),
        url.as_bytes(),
    ])
}

impl Core {
    /// A site's tdmrep.json goes ahead of its queue, so that no page limit can leave pages without their terms. Like
    /// robots.txt it is about the whole site, so no filter is asked.
    pub(super) fn ask_for_tdmrep(
        &mut self,
        Outlink { id, link }: Outlink,
        now: Time,
    ) -> Result<()> {
        let known = self.seen.get(id.key)?.unwrap_or(UrlRecord::new(&link));
        if known.state != UrlState::Dropped || !self.scope.covers(id.host, &link)? {
            return Ok(());
        }
        self.mark_queued(id, &link, known);
        let digests = self.ledger.digests;
        let host = self.frontier.named_host(&self.store, id.host, &link.url)?;
        host.untake(id.key);
        host.taken.insert(
            0,
            PendingUrl::new(id.key, link, digests.filters, digests.handlers),
        );
        self.wake(id.host, now)
    }

    /// `source` is the robots.txt or tdmrep.json that was fetched `at` that time.
    pub(super) fn note_terms(&mut self, source: &Link, terms: Vec<Term>, at: Time) -> Result<()> {
        let urls = if source.kind == LinkKind::Robots {
            vec![source.first_robots_url().to_owned()]
        } else {
            // After a redirect, the file also speaks for the site that sent us to it.
            let sender = source.referrer.as_deref().filter(|_| source.provenance.hops > 0);
            let on_site = |url| format!("{}{TDMREP_PATH}", UrlParts::of(url).origin);
            [source.url.as_str()]
                .into_iter()
                .chain(sender)
                .map(on_site)
                .collect()
        };
        for url in urls {
            if self
                .store
                .load::<Vec<Term>>(&key(&url, &self.policy.partitioner))?
                .unwrap_or_default()
                != terms
            {
                self.keep_terms(&url, &terms)?;
                self.events.push(JournalEvent::Terms {
                    url,
                    since: timestamp(at.into()),
                    terms: terms.clone(),
                });
            }
        }
        Ok(())
    }

    pub(super) fn keep_terms(&mut self, url: &str, terms: &[Term]) -> Result<()> {
        self.store.save(key(url, &self.policy.partitioner), terms)
    }
}

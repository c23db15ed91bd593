//! Fetches what a site says of the use of its pages, and journals each change of it for exports.

use anyhow::Result;

use super::Core;
use crate::admit::{Known, State};
use crate::archive::journal::Event;
use crate::clock::{Time, timestamp};
use crate::frontier::Taken;
use crate::link::{HostId, Kind, Link, Parts, TDMREP_PATH};
use crate::process::{Found, links};
use crate::robots::terms::Term;
use crate::state::Space;

fn key(url: &str) -> Vec<u8> {
    Space::Terms.key(&[&HostId::of_url(url).0.to_be_bytes(), url.as_bytes()])
}

impl Core {
    /// A site's tdmrep.json goes ahead of its queue, so that no page limit can leave pages without their terms. Like
    /// robots.txt it is about the whole site, so no filter is asked.
    pub(super) fn ask_for_tdmrep(&mut self, Found { id, link }: Found, now: Time) -> Result<()> {
        let known = self.seen.get(id.key)?.unwrap_or(Known::new(&link));
        if known.state != State::Dropped || !self.scope.covers(id.host, &link)? {
            return Ok(());
        }
        self.mark_queued(id, &link, known);
        let digests = self.ledger.digests;
        let host = self.frontier.named_host(&self.store, id.host, &link.url)?;
        host.untake(id.key);
        host.taken.insert(0, Taken::new(id.key, link, digests.filters, digests.handlers));
        self.wake(id.host, now)
    }

    /// `source` is the robots.txt or tdmrep.json that was fetched `at` that time.
    pub(super) fn note_terms(&mut self, source: &Link, terms: Vec<Term>, at: Time) -> Result<()> {
        let urls = if source.kind == Kind::Robots {
            vec![links::first_robots_url(source).to_owned()]
        } else {
            // After a redirect, the file also speaks for the site that sent us to it.
            let sender = source.referrer.as_deref().filter(|_| source.trail.hops > 0);
            let on_site = |url| format!("{}{TDMREP_PATH}", Parts::of(url).origin);
            [source.url.as_str()].into_iter().chain(sender).map(on_site).collect()
        };
        for url in urls {
            if self.store.load::<Vec<Term>>(&key(&url))?.unwrap_or_default() != terms {
                self.keep_terms(&url, &terms)?;
                self.events.push(Event::Terms { url, since: timestamp(at.into()), terms: terms.clone() });
            }
        }
        Ok(())
    }

    pub(super) fn keep_terms(&mut self, url: &str, terms: &[Term]) -> Result<()> {
        self.store.save(key(url), terms)
    }
}

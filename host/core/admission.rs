//! What happens when a link is met: it is queued, held with a reason, or known already.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::{JournalEvent, RefusalCause};
use crawlhost_model::link::{Key, Link, LinkKind, MAX_URL_BYTES, Note, OriginId, UrlId};
use crawlhost_model::page::Outlink;
use crawlhost_util::clock::Time;

use crate::admit::{UrlRecord, UrlState, traps};
use crate::{Core, HostMessage, seeds};

const MAX_HOPS: u8 = 10;

impl Core {
    pub(super) fn add_seed(&mut self, url: String, now: Time) -> Result<()> {
        let Outlink { id, link } =
            Outlink::new(Link::new(url, LinkKind::Seed), &self.policy.partitioner);
        if !self.owns(id.host.partition()) {
            self.post(id.host, HostMessage::Seed(link.url));
            return Ok(());
        }
        let mut known = self.seen.get(id.key)?.unwrap_or(UrlRecord::new(&link));
        let is_new = known.mark(UrlRecord::SEED);
        if is_new {
            self.ledger.totals.seeds += 1;
            self.scope.add_seed(id.host, &link.parts())?;
            self.ledger.reviews.ask(
                &[RefusalCause::Scope, RefusalCause::Private],
                now,
                Duration::ZERO,
            );
        }
        if self.seen.cause_of(known.state) == Some(RefusalCause::Robots) {
            // Whoever gives it again has perhaps just changed the file.
            self.frontier
                .host(&self.store, id.host)?
                .origin(OriginId::of(&link.parts()))
                .expire();
        }
        match known.state {
            UrlState::Fetched | UrlState::Redirected if !self.has_only_failed(&known) => {
                self.lower(id, &link, known)
            }
            UrlState::Queued if !is_new => {}
            // Giving a seed again is how to retry one that failed or was refused.
            _ => {
                (known.depth, known.stale) = (0, 0);
                self.enqueue(id, link, known);
            }
        }
        Ok(())
    }

    /// Whether its result is from an earlier run of a crawl that has yet to get any page.
    fn has_only_failed(&self, known: &UrlRecord) -> bool {
        self.share.is_none() && !self.ledger.totals.has_pages() && self.is_from_earlier_run(known)
    }

    fn is_from_earlier_run(&self, known: &UrlRecord) -> bool {
        known
            .place
            .is_some_and(|place| place < self.earlier_captures_end)
    }

    pub(super) fn meet(&mut self, Outlink { id, link }: Outlink, now: Time) -> Result<()> {
        if !self.owns(id.host.partition()) {
            self.post_link(Outlink { id, link });
            return Ok(());
        }
        let Some(mut known) = self.seen.get(id.key)? else {
            let known = UrlRecord::new(&link);
            return self.admit(id, link, known);
        };
        // Meeting it again can then change nothing but its depth.
        let is_settled = match (known.state, self.seen.cause_of(known.state)) {
            (UrlState::Fetched, _) => true,
            (UrlState::Queued, _) => known.stale == 0 && !known.is(UrlRecord::SPECIAL),
            // Whatever lifts one of these asks for a review.
            (
                _,
                Some(
                    RefusalCause::Robots
                    | RefusalCause::Private
                    | RefusalCause::Filter
                    | RefusalCause::Scope,
                ),
            ) => known.stale == 0,
            _ => false,
        };
        if is_settled {
            self.met.add(&link.url, known.depth);
        }
        if link.nofollow && self.policy.obeys_nofollow || self.is_loaded_asset(&link, &known) {
            return Ok(());
        }
        if link.provenance.hops > 0 && self.follows_again(&link, &mut known) {
            return self.admit(id, link, known);
        }
        if known.state == UrlState::Fetched && !link.attributes.is_empty() {
            self.heed_lastmod(id.key, &link, known, now)?;
        }
        match known.state {
            UrlState::Fetched | UrlState::Redirected | UrlState::Failed
                if link.provenance.depth < known.depth =>
            {
                self.lower(id, &link, known)
            }
            UrlState::Fetched | UrlState::Redirected | UrlState::Failed => {}
            UrlState::Queued | UrlState::Held(_) | UrlState::Dropped => {
                let cause = self.seen.cause_of(known.state);
                // A filter may want as an asset what it would refuse as a page.
                let newly_needed = link.kind == LinkKind::Asset && !known.is(UrlRecord::ASSET);
                let before = (known.depth, known.stale);
                (known.depth, known.stale) = match cause {
                    Some(RefusalCause::Nofollow) => (link.provenance.depth, link.provenance.stale),
                    _ => (
                        known.depth.min(link.provenance.depth),
                        known.stale.min(link.provenance.stale),
                    ),
                };
                if before != (known.depth, known.stale) {
                    self.seen.set(id.key, known, known.state);
                }
                let worth_asking = match cause {
                    None => {
                        known.state == UrlState::Dropped && link.kind != LinkKind::Probe
                            || newly_needed
                    }
                    Some(RefusalCause::Filter | RefusalCause::Unjudged) => newly_needed,
                    Some(RefusalCause::Robots | RefusalCause::Private) => false,
                    Some(_) => true,
                };
                if worth_asking {
                    self.admit(id, link, known)?;
                } else if link.promoted && known.state == UrlState::Queued {
                    self.promote(id, link, known);
                }
            }
        }
        Ok(())
    }

    /// Whether a redirect is followed although its target has a result.
    fn follows_again(&self, link: &Link, known: &mut UrlRecord) -> bool {
        let retries_seed = link.provenance.from_seed && self.has_only_failed(known);
        match known.state {
            UrlState::Fetched => retries_seed,
            // The cookie that an earlier run got by a detour may have expired.
            UrlState::Redirected => {
                let repeats_detour =
                    link.note(Note::Detour).is_some() && self.is_from_earlier_run(known);
                retries_seed || repeats_detour || may_return(link, known)
            }
            _ => false,
        }
    }

    /// Gives a queued URL a second entry, in the band that its rank now earns. The later of the two is skipped.
    fn promote(&mut self, id: UrlId, mut link: Link, known: UrlRecord) {
        if link.kind == LinkKind::Page
            && link.provenance.hops == 0
            && !known.is(UrlRecord::SPECIAL | UrlRecord::REVISIT)
        {
            link.provenance.depth = known.depth;
            self.ledger.judging.push(id.host, link);
        }
    }

    /// Queues the URL if the rules allow, and otherwise holds it.
    pub(super) fn admit(&mut self, id: UrlId, mut link: Link, mut known: UrlRecord) -> Result<()> {
        link.provenance.depth = known.depth;
        let mut refusal = self.rule_against(id, &link, &known)?;
        if refusal.is_none() && !known.is(UrlRecord::RELEASED) {
            let queued = self.frontier.host(&self.store, id.host)?.queue.len()
                + self.ledger.judging.count_of(id.host);
            refusal = (queued >= self.policy.max_queue).then_some(RefusalCause::QueueFull);
        }
        match refusal {
            // Whatever it has already is better than being held.
            Some(_) if matches!(known.state, UrlState::Queued | UrlState::Redirected) => {}
            Some(cause) => self.hold(id, link, known, cause, None),
            None => {
                if link.kind == LinkKind::Asset {
                    known.mark(UrlRecord::ASSET);
                }
                self.enqueue(id, link, known);
            }
        }
        Ok(())
    }

    /// Asked when a URL is met and again before it is fetched, so new settings reach what is queued.
    pub(super) fn rule_against(
        &mut self,
        id: UrlId,
        link: &Link,
        known: &UrlRecord,
    ) -> Result<Option<RefusalCause>> {
        let parts = link.parts();
        let released = known.is(UrlRecord::RELEASED) || link.previous.is_some();
        Ok(Some(
            if self.ledger.steering.block_on(parts.host).is_some() {
                RefusalCause::Blocked
            } else if known.is(UrlRecord::SEED) {
                return Ok(None);
            } else if link.nofollow && self.policy.obeys_nofollow {
                RefusalCause::Nofollow
            } else if !(self.may_leave_scope(id, link) || self.scope.covers(id.host, link)?) {
                RefusalCause::Scope
            } else if link.url.len() > MAX_URL_BYTES {
                RefusalCause::TooLong
            } else if link.provenance.hops > MAX_HOPS {
                RefusalCause::Redirects
            } else if known.depth > self.policy.max_depth {
                RefusalCause::Depth
            } else if !released && traps::repeats_itself(parts.path) {
                RefusalCause::RepeatingPath
            } else if !released
                && known.stale > 0
                && self
                    .frontier
                    .host(&self.store, id.host)?
                    .yields
                    .holds(&parts, known.stale)
            {
                RefusalCause::Stale
            } else {
                return Ok(None);
            },
        ))
    }

    fn may_leave_scope(&self, id: UrlId, link: &Link) -> bool {
        match link.kind {
            LinkKind::Asset => self.policy.assets,
            // A revisit has no notes, but its first visit was allowed.
            LinkKind::Sitemap | LinkKind::Probe => {
                link.note(Note::OwnSitemap).is_some() || link.previous.is_some()
            }
            _ => self.may_make_detour(id.host, link),
        }
    }

    pub(super) fn enqueue(&mut self, id: UrlId, mut link: Link, known: UrlRecord) {
        link.previous
            .iter_mut()
            .for_each(|previous| previous.stamp = known.stamp);
        link.promoted = false;
        self.mark_queued(id, &link, known);
        self.ledger.judging.push(id.host, link);
    }

    pub(super) fn mark_queued(&mut self, id: UrlId, link: &Link, mut known: UrlRecord) {
        known.flag(
            UrlRecord::SPECIAL,
            link.kind != LinkKind::Page || link.provenance.hops > 0,
        );
        known.flag(UrlRecord::REVISIT, link.previous.is_some());
        self.seen.set(id.key, known, UrlState::Queued);
        self.note_queued(id, link);
    }

    /// Keeps the URL from being fetched. The journal has what is needed to take it up again.
    pub(super) fn hold(
        &mut self,
        id: UrlId,
        link: Link,
        mut known: UrlRecord,
        cause: RefusalCause,
        detail: Option<String>,
    ) {
        if self.seen.cause_of(known.state) == Some(cause) {
            return;
        }
        if link.kind == LinkKind::Probe && cause != RefusalCause::Depth {
            return self.seen.set(id.key, known, UrlState::Dropped);
        }
        let parts = link.parts();
        let detail = detail.unwrap_or_else(|| match cause {
            RefusalCause::Stale => format!(
                "{}{}",
                crawlhost_model::link::domain_of(parts.host),
                crawlhost_model::link::pattern(&parts)
            ),
            RefusalCause::RepeatingPath | RefusalCause::QueueFull => parts.host.into(),
            RefusalCause::Blocked => self
                .ledger
                .steering
                .block_on(parts.host)
                .unwrap_or_default()
                .into(),
            _ => String::new(),
        });
        self.seeds
            .note_problem(&link, &known, || seeds::refusal(cause, &detail));
        let state = self
            .seen
            .held_for(cause, &detail, &link.url, self.ledger.checkpoint.journal);
        known.note(self.ledger.checkpoint.journal);
        self.seen.set(id.key, known, state);
        self.events.push(JournalEvent::Refused {
            link,
            cause,
            detail,
        });
    }

    /// A settled URL is nearer a seed than was thought. That reaches its links only if some URL is held
    /// for its depth, since passing it on means reading the page again.
    fn lower(&mut self, id: UrlId, link: &Link, known: UrlRecord) {
        let depth = link.provenance.depth.min(known.depth);
        self.seen
            .set(id.key, UrlRecord { depth, ..known }, known.state);
        if let Some(place) = known.place.filter(|_| depth < known.depth) {
            self.ledger
                .reviews
                .lowered_from
                .get_or_insert(self.ledger.checkpoint.journal);
            self.events.push(JournalEvent::Lowered {
                url: link.url.clone(),
                place,
                depth,
            });
        }
    }
}

/// Whether a redirect to a URL that itself redirected is worth following: once if a cookie was set on
/// the way, and once if the server wants a spelling that has the same key.
fn may_return(link: &Link, known: &mut UrlRecord) -> bool {
    let respelt = link.referrer.as_ref().is_some_and(|source| {
        **source != link.url && Key::of_url(source) == Key::of_url(&link.url)
    });
    link.provenance.cookie && known.mark(UrlRecord::COOKIE) || respelt && known.mark(UrlRecord::RESPELT)
}

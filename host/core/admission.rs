//! What happens when a link is met: it is queued, held with a reason, or known already.

use std::time::Duration;

use anyhow::Result;

use super::{Core, Letter, seeds};
use crate::admit::{Known, State, traps};
use crate::archive::journal::{Cause, Event};
use crate::clock::Time;
use crate::frontier::OriginId;
use crate::link::{Kind, Link, MAX_URL_BYTES, Note, UrlId};
use crate::process::Found;

const MAX_HOPS: u8 = 10;

impl Core {
    pub(super) fn add_seed(&mut self, url: String, now: Time) -> Result<()> {
        let Found { id, link } = Found::new(Link::new(url, Kind::Seed));
        if !self.owns(id.host.partition()) {
            self.post(id.host, Letter::Seed(link.url));
            return Ok(());
        }
        let mut known = self.seen.get(id.key)?.unwrap_or(Known::new(&link));
        let is_new = known.mark(Known::SEED);
        if is_new {
            self.ledger.totals.seeds += 1;
            self.scope.add_seed(id.host, &link.parts())?;
            self.ledger.reviews.ask(&[Cause::Scope, Cause::Private], now, Duration::ZERO);
        }
        if self.seen.cause_of(known.state) == Some(Cause::Robots) {
            // Whoever gives it again has perhaps just changed the file.
            self.frontier.host(&self.store, id.host)?.origin(OriginId::of(&link.parts())).expire();
        }
        match known.state {
            State::Fetched | State::Redirected if !self.has_only_failed(&known) => self.lower(id, &link, known),
            State::Queued if !is_new => {}
            // Giving a seed again is how to retry one that failed or was refused.
            _ => {
                (known.depth, known.stale) = (0, 0);
                self.enqueue(id, link, known);
            }
        }
        Ok(())
    }

    /// Whether its result is from an earlier run of a crawl that has yet to get any page.
    fn has_only_failed(&self, known: &Known) -> bool {
        self.share.is_none() && !self.ledger.totals.has_pages() && self.is_from_earlier_run(known)
    }

    fn is_from_earlier_run(&self, known: &Known) -> bool {
        known.place.is_some_and(|place| place < self.earlier_captures_end)
    }

    pub(super) fn meet(&mut self, Found { id, link }: Found, now: Time) -> Result<()> {
        if !self.owns(id.host.partition()) {
            self.post_link(Found { id, link });
            return Ok(());
        }
        let Some(mut known) = self.seen.get(id.key)? else {
            let known = Known::new(&link);
            return self.admit(id, link, known);
        };
        // Meeting it again can then change nothing but its depth.
        let is_settled = match (known.state, self.seen.cause_of(known.state)) {
            (State::Fetched, _) => true,
            (State::Queued, _) => known.stale == 0 && !known.is(Known::SPECIAL),
            // Whatever lifts one of these asks for a review.
            (_, Some(Cause::Robots | Cause::Private | Cause::Filter | Cause::Scope)) => known.stale == 0,
            _ => false,
        };
        if is_settled {
            self.met.add(&link.url, known.depth);
        }
        if link.nofollow && self.policy.obeys_nofollow || self.is_loaded_asset(&link, &known) {
            return Ok(());
        }
        if link.trail.hops > 0 && self.follows_again(id, &link, &mut known) {
            return self.admit(id, link, known);
        }
        if known.state == State::Fetched && !link.attributes.is_empty() {
            self.heed_lastmod(id.key, &link, known, now)?;
        }
        match known.state {
            State::Fetched | State::Redirected | State::Failed if link.trail.depth < known.depth => {
                self.lower(id, &link, known)
            }
            State::Fetched | State::Redirected | State::Failed => {}
            State::Queued | State::Held(_) | State::Dropped => {
                let cause = self.seen.cause_of(known.state);
                // A filter may want as an asset what it would refuse as a page.
                let newly_needed = link.kind == Kind::Asset && !known.is(Known::ASSET);
                let before = (known.depth, known.stale);
                (known.depth, known.stale) = match cause {
                    Some(Cause::Nofollow) => (link.trail.depth, link.trail.stale),
                    _ => (known.depth.min(link.trail.depth), known.stale.min(link.trail.stale)),
                };
                if before != (known.depth, known.stale) {
                    self.seen.set(id.key, known, known.state);
                }
                let worth_asking = match cause {
                    None => known.state == State::Dropped && link.kind != Kind::Probe || newly_needed,
                    Some(Cause::Filter | Cause::Unjudged) => newly_needed,
                    Some(Cause::Robots | Cause::Private) => false,
                    Some(_) => true,
                };
                if worth_asking {
                    self.admit(id, link, known)?;
                } else if link.promoted && known.state == State::Queued {
                    self.promote(id, link, known);
                }
            }
        }
        Ok(())
    }

    /// Whether a redirect is followed although its target has a result.
    fn follows_again(&self, id: UrlId, link: &Link, known: &mut Known) -> bool {
        let retries_seed = link.trail.from_seed && self.has_only_failed(known);
        match known.state {
            State::Fetched => retries_seed,
            // The cookie that an earlier run got by a detour may have expired.
            State::Redirected => {
                let repeats_detour = link.note(Note::Detour).is_some() && self.is_from_earlier_run(known);
                retries_seed || repeats_detour || may_return(id, link, known)
            }
            _ => false,
        }
    }

    /// Gives a queued URL a second entry, in the band that its rank now earns. The later of the two is skipped.
    fn promote(&mut self, id: UrlId, mut link: Link, known: Known) {
        if link.kind == Kind::Page && link.trail.hops == 0 && !known.is(Known::SPECIAL | Known::REVISIT) {
            link.trail.depth = known.depth;
            self.ledger.judging.push(id.host, link);
        }
    }

    /// Queues the URL if the rules allow, and otherwise holds it.
    pub(super) fn admit(&mut self, id: UrlId, mut link: Link, mut known: Known) -> Result<()> {
        link.trail.depth = known.depth;
        let mut refusal = self.rule_against(id, &link, &known)?;
        if refusal.is_none() && !known.is(Known::RELEASED) {
            let queued = self.frontier.host(&self.store, id.host)?.queue.len() + self.ledger.judging.count_of(id.host);
            refusal = (queued >= self.policy.max_queue).then_some(Cause::QueueFull);
        }
        match refusal {
            // Whatever it has already is better than being held.
            Some(_) if matches!(known.state, State::Queued | State::Redirected) => {}
            Some(cause) => self.hold(id, link, known, cause, None),
            None => {
                if link.kind == Kind::Asset {
                    known.mark(Known::ASSET);
                }
                self.enqueue(id, link, known);
            }
        }
        Ok(())
    }

    /// Asked when a URL is met and again before it is fetched, so new settings reach what is queued.
    pub(super) fn rule_against(&mut self, id: UrlId, link: &Link, known: &Known) -> Result<Option<Cause>> {
        let parts = link.parts();
        let released = known.is(Known::RELEASED) || link.earlier.is_some();
        Ok(Some(if self.ledger.steering.block_on(parts.host).is_some() {
            Cause::Blocked
        } else if known.is(Known::SEED) {
            return Ok(None);
        } else if link.nofollow && self.policy.obeys_nofollow {
            Cause::Nofollow
        } else if !(self.may_leave_scope(id, link) || self.scope.covers(id.host, link)?) {
            Cause::Scope
        } else if link.url.len() > MAX_URL_BYTES {
            Cause::TooLong
        } else if link.trail.hops > MAX_HOPS {
            Cause::Redirects
        } else if known.depth > self.policy.max_depth {
            Cause::Depth
        } else if !released && traps::repeats_itself(parts.path) {
            Cause::RepeatingPath
        } else if !released
            && known.stale > 0
            && self.frontier.host(&self.store, id.host)?.yields.holds(&parts, known.stale)
        {
            Cause::Stale
        } else {
            return Ok(None);
        }))
    }

    fn may_leave_scope(&self, id: UrlId, link: &Link) -> bool {
        match link.kind {
            Kind::Asset => self.policy.assets,
            // A revisit has no notes, but its first visit was allowed.
            Kind::Sitemap | Kind::Probe => link.note(Note::OwnSitemap).is_some() || link.earlier.is_some(),
            _ => self.may_make_detour(id.host, link),
        }
    }

    pub(super) fn enqueue(&mut self, id: UrlId, mut link: Link, known: Known) {
        link.earlier.iter_mut().for_each(|earlier| earlier.stamp = known.stamp);
        link.promoted = false;
        self.mark_queued(id, &link, known);
        self.ledger.judging.push(id.host, link);
    }

    pub(super) fn mark_queued(&mut self, id: UrlId, link: &Link, mut known: Known) {
        known.flag(Known::SPECIAL, link.kind != Kind::Page || link.trail.hops > 0);
        known.flag(Known::REVISIT, link.earlier.is_some());
        self.seen.set(id.key, known, State::Queued);
        self.note_queued(id, link);
    }

    /// Keeps the URL from being fetched. The journal has what is needed to take it up again.
    pub(super) fn hold(&mut self, id: UrlId, link: Link, mut known: Known, cause: Cause, detail: Option<String>) {
        if self.seen.cause_of(known.state) == Some(cause) {
            return;
        }
        if link.kind == Kind::Probe && cause != Cause::Depth {
            return self.seen.set(id.key, known, State::Dropped);
        }
        let parts = link.parts();
        let detail = detail.unwrap_or_else(|| match cause {
            Cause::Stale => format!("{}{}", crate::link::domain_of(parts.host), crate::link::pattern(&parts)),
            Cause::RepeatingPath | Cause::QueueFull => parts.host.into(),
            Cause::Blocked => self.ledger.steering.block_on(parts.host).unwrap_or_default().into(),
            _ => String::new(),
        });
        self.seeds.note_problem(&link, &known, || seeds::refusal(cause, &detail));
        let state = self.seen.held_for(cause, &detail, &link.url, self.ledger.checkpoint.journal);
        known.note(self.ledger.checkpoint.journal);
        self.seen.set(id.key, known, state);
        self.events.push(Event::Refused { link, cause, detail });
    }

    /// A settled URL is nearer a seed than was thought. That reaches its links only if some URL is held
    /// for its depth, since passing it on means reading the page again.
    fn lower(&mut self, id: UrlId, link: &Link, known: Known) {
        let depth = link.trail.depth.min(known.depth);
        self.seen.set(id.key, Known { depth, ..known }, known.state);
        if let Some(place) = known.place.filter(|_| depth < known.depth) {
            self.ledger.reviews.lowered_from.get_or_insert(self.ledger.checkpoint.journal);
            self.events.push(Event::Lowered { url: link.url.clone(), place, depth });
        }
    }
}

/// Whether a redirect to a URL that itself redirected is worth following: once if a cookie was set on
/// the way, and once if the server wants a spelling that has the same key.
fn may_return(id: UrlId, link: &Link, known: &mut Known) -> bool {
    let respelt = link.referrer.as_ref().is_some_and(|source| **source != link.url && UrlId::of(source) == id);
    link.trail.cookie && known.mark(Known::COOKIE) || respelt && known.mark(Known::RESPELT)
}

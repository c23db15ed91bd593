//! What a capture changes. A replay from the archive takes the same steps as a live fetch.

use anyhow::Result;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{CaptureLocation, Key, Link, LinkKind, Note, UrlId, UrlParts};
use crawlhost_model::page::{Outlink, ParsedPage};
use crawlhost_model::request::{ActiveRequest, Purpose};
use crawlhost_util::clock::Time;

use crate::admit::{UrlRecord, UrlState};
use crate::retry::is_passing;
use crate::{Core, HostMessage, seeds};

/// Where a capture went.
pub struct CaptureInfo {
    pub place: CaptureLocation,
    pub size: u64,
    pub payload: Option<Key>,
    /// When it was asked for.
    pub at: Time,
}

impl Core {
    /// Call before archiving: fills in what only the whole crawl can tell. Returns the place of a
    /// near-duplicate, whose URL belongs in the annotations.
    pub fn annotate(
        &mut self,
        ticket: &mut ActiveRequest,
        payload: Option<Key>,
        findings: &mut ParsedPage,
    ) -> Result<Option<CaptureLocation>> {
        let ActiveRequest { id, link, .. } = ticket;
        // A page must not turn out to be a copy of a file that no export shows.
        if let Some(payload) = payload.filter(|_| link.kind.is_counted()) {
            findings.annotations.original = self.content.original(payload)?;
        }
        if matches!(link.kind, LinkKind::Robots | LinkKind::Resource) {
            return Ok(None);
        }
        let known = self.seen.get(id.key)?;
        findings.annotations.replaces = known.and_then(|known| known.place);
        if link.previous.is_none() {
            findings
                .annotations
                .original
                .take_if(|original| findings.annotations.replaces == Some(*original));
        }
        let gain = known.map_or(0, |known| link.provenance.depth.saturating_sub(known.depth));
        link.provenance.depth -= gain;
        findings
            .links
            .iter_mut()
            .for_each(|found| found.link.provenance.depth = found.link.provenance.depth.saturating_sub(gain));
        let Some(print) = findings
            .fingerprint
            .as_ref()
            .filter(|_| link.kind != LinkKind::Probe)
        else {
            return Ok(None);
        };
        // Many such hosts answer with their home page, which is still a page.
        let catch_all = self
            .frontier
            .host(&self.store, id.host)?
            .catch_all
            .filter(|_| link.parts().target != "/");
        findings.annotations.soft_404 =
            catch_all.is_some() && catch_all == print.outline && link.kind != LinkKind::Seed;
        if findings.is_copy() {
            Ok(None)
        } else {
            self.content.lookalike(id.host, print)
        }
    }

    /// A reply that `fetched` asked to keep is in the archive.
    pub fn captured(
        &mut self,
        ticket: ActiveRequest,
        stored: CaptureInfo,
        mut findings: ParsedPage,
        now: Time,
    ) -> Result<()> {
        self.load.replies -= 1;
        if let (Purpose::Robots(errand), Some(file), false) = (
            &ticket.purpose,
            findings.robots.take(),
            findings.is_redirect,
        ) {
            self.robots_read(errand, &file, now)?;
        }
        // A swap while it was under way has looked for unread pages too early to find this one.
        let (host, handlers) = (
            self.frontier.host(&self.store, ticket.id.host)?,
            self.ledger.digests.handlers,
        );
        if findings.unread
            && host
                .taken
                .iter()
                .any(|url| url.key == ticket.id.key && url.handlers != handlers)
        {
            self.ledger.reviews.ask_for_unread(now);
        }
        self.record(
            Outlink {
                id: ticket.id,
                link: ticket.link,
            },
            stored,
            findings,
            now,
        )
    }

    pub fn record(
        &mut self,
        Outlink { id, link }: Outlink,
        stored: CaptureInfo,
        mut findings: ParsedPage,
        now: Time,
    ) -> Result<()> {
        self.ledger.totals.archive_bytes += stored.size;
        if link.kind == LinkKind::Resource {
            return self.record_load(id, link, &stored);
        }
        let changed = findings
            .annotations
            .history
            .as_ref()
            .map(|history| history.latest().changed);
        if changed == Some(false) {
            findings.leave_scope_alone();
        }
        if let Some(file) = findings.robots.as_ref().filter(|_| !findings.is_redirect) {
            self.robots_replayed(&link, file, stored.at)?;
        }
        if let Some(terms) = findings.terms.take() {
            self.note_terms(&link, terms, stored.at)?;
        }
        let mut is_seed = false;
        if link.kind != LinkKind::Robots {
            let mut known = self.seen.get(id.key)?.unwrap_or(UrlRecord::new(&link));
            self.forget_load(&link.url, &mut known);
            let had_failed = known.place.is_none() && known.visited > 0;
            let previous = known
                .place
                .replace(stored.place)
                .filter(|previous| *previous != stored.place);
            if previous.is_some() || had_failed {
                self.events.push(JournalEvent::Replaced {
                    url: link.url.clone(),
                    place: previous,
                });
            }
            (known.depth, known.stale) = (
                known.depth.min(link.provenance.depth),
                findings.annotations.stale,
            );
            self.settle(id, &link, &mut known)?;
            self.seeds.note_capture(&link, &known, &findings);
            is_seed = seeds::is_seed(&link, &known);
            if self.is_worth_revisits(id, &link, &known, &findings)? {
                self.book(id.key, &mut known, stored.at)?;
            }
            if findings.status < 300 {
                // Once its cookie has expired, a gate may send the crawl back to it again.
                known.flag(UrlRecord::COOKIE, false);
            }
            if let Some(changed) = changed.filter(|_| !link.is_tdmrep()) {
                let prompted = link
                    .previous
                    .as_ref()
                    .is_some_and(|previous| previous.prompted);
                known.flag(
                    UrlRecord::DOUBTED,
                    !changed && (prompted || known.is(UrlRecord::DOUBTED)),
                );
                self.ledger.totals.revisits += 1;
                self.ledger.totals.changes += u64::from(changed);
            }
            let state = match findings.status {
                _ if findings.is_redirect => UrlState::Redirected,
                status if is_passing(status) && link.kind != LinkKind::Probe => UrlState::Failed,
                _ => UrlState::Fetched,
            };
            self.seen.set(id.key, known, state);
            if state == UrlState::Fetched && link.kind != LinkKind::Probe && changed.is_none() {
                self.tally(&findings);
            }
            self.learn_from_content(id, &link, &stored, &findings)?;
        }
        let seed_target = findings
            .links
            .first()
            .filter(|_| is_seed && findings.is_redirect)
            .cloned();
        self.follow(id, &link, findings, now)?;
        if let Some(Outlink { id, link }) = seed_target {
            self.mark_seed_target(id, &link)?;
        }
        self.plan(id.host, now)
    }

    fn is_worth_revisits(
        &mut self,
        id: UrlId,
        link: &Link,
        known: &UrlRecord,
        findings: &ParsedPage,
    ) -> Result<bool> {
        // A site can reserve its rights at any time. A guess at a sitemap is worth another visit only if it was right.
        let is_wrong_guess = link.kind == LinkKind::Probe
            && (findings.status != 200 || findings.fingerprint.is_some());
        Ok(link.is_tdmrep()
            || !is_wrong_guess && !self.is_outside_on_detour(id.host, link, known)?)
    }

    /// The URL is no longer in its host's hands.
    pub(super) fn untake(&mut self, id: UrlId) -> Result<()> {
        let taken = self.frontier.host(&self.store, id.host)?.untake(id.key);
        if taken.is_some_and(|url| url.out && url.link.is_new_page()) {
            self.load.pages -= 1;
        }
        Ok(())
    }

    /// The URL has its result, whatever that is.
    pub(super) fn settle(&mut self, id: UrlId, link: &Link, known: &mut UrlRecord) -> Result<()> {
        self.untake(id)?;
        let host = self.frontier.host(&self.store, id.host)?;
        if link.kind.is_counted() && known.mark(UrlRecord::COUNTED) {
            host.pages += 1;
            self.ledger.totals.pages += 1;
        }
        if !host.pace.is_failing() {
            host.times_parked = 0;
        }
        Ok(())
    }

    fn tally(&mut self, findings: &ParsedPage) {
        let (
            totals,
            ParsedPage {
                status,
                annotations,
                ..
            },
        ) = (&mut self.ledger.totals, findings);
        totals.answered += 1;
        totals.error_statuses += u64::from(*status >= 400);
        totals.duplicates += u64::from(findings.is_copy() && *status < 400);
        totals.near_duplicates += u64::from(annotations.near_duplicate_of.is_some());
        totals.plugin_errors += u64::from(annotations.error.is_some());
        (*status >= 400).then(|| totals.count_error(format!("http-{status}")));
        annotations
            .error
            .is_some()
            .then(|| totals.count_error("plugin"));
        annotations
            .unrendered
            .is_some()
            .then(|| totals.count_error("render"));
    }

    fn learn_from_content(
        &mut self,
        id: UrlId,
        link: &Link,
        stored: &CaptureInfo,
        findings: &ParsedPage,
    ) -> Result<()> {
        let annotations = &findings.annotations;
        if let Some(payload) = stored
            .payload
            .filter(|_| annotations.original.is_none() && link.kind.is_counted())
        {
            self.content.add_original(id.host, payload, stored.place);
        }
        let Some(print) = &findings.fingerprint else {
            return Ok(());
        };
        let host = self.frontier.host(&self.store, id.host)?;
        if link.kind == LinkKind::Probe {
            host.catch_all = print.outline;
            self.ledger.totals.catch_all_hosts += 1;
            self.events.push(JournalEvent::CatchAll {
                host: link.parts().host.into(),
            });
            return Ok(());
        }
        if annotations.history.is_none() {
            host.yields.note(&link.parts(), annotations.stale > 0);
        }
        if !findings.is_copy() && annotations.near_duplicate_of.is_none() {
            self.content.add_text(id.host, print, stored.place);
        }
        link.referrer
            .as_ref()
            .filter(|_| annotations.stale == 0)
            .map_or(Ok(()), |referrer| self.redeem(referrer))
    }

    /// A stale page that leads to a novel one is a listing, not a trap, so its other links go on too.
    fn redeem(&mut self, url: &str) -> Result<()> {
        let id = self.policy.partitioner.url_id(url);
        let is_stale = |known: &UrlRecord| known.state == UrlState::Fetched && known.stale > 0;
        let Some(known) = self
            .seen
            .get(id.key)?
            .filter(|known| is_stale(known) && self.owns(id.host.partition()))
        else {
            return Ok(());
        };
        let known = UrlRecord { stale: 0, ..known };
        self.seen.set(id.key, known, known.state);
        self.frontier
            .host(&self.store, id.host)?
            .yields
            .note(&UrlParts::of(url), false);
        self.ask_for_reread(id.key, known);
        Ok(())
    }

    pub(super) fn follow(
        &mut self,
        id: UrlId,
        source: &Link,
        findings: ParsedPage,
        now: Time,
    ) -> Result<()> {
        if findings.unread {
            self.ledger
                .reviews
                .unread_from
                .get_or_insert(self.ledger.checkpoint.journal);
            self.events.push(JournalEvent::Unread {
                url: source.url.clone(),
                mime: findings.unhandled_type,
            });
        }
        for mut found in findings.links {
            if found.link.provenance.from_seed {
                let (from, to) = (
                    (id.host, &source.parts()),
                    (found.id.host, &found.link.parts()),
                );
                found.link.provenance.from_seed =
                    self.scope
                        .follow(from, to, matches!(findings.status, 301 | 308))?;
                if found.link.provenance.from_seed && !self.owns(found.id.host.partition()) {
                    self.post(found.id.host, HostMessage::Reached(found.link.url.clone()));
                }
                self.scope_has_grown(now);
            }
            if findings.is_redirect {
                self.mark_detour((id.host, source), findings.status, &mut found)?;
            }
            if found.link.kind.is_sitemap()
                && self.names_own_sitemap(source, &found, findings.is_redirect)?
            {
                found.link.add_note(Note::OwnSitemap, "");
            }
            if source.kind == LinkKind::Robots
                && found.link.is_tdmrep()
                && self.owns(found.id.host.partition())
            {
                self.ask_for_tdmrep(found, now)?;
            } else {
                self.meet(found, now)?;
            }
        }
        Ok(())
    }

    /// Whether a sitemap outside the scope is that of a site within it, as one on a CDN is.
    fn names_own_sitemap(
        &mut self,
        source: &Link,
        sitemap: &Outlink,
        is_redirect: bool,
    ) -> Result<bool> {
        if sitemap.link.kind == LinkKind::Probe && !is_redirect
            || self.scope.covers(sitemap.id.host, &sitemap.link)?
        {
            return Ok(false);
        }
        // An index that lies outside may name its parts there, but leads to no further host.
        if source.kind.is_sitemap()
            && (is_redirect || source.parts().host == sitemap.link.parts().host)
        {
            return Ok(true);
        }
        let site = if source.kind == LinkKind::Robots {
            source.first_robots_url()
        } else {
            &source.url
        };
        self.scope.covers(
            self.policy.partitioner.host_id_of_url(site),
            &Link::new(site.into(), LinkKind::Sitemap),
        )
    }
}

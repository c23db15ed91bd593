//! Decides whether a link is queued or held, and marks its URL so. `verdicts.rs` takes it from
//! there to its host's queue, and `holding.rs` holds it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::{JournalEvent, RefusalCause};
use crawlhost_model::link::rank::Ranks;
use crawlhost_model::link::{CaptureLocation, HostId, Key, Link, LinkKind, Note, OriginId, UrlId};
use crawlhost_model::page::Outlink;
use crawlhost_model::seen_cache::SeenCache;

use super::budget::RequestBudget;
use super::detours::Detours;
use super::rules;
use super::scoring::ScoringQueue;
use super::seeds::{RunGoal, SeedResults};
use crate::context::Context;
use crate::hosts::Hosts;
use crate::revisit::lastmod;
use crate::router::HostMessage;
use crate::tables::urls::{UrlRecord, UrlState};

pub struct Admission {
    pub(super) scoring: ScoringQueue,
    seen_cache: Arc<SeenCache>,
    /// In a cluster, the ranks, to which links from other domains are added here.
    ranks: Option<Arc<Ranks>>,
    pub(super) detours: Detours,
    pub budget: RequestBudget,
    pub(super) seeds: SeedResults,
    /// Where the archive ended, according to the state, when this run began.
    archive_end_at_start: CaptureLocation,
}

impl Admission {
    pub fn new(mut scoring: ScoringQueue, cx: &Context) -> Self {
        scoring.restart();
        let goal = if cx.totals.has_pages() {
            RunGoal::Resume
        } else {
            RunGoal::Start
        };
        Self {
            scoring,
            seen_cache: Arc::new(SeenCache::new()),
            ranks: None,
            detours: Detours::default(),
            budget: RequestBudget::default(),
            seeds: SeedResults::new(goal),
            archive_end_at_start: cx.committed.archive,
        }
    }

    pub fn scoring(&self) -> &ScoringQueue {
        &self.scoring
    }

    pub fn seen_cache(&self) -> &Arc<SeenCache> {
        &self.seen_cache
    }

    pub fn set_ranks(&mut self, ranks: Arc<Ranks>) {
        self.ranks = Some(ranks);
    }

    pub fn detours(&self) -> &Detours {
        &self.detours
    }

    pub fn detours_mut(&mut self) -> &mut Detours {
        &mut self.detours
    }

    pub fn seeds(&self) -> &SeedResults {
        &self.seeds
    }

    pub fn seeds_mut(&mut self) -> &mut SeedResults {
        &mut self.seeds
    }

    pub fn add_seed(&mut self, url: String, hosts: &mut Hosts, cx: &mut Context) -> Result<()> {
        let id = cx.url_id(&url);
        let Some(url) = cx.router.route(id.host, url, HostMessage::Seed) else {
            return Ok(());
        };
        let mut link = Link::new(url, LinkKind::Seed);
        let mut record = cx.record_or_new(id, &link)?;
        if record.has(UrlRecord::WENT_WRONG) {
            // If the retry fails too, the user still has to know which page has the link.
            link.referrer = cx.troubles.referrer_of(id.key).map(Into::into);
        }
        let is_new = record.insert(UrlRecord::SEED);
        if is_new {
            cx.totals.seeds += 1;
            cx.scope.add_seed(id.host, &link.parts())?;
            cx.recheck_now(&[RefusalCause::Scope, RefusalCause::Private]);
        }
        if cx.urls.cause_of(record.state) == Some(RefusalCause::Robots) {
            // A user who repeats a seed may have just fixed the site's robots.txt, so fetch that
            // again.
            let origin = OriginId::of(&link.parts());
            hosts.get(id.host, cx)?.origin(origin).expire();
        }
        match record.state {
            UrlState::Fetched | UrlState::Redirected if !self.is_failed_start(&record, cx) => {
                lower_depth(id, &link, record, cx);
            }
            UrlState::Queued if !is_new => {}
            // Giving a seed again is how users retry one that failed or was refused.
            _ => {
                record.depth = 0;
                record.stale = 0;
                self.enqueue(id, link, record, cx);
            }
        }
        Ok(())
    }

    /// Whether the URL's result is from an earlier run of a crawl that has yet to get any page.
    fn is_failed_start(&self, record: &UrlRecord, cx: &Context) -> bool {
        !cx.router.is_in_cluster() && !cx.totals.has_pages() && self.is_from_earlier_run(record)
    }

    pub fn is_from_earlier_run(&self, record: &UrlRecord) -> bool {
        record
            .location
            .is_some_and(|location| location < self.archive_end_at_start)
    }

    /// Queues or holds a link that was found on a page. If its URL is known, updates its record.
    pub fn add_link(
        &mut self,
        outlink: Outlink,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<()> {
        let id = outlink.id;
        let Some(link) = self.route(outlink, cx) else {
            return Ok(());
        };
        let Some(mut record) = cx.urls.get(id.key)? else {
            let record = UrlRecord::new(&link);
            return self.admit(id, link, record, hosts, cx);
        };
        if only_depth_can_change(&record, cx) {
            self.seen_cache.add(&link.url, record.depth);
        }
        let is_nofollow = link.nofollow && cx.config.obeys_nofollow;
        if is_nofollow || rules::is_archived_asset(&link, &record, cx) {
            return Ok(());
        }
        if link.provenance.hops > 0 && self.follows_redirect_again(&link, &mut record, cx) {
            return self.admit(id, link, record, hosts, cx);
        }
        if !record.has_result() {
            return self.add_link_to_unfetched(id, link, record, hosts, cx);
        }
        if record.state == UrlState::Fetched {
            lastmod::schedule_if_changed(id.key, &link, &record, cx)?;
        }
        if link.provenance.depth < record.depth {
            lower_depth(id, &link, record, cx);
        }
        Ok(())
    }

    /// Sends a link to the node that owns its host, which counts it towards the URL's rank. Returns
    /// the link if that is this node, and it may have news.
    fn route(&self, outlink: Outlink, cx: &mut Context) -> Option<Link> {
        let Outlink {
            id,
            link,
            rank_share,
        } = outlink;
        let Some(share) = rank_share else {
            return cx.router.route(id.host, link, HostMessage::Link);
        };
        let into_message = |link| HostMessage::RankedLink(link, share);
        let mut link = cx.router.route(id.host, link, into_message)?;
        if let Some(ranks) = &self.ranks {
            ranks.credit(&mut link, share);
        }
        let cache_key = self.seen_cache.key_of(&link.url);
        let is_seen = self.seen_cache.contains(cache_key, link.provenance.depth);
        (!is_seen || link.promoted || !link.is_ordinary()).then_some(link)
    }

    /// Handles another link to a URL that is queued, held or dropped.
    fn add_link_to_unfetched(
        &mut self,
        id: UrlId,
        link: Link,
        mut record: UrlRecord,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<()> {
        let cause = cx.urls.cause_of(record.state);
        let mut depth = link.provenance.depth;
        let mut stale = link.provenance.stale;
        // If the URL is held as nofollow, its stored depth is that of a link that cannot be
        // followed, and so is ignored.
        if cause != Some(RefusalCause::Nofollow) {
            depth = depth.min(record.depth);
            stale = stale.min(record.stale);
        }
        if depth != record.depth || stale != record.stale {
            record.depth = depth;
            record.stale = stale;
            cx.urls.update(id.key, record);
        }

        // A filter may accept as an asset what it would refuse as a page.
        let is_new_asset = link.kind == LinkKind::Asset && !record.has(UrlRecord::ASSET);
        let is_dropped = record.state == UrlState::Dropped && link.kind != LinkKind::Guess;
        let may_pass_now = match cause {
            None => is_dropped || is_new_asset,
            Some(RefusalCause::Filter | RefusalCause::Unjudged) => is_new_asset,
            Some(RefusalCause::Robots | RefusalCause::Private | RefusalCause::Requests) => false,
            Some(RefusalCause::View) => link.note(Note::OnView).is_none() || is_new_asset,
            Some(_) => true,
        };
        if may_pass_now {
            self.admit(id, link, record, hosts, cx)?;
        } else if link.promoted && record.state == UrlState::Queued {
            self.promote(id, link, &record);
        }
        Ok(())
    }

    /// Whether a redirect is followed although its target already has a result.
    fn follows_redirect_again(&self, link: &Link, record: &mut UrlRecord, cx: &Context) -> bool {
        let retries_seed = link.provenance.from_seed && self.is_failed_start(record, cx);
        match record.state {
            UrlState::Fetched => retries_seed,
            UrlState::Redirected => {
                // The cookie that an earlier run got by a detour may have expired.
                let repeats_detour =
                    link.note(Note::Detour).is_some() && self.is_from_earlier_run(record);
                retries_seed || repeats_detour || take_second_visit(link, record)
            }
            _ => false,
        }
    }

    /// Gives a queued URL a second entry, in the band that its rank now earns. Whichever entry
    /// comes up later is skipped.
    fn promote(&mut self, id: UrlId, mut link: Link, record: &UrlRecord) {
        let is_ordinary = link.kind == LinkKind::Page && link.provenance.hops == 0;
        if is_ordinary && !record.has(UrlRecord::NOT_PLAIN_PAGE | UrlRecord::REVISIT) {
            link.provenance.depth = record.depth;
            self.scoring.push(id.host, link);
        }
    }

    /// Queues the URL if the rules allow, and otherwise holds it.
    pub fn admit(
        &mut self,
        id: UrlId,
        mut link: Link,
        mut record: UrlRecord,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<()> {
        link.provenance.depth = record.depth;
        let mut refusal = rules::refusal(id, &link, &record, &self.detours, hosts, cx)?;
        if refusal.is_none() && !record.has(UrlRecord::RELEASED) {
            let queued = hosts.get(id.host, cx)?.queue.len() + self.scoring.count_for(id.host);
            if queued >= cx.config.max_queue {
                refusal = Some(RefusalCause::QueueFull);
            }
        }
        match refusal {
            // A URL that is already queued or redirected keeps that state, and is not held.
            Some(_) if matches!(record.state, UrlState::Queued | UrlState::Redirected) => {}
            Some(cause) => self.hold(id, link, record, cause, cx),
            None => {
                if link.kind == LinkKind::Asset {
                    record.insert(UrlRecord::ASSET);
                }
                self.enqueue(id, link, record, cx);
            }
        }
        Ok(())
    }

    /// Queues the URL, by way of the filters and prioritizers.
    pub fn enqueue(&mut self, id: UrlId, mut link: Link, record: UrlRecord, cx: &mut Context) {
        if let Some(previous) = &mut link.previous {
            previous.generation = record.generation;
        }
        link.promoted = false;
        mark_queued(id, &link, record, cx);
        self.scoring.push(id.host, link);
    }

    /// Sends a URL that is already marked as queued through the filters and prioritizers again.
    pub fn rescore(&mut self, host: HostId, link: Link) {
        self.scoring.push(host, link);
    }

    pub fn on_filters_changed(&mut self) {
        self.scoring.require_filters();
    }

    pub fn on_scope_grown(&mut self, cx: &mut Context) {
        self.seen_cache.clear();
        cx.recheck_within(&[RefusalCause::Scope], Duration::from_mins(10));
    }
}

/// Records that the URL is queued by this link. The caller must put the link in some queue.
pub fn mark_queued(id: UrlId, link: &Link, mut record: UrlRecord, cx: &mut Context) {
    // It leaves the count of failed URLs, and the list must agree.
    if record.state == UrlState::Failed {
        cx.troubles.remove_failure(id.key);
    }
    let is_special = link.kind != LinkKind::Page || link.provenance.hops > 0;
    record.set(UrlRecord::NOT_PLAIN_PAGE, is_special);
    record.set(UrlRecord::REVISIT, link.previous.is_some());
    cx.urls.set_state(id.key, record, UrlState::Queued);
    if let Some(delta) = &mut cx.delta {
        delta.add_queued_link(id, link);
    }
}

/// Whether another link to the URL could change nothing but its depth.
fn only_depth_can_change(record: &UrlRecord, cx: &Context) -> bool {
    use RefusalCause::{Filter, Private, Robots, Scope};
    match record.state {
        UrlState::Fetched => true,
        UrlState::Queued => record.stale == 0 && !record.has(UrlRecord::NOT_PLAIN_PAGE),
        // Whatever lifts one of these causes asks for a recheck, so no new link is needed.
        state => {
            let cause = cx.urls.cause_of(state);
            record.stale == 0 && matches!(cause, Some(Robots | Private | Filter | Scope))
        }
    }
}

/// Whether to follow a redirect to a URL that has itself redirected before. That is allowed once if
/// a cookie was set on the way, and once if the server wants another spelling with the same key.
/// Each case sets a flag in the record, so that neither can loop.
fn take_second_visit(link: &Link, record: &mut UrlRecord) -> bool {
    if link.provenance.cookie && record.insert(UrlRecord::COOKIE) {
        return true;
    }
    let is_respelt = link
        .referrer
        .as_deref()
        .is_some_and(|source| source != link.url && Key::of_url(source) == Key::of_url(&link.url));
    is_respelt && record.insert(UrlRecord::RESPELT)
}

/// Records that a URL which has a result is nearer to a seed than was thought.
///
/// Passing that on to the page's links means parsing it again. So it is only journalled here, and
/// a recheck does the rest if some URL is held for its depth.
fn lower_depth(id: UrlId, link: &Link, record: UrlRecord, cx: &mut Context) {
    let depth = link.provenance.depth.min(record.depth);
    cx.urls.update(id.key, record.with_depth(depth));
    if depth < record.depth
        && let Some(location) = record.location
    {
        cx.rechecks.note_lowered(cx.journal_offset());
        cx.events.push(JournalEvent::Lowered {
            url: link.url.clone(),
            place: location,
            depth,
        });
    }
}

//! What the browser asks for. It goes ahead of its host's queue, but at that host's pace and under its rules.
//!
//! A URL that has a capture of its own is answered with that. Otherwise what is fetched here stands in for one, and
//! leaves the URL's state as it was, so that a link to it still makes it a page.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::{JournalEvent, RefusalCause};
use crawlhost_model::link::{CaptureLocation, HostId, Key, Link, LinkKind, Note, UrlId};
use crawlhost_model::request::{ActiveRequest, FetchErrorKind, Purpose};
use crawlhost_util::clock::Time;

use crate::admit::{UrlRecord, UrlState};
use crate::frontier::{HostState, Readiness};
use crate::guard::{Clearance, Turn};
use crate::retry::FailedAttempt;
use crate::schedule::backoff;
use crate::{CaptureInfo, Command, Core, HostMessage};

const SHELF_LIFE: Duration = Duration::from_hours(24);

/// A URL that is on its way.
#[derive(Default)]
pub(super) struct PendingSubresource {
    /// The hosts of the pages that want it, each with its own spelling.
    askers: Vec<(HostId, String)>,
    was_retried: bool,
}

impl Core {
    /// For a page on `asker`. It ends in [`Command::Loaded`].
    pub fn load(&mut self, link: Link, asker: HostId, is_revisit: bool, now: Time) -> Result<()> {
        let id = self.policy.partitioner.url_id(&link.url);
        if !self.owns(id.host.partition()) {
            self.post(id.host, HostMessage::Load(link, asker, is_revisit));
            return Ok(());
        }
        // A revisit is there to see what has changed, in the page's data too.
        let since = match self.policy.recrawl {
            _ if !is_revisit => now.less(SHELF_LIFE),
            Some(intervals) => self.started.max(now.less(intervals.min)),
            None => self.started,
        };
        let is_fresh = |known: &UrlRecord| {
            !known.is(UrlRecord::LOADED) || Time::from_seconds(known.visited) >= since
        };
        let archived = self
            .seen
            .get(id.key)?
            .filter(is_fresh)
            .and_then(|known| known.place);
        if let Some(place) = archived.filter(|_| link.note(Note::Reload).is_none()) {
            self.tell_asker(asker, link.url, Ok(place));
            return Ok(());
        }
        let askers = &mut self.load.awaited.entry(id.key).or_default().askers;
        askers.push((asker, link.url.clone()));
        if askers.len() > 1 {
            return Ok(());
        }
        let host = self.frontier.named_host(&self.store, id.host, &link.url)?;
        if host.standing == HostState::Parked {
            let why = format!(
                "its host is parked: {}",
                host.trouble.clone().unwrap_or_default()
            );
            self.end_load(id.key, Err(why));
            return Ok(());
        }
        host.now.loads.push_back(link);
        self.activate(id.host, now)
    }

    pub(super) fn tell_asker(
        &mut self,
        asker: HostId,
        url: String,
        answer: Result<CaptureLocation, String>,
    ) {
        // A page stays with the node that fetched it, unless that gives up the partition and the page with it.
        match self.owns(asker.partition()) {
            true => self.orders.push(Command::Loaded(url, answer)),
            false => self.post(asker, HostMessage::Loaded(asker, url, answer)),
        }
    }

    pub(super) fn end_load(&mut self, key: Key, answer: Result<CaptureLocation, String>) {
        for (asker, url) in self.load.awaited.remove(&key).unwrap_or_default().askers {
            self.tell_asker(asker, url, answer.clone());
        }
    }

    pub(super) fn fail_loads(&mut self, id: HostId, why: &str) -> Result<()> {
        for link in std::mem::take(&mut self.frontier.host(&self.store, id)?.now.loads) {
            self.end_load(UrlId::on(id, &link.url).key, Err(why.into()));
        }
        Ok(())
    }

    pub(super) fn run_load(&mut self, host: HostId, now: Time) -> Result<Turn> {
        let Some(link) = self
            .frontier
            .host(&self.store, host)?
            .now
            .loads
            .front()
            .cloned()
        else {
            return Ok(Turn::Over);
        };
        let (id, parts) = (UrlId::on(host, &link.url), link.parts());
        let verdict = match self.block_on(parts.host) {
            Some(domain) => Err(RefusalCause::Blocked.explain(domain)),
            None => match self.clear(host, &link, now)? {
                Clearance::Go(addresses) => Ok(addresses),
                Clearance::Refused(cause) => Err(cause.explain("")),
                Clearance::NoRules => Err("its robots.txt cannot be fetched".into()),
                Clearance::Wait(turn) => return Ok(turn),
            },
        };
        self.frontier.host(&self.store, host)?.now.loads.pop_front();
        match verdict {
            Ok(addresses) => self.send(id, link, Purpose::Subresource, addresses, now)?,
            Err(why) => self.end_load(id.key, Err(why)),
        }
        Ok(Turn::Over)
    }

    /// While no new page may start, those in the browser must still be able to end, and other nodes' errands to be run.
    /// Returns when to call again.
    pub(super) fn give_turns_to_loads(&mut self, now: Time) -> Result<Option<Time>> {
        if self.load.awaited.is_empty() && self.share.is_none() {
            return Ok(None);
        }
        let mut next = None;
        for id in self.frontier.in_memory_where(|_, host| host.has_chores()) {
            if self.load.is_full() {
                break;
            }
            self.take_turn(id, now)?;
            let (is_blocked, host) = (
                self.scheduler.is_blocked(id),
                self.frontier.host(&self.store, id)?,
            );
            if let Readiness::Work { at, .. } =
                host.outlook(&self.policy.pacing, self.floor, false, now)
                && host.has_chores()
                && (at > now || !is_blocked)
            {
                next = Some(next.map_or(at, |next: Time| next.min(at)));
            }
        }
        Ok(next)
    }

    /// A tab waits meanwhile, so there is only one more try.
    pub(super) fn load_failed(
        &mut self,
        ticket: &ActiveRequest,
        setback: FailedAttempt,
        now: Time,
    ) -> Result<()> {
        let (ActiveRequest { id, link, .. }, is_ours) =
            (ticket, self.owns(ticket.id.host.partition()));
        let Some(awaited) = self.load.awaited.get_mut(&id.key) else {
            return Ok(());
        };
        let host = self.frontier.host(&self.store, id.host)?;
        let may_pass =
            self.policy.retries > 0 && !setback.trouble.is_some_and(FetchErrorKind::is_lasting);
        if is_ours
            && (setback.excused || may_pass && !std::mem::replace(&mut awaited.was_retried, true))
        {
            host.pace.pause(now + backoff(1, &mut self.rng));
            host.now.loads.push_back(link.clone());
            return Ok(());
        }
        if !setback.excused {
            host.pace.failed(now, ticket.probe, &mut self.rng);
            host.trouble = Some(setback.message.clone());
        }
        self.end_load(id.key, Err(setback.message));
        Ok(())
    }

    pub(super) fn record_load(
        &mut self,
        id: UrlId,
        link: Link,
        stored: &CaptureInfo,
    ) -> Result<()> {
        let mut known = self.seen.get(id.key)?.unwrap_or(UrlRecord::new(&link));
        let has_result = matches!(
            known.state,
            UrlState::Fetched | UrlState::Redirected | UrlState::Failed
        );
        if has_result || known.place.is_some() && !known.is(UrlRecord::LOADED) {
            self.events.push(JournalEvent::Replaced {
                url: link.url,
                place: Some(stored.place),
            });
        } else {
            known.place.take_if(|previous| *previous == stored.place);
            self.forget_load(&link.url, &mut known);
            (known.place, known.visited) = (Some(stored.place), stored.at.as_seconds());
            known.mark(UrlRecord::LOADED);
            self.seen.set(id.key, known, known.state);
        }
        self.end_load(id.key, Ok(stored.place));
        Ok(())
    }

    /// Call before a URL gets a result of its own.
    pub(super) fn forget_load(&mut self, url: &str, known: &mut UrlRecord) {
        if known.is(UrlRecord::LOADED) {
            known.flag(UrlRecord::LOADED, false);
            known.visited = 0;
            self.events
                .extend(known.place.take().map(|it| JournalEvent::Replaced {
                    url: url.into(),
                    place: Some(it),
                }));
        }
    }

    /// Whether it is wanted only for replay, for which the browser has had it archived.
    pub(super) fn is_loaded_asset(&self, link: &Link, known: &UrlRecord) -> bool {
        self.policy.assets && link.kind == LinkKind::Asset && known.is(UrlRecord::LOADED)
    }

    /// While it is set, the host starts no page. `None` stands for all hosts.
    pub fn await_browser(&mut self, id: Option<HostId>, waits: bool, now: Time) -> Result<()> {
        let Some(id) = id else {
            self.load.awaits_browser = waits;
            return Ok(());
        };
        self.frontier.host(&self.store, id)?.now.awaits_browser = waits;
        self.plan(id, now)
    }

    /// In place of `captured`, for a reply that will not be archived after all. Its URL is due again.
    pub fn put_back(
        &mut self,
        ActiveRequest { id, link, .. }: &ActiveRequest,
        now: Time,
    ) -> Result<()> {
        self.load.replies -= 1;
        let host = self.frontier.host(&self.store, id.host)?;
        if let Some(url) = host.taken.iter_mut().find(|url| url.key == id.key) {
            url.out = false;
            self.load.pages -= u64::from(link.is_new_page());
        }
        self.plan(id.host, now)
    }
}

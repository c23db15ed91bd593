//! Stands in for the real driver: the real core and store, but simulated time, network and archive.

use std::collections::BTreeMap;
use std::time::Duration;

use super::web::Web;
use crate::archive::Place;
use crate::archive::journal::Event;
use crate::clock::Time;
use crate::core::{Checkpoint, Core, Digests, Failure, Order, Policy, Recalled, Reply, Stored, Ticket};
use crate::link::{Earlier, History, Kind, Link, Trail};
use crate::plugin::Judgement;
use crate::process::{Findings, Found};
use crate::robots::RobotsFile;
use crate::state::Store;

const MOMENT: Duration = Duration::from_millis(1);

enum Due {
    Order(Order),
    Fetched(Ticket, Result<Reply, Failure>),
    Processed(Ticket, u16),
}

pub struct Simulation {
    pub web: Web,
    pub now: Time,
    pub archive: Vec<(Link, u16, Time)>,
    pub journal: Vec<Event>,
    /// Stands for the prioritizer, and is given its version.
    pub score: fn(&Link, u64) -> f32,
    /// URLs that were under way at a kill, and so may be asked for again.
    pub interrupted: Vec<String>,
    version: u64,
    policy: Policy,
    core: Option<Core>,
    folder: tempfile::TempDir,
    due: BTreeMap<(Time, u64), Due>,
    serial: u64,
    /// Requests that ended since the last commit.
    uncommitted: Vec<String>,
}

impl Simulation {
    pub fn new(web: Web, policy: Policy, seeds: Vec<String>) -> Self {
        let (journal, folder) = (seeds.into_iter().map(Event::Seed).collect(), tempfile::tempdir().unwrap());
        let (archive, interrupted, version, core, due, serial, uncommitted) = Default::default();
        let (now, score) = (Time(0) + Duration::from_hours(1000), |_: &Link, _| 0.5);
        let mut it = Self {
            web,
            now,
            archive,
            journal,
            score,
            interrupted,
            version,
            policy,
            core,
            folder,
            due,
            serial,
            uncommitted,
        };
        it.restart();
        it
    }

    pub fn core(&mut self) -> &mut Core {
        self.core.as_mut().unwrap()
    }

    pub fn commit(&mut self) {
        let core = self.core.as_mut().unwrap();
        self.journal.append(&mut core.events);
        let archive = Place { file: 1, offset: self.archive.len() as u32 };
        core.commit(Checkpoint { archive, journal: self.journal.len() as u64 }).unwrap().apply().unwrap();
        self.uncommitted.clear();
    }

    pub fn swap_prioritizer(&mut self) {
        self.version += 1;
        let (digests, now) = (Digests { judges: self.version, ..Digests::default() }, self.now);
        self.core().set_plugins(digests, now).unwrap();
    }

    /// As after `kill -9`: what was not committed is gone, but for the archive.
    pub fn restart(&mut self) {
        for (_, due) in std::mem::take(&mut self.due) {
            if let Due::Fetched(ticket, _) = &due {
                self.web.end(&ticket.link.url, self.now);
            }
            if let Due::Fetched(ticket, _) | Due::Processed(ticket, _) = due {
                self.interrupted.push(ticket.link.url.clone());
                self.uncommitted.push(ticket.link.url);
            }
        }
        self.uncommitted.drain(..).for_each(|url| self.web.excuse_forgetting(&url));
        let (resumed, now) = (self.core.take().is_some(), self.now);
        let mut core =
            Core::open(Store::open(self.folder.path()).unwrap(), self.policy.clone(), resumed, now, self.serial)
                .unwrap();
        core.set_plugins(Digests { judges: self.version, ..Digests::default() }, now).unwrap();
        let from = core.checkpoint();
        self.journal[from.journal as usize..]
            .iter()
            .for_each(|event| core.replay(event.clone(), from.journal, now).unwrap());
        for offset in from.archive.offset..self.archive.len() as u32 {
            let (link, status, at) = self.archive[offset as usize].clone();
            let findings = self.findings(&link, status);
            core.record(Found::new(link), stored(offset, at), findings, now).unwrap();
        }
        self.core = Some(core);
    }

    fn findings(&self, from: &Link, status: u16) -> Findings {
        let trail = Trail { depth: from.trail.depth + 1, ..Trail::default() };
        let urls = if from.kind == Kind::Robots || status != 200 { Vec::new() } else { self.web.links(&from.url) };
        let links = urls.into_iter().map(|url| Found::new(Link { trail, ..Link::new(url, Kind::Page) })).collect();
        Findings { status, is_redirect: status == 301, links, ..Findings::default() }
    }

    /// No recrawler answers, so each page keeps to the first interval.
    fn recall(&self, place: Place) -> Recalled {
        let (link, _, at) = self.archive[place.offset as usize].clone();
        let (digest, etag, last_modified, stamp, prompted) = Default::default();
        let earlier = Earlier { place, digest, etag, last_modified, history: History::begin(at), stamp, prompted };
        Recalled { link: Link { earlier: Some(Box::new(earlier)), ..link }, interval: None }
    }

    fn schedule(&mut self, at: Time, due: Due) {
        self.serial += 1;
        self.due.insert((at, self.serial), due);
    }

    /// Returns whether the crawl ended first.
    pub fn run_for(&mut self, span: Duration) -> bool {
        let (until, mut polls_in_vain) = (self.now + span, 0);
        loop {
            let now = self.now;
            let wakeup = self.core().poll(now, 64).unwrap();
            polls_in_vain = if wakeup == Some(now) && self.core().orders.is_empty() { polls_in_vain + 1 } else { 0 };
            assert!(polls_in_vain < 100, "the core spins");
            for order in std::mem::take(&mut self.core().orders) {
                if let Order::Fetch(fetch) = order {
                    let (outcome, end) = self.web.begin(&fetch.ticket.link.url, now);
                    self.schedule(end, Due::Fetched(fetch.ticket, outcome));
                } else {
                    self.schedule(now + MOMENT, Due::Order(order));
                }
            }
            if self.core().is_idle() && !self.core().awaits_revisits() {
                return true;
            }
            let next = self.due.keys().next().map(|(at, _)| *at).into_iter().chain(wakeup).min();
            self.now = next.expect("the crawl has work, but waits for nothing").max(now).min(until);
            if self.now == until {
                return false;
            }
            while let Some(entry) = self.due.first_entry().filter(|entry| entry.key().0 <= self.now) {
                let due = entry.remove();
                self.deliver(due).unwrap();
            }
        }
    }

    fn deliver(&mut self, due: Due) -> anyhow::Result<()> {
        let now = self.now;
        match due {
            Due::Order(Order::Resolve { host: id, name, .. }) => {
                let answer = self.web.resolve(&name, now);
                self.core().resolved(id, answer, now)
            }
            Due::Order(Order::Judge(links)) => {
                let scores =
                    links.iter().map(|link| Judgement::Accepted(Some((self.score)(link, self.version)))).collect();
                self.core().judged(scores, now)
            }
            Due::Order(Order::Recall(recall)) => {
                let results = recall.places.into_iter().map(|place| Some(self.recall(place?))).collect();
                self.core().recalled(results, now)
            }
            Due::Order(_) => unreachable!("nothing here is stale or too deep"),
            Due::Fetched(ticket, outcome) => {
                self.web.end(&ticket.link.url, now);
                self.uncommitted.push(ticket.link.url.clone());
                let status = outcome.as_ref().map_or(0, |reply| reply.status);
                if self.core().fetched(&ticket, outcome, now)? {
                    self.schedule(now + MOMENT, Due::Processed(ticket, status));
                }
                Ok(())
            }
            Due::Processed(ticket, status) => {
                let (link, mut findings) = (&ticket.link, self.findings(&ticket.link, status));
                if link.kind == Kind::Robots && status == 200 {
                    let first_asked = link.referrer.as_deref().unwrap_or(&link.url);
                    let delay = self.web.tell_delay(first_asked);
                    self.uncommitted.push(first_asked.into());
                    findings.robots =
                        Some(RobotsFile { rules: "Disallow: /private\n".into(), delay, ..RobotsFile::default() });
                }
                self.archive.push((Link { earlier: None, ..link.clone() }, status, now));
                let stored = stored(self.archive.len() as u32 - 1, now);
                self.core().captured(ticket, stored, findings, now)
            }
        }
    }
}

pub fn stored(offset: u32, at: Time) -> Stored {
    Stored { place: Place { file: 1, offset }, size: 0, payload: None, at }
}

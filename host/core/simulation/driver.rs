//! Stands in for the real driver: the real core and store, but simulated time, network and archive.

use std::collections::BTreeMap;
use std::time::Duration;

use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{
    CaptureLocation, History, Link, LinkKind, Partitioner, PreviousCapture, Provenance,
};
use crawlhost_model::page::{Outlink, ParsedPage};
use crawlhost_model::request::{ActiveRequest, FetchError, ResponseMeta};
use crawlhost_model::robots::RobotsFile;
use crawlhost_model::verdict::Verdict;
use crawlhost_state::Db;
use crawlhost_util::clock::Time;

use super::web::Web;
use crate::{CaptureInfo, Command, CommitPoint, Core, CoreConfig, PluginHashes, Revisit};

const MOMENT: Duration = Duration::from_millis(1);

enum Due {
    Order(Command),
    Fetched(ActiveRequest, Result<ResponseMeta, FetchError>),
    Processed(ActiveRequest, u16),
}

pub struct Simulation {
    pub web: Web,
    pub now: Time,
    pub archive: Vec<(Link, u16, Time)>,
    pub journal: Vec<JournalEvent>,
    /// Stands for the prioritizer, and is given its version.
    pub score: fn(&Link, u64) -> f32,
    /// URLs that were under way at a kill, and so may be asked for again.
    pub interrupted: Vec<String>,
    version: u64,
    policy: CoreConfig,
    core: Option<Core>,
    folder: tempfile::TempDir,
    due: BTreeMap<(Time, u64), Due>,
    serial: u64,
    /// Requests that ended since the last commit.
    uncommitted: Vec<String>,
}

impl Simulation {
    pub fn new(web: Web, policy: CoreConfig, seeds: Vec<String>) -> Self {
        let (journal, folder) = (
            seeds.into_iter().map(JournalEvent::Seed).collect(),
            tempfile::tempdir().unwrap(),
        );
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
        let archive = CaptureLocation {
            file: 1,
            offset: self.archive.len() as u32,
        };
        core.commit(CommitPoint {
            archive,
            journal: self.journal.len() as u64,
        })
        .unwrap()
        .apply()
        .unwrap();
        self.uncommitted.clear();
    }

    pub fn swap_prioritizer(&mut self) {
        self.version += 1;
        let (digests, now) = (
            PluginHashes {
                judges: self.version,
                ..PluginHashes::default()
            },
            self.now,
        );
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
        self.uncommitted
            .drain(..)
            .for_each(|url| self.web.excuse_forgetting(&url));
        let (resumed, now) = (self.core.take().is_some(), self.now);
        let mut core = Core::open(
            Db::open(self.folder.path()).unwrap(),
            self.policy.clone(),
            resumed,
            now,
            self.serial,
        )
        .unwrap();
        core.set_plugins(
            PluginHashes {
                judges: self.version,
                ..PluginHashes::default()
            },
            now,
        )
        .unwrap();
        let from = core.checkpoint();
        self.journal[from.journal as usize..]
            .iter()
            .for_each(|event| core.replay(event.clone(), from.journal, now).unwrap());
        for offset in from.archive.offset..self.archive.len() as u32 {
            let (link, status, at) = self.archive[offset as usize].clone();
            let findings = self.findings(&link, status);
            core.record(
                Outlink::new(link, &Partitioner::default()),
                stored(offset, at),
                findings,
                now,
            )
            .unwrap();
        }
        self.core = Some(core);
    }

    fn findings(&self, from: &Link, status: u16) -> ParsedPage {
        let provenance = Provenance {
            depth: from.provenance.depth + 1,
            ..Provenance::default()
        };
        let urls = if from.kind == LinkKind::Robots || status != 200 {
            Vec::new()
        } else {
            self.web.links(&from.url)
        };
        let links = urls
            .into_iter()
            .map(|url| {
                Outlink::new(
                    Link {
                        provenance,
                        ..Link::new(url, LinkKind::Page)
                    },
                    &Partitioner::default(),
                )
            })
            .collect();
        ParsedPage {
            status,
            is_redirect: status == 301,
            links,
            ..ParsedPage::default()
        }
    }

    /// No recrawler answers, so each page keeps to the first interval.
    fn recall(&self, place: CaptureLocation) -> Revisit {
        let (link, _, at) = self.archive[place.offset as usize].clone();
        let (digest, etag, last_modified, stamp, prompted) = Default::default();
        let previous = PreviousCapture {
            place,
            digest,
            etag,
            last_modified,
            history: History::begin(at),
            stamp,
            prompted,
        };
        Revisit {
            link: Link {
                previous: Some(Box::new(previous)),
                ..link
            },
            interval: None,
        }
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
            polls_in_vain = if wakeup == Some(now) && self.core().orders.is_empty() {
                polls_in_vain + 1
            } else {
                0
            };
            assert!(polls_in_vain < 100, "the core spins");
            for order in std::mem::take(&mut self.core().orders) {
                if let Command::Fetch(fetch) = order {
                    let (outcome, end) = self.web.begin(&fetch.ticket.link.url, now);
                    self.schedule(end, Due::Fetched(fetch.ticket, outcome));
                } else {
                    self.schedule(now + MOMENT, Due::Order(order));
                }
            }
            if self.core().is_idle() && !self.core().awaits_revisits() {
                return true;
            }
            let next = self
                .due
                .keys()
                .next()
                .map(|(at, _)| *at)
                .into_iter()
                .chain(wakeup)
                .min();
            self.now = next
                .expect("the crawl has work, but waits for nothing")
                .max(now)
                .min(until);
            if self.now == until {
                return false;
            }
            while let Some(entry) = self
                .due
                .first_entry()
                .filter(|entry| entry.key().0 <= self.now)
            {
                let due = entry.remove();
                self.deliver(due).unwrap();
            }
        }
    }

    fn deliver(&mut self, due: Due) -> anyhow::Result<()> {
        let now = self.now;
        match due {
            Due::Order(Command::Resolve { host: id, name, .. }) => {
                let answer = self.web.resolve(&name, now);
                self.core().resolved(id, answer, now)
            }
            Due::Order(Command::Judge(links)) => {
                let scores = links
                    .iter()
                    .map(|link| Verdict::Accepted(Some((self.score)(link, self.version))))
                    .collect();
                self.core().judged(scores, now)
            }
            Due::Order(Command::Recall(recall)) => {
                let results = recall
                    .places
                    .into_iter()
                    .map(|place| Some(self.recall(place?)))
                    .collect();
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
                if link.kind == LinkKind::Robots && status == 200 {
                    let first_asked = link.referrer.as_deref().unwrap_or(&link.url);
                    let delay = self.web.tell_delay(first_asked);
                    self.uncommitted.push(first_asked.into());
                    findings.robots = Some(RobotsFile {
                        rules: "Disallow: /private\n".into(),
                        delay,
                        ..RobotsFile::default()
                    });
                }
                self.archive.push((
                    Link {
                        previous: None,
                        ..link.clone()
                    },
                    status,
                    now,
                ));
                let stored = stored(self.archive.len() as u32 - 1, now);
                self.core().captured(ticket, stored, findings, now)
            }
        }
    }
}

pub fn stored(offset: u32, at: Time) -> CaptureInfo {
    CaptureInfo {
        place: CaptureLocation { file: 1, offset },
        size: 0,
        payload: None,
        at,
    }
}

//! What one node tells another about that one's hosts. A letter may come twice, or to a node that has to pass it on.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::{JournalEvent, RefusalCause};
use crawlhost_model::link::{CaptureLocation, HostId, Link, LinkKind, Partitioner, UrlParts};
use crawlhost_model::page::Outlink;
use crawlhost_model::request::RobotsFetch;
use crawlhost_model::robots::RobotsFile;
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use crate::Core;

/// An errand is not kept in checkpoints, so it is started again if nothing is heard of it for this long.
const ERRAND_TIME: Duration = Duration::from_secs(45);

#[derive(Serialize, Deserialize)]
pub enum HostMessage {
    Link(Link),
    Seed(String),
    /// The scope has followed a seed's redirect to this URL.
    Reached(String),
    /// A robots.txt redirects to one of the receiver's hosts, which only the receiver may ask.
    Errand(RobotsFetch),
    /// The end of an errand: the rules, or why there are none and whether that will last.
    Robots(RobotsFetch, Result<RobotsFile, (String, bool)>),
    Pruned(Link, CaptureLocation),
    /// The browser wants it for a page on this host, and whether that is a revisit.
    Load(Link, HostId, bool),
    Loaded(HostId, String, Result<CaptureLocation, String>),
}

impl HostMessage {
    fn host(&self, partitioner: &Partitioner) -> HostId {
        match self {
            Self::Link(link)
            | Self::Errand(RobotsFetch { link, .. })
            | Self::Pruned(link, _)
            | Self::Load(link, ..) => partitioner.host_id_of_url(&link.url),
            Self::Seed(url) | Self::Reached(url) => partitioner.host_id_of_url(url),
            Self::Robots(errand, _) => errand.owner,
            Self::Loaded(asker, ..) => *asker,
        }
    }
}

impl Core {
    pub(crate) fn post(&mut self, host: HostId, letter: HostMessage) {
        if let Some(share) = &mut self.share {
            share.letters.push((host.partition(), letter));
        }
    }

    pub(crate) fn post_link(&mut self, Outlink { id, link }: Outlink) {
        // It is sent before any checkpoint that has a later page, so that page need not repeat it.
        if link.kind == LinkKind::Page
            && link.provenance.hops == 0
            && link.provenance.stale == 0
            && !link.nofollow
        {
            self.met.add(&link.url, link.provenance.depth);
        }
        self.post(id.host, HostMessage::Link(link));
    }

    pub(crate) fn post_errand(&mut self, runner: HostId, errand: RobotsFetch, now: Time) {
        if let Some(share) = self
            .share
            .as_mut()
            .filter(|share| share.owned.has(errand.owner.partition()))
        {
            share.abroad.push((now + ERRAND_TIME, errand.clone()));
        }
        self.post(runner, HostMessage::Errand(errand));
    }

    pub(crate) fn errand_is_back(&mut self, errand: &RobotsFetch) {
        let is_other = |(_, other): &(Time, RobotsFetch)| {
            (other.owner, other.origin) != (errand.owner, errand.origin)
        };
        self.share
            .iter_mut()
            .for_each(|share| share.abroad.retain(is_other));
    }

    pub(crate) fn expire_errands(&mut self, now: Time) -> Result<()> {
        while let Some((_, errand)) = self
            .share
            .as_ref()
            .and_then(|it| it.abroad.first())
            .filter(|(due, _)| *due <= now)
        {
            self.end_errand(&errand.clone(), now, now)?;
        }
        Ok(())
    }

    pub fn take_letters(&mut self) -> Vec<(u16, HostMessage)> {
        self.share
            .as_mut()
            .map(|share| std::mem::take(&mut share.letters))
            .unwrap_or_default()
    }

    pub fn deliver(&mut self, letters: Vec<HostMessage>, now: Time) -> Result<()> {
        for letter in letters {
            let host = letter.host(&self.policy.partitioner);
            match letter {
                _ if !self.owns(host.partition()) => self.post(host, letter),
                HostMessage::Link(link) => self.meet(
                    Outlink {
                        id: crawlhost_model::link::UrlId::on(host, &link.url),
                        link,
                    },
                    now,
                )?,
                HostMessage::Seed(url) => self.add_seed(url, now)?,
                HostMessage::Reached(url) => {
                    self.scope.reach(host, &UrlParts::of(&url))?;
                    self.scope_has_grown(now);
                }
                HostMessage::Errand(errand) => self.start_errand(host, errand, now)?,
                HostMessage::Robots(errand, Ok(file)) => self.robots_read(&errand, &file, now)?,
                HostMessage::Robots(errand, Err((why, lasting))) => {
                    self.robots_failed(&errand, &why, lasting, now)?
                }
                HostMessage::Load(link, asker, is_revisit) => {
                    self.load(link, asker, is_revisit, now)?
                }
                HostMessage::Loaded(asker, url, answer) => self.tell_asker(asker, url, answer),
                HostMessage::Pruned(link, place) => {
                    self.replay(
                        JournalEvent::Pruned {
                            link: link.clone(),
                            place,
                        },
                        0,
                        now,
                    )?;
                    self.events.push(JournalEvent::Pruned { link, place });
                    self.share
                        .iter()
                        .any(|share| share.refresh_since.is_some())
                        .then(|| self.ledger.reviews.ask_for_uncaptured());
                }
            }
        }
        Ok(())
    }

    pub(crate) fn scope_has_grown(&mut self, now: Time) {
        self.met.clear();
        self.ledger
            .reviews
            .ask(&[RefusalCause::Scope], now, Duration::from_mins(10));
    }
}

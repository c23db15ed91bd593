//! What one node tells another about that one's hosts. A letter may come twice, or to a node that has to pass it on.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::archive::Place;
use crate::archive::journal::{Cause, Event};
use crate::clock::Time;
use crate::core::Core;
use crate::frontier::Errand;
use crate::link::{HostId, Kind, Link, Parts};
use crate::process::Found;
use crate::robots::RobotsFile;

/// An errand is not kept in checkpoints, so it is started again if nothing is heard of it for this long.
const ERRAND_TIME: Duration = Duration::from_secs(45);

#[derive(Serialize, Deserialize)]
pub enum Letter {
    Link(Link),
    Seed(String),
    /// The scope has followed a seed's redirect to this URL.
    Reached(String),
    /// A robots.txt redirects to one of the receiver's hosts, which only the receiver may ask.
    Errand(Errand),
    /// The end of an errand: the rules, or why there are none and whether that will last.
    Robots(Errand, Result<RobotsFile, (String, bool)>),
    Pruned(Link, Place),
    /// The browser wants it for a page on this host, and whether that is a revisit.
    Load(Link, HostId, bool),
    Loaded(HostId, String, Result<Place, String>),
}

impl Letter {
    fn host(&self) -> HostId {
        match self {
            Self::Link(link) | Self::Errand(Errand { link, .. }) | Self::Pruned(link, _) | Self::Load(link, ..) => {
                HostId::of_url(&link.url)
            }
            Self::Seed(url) | Self::Reached(url) => HostId::of_url(url),
            Self::Robots(errand, _) => errand.owner,
            Self::Loaded(asker, ..) => *asker,
        }
    }
}

impl Core {
    pub(in crate::core) fn post(&mut self, host: HostId, letter: Letter) {
        if let Some(share) = &mut self.share {
            share.letters.push((host.partition(), letter));
        }
    }

    pub(in crate::core) fn post_link(&mut self, Found { id, link }: Found) {
        // It is sent before any checkpoint that has a later page, so that page need not repeat it.
        if link.kind == Kind::Page && link.trail.hops == 0 && link.trail.stale == 0 && !link.nofollow {
            self.met.add(&link.url, link.trail.depth);
        }
        self.post(id.host, Letter::Link(link));
    }

    pub(in crate::core) fn post_errand(&mut self, runner: HostId, errand: Errand, now: Time) {
        if let Some(share) = self.share.as_mut().filter(|share| share.owned.has(errand.owner.partition())) {
            share.abroad.push((now + ERRAND_TIME, errand.clone()));
        }
        self.post(runner, Letter::Errand(errand));
    }

    pub(in crate::core) fn errand_is_back(&mut self, errand: &Errand) {
        let is_other = |(_, other): &(Time, Errand)| (other.owner, other.origin) != (errand.owner, errand.origin);
        self.share.iter_mut().for_each(|share| share.abroad.retain(is_other));
    }

    pub(in crate::core) fn expire_errands(&mut self, now: Time) -> Result<()> {
        while let Some((_, errand)) =
            self.share.as_ref().and_then(|it| it.abroad.first()).filter(|(due, _)| *due <= now)
        {
            self.end_errand(&errand.clone(), now, now)?;
        }
        Ok(())
    }

    pub fn take_letters(&mut self) -> Vec<(u16, Letter)> {
        self.share.as_mut().map(|share| std::mem::take(&mut share.letters)).unwrap_or_default()
    }

    pub fn deliver(&mut self, letters: Vec<Letter>, now: Time) -> Result<()> {
        for letter in letters {
            let host = letter.host();
            match letter {
                _ if !self.owns(host.partition()) => self.post(host, letter),
                Letter::Link(link) => self.meet(Found { id: crate::link::UrlId::on(host, &link.url), link }, now)?,
                Letter::Seed(url) => self.add_seed(url, now)?,
                Letter::Reached(url) => {
                    self.scope.reach(host, &Parts::of(&url))?;
                    self.scope_has_grown(now);
                }
                Letter::Errand(errand) => self.start_errand(host, errand, now)?,
                Letter::Robots(errand, Ok(file)) => self.robots_read(&errand, &file, now)?,
                Letter::Robots(errand, Err((why, lasting))) => self.robots_failed(&errand, &why, lasting, now)?,
                Letter::Load(link, asker, is_revisit) => self.load(link, asker, is_revisit, now)?,
                Letter::Loaded(asker, url, answer) => self.tell_asker(asker, url, answer),
                Letter::Pruned(link, place) => {
                    self.replay(Event::Pruned { link: link.clone(), place }, 0, now)?;
                    self.events.push(Event::Pruned { link, place });
                    self.share
                        .iter()
                        .any(|share| share.refresh_since.is_some())
                        .then(|| self.ledger.reviews.ask_for_uncaptured());
                }
            }
        }
        Ok(())
    }

    pub(in crate::core) fn scope_has_grown(&mut self, now: Time) {
        self.met.clear();
        self.ledger.reviews.ask(&[Cause::Scope], now, Duration::from_mins(10));
    }
}

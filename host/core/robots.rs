//! Getting a robots.txt. Each hop is an errand for the host that it leads to, at that host's pace.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::{JournalEvent, RefusalCause};
use crawlhost_model::link::{
    HostId, Link, LinkKind, MAX_URL_BYTES, OriginId, Provenance, UrlParts, fetchable,
};
use crawlhost_model::request::{FetchErrorKind, ResponseMeta, RobotsFetch};
use crawlhost_model::robots::RobotsFile;
use crawlhost_util::clock::Time;
use url::Url;

use crate::retry::{BREATHER, FailedAttempt};
use crate::schedule::backoff;
use crate::{Core, HostMessage};

const MAX_REDIRECTS: u8 = 5;
/// A review reads the journal, so changed rules gather for this long first.
const REVIEW_AFTER: Duration = Duration::from_hours(1);

impl Core {
    pub(super) fn ask_for_robots(&mut self, id: HostId, wanted: &Link) -> Result<()> {
        let (parts, provenance) = (
            wanted.parts(),
            Provenance {
                depth: wanted.provenance.depth,
                ..Provenance::default()
            },
        );
        let link = Link {
            provenance,
            ..Link::new(format!("{}/robots.txt", parts.origin), LinkKind::Robots)
        };
        let host = self.frontier.host(&self.store, id)?;
        host.now.awaits_robots = true;
        host.now.errands.push_back(RobotsFetch {
            link,
            owner: id,
            origin: OriginId::of(&parts),
        });
        Ok(())
    }

    /// For a URL that is held by rules which have expired. Returns whether they are being read again. If they have
    /// changed, that asks for another review, so the URL need not go through its queue to find out.
    pub(super) fn recheck_robots(&mut self, id: HostId, held: &Link, now: Time) -> Result<bool> {
        let origin = OriginId::of(&held.parts());
        if self.load.rechecked.contains(&(id, origin)) {
            return Ok(true);
        }
        if !self.frontier.has_room()
            || !self
                .frontier
                .host(&self.store, id)?
                .origin(origin)
                .has_answered()
        {
            return Ok(false);
        }
        self.load.rechecked.insert((id, origin));
        self.ask_for_robots(id, held)?;
        self.activate(id, now)?;
        Ok(true)
    }

    /// Returns whether to archive the reply. Unless it redirects, its rules come back through `captured`.
    pub(super) fn robots_fetched(
        &mut self,
        errand: &RobotsFetch,
        reply: Option<ResponseMeta>,
        setback: Option<FailedAttempt>,
        now: Time,
    ) -> Result<bool> {
        match (setback, reply.and_then(|reply| reply.location)) {
            (Some(FailedAttempt { excused: true, .. }), _) => {
                self.end_errand(errand, now + BREATHER, now)?
            }
            (
                Some(FailedAttempt {
                    trouble, message, ..
                }),
                _,
            ) => {
                self.robots_failed(
                    errand,
                    &message,
                    trouble.is_some_and(FetchErrorKind::is_lasting),
                    now,
                )?;
            }
            (None, Some(location)) => {
                return self.follow_robots(errand, &location, now).map(|()| true);
            }
            (None, None) => return Ok(true),
        }
        Ok(false)
    }

    fn follow_robots(&mut self, errand: &RobotsFetch, location: &str, now: Time) -> Result<()> {
        let from = &errand.link;
        let target = Url::parse(&from.url)
            .and_then(|base| base.join(location))
            .ok()
            .and_then(fetchable);
        let Some(url) =
            target.filter(|url| from.provenance.hops < MAX_REDIRECTS && url.len() <= MAX_URL_BYTES)
        else {
            // The RFC lets a file that redirects lead nowhere count as missing.
            return self.robots_read(errand, &RobotsFile::default(), now);
        };
        let runner = self.policy.partitioner.host_id_of_url(&url);
        let referrer = from
            .referrer
            .clone()
            .or_else(|| Some(from.url.as_str().into()));
        let link = Link {
            referrer,
            provenance: Provenance {
                hops: from.provenance.hops + 1,
                ..from.provenance
            },
            ..Link::new(url, LinkKind::Robots)
        };
        if self.owns(runner.partition()) {
            return self.start_errand(runner, RobotsFetch { link, ..*errand }, now);
        }
        self.post_errand(runner, RobotsFetch { link, ..*errand }, now);
        Ok(())
    }

    pub(super) fn start_errand(
        &mut self,
        runner: HostId,
        errand: RobotsFetch,
        now: Time,
    ) -> Result<()> {
        let errands = &mut self
            .frontier
            .named_host(&self.store, runner, &errand.link.url)?
            .now
            .errands;
        // Another node asks again if it has to wait long.
        errands.retain(|other| (other.owner, other.origin) != (errand.owner, errand.origin));
        errands.push_back(errand);
        self.activate(runner, now)
    }

    pub(super) fn robots_read(
        &mut self,
        errand: &RobotsFetch,
        file: &RobotsFile,
        now: Time,
    ) -> Result<()> {
        if !self.owns(errand.owner.partition()) {
            self.post(
                errand.owner,
                HostMessage::Robots(errand.clone(), Ok(file.clone())),
            );
            return Ok(());
        }
        self.learn_rules(errand.owner, errand.origin, file, now)?;
        self.end_errand(errand, now, now)
    }

    fn learn_rules(
        &mut self,
        owner: HostId,
        origin: OriginId,
        file: &RobotsFile,
        at: Time,
    ) -> Result<()> {
        self.note_rules(owner, origin, &file.rules);
        if self
            .frontier
            .host(&self.store, owner)?
            .origin(origin)
            .learn(&mut self.store, owner, self.policy.agent, file, at)?
        {
            self.ledger
                .reviews
                .ask(&[RefusalCause::Robots], at, REVIEW_AFTER);
        }
        Ok(())
    }

    /// It holds for as long from its fetch as it did the first time.
    pub(super) fn robots_replayed(
        &mut self,
        link: &Link,
        file: &RobotsFile,
        at: Time,
    ) -> Result<()> {
        let first_asked = UrlParts::of(link.first_robots_url());
        let owner = self.policy.partitioner.host_id(first_asked.host);
        if self.owns(owner.partition()) {
            self.learn_rules(owner, OriginId::of(&first_asked), file, at)
        } else {
            Ok(())
        }
    }

    /// `lasting` says that a retry would not help.
    pub(super) fn robots_failed(
        &mut self,
        errand: &RobotsFetch,
        why: &str,
        lasting: bool,
        now: Time,
    ) -> Result<()> {
        if !self.owns(errand.owner.partition()) {
            self.post(
                errand.owner,
                HostMessage::Robots(errand.clone(), Err((why.into(), lasting))),
            );
            return Ok(());
        }
        let host = self.frontier.host(&self.store, errand.owner)?;
        host.trouble = Some(format!("cannot fetch {}: {why}", errand.link.url));
        let failures = host
            .origin(errand.origin)
            .fail(if lasting { 0 } else { self.policy.retries }, now);
        let wait = failures.map_or(Duration::ZERO, |failures| backoff(failures, &mut self.rng));
        self.events.push(JournalEvent::Retry {
            url: errand.link.url.clone(),
            error: why.into(),
        });
        self.end_errand(errand, now + wait, now)
    }

    pub(super) fn end_errand(
        &mut self,
        errand: &RobotsFetch,
        resume: Time,
        now: Time,
    ) -> Result<()> {
        self.errand_is_back(errand);
        if !self.owns(errand.owner.partition()) {
            return Ok(());
        }
        let host = self.frontier.host(&self.store, errand.owner)?;
        host.now.awaits_robots = false;
        host.pace.pause(resume);
        self.plan(errand.owner, now)
    }
}

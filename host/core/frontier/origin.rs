//! What is known of one scheme and port on a host: its robots.txt, and whether it answers.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::link::{HostId, OriginId};
use crawlhost_model::robots::{RobotsFile, Rules};
use crawlhost_state::{Db, Keyspace};
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

const ROBOTS_LIFE: Duration = Duration::from_hours(24);
/// How long old rules go on being used when new ones cannot be had (RFC 9309, section 2.4).
const ROBOTS_EXTENSION: Duration = Duration::from_hours(1);
const CLOCK_SLACK: Duration = Duration::from_mins(10);

#[derive(PartialEq)]
pub enum Permission {
    Allowed,
    Forbidden,
    /// robots.txt must be fetched first.
    Unknown,
    /// It could not be fetched, so nothing is allowed for now.
    Unreachable,
}

#[derive(Serialize, Deserialize)]
pub struct Origin {
    pub id: OriginId,
    /// `None` until a robots.txt has been read.
    expires: Option<Time>,
    /// The product token that the rules were picked for.
    agent: u64,
    pub crawl_delay: Duration,
    failures: u8,
    unreachable: bool,
    /// The rules' text is stored apart, as it may be large and rarely changes.
    #[serde(skip)]
    rules: Option<Rules>,
}

impl Origin {
    pub fn new(id: OriginId) -> Self {
        Self {
            id,
            expires: None,
            agent: 0,
            crawl_delay: Duration::ZERO,
            failures: 0,
            unreachable: false,
            rules: None,
        }
    }

    fn key(&self, host: HostId) -> Vec<u8> {
        Keyspace::Robots.key(&[
            &host.0.to_be_bytes(),
            &[self.id.https.into()],
            &self.id.port.to_be_bytes(),
        ])
    }

    pub fn permission(
        &mut self,
        store: &Db,
        host: HostId,
        agent: u64,
        target: &str,
        now: Time,
    ) -> Result<Permission> {
        if self.unreachable {
            return Ok(Permission::Unreachable);
        }
        self.expires.take_if(|_| self.agent != agent);
        // Rules that seem to have been read in the future were read under a wrong clock.
        if self
            .expires
            .is_none_or(|expires| expires <= now || expires > now + ROBOTS_LIFE + CLOCK_SLACK)
        {
            return Ok(Permission::Unknown);
        }
        if self.rules.is_none() {
            self.rules = Some(Rules::compile(
                &store.load::<String>(&self.key(host))?.unwrap_or_default(),
            ));
        }
        Ok(
            if self.rules.as_ref().is_some_and(|rules| rules.allow(target)) {
                Permission::Allowed
            } else {
                Permission::Forbidden
            },
        )
    }

    /// The rules last read for us, however old.
    pub fn rules(&self, store: &Db, host: HostId) -> Result<Option<String>> {
        self.expires
            .map(|_| Ok(store.load(&self.key(host))?.unwrap_or_default()))
            .transpose()
    }

    /// The rules that another node read, for a host that comes from there.
    pub fn adopt_rules(&self, store: &mut Db, host: HostId, rules: &str) -> Result<()> {
        store.save(self.key(host), rules)
    }

    /// Returns whether the rules differ from earlier ones.
    pub fn learn(
        &mut self,
        store: &mut Db,
        host: HostId,
        agent: u64,
        file: &RobotsFile,
        now: Time,
    ) -> Result<bool> {
        let old = store.load::<String>(&self.key(host))?.unwrap_or_default();
        if file.rules.is_empty() && !old.is_empty() {
            store.delete(self.key(host));
        } else if file.rules != old {
            store.save(self.key(host), &file.rules)?;
        }
        *self = Self {
            expires: Some(now + ROBOTS_LIFE),
            agent,
            crawl_delay: file.delay,
            ..Self::new(self.id)
        };
        Ok(!old.is_empty() && old != file.rules)
    }

    /// robots.txt could not be fetched. Returns how many times in a row, if it is to be tried again.
    pub fn fail(&mut self, retries: u8, now: Time) -> Option<u8> {
        self.failures = self.failures.saturating_add(1);
        if self.failures <= retries {
            return Some(self.failures);
        }
        self.failures = 0;
        match &mut self.expires {
            Some(expires) => *expires = now + ROBOTS_EXTENSION,
            None => self.unreachable = true,
        }
        None
    }

    /// Has robots.txt read again before the next request.
    pub fn expire(&mut self) {
        self.expires = self.expires.map(|_| Time(0));
    }

    pub fn has_answered(&self) -> bool {
        self.expires.is_some()
    }

    pub fn forgive(&mut self) {
        self.unreachable = false;
    }
}

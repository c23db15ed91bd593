//! What is known of one scheme and port on a host: its robots.txt, and whether it answers.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::link::{HostId, OriginId};
use crawlhost_model::robots::{RobotsFile, Rules};
use crawlhost_state::{Db, Keyspace};
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

const ROBOTS_TTL: Duration = Duration::from_hours(24);
/// How long old rules go on being used when new ones cannot be had (RFC 9309, section 2.4).
const ROBOTS_EXTENSION: Duration = Duration::from_hours(1);
const CLOCK_SLACK: Duration = Duration::from_mins(10);

/// What robots.txt says of a URL.
#[derive(PartialEq)]
pub enum Permission {
    Allowed,
    Forbidden,
    /// robots.txt must be fetched first.
    Unknown,
    /// robots.txt could not be fetched, so nothing is allowed for now.
    Unreachable,
}

#[derive(Serialize, Deserialize)]
pub struct Origin {
    pub id: OriginId,
    /// When the rules expire. `None` until a robots.txt has been read.
    expires: Option<Time>,
    /// Hash of the product token that the rules were picked for.
    agent_hash: u64,
    pub crawl_delay: Duration,
    /// Failures in a row to fetch robots.txt.
    failures: u8,
    is_unreachable: bool,
    /// Compiled on first use. The text is stored apart, as it may be large and rarely changes.
    #[serde(skip)]
    rules: Option<Rules>,
}

impl Origin {
    pub fn new(id: OriginId) -> Self {
        Self {
            id,
            expires: None,
            agent_hash: 0,
            crawl_delay: Duration::ZERO,
            failures: 0,
            is_unreachable: false,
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

    fn load_text(&self, db: &Db, host: HostId) -> Result<String> {
        Ok(db.load(&self.key(host))?.unwrap_or_default())
    }

    /// `target` is a URL's path and query.
    pub fn permission(
        &mut self,
        db: &Db,
        host: HostId,
        agent_hash: u64,
        target: &str,
        now: Time,
    ) -> Result<Permission> {
        if self.is_unreachable {
            return Ok(Permission::Unreachable);
        }
        if self.agent_hash != agent_hash {
            self.expires = None;
        }
        // Rules that seem to have been read in the future were read under a wrong clock.
        let is_current = |expires| now < expires && expires <= now + ROBOTS_TTL + CLOCK_SLACK;
        if !self.expires.is_some_and(is_current) {
            return Ok(Permission::Unknown);
        }
        if self.rules.is_none() {
            self.rules = Some(Rules::compile(&self.load_text(db, host)?));
        }
        if self
            .rules
            .as_ref()
            .is_some_and(|rules| rules.allows(target))
        {
            Ok(Permission::Allowed)
        } else {
            Ok(Permission::Forbidden)
        }
    }

    /// The text of the rules that were last read, however old.
    pub fn rules_text(&self, db: &Db, host: HostId) -> Result<Option<String>> {
        if !self.has_answered() {
            return Ok(None);
        }
        self.load_text(db, host).map(Some)
    }

    /// Stores the rules that another node read, for a host that comes from there.
    pub fn adopt_rules(&self, db: &mut Db, host: HostId, rules: &str) -> Result<()> {
        db.save(self.key(host), rules)
    }

    /// Stores a new robots.txt. Returns whether its rules differ from earlier ones.
    pub fn set_rules(
        &mut self,
        db: &mut Db,
        host: HostId,
        agent_hash: u64,
        file: &RobotsFile,
        fetched_at: Time,
    ) -> Result<bool> {
        let old = self.load_text(db, host)?;
        if file.rules.is_empty() && !old.is_empty() {
            db.delete(self.key(host));
        } else if file.rules != old {
            db.save(self.key(host), &file.rules)?;
        }
        *self = Self {
            expires: Some(fetched_at + ROBOTS_TTL),
            agent_hash,
            crawl_delay: file.delay,
            ..Self::new(self.id)
        };
        Ok(!old.is_empty() && old != file.rules)
    }

    /// Counts a failure to fetch robots.txt. If it is to be tried again, returns how many there
    /// have been in a row.
    pub fn on_failure(&mut self, retries: u8, now: Time) -> Option<u8> {
        self.failures = self.failures.saturating_add(1);
        if self.failures <= retries {
            return Some(self.failures);
        }
        self.failures = 0;
        match &mut self.expires {
            Some(expires) => *expires = now + ROBOTS_EXTENSION,
            None => self.is_unreachable = true,
        }
        None
    }

    /// Expires the rules, so that robots.txt is fetched again before the next request.
    pub fn expire(&mut self) {
        if let Some(expires) = &mut self.expires {
            *expires = Time(0);
        }
    }

    pub fn has_answered(&self) -> bool {
        self.expires.is_some()
    }

    pub fn reset_unreachable(&mut self) {
        self.is_unreachable = false;
    }
}

//! What an operator can change while the crawl runs.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::{Action, JournalEvent, RefusalCause};
use crawlhost_model::link::{Link, is_within, with_parents};
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use crate::admit::UrlRecord;
use crate::{Core, CoreConfig};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Controls {
    pub paused: bool,
    /// Each with its subdomains.
    pub blocked: BTreeSet<String>,
}

impl Controls {
    /// The name by which a host is blocked.
    pub fn block_on<'a>(&self, host: &'a str) -> Option<&'a str> {
        (!self.blocked.is_empty())
            .then(|| with_parents(host).find(|name| self.blocked.contains(*name)))?
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Release {
    domain: Option<String>,
    /// The journal's length at the time. What is held later is not let go.
    journal: u64,
}

impl Release {
    pub fn covers(&self, link: &Link, known: &UrlRecord) -> bool {
        self.domain
            .as_ref()
            .is_none_or(|domain| is_within(link.parts().host, domain))
            && known.noted_at() <= Some(self.journal)
    }
}

impl Core {
    pub fn add_seeds(&mut self, urls: Vec<String>, now: Time) -> Result<()> {
        self.events
            .extend(urls.iter().cloned().map(JournalEvent::Seed));
        urls.into_iter().try_for_each(|url| self.add_seed(url, now))
    }

    pub fn steer(&mut self, action: Action, now: Time) -> Result<()> {
        self.apply(&action, self.ledger.checkpoint.journal, now)?;
        self.events.push(JournalEvent::Control(action));
        Ok(())
    }

    pub(super) fn apply(&mut self, action: &Action, journal: u64, now: Time) -> Result<()> {
        let (steering, reviews) = (&mut self.ledger.steering, &mut self.ledger.reviews);
        match action {
            Action::Pause | Action::Resume => steering.paused = *action == Action::Pause,
            // Every request is checked against these just before it is made.
            Action::Block(domain) => drop(steering.blocked.insert(domain.clone())),
            Action::Unblock(domain) => {
                steering.blocked.remove(domain);
                reviews.ask(&[RefusalCause::Blocked], now, Duration::ZERO);
                self.frontier.recall_parked(&mut self.store, Some(domain))?;
            }
            Action::Release(domain) => {
                reviews.releases.push(Release {
                    domain: domain.clone(),
                    journal,
                });
                reviews.ask(&RefusalCause::TRAPS, now, Duration::ZERO);
                self.frontier
                    .recall_parked(&mut self.store, domain.as_deref())?;
            }
            // These live in the settings, or do not last.
            Action::Stop | Action::Set { .. } | Action::Load { .. } | Action::Unload(_) => {}
        }
        Ok(())
    }

    /// Takes the pace and the page limits from another policy.
    pub fn retune(&mut self, policy: CoreConfig, now: Time) -> Result<()> {
        let CoreConfig {
            pacing,
            overrides,
            per_address,
            connections,
            max_pages,
            ..
        } = policy;
        // A node's limit is the share that the cluster gives it.
        let max_pages = if self.share.is_some() {
            self.policy.max_pages
        } else {
            max_pages
        };
        self.policy = CoreConfig {
            pacing,
            overrides,
            per_address,
            connections,
            max_pages,
            ..self.policy.clone()
        };
        self.adopt_pace(now)
    }

    pub(super) fn adopt_pace(&mut self, now: Time) -> Result<()> {
        let CoreConfig {
            pacing,
            overrides,
            per_address,
            connections,
            ..
        } = &self.policy;
        let budgets = overrides.digest_of_budgets(pacing);
        if std::mem::replace(&mut self.ledger.budgets, budgets) != budgets {
            self.frontier.recall_retired(&mut self.store)?;
        }
        self.frontier.set_overrides(overrides.clone());
        self.scheduler.set_per_address(*per_address);
        self.load.capacity = *connections;
        self.load.least_delay = overrides
            .0
            .values()
            .filter_map(|own| own.delay)
            .fold(pacing.delay, Ord::min);
        self.frontier
            .active()
            .into_iter()
            .try_for_each(|id| self.plan(id, now))
    }
}

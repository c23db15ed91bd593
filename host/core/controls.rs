//! The pause and the blocked domains that `ctl` sets. They are stored, so they last through a
//! restart.

use std::collections::BTreeSet;

use crawlhost_model::link::with_parents;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Controls {
    is_paused: bool,
    /// Each name blocks its subdomains too.
    blocked: BTreeSet<String>,
}

impl Controls {
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
    }

    pub fn block(&mut self, domain: &str) {
        self.blocked.insert(domain.to_owned());
    }

    pub fn unblock(&mut self, domain: &str) {
        self.blocked.remove(domain);
    }

    pub fn blocked(&self) -> impl Iterator<Item = &str> {
        self.blocked.iter().map(String::as_str)
    }

    /// The name under which a host is blocked, if it is.
    pub fn blocked_as<'a>(&self, host: &'a str) -> Option<&'a str> {
        if self.blocked.is_empty() {
            return None;
        }
        with_parents(host).find(|name| self.blocked.contains(*name))
    }
}

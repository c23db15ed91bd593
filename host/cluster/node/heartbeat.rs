//! Shows in the store that a crawl is running, even while it has nothing to checkpoint.
//!
//! A node that is given the wrong NATS would otherwise restore the crawl there, and both clusters
//! would fetch the same hosts.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::session::Session;

/// Well within the time for which a restore watches the store.
const INTERVAL: Duration = Duration::from_secs(4);

pub struct Heartbeat {
    sequence: u64,
    unchanged_since: Instant,
}

impl Heartbeat {
    pub fn new() -> Self {
        Self {
            sequence: 0,
            unchanged_since: Instant::now(),
        }
    }

    /// If this node is the coordinator, and the store has had no copy of the roster for a while,
    /// writes one.
    pub fn step(&mut self, session: &mut Session) -> Result<()> {
        if session.state.sequence != self.sequence {
            self.sequence = session.state.sequence;
            self.unchanged_since = Instant::now();
        }
        let is_coordinator = session.state.coordinator() == Some(session.node);
        if is_coordinator && self.unchanged_since.elapsed() >= INTERVAL {
            session.state = session
                .roster
                .commit(|state| Ok(state.sequence == self.sequence))?;
        }
        Ok(())
    }
}

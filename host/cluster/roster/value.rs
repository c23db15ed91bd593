//! The roster's value in NATS, which changes only by compare-and-set.

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::membership::ClusterState;
use crate::nats::{Nats, STATE_KEY, Unavailable};

/// How often to retry a write that loses to another.
const MAX_ATTEMPTS: u32 = 100;
/// A writer that keeps losing waits for up to this many times as long as an attempt takes.
const MAX_BACKOFF: u32 = 16;

pub struct Versioned {
    pub state: ClusterState,
    /// 0 for a crawl that NATS does not have.
    pub revision: u64,
}

pub fn read(nats: &Nats) -> Result<Versioned> {
    let Some(entry) = nats.get(STATE_KEY)? else {
        return Ok(Versioned {
            state: ClusterState::new(),
            revision: 0,
        });
    };
    Ok(Versioned {
        state: ClusterState::decode(&entry.value)?,
        revision: entry.revision,
    })
}

/// Writes the state if the value is still at `revision`, and returns the new revision.
pub fn replace(nats: &Nats, state: &ClusterState, revision: u64) -> Result<Option<u64>> {
    let bytes = state.encode()?;
    ensure!(
        nats.accepts_payload(bytes.len()),
        "the crawl's roster has grown to {} bytes, which is more than NATS takes; raise its max_payload",
        bytes.len()
    );
    nats.compare_and_set(STATE_KEY, bytes, revision)
}

/// Returns whether a value that was read is the latest. Around an election a server can answer with
/// an old one, so only a write proves that. The write changes the revision.
pub fn prove_latest(nats: &Nats, read: &Versioned) -> Result<bool> {
    Ok(read.revision == 0 || replace(nats, &read.state, read.revision)?.is_some())
}

/// The subject on which a writer tells the nodes that they should read the roster now.
pub fn news_subject(nats: &Nats) -> String {
    nats.subject("news", 0)
}

/// Changes the state that `read` gives, and returns the result.
///
/// `change` returns whether to write, and is called again if another node wrote first. After an
/// error, the change may or may not have been written.
pub fn update(
    nats: &Nats,
    read: impl Fn() -> Result<Versioned>,
    mut change: impl FnMut(&mut ClusterState) -> Result<bool>,
) -> Result<Versioned> {
    for attempt in 1..=MAX_ATTEMPTS {
        let started = Instant::now();
        let Versioned {
            mut state,
            revision,
        } = read()?;
        let old_digest = state.news_digest();
        if !change(&mut state)? {
            return Ok(Versioned { state, revision });
        }
        ensure!(
            !state.needs_migration(),
            "this crawl was last run by crawlhost 0.1.0; stop its nodes with Ctrl-C, and start one of this version"
        );
        state.rebalance();
        if let Some(revision) = replace(nats, &state, revision)? {
            if state.news_digest() != old_digest {
                nats.announce(news_subject(nats));
            }
            return Ok(Versioned { state, revision });
        }
        // Writers that are far from NATS collide more, and so must spread out further.
        let longest_wait =
            started.elapsed().min(crate::nats::TIMEOUT / 10) * attempt.min(MAX_BACKOFF);
        std::thread::sleep(longest_wait.mul_f64(fastrand::f64()));
    }
    Err(Unavailable("too many nodes are writing at once".into()).into())
}

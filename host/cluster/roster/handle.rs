//! The roster as a node uses it: cached, checked against the store, and copied there.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use crawlhost_store::{DEFAULT_RETRY_FOR, RemoteStore};
use crawlhost_util::sync::lock;
use futures_util::StreamExt;

use super::copies;
use super::sweeper::Sweeper;
use super::value::{self, Versioned};
use crate::membership::ClusterState;
use crate::nats::{Nats, Unavailable};
use crate::objects::StoredObject;

/// How often NATS is checked against the store, besides after each new connection.
const CHECK_INTERVAL: Duration = Duration::from_secs(10);
/// How long a process that is ending waits for old objects to be removed.
const LAST_SWEEP: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
#[error("NATS has lost some or all of what it knew of this crawl")]
pub struct RolledBack;

#[derive(Default)]
struct Cache {
    state: Arc<ClusterState>,
    revision: u64,
    read_at: Option<Instant>,
    /// When NATS was last found not to be behind the store, and over which connection.
    checked_at: Option<Instant>,
    checked_connection: u64,
}

/// Any call fails with [`RolledBack`] once NATS has gone back in time. Only `recovery` mends that.
#[derive(Clone)]
pub struct Roster {
    pub nats: Nats,
    pub store: Arc<RemoteStore>,
    /// How long to retry a request to the store.
    pub retry_for: Duration,
    cache: Arc<Mutex<Cache>>,
    has_rolled_back: Arc<AtomicBool>,
    has_news: Arc<AtomicBool>,
    sweeper: Arc<Mutex<Sweeper>>,
}

impl Roster {
    pub fn open(nats: Nats, store: Arc<RemoteStore>) -> Result<Self> {
        let has_news = Arc::new(AtomicBool::new(false));
        let mut news = nats.subscribe(value::news_subject(&nats))?;
        let flag = has_news.clone();
        nats.spawn(async move {
            while news.next().await.is_some() {
                flag.store(true, SeqCst);
            }
        });
        Ok(Self {
            nats,
            store,
            retry_for: DEFAULT_RETRY_FOR,
            cache: Arc::default(),
            has_rolled_back: Arc::default(),
            has_news,
            sweeper: Arc::default(),
        })
    }

    /// Returns the state as it was a moment ago. It may lack other nodes' latest checkpoints.
    ///
    /// The roster grows with the number of nodes, but is read that much less often, so a node's
    /// traffic stays the same. A change that cannot wait is announced, and read at once.
    pub fn recent(&self) -> Result<Arc<ClusterState>> {
        let cache = lock(&self.cache);
        let max_age = cache.state.checkpoint_interval() / 3;
        let is_fresh = cache.read_at.is_some_and(|at| at.elapsed() < max_age)
            && cache.checked_connection == self.nats.connection_number();
        if is_fresh && !self.has_news.load(SeqCst) {
            return Ok(cache.state.clone());
        }
        drop(cache);
        self.current()
    }

    /// Returns the state as it is now.
    pub fn current(&self) -> Result<Arc<ClusterState>> {
        self.has_news.store(false, SeqCst);
        let result = self.read_checked();
        if result.is_err() {
            self.has_news.store(true, SeqCst);
        }
        Ok(self.remember(result?))
    }

    /// Changes the state as [`value::update`] does. The change lasts from the next copy on.
    pub fn update(
        &self,
        mut change: impl FnMut(&mut ClusterState) -> Result<bool>,
    ) -> Result<Arc<ClusterState>> {
        let mut objects_before = Default::default();
        let mut sequence_before = 0;
        let note_and_change = |state: &mut ClusterState| {
            objects_before = state.objects();
            sequence_before = state.sequence;
            change(state)
        };
        let updated = value::update(&self.nats, || self.read_checked(), note_and_change)?;
        for object in objects_before.difference(&updated.state.objects()) {
            lock(&self.sweeper).add(object.name(), sequence_before);
        }
        Ok(self.remember(updated))
    }

    /// Like [`Self::update`], but returns only once the store has the change too.
    pub fn commit(
        &self,
        mut change: impl FnMut(&mut ClusterState) -> Result<bool>,
    ) -> Result<Arc<ClusterState>> {
        let state = self.update(|state| {
            let has_changed = change(state)?;
            state.sequence += u64::from(has_changed);
            Ok(has_changed)
        })?;
        self.copy_to_store(&state)?;
        Ok(state)
    }

    pub fn copy_to_store(&self, state: &ClusterState) -> Result<()> {
        copies::write(&self.store.bucket, state, self.retry_for)?;
        lock(&self.sweeper).add(copies::name(state.sequence), state.sequence);
        Ok(())
    }

    /// Removes an object that was uploaded, but has not entered the roster and never will.
    pub fn discard(&self, object: StoredObject) {
        lock(&self.sweeper).add(object.name(), 0);
    }

    /// Removes the objects that this process has made needless. Call before it ends.
    pub fn tidy_up(&self) {
        lock(&self.sweeper).wait(LAST_SWEEP);
        lock(&self.cache).checked_at = None;
        if self.read_checked().is_ok() {
            lock(&self.sweeper).wait(LAST_SWEEP);
        }
    }

    fn remember(&self, read: Versioned) -> Arc<ClusterState> {
        let state = Arc::new(read.state);
        let mut cache = lock(&self.cache);
        // Another thread may have got a later one.
        if read.revision >= cache.revision {
            cache.state = state.clone();
            cache.revision = read.revision;
            cache.read_at = Some(Instant::now());
        }
        state
    }

    /// Reads the value, and fails if it is older than what this process or the store has seen.
    /// Whenever it has compared NATS with the store, this also starts to remove old objects.
    fn read_checked(&self) -> Result<Versioned> {
        if self.has_rolled_back.load(SeqCst) {
            return Err(RolledBack.into());
        }
        let connection = self.nats.connection_number();
        let cache = lock(&self.cache);
        let known_revision = cache.revision;
        let has_reconnected = connection != cache.checked_connection;
        let is_check_due = has_reconnected
            || cache
                .checked_at
                .is_none_or(|at| at.elapsed() > CHECK_INTERVAL);
        drop(cache);

        // The store is read first, since it gets each copy only after NATS has that state.
        let mut stored_sequence = 0;
        if is_check_due {
            stored_sequence = copies::latest_sequence(&self.store.bucket, self.retry_for)?;
        }
        let current = match value::read(&self.nats) {
            Err(_) if has_reconnected && self.nats.lacks_streams() => {
                return Err(self.rolled_back());
            }
            result => result?,
        };
        if current.revision < known_revision || current.state.sequence < stored_sequence {
            if value::prove_latest(&self.nats, &current)? {
                return Err(self.rolled_back());
            }
            return Err(Unavailable("a server is behind the others".into()).into());
        }
        if self.nats.connection_number() != connection {
            return Err(Unavailable("the connection broke".into()).into());
        }

        if is_check_due {
            let mut sweeper = lock(&self.sweeper);
            // NATS may have lost the very change that made an object needless.
            if has_reconnected {
                sweeper.forget_all();
            }
            sweeper.sweep(&self.store.bucket, &current.state, stored_sequence)?;
            let mut cache = lock(&self.cache);
            cache.checked_at = Some(Instant::now());
            cache.checked_connection = connection;
        }
        Ok(current)
    }

    /// Makes every later call fail too, whichever thread has noticed the loss.
    fn rolled_back(&self) -> anyhow::Error {
        self.has_rolled_back.store(true, SeqCst);
        RolledBack.into()
    }
}

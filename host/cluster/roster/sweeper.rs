//! Removes the objects that the roster no longer needs, without holding the crawl up.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use crawlhost_store::Bucket;
use foldhash::HashSet;

use crate::membership::ClusterState;
use crate::objects::{ONE_TRY, StoredObject};

struct Garbage {
    name: String,
    /// The latest copy of the roster that may still need the object.
    last_sequence: u64,
}

#[derive(Default)]
pub struct Sweeper {
    garbage: Vec<Garbage>,
    thread: Option<JoinHandle<()>>,
    has_warned: Arc<AtomicBool>,
}

impl Sweeper {
    /// Marks an object to be removed once the store has a roster later than `last_sequence`.
    pub fn add(&mut self, name: String, last_sequence: u64) {
        self.garbage.push(Garbage {
            name,
            last_sequence,
        });
    }

    /// Leaves every marked object in the store.
    pub fn forget_all(&mut self) {
        self.garbage.clear();
    }

    /// Starts to remove what is needed neither by `current` nor by the latest copy in the store.
    /// An object that cannot be removed only takes up room, and is not tried again.
    pub fn sweep(
        &mut self,
        bucket: &Bucket,
        current: &ClusterState,
        stored_sequence: u64,
    ) -> Result<()> {
        if self.is_sweeping() {
            return Ok(());
        }
        let is_due = |garbage: &mut Garbage| garbage.last_sequence < stored_sequence;
        let mut due: Vec<_> = self.garbage.extract_if(.., is_due).collect();
        let in_use: HashSet<_> = current
            .objects()
            .into_iter()
            .map(StoredObject::name)
            .collect();
        due.retain(|garbage| !in_use.contains(&garbage.name));
        if due.is_empty() {
            return Ok(());
        }
        let bucket = bucket.clone();
        let has_warned = self.has_warned.clone();
        let thread = std::thread::Builder::new().name("sweeper".into());
        self.thread = Some(thread.spawn(move || {
            for garbage in due {
                if let Err(error) = bucket.remove(&garbage.name, ONE_TRY)
                    && !has_warned.swap(true, SeqCst)
                {
                    tracing::warn!(
                        "{error:#}; the crawl goes on, and leaves old state in the store"
                    );
                }
            }
        })?);
        Ok(())
    }

    /// Waits for the sweep that is under way, for `limit` at most.
    pub fn wait(&self, limit: Duration) {
        let start = Instant::now();
        while self.is_sweeping() && start.elapsed() < limit {
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    fn is_sweeping(&self) -> bool {
        self.thread
            .as_ref()
            .is_some_and(|thread| !thread.is_finished())
    }
}

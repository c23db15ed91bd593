//! The pages that need a browser and have not had one, so that they can be fetched again without a
//! look at any other.

use anyhow::Result;
use crawlhost_model::link::Key;
use crawlhost_state::{Db, DiskQueue, Keyspace};
use serde::{Deserialize, Serialize};

use super::revisits::{DueRevisit, RevisitQueue};
use super::urls::{UrlRecord, UrlTable};
use crate::totals::Totals;

/// The queue has the owner of the lists of inactive hosts, and an id well above theirs.
const QUEUE_OWNER: u64 = 0;
const QUEUE_ID: u32 = 1000;

#[derive(Serialize, Deserialize)]
pub struct Shells {
    /// Hints. An entry counts only while its URL's record has [`UrlRecord::NEEDS_BROWSER`].
    queue: DiskQueue<Key>,
    /// True from the start of a `--refresh-unrendered` to its end, even in a later run.
    is_refreshing: bool,
}

fn key() -> Vec<u8> {
    Keyspace::Meta.key(&[b"shells"])
}

impl Shells {
    /// Also reads their number into `totals`, whose own entry has no room for it.
    pub fn open(db: &Db, totals: &mut Totals) -> Result<Self> {
        let empty = Self {
            queue: DiskQueue::new(QUEUE_OWNER, QUEUE_ID),
            is_refreshing: false,
        };
        let (shells, count) = db.load(&key())?.unwrap_or((empty, 0));
        totals.shells = count;
        Ok(shells)
    }

    pub fn commit(&mut self, db: &mut Db, totals: &Totals) -> Result<()> {
        self.queue.flush(db)?;
        db.save(key(), &(&*self, totals.shells))
    }

    /// Notes what a URL's latest capture is. The caller stores the record.
    pub fn set(
        &mut self,
        key: Key,
        record: &mut UrlRecord,
        is_shell: bool,
        db: &mut Db,
        totals: &mut Totals,
    ) -> Result<()> {
        if record.has(UrlRecord::NEEDS_BROWSER) == is_shell {
            return Ok(());
        }
        record.set(UrlRecord::NEEDS_BROWSER, is_shell);
        if is_shell {
            totals.shells += 1;
            self.queue.push(db, &key)
        } else {
            totals.shells -= 1;
            Ok(())
        }
    }

    pub fn is_refreshing(&self) -> bool {
        self.is_refreshing
    }

    /// Makes each of the pages due. They stay in the list, since rendering may fail.
    pub fn start_refresh(
        &mut self,
        db: &mut Db,
        urls: &mut UrlTable,
        revisits: &mut RevisitQueue,
    ) -> Result<()> {
        self.is_refreshing = true;
        for _ in 0..self.queue.len() {
            if let Some(key) = self.queue.pop(db)?
                && let Some(record) = urls.get(key)?
                && record.has(UrlRecord::NEEDS_BROWSER)
            {
                revisits.push_forced(db, DueRevisit::new(key, record.generation))?;
                self.queue.push(db, &key)?;
            }
        }
        Ok(())
    }

    pub fn end_refresh(&mut self) {
        self.is_refreshing = false;
    }
}

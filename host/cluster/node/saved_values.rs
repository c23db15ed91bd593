//! Keeps the values that plugins save the same on all nodes.
//!
//! The roster names one object with all of them. A node takes in the changes of each new one, and
//! with each checkpoint writes another if it has changes of its own. So if two nodes change one key
//! at about the same time, the later checkpoint wins.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_plugin::{KvStore, Registry, SavedValues};
use crawlhost_store::{Bucket, DEFAULT_RETRY_FOR};

use super::session::Session;
use crate::objects::{ONE_TRY, StoredObject};
use crate::roster::Roster;

/// A node that loses this many races keeps its changes for its next checkpoint.
const MAX_ATTEMPTS: usize = 8;

/// The values of all plugins, by the plugin's name.
type AllValues = BTreeMap<String, SavedValues>;

/// The shared values that the node's own were last brought into line with.
#[derive(Default)]
pub struct SavedValuesSync {
    id: Option<u64>,
    values: AllValues,
}

/// Returns `None` if the object has been replaced and removed.
fn download(bucket: &Bucket, id: u64, retry_for: Duration) -> Result<Option<AllValues>> {
    let name = StoredObject::SavedValues(id).name();
    let Some(bytes) = bucket.get(&name, retry_for)? else {
        return Ok(None);
    };
    let values = postcard::from_bytes(&bytes);
    values
        .map(Some)
        .with_context(|| format!("{} is damaged", bucket.url_of(&name)))
}

impl SavedValuesSync {
    /// Puts the crawl's values in the node's folder. Call before the plugins are loaded.
    ///
    /// If the crawl has none yet, those in the folder stay. In format 1 they were nowhere else.
    pub fn start(roster: &Roster, dir: &CrawlDir) -> Result<Self> {
        let Some(id) = roster.current()?.saved_values else {
            return Ok(Self::default());
        };
        let values = download(&roster.store.bucket, id, DEFAULT_RETRY_FOR)?;
        let values = values.context("the plugins' saved values are missing from the store")?;
        KvStore::replace_files(&dir.plugins(), &values)?;
        Ok(Self {
            id: Some(id),
            values,
        })
    }

    /// Takes in other nodes' changes, except to keys that this node has changed too.
    pub fn pull(&mut self, registry: &Registry, session: &Session) -> Result<()> {
        let Some(id) = session.state.saved_values.filter(|id| Some(*id) != self.id) else {
            return Ok(());
        };
        let Some(shared) = download(session.bucket(), id, ONE_TRY)? else {
            return Ok(());
        };
        let none = SavedValues::new();
        for plugin in self.values.keys().chain(shared.keys()) {
            let old = self.values.get(plugin).unwrap_or(&none);
            let new = shared.get(plugin).unwrap_or(&none);
            registry.kv_store(plugin)?.update(old, new);
        }
        *self = Self {
            id: Some(id),
            values: shared,
        };
        Ok(())
    }

    /// Shares this node's changes, if it has any. They last from the next checkpoint on.
    pub fn push(&mut self, registry: &Arc<Registry>, session: &mut Session) -> Result<()> {
        for _ in 0..MAX_ATTEMPTS {
            self.pull(registry, session)?;
            let values = registry.saved_values();
            if values == self.values {
                break;
            }
            let id = fastrand::u64(..);
            let object = StoredObject::SavedValues(id);
            session
                .bucket()
                .put(&object.name(), postcard::to_stdvec(&values)?, ONE_TRY)?;
            session.state = session.roster.update(|state| {
                let is_next =
                    state.saved_values == self.id && state.members.contains_key(&session.node);
                if is_next {
                    state.saved_values = Some(id);
                }
                Ok(is_next)
            })?;
            if session.state.saved_values != Some(id) {
                session.roster.discard(object);
                continue;
            }
            let old = std::mem::replace(
                self,
                Self {
                    id: Some(id),
                    values,
                },
            );
            return self.copy_for_exports(&old.values, session.bucket());
        }
        Ok(())
    }

    /// An export runs the plugins too, and finds their values where one machine would put them.
    fn copy_for_exports(&self, old: &AllValues, bucket: &Bucket) -> Result<()> {
        for (plugin, values) in &self.values {
            if old.get(plugin) != Some(values) {
                let name = format!("plugins/{}", KvStore::file_name(plugin));
                bucket.put(&name, postcard::to_stdvec(values)?, ONE_TRY)?;
            }
        }
        Ok(())
    }
}

//! Which payloads and which texts the crawl has seen, and where in the archive they are.
//!
//! In a cluster, each entry belongs to the partition of its hash. A node's tables have the entries
//! of its own partitions, those of its own pages, and those that it has got from other nodes.

use anyhow::Result;
use crawlhost_model::fingerprint::Fingerprint;
use crawlhost_model::link::{CaptureLocation, HostId, Key};
use crawlhost_state::{Db, DiskMap};
use serde::{Deserialize, Serialize};

use super::id::TableId;

/// How many new entries each table keeps in memory before it writes them out.
const MEMTABLE_SIZE: usize = 200_000;

/// What is kept of a page's text, to compare later pages with.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Signature {
    location: CaptureLocation,
    min_hash: [u8; 16],
    /// The page's partition, as a short stand-in for its domain.
    partition: u16,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum DedupEntry {
    Payload(CaptureLocation),
    Text(Signature),
}

impl DedupEntry {
    pub fn location(&self) -> CaptureLocation {
        match self {
            Self::Payload(location) => *location,
            Self::Text(signature) => signature.location,
        }
    }
}

/// What an entry is looked up by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DedupKey {
    Payload(Key),
    /// The hash of a text, or a band of its MinHash.
    Text(u64),
}

impl DedupKey {
    /// The key of an entry that is stored under `key`.
    pub fn of(key: Key, entry: &DedupEntry) -> Self {
        match entry {
            DedupEntry::Payload(_) => Self::Payload(key),
            DedupEntry::Text(_) => Self::Text(key.mixed_bits()),
        }
    }

    fn stored(self) -> Key {
        match self {
            Self::Payload(key) => key,
            Self::Text(hash) => text_key(hash),
        }
    }

    /// The partition whose owner keeps the entry.
    pub fn partition(self) -> u16 {
        HostId(self.stored().mixed_bits()).partition()
    }
}

pub struct DedupIndex {
    payloads: DiskMap<CaptureLocation>,
    /// By the hash of a text and by each band of its MinHash, so that a look-up costs the same in
    /// a crawl of any size.
    signatures: DiskMap<Signature>,
    /// `None` unless changes are tracked.
    changes: Option<Vec<(Key, DedupEntry)>>,
}

fn text_key(hash: u64) -> Key {
    Key::new(0, hash)
}

impl DedupIndex {
    pub fn open(db: &Db) -> Result<Self> {
        Ok(Self {
            payloads: DiskMap::open(db, TableId::Payloads as u8, MEMTABLE_SIZE)?,
            signatures: DiskMap::open(db, TableId::Signatures as u8, MEMTABLE_SIZE)?,
            changes: None,
        })
    }

    pub fn commit(&mut self, db: &mut Db) -> Result<()> {
        self.payloads.commit(db)?;
        self.signatures.commit(db)
    }

    pub fn track_changes(&mut self) {
        self.changes = Some(Vec::new());
    }

    pub fn has_changes(&self) -> bool {
        self.changes
            .as_ref()
            .is_some_and(|changes| !changes.is_empty())
    }

    pub fn take_changes(&mut self) -> Vec<(Key, DedupEntry)> {
        self.changes
            .as_mut()
            .map(std::mem::take)
            .unwrap_or_default()
    }

    pub fn get(&mut self, key: DedupKey) -> Result<Option<DedupEntry>> {
        Ok(match key {
            DedupKey::Payload(key) => self.payloads.get(key)?.map(DedupEntry::Payload),
            DedupKey::Text(hash) => self.signatures.get(text_key(hash))?.map(DedupEntry::Text),
        })
    }

    /// Keeps only the keys that have no entry.
    pub fn unknown(&mut self, keys: Vec<DedupKey>) -> Result<Vec<DedupKey>> {
        let mut unknown = Vec::new();
        for key in keys {
            if self.get(key)?.is_none() {
                unknown.push(key);
            }
        }
        Ok(unknown)
    }

    /// The first capture that had this payload.
    pub fn original(&mut self, payload: Key) -> Result<Option<CaptureLocation>> {
        self.payloads.get(payload)
    }

    pub fn add_original(&mut self, payload: Key, location: CaptureLocation) {
        self.add(payload, DedupEntry::Payload(location));
    }

    /// Adds an entry that no checkpoint has yet.
    pub fn add(&mut self, key: Key, entry: DedupEntry) {
        self.adopt(key, entry);
        if let Some(changes) = &mut self.changes {
            changes.push((key, entry));
        }
    }

    /// Adds an entry that was looked up on another node.
    pub fn cache(&mut self, key: DedupKey, entry: DedupEntry) {
        self.adopt(key.stored(), entry);
    }

    /// Adds an entry that is in a checkpoint already.
    pub fn adopt(&mut self, key: Key, entry: DedupEntry) {
        match entry {
            DedupEntry::Payload(location) => self.payloads.put(key, location),
            DedupEntry::Text(signature) => self.signatures.put(key, signature),
        }
    }

    /// The keys that [`Self::near_duplicate`] may look up.
    pub fn text_keys(fingerprint: &Fingerprint) -> Vec<DedupKey> {
        if fingerprint.has_own_numbers {
            return Vec::new();
        }
        let mut hashes = Vec::new();
        hashes.extend(fingerprint.exact);
        hashes.extend(fingerprint.outline);
        if let Some(min_hash) = &fingerprint.min_hash
            && !fingerprint.has_own_passage
        {
            hashes.extend(min_hash.bands);
        }
        hashes.into_iter().map(DedupKey::Text).collect()
    }

    /// An earlier page with nearly the same text.
    pub fn near_duplicate(
        &mut self,
        host: HostId,
        fingerprint: &Fingerprint,
    ) -> Result<Option<CaptureLocation>> {
        if fingerprint.has_own_numbers {
            return Ok(None);
        }
        for hash in [fingerprint.exact, fingerprint.outline]
            .into_iter()
            .flatten()
        {
            if let Some(same) = self.signatures.get(text_key(hash))? {
                return Ok(Some(same.location));
            }
        }
        if fingerprint.has_own_passage {
            return Ok(None);
        }
        let Some(min_hash) = &fingerprint.min_hash else {
            return Ok(None);
        };
        for band in min_hash.bands {
            let Some(other) = self.signatures.get(text_key(band))? else {
                continue;
            };
            let may_be_template =
                fingerprint.template_unknown && other.partition == host.partition();
            if !may_be_template && min_hash.resembles(u128::from_le_bytes(other.min_hash)) {
                return Ok(Some(other.location));
            }
        }
        Ok(None)
    }

    pub fn add_text(&mut self, host: HostId, fingerprint: &Fingerprint, location: CaptureLocation) {
        let min_hash = fingerprint.min_hash.as_ref();
        let entry = DedupEntry::Text(Signature {
            location,
            min_hash: min_hash
                .map_or(0, |min_hash| min_hash.signature)
                .to_le_bytes(),
            partition: host.partition(),
        });
        // The outline hash stays with the first page that had it. A page that differs from that one
        // only in its numbers is indexed by its exact hash.
        let text_hash = if fingerprint.has_own_numbers {
            fingerprint.exact.or(fingerprint.outline)
        } else {
            fingerprint.outline
        };
        if let Some(hash) = text_hash {
            self.add(text_key(hash), entry);
        }
        // A page that is mostly template is not indexed by its bands, where it would overwrite a
        // page that is a better match.
        if let Some(min_hash) = min_hash
            && !fingerprint.has_own_passage
        {
            for band in min_hash.bands {
                self.add(text_key(band), entry);
            }
        }
    }
}

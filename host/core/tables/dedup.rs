//! Which payloads and which texts the crawl has seen, and where in the archive they are.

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

/// An addition to the index, for a cluster's checkpoint.
pub struct DedupChange {
    /// The partition of the page that it came from.
    pub partition: u16,
    pub key: Key,
    pub entry: DedupEntry,
}

pub struct DedupIndex {
    payloads: DiskMap<CaptureLocation>,
    /// By the hash of a text and by each band of its MinHash, so that a look-up costs the same in
    /// a crawl of any size.
    signatures: DiskMap<Signature>,
    /// `None` unless changes are tracked.
    changes: Option<Vec<DedupChange>>,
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

    pub fn take_changes(&mut self) -> Vec<DedupChange> {
        self.changes
            .as_mut()
            .map(std::mem::take)
            .unwrap_or_default()
    }

    /// The first capture that had this payload.
    pub fn original(&mut self, payload: Key) -> Result<Option<CaptureLocation>> {
        self.payloads.get(payload)
    }

    pub fn add_original(&mut self, host: HostId, payload: Key, location: CaptureLocation) {
        self.add(host, payload, DedupEntry::Payload(location));
    }

    fn add(&mut self, host: HostId, key: Key, entry: DedupEntry) {
        self.adopt(key, entry);
        if let Some(changes) = &mut self.changes {
            changes.push(DedupChange {
                partition: host.partition(),
                key,
                entry,
            });
        }
    }

    /// Adds an entry that another node made.
    pub fn adopt(&mut self, key: Key, entry: DedupEntry) {
        match entry {
            DedupEntry::Payload(location) => self.payloads.put(key, location),
            DedupEntry::Text(signature) => self.signatures.put(key, signature),
        }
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
            self.add(host, text_key(hash), entry);
        }
        // A page that is mostly template is not indexed by its bands, where it would overwrite a
        // page that is a better match.
        if let Some(min_hash) = min_hash
            && !fingerprint.has_own_passage
        {
            for band in min_hash.bands {
                self.add(host, text_key(band), entry);
            }
        }
    }
}

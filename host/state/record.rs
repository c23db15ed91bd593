//! A record is a value of any length under a key of any length: a host, a robots.txt, or a block of
//! a queue.

use std::sync::Arc;

use crawlhost_model::link::Key;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha1::{Digest, Sha1};

use crate::keyspace::Keyspace;
use crate::lsm::Value;

/// The id of the tree that holds the records. The maps count theirs from zero.
pub const TREE: u8 = u8::MAX;
pub const MEMTABLE_BYTES: usize = 16 << 20;
/// About what a record takes in a memtable, besides its bytes.
const OVERHEAD_BYTES: usize = 64;

/// An empty record marks its key as deleted.
#[derive(Clone, Default)]
pub struct Record(pub Arc<[u8]>);

impl Record {
    pub fn unless_deleted(self) -> Option<Arc<[u8]>> {
        Some(self.0).filter(|bytes| !bytes.is_empty())
    }
}

/// Returns the key under which the tree has a record: its keyspace, and then 88 bits of SHA-1.
/// Returns `None` if the keyspace is in sled.
pub fn tree_key(key: &[u8]) -> Option<Key> {
    let mut keyspaces = Keyspace::OF_RECORDS.into_iter();
    let keyspace = keyspaces.find(|keyspace| key.first() == Some(&(*keyspace as u8)))?;
    let mut bytes = *Sha1::digest(key).first_chunk()?;
    bytes[0] = keyspace as u8;
    Some(Key(bytes))
}

impl Value for Record {
    const LOG_CHUNK_WEIGHT: usize = 16 << 10;
    const TOMBSTONE: Option<&[u8]> = Some(&[0]);

    fn weight(&self) -> usize {
        OVERHEAD_BYTES + self.0.len()
    }
}

// The derived code would copy one byte at a time.
impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(|bytes| Self(bytes.into()))
    }
}

//! What nodes say to each other about fingerprints. They use plain requests, which NATS does not
//! store.

use crawlhost_core::{DedupEntry, DedupKey};
use serde::{Deserialize, Serialize};

use crate::member::FencingToken;

pub const SUBJECT: &str = "dedup";

/// The reply is a list with an [`Answer`] for each key to look up.
#[derive(Serialize, Deserialize)]
pub struct Question {
    pub from: FencingToken,
    pub release: Vec<DedupKey>,
    pub look_up: Vec<DedupKey>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Answer {
    Found(DedupEntry),
    /// There is no entry, and the asker now has a claim.
    Claimed,
    /// Another node has a page with this fingerprint, which is in no checkpoint yet.
    Busy,
    /// The partition is on its way to or from this node.
    NotHere,
}

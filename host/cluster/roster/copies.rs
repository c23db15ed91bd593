//! The copies of the roster in the store.
//!
//! A copy is named after the sequence number of its checkpoint, counted down, so that the latest
//! is listed first however many there are.

use std::time::Duration;

use anyhow::{Result, bail};
use crawlhost_store::{Bucket, DEFAULT_RETRY_FOR};

use crate::membership::ClusterState;

const FOLDER: &str = "rosters";
const HIGHEST_SEQUENCE: u64 = 999_999_999_999;
/// A copy can be replaced and removed between being listed and being read.
const MAX_READS: usize = 5;

pub fn name(sequence: u64) -> String {
    format!("{FOLDER}/{:012}", HIGHEST_SEQUENCE.saturating_sub(sequence))
}

pub fn write(bucket: &Bucket, state: &ClusterState, retry_for: Duration) -> Result<()> {
    bucket.put(&name(state.sequence), state.encode()?, retry_for)
}

/// Returns the sequence number of the latest copy, or 0 if there is none.
pub fn latest_sequence(bucket: &Bucket, retry_for: Duration) -> Result<u64> {
    let is_copy = |name: &str| name.len() == 12 && name.bytes().all(|byte| byte.is_ascii_digit());
    match bucket.first_name(FOLDER, is_copy, retry_for)? {
        Some(name) => Ok(HIGHEST_SEQUENCE - name.parse::<u64>()?),
        None => Ok(0),
    }
}

/// Returns the latest copy. A store of format 1 has none.
pub fn latest(bucket: &Bucket) -> Result<Option<ClusterState>> {
    for _ in 0..MAX_READS {
        let sequence = latest_sequence(bucket, DEFAULT_RETRY_FOR)?;
        if sequence == 0 {
            return Ok(None);
        }
        let name = name(sequence);
        if let Some(bytes) = bucket.get(&name, DEFAULT_RETRY_FOR)? {
            let state = ClusterState::decode(&bytes);
            return state
                .map(Some)
                .map_err(|error| error.context(bucket.url_of(&name)));
        }
    }
    bail!(
        "{} lists objects that it does not have; try again",
        bucket.url_of(FOLDER)
    )
}

//! Appends values under consecutively numbered keys, so that sled writes each value only once.
//!
//! sled rewrites a whole page when its 17th key splits it, and at every tenth change. Plain appends
//! thus write each value three or four times. Since sled cleans a segment of its file only once
//! half of it is dead, the file then stays over twice the size of its data.
//!
//! So the keys are inserted ahead of time, as empty placeholders. The splits then move no data, and
//! each page is left with eight keys, whose values arrive in under ten changes.

use anyhow::Result;
use sled::IVec;

use crate::error::from_sled;

/// Placeholders are inserted at every multiple of this number. They reach twice as far, so that the
/// next page to be filled has split already.
const PLACEHOLDER_INTERVAL: u32 = 16;

/// Inserts the next value of a series. `key` ends in its number, as four big-endian bytes.
pub fn append(sled: &sled::Db, key: &[u8], value: IVec) -> Result<()> {
    if let Some((prefix, number)) = key.split_last_chunk() {
        let number = u32::from_be_bytes(*number);
        if number.is_multiple_of(PLACEHOLDER_INTERVAL) {
            insert_placeholders(sled, prefix, number)?;
        }
    }
    sled.insert(key, value).map_err(from_sled)?;
    Ok(())
}

fn insert_placeholders(sled: &sled::Db, prefix: &[u8], first: u32) -> Result<()> {
    for number in first..first.saturating_add(2 * PLACEHOLDER_INTERVAL) {
        let key = [prefix, &number.to_be_bytes()].concat();
        // The swap is refused for a key that exists already, which is fine.
        let _ = sled
            .compare_and_swap(key, None::<IVec>, Some(IVec::default()))
            .map_err(from_sled)?;
    }
    Ok(())
}

//! Writes numbered values so that sled writes each of them once.
//!
//! sled writes a whole page again when its 17th key splits it, and at every tenth change. Appending thus writes each
//! value three or four times, and since sled cleans a segment of its file only once half of it is dead, the file stays
//! over twice the size of its data. So the keys go in first, empty. The splits then move nothing, and each page is
//! left with eight keys, whose values fit in under ten changes.

use anyhow::Result;
use sled::IVec;

use crate::error::from_sled;

/// How often keys are put in ahead. Twice as many are, so that the next page to be filled has split already.
const STEP: u32 = 16;

/// `key` ends in its number, in four bytes.
pub fn append(db: &sled::Db, key: &[u8], value: IVec) -> Result<()> {
    if let Some((prefix, number)) = key
        .split_last_chunk()
        .map(|(prefix, number)| (prefix, u32::from_be_bytes(*number)))
        && number.is_multiple_of(STEP)
    {
        for later in number..number.saturating_add(2 * STEP) {
            let key = [prefix, &later.to_be_bytes()].concat();
            // It fails for a key that is there already.
            let _ = db
                .compare_and_swap(key, None::<IVec>, Some(IVec::default()))
                .map_err(from_sled)?;
        }
    }
    db.insert(key, value).map_err(from_sled)?;
    Ok(())
}

/// Removes the keys that were put in ahead, for a series that has ended.
pub fn trim(db: &sled::Db, prefix: &[u8]) -> Result<()> {
    for entry in db.scan_prefix(prefix).rev() {
        match entry.map_err(from_sled)? {
            (key, value) if value.is_empty() => drop(db.remove(key).map_err(from_sled)?),
            _ => break,
        }
    }
    Ok(())
}

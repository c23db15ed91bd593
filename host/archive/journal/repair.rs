//! Repairs the end of the journal after a crash.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};

use super::reader::is_frame;
use super::writer::FRAME_BYTES;
use crate::codec::Codec;
use crate::members::MemberReader;

/// How much of the journal's end is checked. No frame is this long, so one starts within it.
const CHECKED_BYTES: u64 = 4 * FRAME_BYTES as u64;

/// Cuts off a last frame that a kill left torn, or that a power cut left as zeros, so that the next
/// frame to be appended can be found.
pub fn truncate_torn_end(path: &Path) -> Result<()> {
    let mut file = MemberReader::open(path, Codec::Zstd)?;
    let written =
        length_without_zeros(path).with_context(|| format!("cannot read {}", path.display()))?;
    let ends_in_zeros = written < file.len;
    let mut position = 0;
    if written > CHECKED_BYTES {
        // This offset is likely within a frame, so search for the next as if after damage.
        position = file.damage_at(written - CHECKED_BYTES, is_frame)?.end;
    }
    while position < file.len {
        if let Some((_, end)) = file.read(position)? {
            position = end;
            continue;
        }
        let damage = file.damage_at(position, is_frame)?;
        if damage.at_end && (damage.torn || ends_in_zeros) {
            return damage.cut_off();
        }
        position = damage.end;
    }
    Ok(())
}

/// Returns a file's length, not counting any zero bytes at its end.
fn length_without_zeros(path: &Path) -> std::io::Result<u64> {
    let file = File::open(path)?;
    let mut end = file.metadata()?.len();
    while end > 0 {
        let start = end.saturating_sub(64 << 10);
        let mut block = vec![0; (end - start) as usize];
        file.read_exact_at(&mut block, start)?;
        if let Some(last) = block.iter().rposition(|byte| *byte != 0) {
            return Ok(start + last as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}

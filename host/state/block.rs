//! A block is a few kilobytes of a sorted run: keys and their values, searched without decoding.
//!
//! Neighbouring keys mostly share a prefix, since they start with their host, and most queued URLs
//! have one of a few values. So a block stores the common prefix once, and each value once:
//!
//! | Bytes | Holds |
//! |---|---|
//! | 1 | The number of keys |
//! | 1 | [`PREFIX_FLAG`] plus the length of the common prefix |
//! | 1 | The number of values |
//! | that length | The common prefix |
//! | for each key | Its suffix, and then the index of its value in one byte |
//! | 2 for each value | The offset at which it ends. The last ends with the block, and so can be of any length. |
//! | the rest | The values |

use crawlhost_model::link::Key;

const KEY_BYTES: usize = size_of::<Key>();
const HEADER_BYTES: usize = 3;
/// Always set in the header's second byte.
const PREFIX_FLAG: u8 = 0x80;
const FULL_BYTES: usize = 2 << 10;
const VALUE_HINTS: usize = 32;

/// Returns a number that sorts as the key does, and is quicker to compare.
#[inline]
pub fn rank(key: Key) -> u128 {
    let mut bytes = [0; 16];
    bytes[..KEY_BYTES].copy_from_slice(&key.0);
    u128::from_be_bytes(bytes)
}

/// A stored block, with the offsets of its sections.
pub struct Block {
    bytes: Vec<u8>,
    key_count: usize,
    prefix_len: usize,
    keys_start: usize,
    ends_start: usize,
    values_start: usize,
    /// The distance from one key's suffix to the next.
    stride: usize,
}

impl Block {
    /// Reads a block's header. Returns `None` if the block is damaged.
    pub fn read(bytes: Vec<u8>) -> Option<Self> {
        let &[key_count, flagged_prefix_len, value_count] = bytes.first_chunk()?;
        let key_count = usize::from(key_count);
        let prefix_len = usize::from(flagged_prefix_len.checked_sub(PREFIX_FLAG)?);
        let stride = KEY_BYTES.checked_sub(prefix_len)? + 1;
        let keys_start = HEADER_BYTES + prefix_len;
        let ends_start = keys_start + key_count * stride;
        let values_start = ends_start + 2 * usize::from(value_count);
        if values_start > bytes.len() {
            return None;
        }
        Some(Self {
            bytes,
            key_count,
            prefix_len,
            keys_start,
            ends_start,
            values_start,
            stride,
        })
    }

    /// Returns the key at `index`, or `None` past the last one.
    pub fn key(&self, index: usize) -> Option<Key> {
        if index >= self.key_count {
            return None;
        }
        let mut key = [0; KEY_BYTES];
        key[..self.prefix_len].copy_from_slice(&self.bytes[HEADER_BYTES..self.keys_start]);
        key[self.prefix_len..].copy_from_slice(self.key_suffix(index));
        Some(Key(key))
    }

    fn key_suffix(&self, index: usize) -> &[u8] {
        &self.bytes[self.keys_start + index * self.stride..][..KEY_BYTES - self.prefix_len]
    }

    /// Finds a key's value by binary search.
    pub fn find(&self, key: Key) -> Option<&[u8]> {
        let mut low = 0;
        let mut high = self.key_count;
        while low < high {
            let middle = low.midpoint(high);
            if self.key_suffix(middle) < &key.0[self.prefix_len..] {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        if self.key(low)? == key {
            Some(self.value(low))
        } else {
            None
        }
    }

    /// Returns the value of the key at `index`. It is empty if the block is damaged there.
    pub fn value(&self, index: usize) -> &[u8] {
        let value_index = usize::from(self.bytes[self.keys_start + (index + 1) * self.stride - 1]);
        let start = match value_index {
            0 => self.values_start,
            _ => self.value_end(value_index - 1),
        };
        let end = self.value_end(value_index);
        self.bytes.get(start..end).unwrap_or_default()
    }

    fn value_end(&self, value_index: usize) -> usize {
        let later_ends = self.ends_start + 2 * value_index..self.values_start;
        match self.bytes.get(later_ends) {
            Some(&[low, high, _, ..]) => {
                self.values_start + usize::from(u16::from_le_bytes([low, high]))
            }
            _ => self.bytes.len(),
        }
    }
}

/// Collects entries and encodes them as a block.
#[derive(Default)]
pub struct BlockBuilder {
    /// Each key, with the index of its value.
    entries: Vec<(Key, u8)>,
    value_ends: Vec<u16>,
    values: Vec<u8>,
    /// For each hash of a value, the index that the value may already have. It must be checked.
    value_hints: [u8; VALUE_HINTS],
}

impl BlockBuilder {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn is_full(&self) -> bool {
        // A key takes about nine bytes, with its value's index.
        9 * self.entries.len() + 2 * self.value_ends.len() + self.values.len() >= FULL_BYTES
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.entries.iter().map(|(key, _)| *key)
    }

    /// Adds an entry to a block that is not full. Keys must come in ascending order.
    pub fn push(&mut self, key: Key, value: &[u8]) {
        let hint = xxhash_rust::xxh3::xxh3_64(value) as usize % VALUE_HINTS;
        if self.value(self.value_hints[hint].into()) != Some(value) {
            self.value_hints[hint] = self.value_ends.len() as u8;
            self.values.extend_from_slice(value);
            self.value_ends.push(self.values.len() as u16);
        }
        self.entries.push((key, self.value_hints[hint]));
    }

    fn value(&self, value_index: usize) -> Option<&[u8]> {
        let end = *self.value_ends.get(value_index)?;
        let start = match value_index {
            0 => 0,
            _ => self.value_ends[value_index - 1],
        };
        Some(&self.values[start.into()..end.into()])
    }

    /// Returns the encoded block and empties the builder. At least one key must have been pushed.
    pub fn take(&mut self) -> Vec<u8> {
        let Key(first) = self.entries[0].0;
        let Key(last) = self.entries[self.entries.len() - 1].0;
        let prefix_len = first.iter().zip(&last).take_while(|(a, b)| a == b).count();
        let mut block = Vec::with_capacity(2 * FULL_BYTES);
        block.push(self.entries.len() as u8);
        block.push(PREFIX_FLAG + prefix_len as u8);
        block.push(self.value_ends.len() as u8);
        block.extend_from_slice(&first[..prefix_len]);
        for (key, value_index) in self.entries.drain(..) {
            block.extend_from_slice(&key.0[prefix_len..]);
            block.push(value_index);
        }
        block.extend(self.value_ends.drain(..).flat_map(u16::to_le_bytes));
        block.append(&mut self.values);
        block
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hosts_queued_urls_take_about_nine_bytes_each() {
        let key = |n: usize| Key::new(7, (n as u64) << 56);
        let value = |n: usize| [n as u8 % 2; 8];
        let mut builder = BlockBuilder::default();
        let mut count = 0;
        while !builder.is_full() {
            builder.push(key(count), &value(count));
            count += 1;
        }
        let bytes = builder.take();
        assert!(bytes.len() < 9 * count + 40, "{} for {count}", bytes.len());

        let block = Block::read(bytes).unwrap();
        for n in 0..count {
            assert_eq!(block.find(key(n)).unwrap(), value(n));
        }
        assert_eq!(block.find(Key::new(8, 0)), None);
        assert_eq!(block.find(Key::new(7, 1)), None);
    }
}

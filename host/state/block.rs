//! A few kilobytes of a run: sorted keys and their values, searched where they lie.
//!
//! Keys that lie together mostly start alike, since they start with their host, and most queued URLs have one of a
//! few values. So a block holds what its keys start with once, and each value once:
//!
//! | Bytes | Holds |
//! |---|---|
//! | 1, 1 | The number of keys, and [`PACKED`] plus the length of their common start |
//! | 1, then that length | The number of values, and the common start |
//! | for each key | The rest of it, and then the number of its value in one byte |
//! | 2 for each value | Where it ends |
//! | the rest | The values |

use crawlhost_model::link::Key;
use sled::IVec;

const KEY_BYTES: usize = size_of::<Key>();
const PACKED: u8 = 0x80;
const FULL_BYTES: usize = 2 << 10;

pub struct Block {
    bytes: IVec,
    count: usize,
    shared: usize,
    /// Where the keys, the ends and the values start.
    keys: usize,
    ends: usize,
    values: usize,
    /// From one key to the next.
    stride: usize,
}

impl Block {
    /// `None` if it is damaged.
    pub fn read(bytes: IVec) -> Option<Self> {
        let &[count, form, distinct] = bytes.first_chunk()?;
        let count = usize::from(count);
        let distinct = usize::from(distinct);
        let shared = usize::from(form.checked_sub(PACKED)?);
        let keys = 3 + shared;
        let stride = KEY_BYTES.checked_sub(shared)? + 1;
        let ends = keys + count * stride;
        let values = ends + 2 * distinct;
        (values <= bytes.len()).then_some(Self {
            bytes,
            count,
            shared,
            keys,
            ends,
            values,
            stride,
        })
    }

    pub fn key(&self, index: usize) -> Option<Key> {
        let (mut key, rest) = (
            [0; KEY_BYTES],
            (index < self.count).then(|| self.rest_of_key(index))?,
        );
        key[..self.shared].copy_from_slice(&self.bytes[self.keys - self.shared..self.keys]);
        key[self.shared..].copy_from_slice(rest);
        Some(Key(key))
    }

    fn rest_of_key(&self, index: usize) -> &[u8] {
        &self.bytes[self.keys + index * self.stride..][..KEY_BYTES - self.shared]
    }

    pub fn find(&self, key: Key) -> Option<&[u8]> {
        let (mut low, mut high) = (0, self.count);
        while low < high {
            let middle = low.midpoint(high);
            if self.rest_of_key(middle) < &key.0[self.shared..] {
                low = middle + 1
            } else {
                high = middle
            }
        }
        (self.key(low)? == key).then(|| self.value(low))
    }

    /// Empty if the block is damaged there.
    pub fn value(&self, index: usize) -> &[u8] {
        let number = usize::from(self.bytes[self.keys + (index + 1) * self.stride - 1]);
        let end = |number: usize| {
            let bytes = self
                .bytes
                .get(self.ends + 2 * number..)
                .and_then(<[u8]>::first_chunk);
            self.values + bytes.map_or(0, |bytes| usize::from(u16::from_le_bytes(*bytes)))
        };
        self.bytes
            .get(number.checked_sub(1).map_or(self.values, end)..end(number))
            .unwrap_or_default()
    }
}

#[derive(Default)]
pub struct BlockBuilder {
    entries: Vec<(Key, u8)>,
    ends: Vec<u16>,
    values: Vec<u8>,
    /// By a hash of a value, the number that it may have already.
    numbers: [u8; 32],
}

impl BlockBuilder {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn is_full(&self) -> bool {
        // A key takes about nine bytes, with its value's number.
        9 * self.entries.len() + 2 * self.ends.len() + self.values.len() >= FULL_BYTES
    }

    /// Keys must come in ascending order, and values be far below 64 KiB.
    pub fn push(&mut self, key: Key, value: &[u8]) {
        let number = &mut self.numbers[xxhash_rust::xxh3::xxh3_64(value) as usize % 32];
        let start = number
            .checked_sub(1)
            .and_then(|before| self.ends.get(usize::from(before)))
            .map_or(0, |end| *end);
        if self
            .ends
            .get(usize::from(*number))
            .is_none_or(|end| self.values[start.into()..(*end).into()] != *value)
        {
            *number = self.ends.len() as u8;
            self.values.extend_from_slice(value);
            self.ends.push(self.values.len() as u16);
        }
        self.entries.push((key, *number));
    }

    /// Leaves it empty. At least one key must have been pushed.
    pub fn take(&mut self) -> Vec<u8> {
        let (Key(first), Key(last)) = (self.entries[0].0, self.entries[self.entries.len() - 1].0);
        let shared = first
            .iter()
            .zip(last)
            .take_while(|(first, last)| *first == last)
            .count();
        let mut block = Vec::with_capacity(2 * FULL_BYTES);
        block.extend([
            self.entries.len() as u8,
            PACKED + shared as u8,
            self.ends.len() as u8,
        ]);
        block.extend_from_slice(&first[..shared]);
        for (key, number) in self.entries.drain(..) {
            block.extend_from_slice(&key.0[shared..]);
            block.push(number);
        }
        block.extend(self.ends.drain(..).flat_map(u16::to_le_bytes));
        block.append(&mut self.values);
        block
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hosts_queued_urls_take_about_nine_bytes_each() {
        let (mut builder, mut keys) = (BlockBuilder::default(), Vec::new());
        while !builder.is_full() {
            keys.push(Key::new(7, (keys.len() as u64) << 56));
            builder.push(keys[keys.len() - 1], &[keys.len() as u8 % 2; 8]);
        }
        let bytes = builder.take();
        assert!(
            bytes.len() < 9 * keys.len() + 40,
            "{} for {}",
            bytes.len(),
            keys.len()
        );
        let block = Block::read(bytes.into()).unwrap();
        assert!(
            (1u8..)
                .zip(&keys)
                .all(|(count, key)| block.find(*key) == Some(&[count % 2; 8]))
        );
        assert_eq!(
            [block.find(Key::new(8, 0)), block.find(Key::new(7, 1))],
            [None; 2]
        );
    }
}

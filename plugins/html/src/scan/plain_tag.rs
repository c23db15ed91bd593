//! Recognises the tags of [`Role::Plain`] elements for the fast path, without a search for the end
//! of the name.

use crate::element::{BLOCK, ELEMENTS, NamedElement, Role, SPACED, first_eight_bytes};

const SLOTS: usize = 2_048;

/// A start or end tag that at most separates words.
pub struct PlainTag {
    /// The length of its name, with the `/` of an end tag.
    pub name_length: usize,
    /// Its element's [`BLOCK`] and [`SPACED`] flags.
    pub separator: u8,
}

impl PlainTag {
    /// Recognises a tag by the eight bytes after its `<`, if its name is in lower case and fits in
    /// them.
    #[inline(always)]
    pub fn recognise(bytes: u64) -> Option<Self> {
        // This sets bit 6 of each byte that may be in a name. A letter has that bit already, and a
        // digit from 0 to 7 has bit 4 but not bit 3.
        let in_name = bytes | ((bytes << 2) & !(bytes << 3));
        // The first byte is left out, since it may be the `/` of an end tag.
        let outside_name = !in_name & 0x4040_4040_4040_4000;
        let first_outside = outside_name & outside_name.wrapping_neg();
        let key = bytes & (first_outside >> 6).wrapping_sub(1);

        let slot = slot_of(key);
        if TABLE.keys[slot] != key {
            return None;
        }
        Some(Self {
            name_length: outside_name.trailing_zeros() as usize / 8,
            separator: TABLE.separators[slot],
        })
    }
}

/// A perfect hash table of the plain tags, indexed by [`slot_of`].
struct Table {
    /// Each tag's name, with the `/` of an end tag, as a little-endian number.
    keys: [u64; SLOTS],
    separators: [u8; SLOTS],
}

impl Table {
    const fn insert(&mut self, key: u64, separator: u8) {
        let slot = slot_of(key);
        assert!(
            self.keys[slot] == 0,
            "two names share a slot; try another multiplier"
        );
        self.keys[slot] = key;
        self.separators[slot] = separator;
    }
}

static TABLE: Table = {
    let mut table = Table {
        keys: [0; SLOTS],
        separators: [0; SLOTS],
    };
    // A NUL after the `<` has the key 0 and the slot 0, which it would match if that were empty.
    table.keys[0] = (1 << 63) | (1 << 55);

    let mut index = 0;
    while !ELEMENTS[index].name.is_empty() {
        let NamedElement { name, element } = ELEMENTS[index];
        if matches!(element.role, Role::Plain) {
            let separator = element.flags & (BLOCK | SPACED);
            let start_key = first_eight_bytes(name);
            if name.len() <= 8 {
                table.insert(start_key, separator);
            }
            if name.len() <= 7 {
                let end_key = (start_key << 8) | b'/' as u64;
                table.insert(end_key, separator);
            }
        }
        index += 1;
    }
    table
};

/// Hashes a key to its index in [`TABLE`]. That no two keys collide is checked at compile time.
#[inline(always)]
const fn slot_of(key: u64) -> usize {
    (key.wrapping_mul(0xb940_67ed_fe17_5331) >> 53) as usize
}

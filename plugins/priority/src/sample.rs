//! A bounded sample of pages, with a few bytes about each.
//!
//! It is a saved value, so all instances of the plugin share it and it outlives a restart. Two
//! instances may save one sample at once. The update that is lost returns at the page's next visit.

use crawlhost_sdk::state;

/// What a sample knows of a page.
pub type Note = [u8; 4];

/// The pages with the lowest hashes, which is known as a bottom-k sample. The latest pages to be
/// visited would not do, since most of them are pages that are visited often.
pub struct Sample {
    key: String,
    /// The hashes of the pages' URLs in ascending order, each with its note.
    pages: Vec<(u32, Note)>,
}

impl Sample {
    pub fn load(key: String) -> Self {
        let bytes = state::load(&key).unwrap_or_default();
        let (entries, _) = bytes.as_chunks();
        let pages = entries
            .iter()
            .map(|&[a, b, c, d, note @ ..]: &[u8; 8]| (u32::from_le_bytes([a, b, c, d]), note))
            .collect();
        Self { key, pages }
    }

    pub fn pages(&self) -> &[(u32, Note)] {
        &self.pages
    }

    pub fn retain(&mut self, keep: impl Fn(Note) -> bool) {
        self.pages.retain(|&(_, note)| keep(note));
    }

    /// Saves a page's note, if the page belongs in a sample of `capacity` pages.
    pub fn record(mut self, page: u32, note: Note, capacity: usize) {
        match self.pages.binary_search_by_key(&page, |&(hash, _)| hash) {
            Ok(index) if self.pages[index].1 == note => return,
            Ok(index) => self.pages[index].1 = note,
            Err(index) if index >= capacity => return,
            Err(index) => self.pages.insert(index, (page, note)),
        }
        self.pages.truncate(capacity);
        let mut bytes = Vec::with_capacity(8 * self.pages.len());
        for &(hash, [e, f, g, h]) in &self.pages {
            let [a, b, c, d] = hash.to_le_bytes();
            bytes.extend_from_slice(&[a, b, c, d, e, f, g, h]);
        }
        // All samples together fit the quota. If something else has filled it, a plan that rests
        // on an old sample is better than no plan.
        let _ = state::save(&self.key, bytes);
    }
}

/// Hashes a URL or a part of one. Hashes are saved, so they must not vary with the version of Rust.
pub fn hash(text: &str) -> u32 {
    // This is FNV-1a, and then a mixing step, since URLs often differ only in their last byte.
    let hash = text.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    ((hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

//! The blocks that recur on a site's pages. Handlers choose the keys, so this knows no format.

const MAX_BLOCKS: usize = 8192;

/// The blocks that recur in a sample of a site's pages.
pub struct Template {
    /// The high half of each block's key, with the number of pages that have it. It is sorted.
    blocks: Vec<(u32, u8)>,
    page_count: usize,
}

/// Mixes a key, since a handler's may differ only in their low bits.
fn short_key(block: u64) -> u32 {
    (block.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

impl Template {
    /// A block recurs if this many pages have it.
    pub const MIN_PAGES: usize = 3;

    /// Learns from the blocks of each page. Returns `None` if there are too few pages.
    pub fn learn<'a>(pages: impl IntoIterator<Item = &'a [u64]>) -> Option<Self> {
        let mut keys = Vec::new();
        let mut page_count = 0;
        for page in pages.into_iter().filter(|page| !page.is_empty()) {
            let mut page_keys: Vec<_> = page.iter().copied().map(short_key).collect();
            page_keys.sort_unstable();
            page_keys.dedup();
            keys.append(&mut page_keys);
            page_count += 1;
        }
        keys.sort_unstable();
        let blocks = keys
            .chunk_by(|left, right| left == right)
            .filter(|same| same.len() >= Self::MIN_PAGES)
            .map(|same| (same[0], same.len().min(255) as u8))
            .take(MAX_BLOCKS)
            .collect();
        (page_count >= Self::MIN_PAGES).then_some(Self { blocks, page_count })
    }

    /// Returns the share of the pages that have a block, or 0 if it does not recur.
    pub fn share(&self, block: u64) -> f32 {
        let found = self
            .blocks
            .binary_search_by_key(&short_key(block), |(key, _)| *key);
        found.map_or(0.0, |index| {
            f32::from(self.blocks[index].1) / self.page_count as f32
        })
    }

    /// Returns the bytes of memory that it holds.
    pub fn size(&self) -> usize {
        size_of_val(self.blocks.as_slice())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_counts_once_for_each_page_and_only_from_three_pages_on() {
        let pages: [&[u64]; 5] = [&[1, 2, 2, 2], &[1, 2], &[], &[1, 3], &[4]];
        let template = Template::learn(pages).unwrap();
        assert_eq!(
            [1, 2, 9].map(|block| template.share(block)),
            [0.75, 0.0, 0.0]
        );
        assert!(Template::learn(pages[..3].iter().copied()).is_none());
    }
}

//! Finds running text in which a few words crowd out the rest.
//!
//! Indexes, tables and code repeat themselves honestly, so only long lines of plain words count. A script
//! that is written without spaces has no such words, and is not judged.

use crawlhost_sdk::Document;

const SAMPLES: u64 = 3;
const SAMPLE_BYTES: u64 = 512;
/// Fewer words than this in a sample prove nothing.
const LEAST_WORDS: usize = 24;
const LEAST_LINE_WORDS: usize = 12;
/// Shorter words are mostly articles and prepositions, in any language, and longer ones are not words.
const KEYWORD_BYTES: (usize, usize) = (4, 30);
/// A keyword is a word that a sample has this many times.
const REPEATS: u8 = 6;
/// The share of a sample's words that are keywords: where stuffing starts, and where it is beyond doubt.
const SHARE: (f32, f32) = (0.35, 0.6);

/// From 0 to 1 by how much of the page is stuffed, and how densely; `None` if none of it is.
pub fn severity(document: &Document, size: u64) -> Option<f32> {
    let samples = size.div_ceil(SAMPLE_BYTES).min(SAMPLES);
    let (mut stuffed, mut densest) = (0, 0.0_f32);
    for number in 0..samples {
        // The middle of each equal part, away from the menus at the page's ends.
        let offset = (size * (2 * number + 1) / (2 * samples)).saturating_sub(SAMPLE_BYTES / 2);
        let share = keyword_share(document.read_words(offset, SAMPLE_BYTES).as_bytes());
        stuffed += u8::from(share >= SHARE.0);
        densest = densest.max(share);
    }
    let density = ((densest - SHARE.0) / (SHARE.1 - SHARE.0)).min(1.0);
    (stuffed > 0).then(|| (0.5 + density / 2.0) * f32::from(stuffed) / samples as f32)
}

fn keyword_share(sample: &[u8]) -> f32 {
    let mut tally = Tally::default();
    let mut line = Vec::with_capacity(sample.len() / 4);
    let (mut words, mut line_words, mut line_others) = (0, 0, 0);
    let mut at = 0;
    while at < sample.len() {
        let (start, mut hash) = (at, 0_u32);
        while let Some(&byte) = sample
            .get(at)
            .filter(|&&byte| byte.is_ascii_alphabetic() || byte >= 0x80)
        {
            hash = hash.rotate_left(5) ^ u32::from(byte | 0x20);
            at += 1;
        }
        let letters = at - start;
        at += usize::from(matches!(sample.get(at), Some(b',' | b'.' | b'!' | b'?')));
        let end = at;
        while sample.get(at).is_some_and(|&byte| byte > b' ') {
            at += 1;
        }
        if at == end && (1..=KEYWORD_BYTES.1).contains(&letters) {
            line_words += 1;
            if letters >= KEYWORD_BYTES.0 {
                line.push(hash);
            }
        } else if !matches!(sample[start..at], [b'|' | b'-']) {
            line_others += 1;
        }
        if sample.get(at) != Some(&b' ') || at + 1 == sample.len() {
            if line_words >= LEAST_LINE_WORDS && line_words >= 6 * line_others {
                words += line_words + line_others;
                line.iter().for_each(|&hash| tally.add(hash));
            }
            line.clear();
            (line_words, line_others) = (0, 0);
        }
        at += 1;
    }
    if words < LEAST_WORDS {
        0.0
    } else {
        tally.keyword_uses as f32 / words as f32
    }
}

/// Counts words by their hashes. It has over twice as many slots as a sample can have words to count.
struct Tally {
    hashes: [u32; 256],
    counts: [u8; 256],
    keyword_uses: usize,
}

impl Default for Tally {
    fn default() -> Self {
        Self {
            hashes: [0; 256],
            counts: [0; 256],
            keyword_uses: 0,
        }
    }
}

impl Tally {
    fn add(&mut self, hash: u32) {
        let mut slot = (hash.wrapping_mul(0x9e37_79b1) >> 24) as usize;
        while self.counts[slot] > 0 && self.hashes[slot] != hash {
            slot = (slot + 1) % 256;
        }
        self.hashes[slot] = hash;
        self.counts[slot] += 1;
        self.keyword_uses += match self.counts[slot] {
            ..REPEATS => 0,
            REPEATS => REPEATS.into(),
            _ => 1,
        };
    }
}

//! Measures how the main content of two pages overlaps, for a classifier.

use crawlhost_model::link::{LinkKind, UrlParts, names};
use crawlhost_plugin::{Comparison, Output};
use foldhash::HashSet;

use super::shingles::{self, Word};

/// A word is shared if the other text has it in the same run of this many, or the same whole line.
const RUN: usize = 4;

/// In a passage no word counts for more, so that a hash is not taken for a sentence.
const MAX_WORD_BYTES: usize = 12;

const MAX_NAME_WORDS: usize = 8;

/// All that a comparison needs of the other page.
pub struct Excerpt {
    url: String,
    title: String,
    pub content: String,
    link_count: u32,
    directives: Vec<String>,
}

impl Excerpt {
    pub fn of(output: &Output, url: &str) -> Self {
        let links = output.links.iter();
        Self {
            url: url.into(),
            title: output.title.clone().unwrap_or_default(),
            content: output.content_or_words().into(),
            link_count: links.filter(|(kind, _)| *kind == LinkKind::Page).count() as u32,
            directives: output.directives.clone(),
        }
    }

    /// Returns roughly the bytes of memory that it holds.
    pub fn size(&self) -> usize {
        let directives: usize = self.directives.iter().map(String::len).sum();
        directives + size_of::<Self>() + self.url.len() + self.title.len() + self.content.len()
    }
}

/// The words of each line of a text.
struct Text(Vec<Vec<Word>>);

impl Text {
    fn of(content: &str) -> Self {
        let lines = content.lines();
        let lines = lines.map(|line| shingles::words(line).collect::<Vec<_>>());
        Self(lines.filter(|words| !words.is_empty()).collect())
    }

    fn words(&self) -> impl Iterator<Item = &Word> {
        self.0.iter().flatten()
    }

    fn size(&self) -> usize {
        self.words().map(|word| word.size).sum()
    }

    /// Returns the share of this text that `other` has, and the size of the longest passage that it
    /// lacks. A line that has the words of `name` is about the other, and so is no such passage.
    fn overlap(&self, other: &Text, name: &[Word]) -> (f32, usize) {
        let known: HashSet<_> = other.0.iter().flat_map(|line| runs(line)).collect();
        let name_hash = shingles::hash_of(name);
        let mut shared = 0;
        let mut longest_passage = 0;
        for line in &self.0 {
            let mut is_shared = vec![false; line.len()];
            for (start, hash) in runs(line).enumerate() {
                if known.contains(&hash) {
                    is_shared[start..start + RUN.min(line.len())].fill(true);
                }
            }
            let is_name = |words: &[Word]| shingles::hash_of(words) == name_hash;
            let is_about_other = name.len() > 1 && line.windows(name.len()).any(is_name);
            let mut passage = 0;
            for (word, is_shared) in line.iter().zip(is_shared) {
                passage = if is_shared || is_about_other {
                    0
                } else {
                    passage + word.size.min(MAX_WORD_BYTES)
                };
                shared += if is_shared { word.size } else { 0 };
                longest_passage = longest_passage.max(passage);
            }
        }
        (shared as f32 / self.size().max(1) as f32, longest_passage)
    }
}

fn runs(line: &[Word]) -> impl Iterator<Item = u64> {
    line.windows(RUN.min(line.len())).map(shingles::hash_of)
}

pub fn compare(page: &Output, other: &Excerpt) -> Comparison {
    let (text, other_text) = (Text::of(page.content_or_words()), Text::of(&other.content));
    let file_name = names::file_name(&UrlParts::of(&other.url));
    let name: Vec<_> = shingles::words(file_name.unwrap_or_default())
        .take(MAX_NAME_WORDS)
        .collect();
    let (shared, own_passage) = text.overlap(&other_text, &name);
    let (covered, _) = other_text.overlap(&text, &[]);
    let known_words: HashSet<_> = other_text.words().map(|word| word.hash).collect();
    let own_words = text
        .words()
        .filter(|word| !known_words.contains(&word.hash));
    Comparison {
        url: other.url.clone(),
        title: other.title.clone(),
        size: other.content.len() as u64,
        link_count: other.link_count,
        directives: other.directives.clone(),
        shared,
        covered,
        own_words: own_words.map(|word| word.size as u64).sum(),
        own_passage: own_passage as u64,
    }
}

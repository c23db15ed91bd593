//! Measures how much of a page's main content is links, and how much is prose.

use crawlhost_sdk::Kind;

use crate::subject::Subject;

/// A line of prose has this many bytes, and few of them in links.
const MIN_PROSE_LINE: usize = 60;
/// Matching lines with links takes quadratic time. Past this much work, no line counts as links.
const MAX_MATCHED_BYTES: usize = 64 << 20;

/// Sizes in bytes.
pub struct Makeup {
    total: usize,
    linked: usize,
    /// The prose that no other page has.
    pub own_prose: u64,
    pub prose: u64,
}

impl Makeup {
    pub fn of(subject: &Subject) -> Self {
        let content = subject.evidence.content();
        let links = subject.document.links(Kind::Page);
        let mut texts: Vec<_> = links.iter().map(|link| link.text.as_str()).collect();
        texts.sort_unstable();
        texts.dedup();
        if texts.len().saturating_mul(content.len()) > MAX_MATCHED_BYTES {
            texts.clear();
        }
        let (mut linked, mut prose) = (0, 0);
        for line in content.lines() {
            let in_line = texts.iter().filter(|text| line.contains(**text));
            let line_linked = in_line
                .map(|text| text.len())
                .sum::<usize>()
                .min(line.len());
            linked += line_linked;
            if line.len() >= MIN_PROSE_LINE && 4 * line_linked < line.len() {
                prose += line.len() as u64;
            }
        }
        Self {
            total: content.len(),
            linked,
            own_prose: prose.min(subject.evidence.own_size()),
            prose,
        }
    }

    /// Whether links are more than a trace of the text.
    pub fn has_links(&self) -> bool {
        10 * self.linked >= self.total
    }

    pub fn is_mostly_links(&self) -> bool {
        3 * self.linked >= self.total
    }
}

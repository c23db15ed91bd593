//! Finds the line that names what a page is about.

use foldhash::HashSet;

use super::lines::Line;
use crate::phrases::{fold, is_unspaced};
use crate::words::truncate;

const MAX_NAME_BYTES: usize = 400;

/// The words of the names that a page gives itself, such as its `<title>`.
pub struct Names(HashSet<String>);

impl Names {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let mut set = HashSet::default();
        for name in names {
            set.extend(words(&fold(truncate(name, MAX_NAME_BYTES))).map(String::from));
        }
        Self(set)
    }

    /// Returns the share of the words of `name` that are among these.
    pub fn share_of(&self, name: &str) -> f32 {
        let (shared, all) = self.count(&fold(truncate(name, MAX_NAME_BYTES)));
        shared / all.max(1.0)
    }

    fn count(&self, folded: &str) -> (f32, f32) {
        words(folded).fold((0.0, 0.0), |(shared, all), word| {
            (shared + f32::from(self.0.contains(word)), all + 1.0)
        })
    }

    /// Returns the index of the line that is most like the names, preferring headings.
    pub fn find_title(&self, lines: &[Line]) -> Option<usize> {
        let mut best = (0.0, None);
        for (index, line) in lines.iter().enumerate() {
            let traits = line.part_at(line.text.len() / 2).traits;
            let (shared, all) = self.count(&line.folded);
            let likeness = shared.min(self.0.len() as f32).sqrt() * (shared / all.max(1.0)).powi(2);
            let mut score = match traits.heading_level {
                1 => 3.0 * likeness + 0.5 * all.sqrt().min(3.0),
                2 | 3 => 1.3 * likeness,
                _ => likeness,
            };
            if traits.is_hidden || traits.is_aside || traits.is_link {
                score *= 0.5;
            }
            if score > best.0 {
                best = (score, Some(index));
            }
        }
        best.1
    }
}

/// Splits text into words. In a script without spaces, each character counts as one.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
        .flat_map(|run| run.split_inclusive(is_unspaced))
}

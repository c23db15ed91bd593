//! Compares two whole pages, to confirm that one is a near-duplicate of the other. Fingerprints
//! only suggest that it is.

use std::collections::HashSet;

use super::chunks::{self, Chunk};
use super::stamps::{self, has_digit};

/// The share of its main content that each of the two pages must have in common with the other.
const MIN_SHARED: f64 = 0.6;
/// The lines in which a copy may say when it was generated. A page with more is a timetable.
const MAX_STAMPED_LINES: usize = 2;
/// In a shorter text, another date is what sets the page apart, as in the notice of an event.
const LONG_TEXT_BYTES: usize = 2000;

/// The text of a page.
#[derive(Clone, Copy)]
pub struct PageText<'a> {
    pub title: &'a str,
    /// The main content.
    pub content: &'a str,
    /// All visible text.
    pub words: &'a str,
}

impl<'a> PageText<'a> {
    /// Returns the distinct lines that have a digit. The title counts as a line.
    fn lines_with_digits(self) -> HashSet<&'a str> {
        let lines = std::iter::once(self.title).chain(self.words.lines());
        lines.filter(|line| has_digit(line)).collect()
    }
}

/// Returns whether two pages share most of their content, and `copy` has no numbers of its own.
pub fn is_near_duplicate(copy: PageText, original: PageText) -> bool {
    let copy_chunks = chunks::split("", copy.content);
    let original_chunks = chunks::split("", original.content);
    is_mostly_in(&copy_chunks, &original_chunks)
        && is_mostly_in(&original_chunks, &copy_chunks)
        && !has_own_numbers(copy, original)
}

fn is_mostly_in(page: &[Chunk], other: &[Chunk]) -> bool {
    let in_other: HashSet<_> = other.iter().map(|chunk| chunk.masked_hash).collect();
    let mut total_weight = 0.0;
    let mut shared_weight = 0.0;
    for chunk in page {
        total_weight += f64::from(chunk.weight);
        if in_other.contains(&chunk.masked_hash) {
            shared_weight += f64::from(chunk.weight);
        }
    }
    shared_weight >= MIN_SHARED * total_weight
}

/// Returns whether `copy` has numbers that `original` lacks, other than a few stamps.
fn has_own_numbers(copy: PageText, original: PageText) -> bool {
    let copy_lines = copy.lines_with_digits();
    let original_lines = original.lines_with_digits();
    let original_wordings: HashSet<_> = original_lines.iter().copied().map(wording).collect();
    let removed_lines = || original_lines.difference(&copy_lines).copied();
    let removed_without_stamps: HashSet<_> = removed_lines().map(stamps::without_stamps).collect();
    let removed_words: HashSet<_> = removed_lines().flat_map(stamps::words).collect();
    let content_words: HashSet<_> = stamps::words(copy.title)
        .chain(stamps::words(copy.content))
        .collect();
    let is_long_text = copy.content.len() >= LONG_TEXT_BYTES;
    let may_differ = |number: &str| {
        !content_words.contains(number)
            || stamps::has_clock_time(number)
            || (is_long_text && !is_long_number(number))
    };

    let mut stamped_lines = 0;
    for added_line in copy_lines.difference(&original_lines) {
        let new_numbers: Vec<_> = stamps::words(added_line)
            .filter(|word| has_digit(word) && !removed_words.contains(word))
            .collect();
        let is_reworded = !original_wordings.contains(&wording(added_line));
        let affects_content = new_numbers.iter().any(|word| content_words.contains(word));
        // Another site's template has numbers of its own, which say nothing about the page.
        if is_reworded && !affects_content {
            continue;
        }
        let only_stamps_differ = if is_reworded {
            stamps::numbers(added_line).all(|word| removed_words.contains(word))
        } else {
            removed_without_stamps.contains(&stamps::without_stamps(added_line))
        };
        if !only_stamps_differ || !new_numbers.into_iter().all(may_differ) {
            return true;
        }
        stamped_lines += 1;
        if stamped_lines > MAX_STAMPED_LINES {
            return true;
        }
    }
    false
}

/// Returns the words of a line that have no digit.
fn wording(line: &str) -> Vec<&str> {
    stamps::words(line)
        .filter(|word| !has_digit(word))
        .collect()
}

fn is_long_number(word: &str) -> bool {
    word.len() >= 10 && word.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Compares two pages that have the same story, then their own last lines, then a footer.
    fn check(story_words: usize, copy_ending: &str, original_ending: &str) -> bool {
        let mut rng = fastrand::Rng::with_seed(1);
        let random_word = |_| (0..6).map(|_| rng.lowercase()).collect::<String>();
        let story: Vec<_> = (0..story_words).map(random_word).collect();
        let story = story.join(" ");
        let copy_content = format!("{story}\n{copy_ending}");
        let copy = PageText {
            title: "Rope",
            content: &copy_content,
            words: &format!("{copy_content}\nCall 555 0101"),
        };
        let original_content = format!("{story}\n{original_ending}");
        let original = PageText {
            title: "Rope",
            content: &original_content,
            words: &format!("{original_content}\nSince 1871"),
        };
        is_near_duplicate(copy, original)
    }

    #[test]
    fn a_near_duplicate_may_have_another_stamp_template_or_word() {
        assert!(check(40, "Printed at 10:02", "Printed at 10:01"));
        assert!(check(
            400,
            "Printed on 2 May 2031",
            "Printed on 30 April 2031"
        ));
        assert!(check(400, "It is 12 m long, or so", "It is 12 m long"));
    }

    #[test]
    fn other_numbers_make_another_page() {
        for (copy, original) in [
            ("Diameter 8 mm", "Diameter 6 mm"),
            ("Red, 8 mm", "Blue, 6 mm"),
            ("8 x 6", "6 x 8"),
            ("EAN 4006381333931", "EAN 4006381333948"),
            (
                "High 10:02\nLow 16:14\nHigh 22:30",
                "High 09:11\nLow 15:23\nHigh 21:40",
            ),
        ] {
            assert!(!check(400, copy, original), "{copy}");
        }
        assert!(!check(
            40,
            "Concert on 2 May 2031",
            "Concert on 30 April 2031"
        ));
    }
}

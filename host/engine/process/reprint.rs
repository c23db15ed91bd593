//! Compares two whole pages, to confirm that one is a near-duplicate of the other. Fingerprints only suggest it.

use std::collections::HashSet;

use super::chunks::pieces;
use super::stamps;
use super::stamps::has_digit;

/// The share of its main content that a reprint has from the original, and the other way round.
const SHARED: f64 = 0.6;
/// A reprint may say when it was made, in so many lines. More is a timetable.
const STAMPED_LINES: usize = 2;
/// In a shorter text, another date is what sets the page apart, as in the notice of an event.
const LONG_TEXT_BYTES: usize = 2000;

/// What a page says.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub title: &'a str,
    /// The main content.
    pub content: &'a str,
    /// All that is visible.
    pub words: &'a str,
}

impl<'a> Text<'a> {
    fn lines(self) -> impl Iterator<Item = &'a str> {
        [self.title].into_iter().chain(self.words.lines())
    }
}

pub fn is_reprint(copy: Text, original: Text) -> bool {
    share_most(copy.content, original.content) && !has_own_numbers(copy, original)
}

fn share_most(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|text| pieces("", text, |_| ()));
    [(&one, &other), (&other, &one)]
        .into_iter()
        .all(|(page, other)| {
            let theirs: HashSet<_> = other.iter().map(|piece| piece.blurred).collect();
            let weight = |only_shared: bool| -> f64 {
                let counted = page
                    .iter()
                    .filter(|piece| !only_shared || theirs.contains(&piece.blurred));
                counted.map(|piece| f64::from(piece.weight)).sum()
            };
            weight(true) >= SHARED * weight(false)
        })
}

fn has_own_numbers(copy: Text, original: Text) -> bool {
    let (ours, theirs): (HashSet<_>, HashSet<_>) =
        (copy.lines().collect(), original.lines().collect());
    let replaced: Vec<_> = theirs
        .difference(&ours)
        .copied()
        .filter(|line| has_digit(line))
        .collect();
    let shapes: HashSet<_> = theirs
        .iter()
        .filter(|line| has_digit(line))
        .map(|line| shape(line))
        .collect();
    let unstamped: HashSet<_> = replaced
        .iter()
        .map(|line| stamps::without_stamps(line))
        .collect();
    let replaced_words: HashSet<_> = replaced
        .iter()
        .flat_map(|line| stamps::words(line))
        .collect();
    let content_words: HashSet<_> = [copy.title, copy.content]
        .into_iter()
        .flat_map(stamps::words)
        .collect();
    let mut stamped_lines = 0;
    for line in ours.difference(&theirs).filter(|line| has_digit(line)) {
        let new: Vec<_> = stamps::words(line)
            .filter(|word| has_digit(word) && !replaced_words.contains(word))
            .collect();
        let is_reworded = !shapes.contains(&shape(line));
        // Another site's template has numbers of its own, which say nothing about the page.
        if is_reworded && !new.iter().any(|word| content_words.contains(word)) {
            continue;
        }
        let is_only_restamped = match is_reworded {
            true => stamps::numbers(line).all(|word| replaced_words.contains(word)),
            false => unstamped.contains(&stamps::without_stamps(line)),
        };
        let is_long = copy.content.len() >= LONG_TEXT_BYTES;
        let may_differ = |word: &&str| {
            let is_long_number = word.len() >= 10 && word.bytes().all(|byte| byte.is_ascii_digit());
            !content_words.contains(word)
                || stamps::has_clock_time(word)
                || is_long && !is_long_number
        };
        stamped_lines += 1;
        if !is_only_restamped || !new.iter().all(may_differ) || stamped_lines > STAMPED_LINES {
            return true;
        }
    }
    false
}

/// The words that have no digit.
fn shape(line: &str) -> Vec<&str> {
    stamps::words(line)
        .filter(|word| !has_digit(word))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Both pages have the same story of so many words, then their own last lines, then a footer.
    fn check(words: usize, copy: &str, original: &str) -> bool {
        let mut rng = fastrand::Rng::with_seed(1);
        let word = |_| (0..6).map(|_| rng.lowercase()).collect::<String>();
        let story = (0..words).map(word).collect::<Vec<_>>().join(" ");
        let [copy, original] = [copy, original].map(|own| format!("{story}\n{own}"));
        let all = [
            format!("{copy}\nCall 555 0101"),
            format!("{original}\nSince 1871"),
        ];
        let text = |content, words| Text {
            title: "Rope",
            content,
            words,
        };
        is_reprint(text(&copy, &all[0]), text(&original, &all[1]))
    }

    #[test]
    fn a_reprint_may_have_another_stamp_template_or_word() {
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

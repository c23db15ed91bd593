//! Finds the visible text of a page that its main content lacks.
//!
//! A handler gives both as text, and breaks their lines in different places. So they are compared by
//! runs of words. A short line that the content also has somewhere is not lost, and does not count.

use foldhash::HashSet;

use crate::export::row::Row;
use crate::process::shingles::{self, Word};

/// A word is kept if the content has it in the same run of this many, or has its whole line.
const RUN: usize = 4;
/// A line that is mostly kept still counts if it has lost this many words in a row.
const MIN_LOST_PASSAGE: usize = 8;

pub fn lines_left_out(row: &Row) -> Vec<&str> {
    let (Some(visible), Some(content)) = (&row.words, &row.text) else {
        return Vec::new();
    };
    let content: Vec<_> = shingles::words(content).collect();
    let runs = (1..=RUN).flat_map(|length| content.windows(length));
    let kept_runs: HashSet<_> = runs.map(shingles::hash_of).collect();
    let is_left_out = |line: &&str| {
        let words: Vec<_> = shingles::words(line).collect();
        !words.is_empty() && is_lost(&words, &kept_runs)
    };
    visible.lines().map(str::trim).filter(is_left_out).collect()
}

fn is_lost(line: &[Word], kept_runs: &HashSet<u64>) -> bool {
    let length = RUN.min(line.len());
    let mut is_kept = vec![false; line.len()];
    for (start, run) in line.windows(length).enumerate() {
        if kept_runs.contains(&shingles::hash_of(run)) {
            is_kept[start..start + length].fill(true);
        }
    }
    let lost_passages = || is_kept.split(|is_kept| *is_kept).map(<[bool]>::len);
    2 * lost_passages().sum::<usize>() > line.len()
        || lost_passages().any(|words| words >= MIN_LOST_PASSAGE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_compared_wherever_they_break() {
        let visible = "Home About\nTides\nHigh water is at six, and low water at noon.\nMonday\n06:10\n\
                       Sign up for our letter";
        let row = Row {
            words: Some(visible.to_owned().into()),
            text: Some(
                "Tides\nHigh water is at six,\nand low water at noon.\nMonday\t06:10".into(),
            ),
            ..Row::default()
        };
        assert_eq!(
            lines_left_out(&row),
            ["Home About", "Sign up for our letter"]
        );
    }
}

//! Turns the model's scores into verdicts that respect a page's structure.
//!
//! The numbers here are not fitted. For some, cross-validation compared a few values. For the rest it
//! only checked that they do no harm.

use super::frame::Doubt;
use super::lines::Line;
use crate::tree::Node;

/// A list or a table with more lines for each item or cell lays out a page, and is not one thing.
const MAX_LINES_PER_PART: usize = 2;
/// The score that a line needs if the markup is plainly against it.
const SURE: f32 = 0.8;
/// The score that a caption, a byline or a comment needs in an article.
const LIKELY: f32 = 0.65;
/// Under this threshold the model is unsure of a page, which may be an article in name only.
const CLEAR_PAGE: f32 = 0.46;
/// The score that a line needs if it is amid the content, or heads it.
const POSSIBLE: f32 = 0.1;
/// A heading is over nothing if this many lines after it are dropped.
const LINES_UNDER_HEADING: usize = 3;
const MIN_MANUAL_LINES: usize = 150;
/// In a manual, this many times more is kept than dropped.
const MANUAL_RATIO: u32 = 20;

/// Returns whether each line is content. `doubts` has the doubt about each node.
pub fn verdicts(
    page: Node,
    lines: &[Line],
    mut scores: Vec<f32>,
    doubts: &[Doubt],
    is_article: bool,
) -> Vec<bool> {
    share_within_wholes(page, lines, &mut scores);
    let threshold = threshold(lines, &scores);
    let doubt = |line: usize| doubts[lines[line].holder.id];
    let least = |line| {
        if doubt(line) >= Doubt::Interruption {
            SURE
        } else if is_article && doubt(line) >= Doubt::Aside && threshold > CLEAR_PAGE {
            LIKELY
        } else {
            threshold
        }
    };
    let mut keep: Vec<_> = (0..lines.len())
        .map(|line| scores[line] > least(line))
        .collect();

    drop_teasers_after_story(lines, doubts, &mut keep);
    fill_manual(lines, doubts, &mut keep);

    // From the end, so that a heading stays or goes with the lower one that follows it.
    for (index, line) in lines.iter().enumerate().rev().skip(1) {
        let level = line.heading().and_then(Node::heading_level);
        let is_amid = index > 0 && keep[index - 1] && line.letters.linked * 2 < line.letters.all;
        if keep[index + 1] {
            keep[index] |= (level.is_some() || is_amid)
                && doubt(index) == Doubt::None
                && scores[index] > POSSIBLE;
        } else if level > Some(1)
            && !keep[index + 1..]
                .iter()
                .take(LINES_UNDER_HEADING)
                .any(|&is_kept| is_kept)
        {
            keep[index] = false;
        }
    }
    keep
}

/// Keeps all that is in no doubt between the first and the last kept line, if they span a long text
/// of which little was dropped. That is a manual, whose tables and indexes can look like furniture.
fn fill_manual(lines: &[Line], doubts: &[Doubt], keep: &mut [bool]) {
    let (Some(first), Some(last)) = (
        keep.iter().position(|&is_kept| is_kept),
        keep.iter().rposition(|&is_kept| is_kept),
    ) else {
        return;
    };
    let undoubted = (first..last).filter(|&line| doubts[lines[line].holder.id] == Doubt::None);
    let (kept, dropped): (Vec<_>, Vec<_>) = undoubted.partition(|&line| keep[line]);
    if kept.len() >= MIN_MANUAL_LINES
        && letters(lines, &dropped) * MANUAL_RATIO < letters(lines, &kept)
    {
        for line in dropped {
            keep[line] = true;
        }
    }
}

fn letters(lines: &[Line], indexes: &[usize]) -> u32 {
    indexes.iter().map(|&line| lines[line].letters.all).sum()
}

/// Drops the teasers that follow a page's prose, if that is longer than they are.
fn drop_teasers_after_story(lines: &[Line], doubts: &[Doubt], keep: &mut [bool]) {
    let kept = |doubt| {
        let is_wanted = move |&line: &usize| doubts[lines[line].holder.id] == doubt;
        (0..lines.len())
            .filter(|&line| keep[line])
            .filter(is_wanted)
    };
    let story: Vec<_> = kept(Doubt::None)
        .filter(|&line| lines[line].is_prose())
        .collect();
    let teasers: Vec<_> = kept(Doubt::Teaser).collect();
    if teasers.first() > story.last() && letters(lines, &story) > letters(lines, &teasers) {
        for line in teasers {
            keep[line] = false;
        }
    }
}

/// Gives all lines of a list, or of a table, their mean score. One with a part missing would mislead.
fn share_within_wholes(page: Node, lines: &[Line], scores: &mut [f32]) {
    let position = |id| lines.partition_point(|line| line.ids.start < id);
    let mut done = 0;
    for node in page.descendants() {
        let parts: &[&str] = match node.name() {
            _ if node.id < done => continue,
            "ul" | "ol" => &["li"],
            "table" => &["td", "th"],
            _ => continue,
        };
        let inside = position(node.id)..position(node.span().end);
        let count = node
            .descendants()
            .filter(|inner| parts.contains(&inner.name()))
            .count();
        let is_nested =
            node.name() == "table" && node.descendants().any(|inner| inner.name() == "table");
        if inside.is_empty() || inside.len() > count * MAX_LINES_PER_PART || is_nested {
            continue;
        }
        let letters = |line: usize| lines[line].letters.all as f32;
        let content: f32 = inside
            .clone()
            .map(|line| scores[line] * letters(line))
            .sum();
        scores[inside.clone()].fill(content / inside.map(letters).sum::<f32>());
        done = node.span().end;
    }
}

/// Returns the threshold that gives the best expected F1, which is half of that F1. So the less sure
/// the model is of a page, the more is kept.
fn threshold(lines: &[Line], scores: &[f32]) -> f32 {
    let sizes = lines.iter().map(|line| line.letters.all as f32);
    let mut ranked: Vec<_> = scores.iter().copied().zip(sizes).collect();
    ranked.sort_by(|left, right| right.0.total_cmp(&left.0));
    let all_content: f32 = ranked.iter().map(|(score, size)| score * size).sum();
    let (mut kept, mut kept_content, mut best) = (0.0, 0.0, 0.0_f32);
    for (score, size) in ranked {
        kept += size;
        kept_content += score * size;
        best = best.max(2.0 * kept_content / (kept + all_content));
    }
    best / 2.0
}

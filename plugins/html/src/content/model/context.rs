//! The features of a line that come from the scores of the last pass: its own, and those around it.

use std::ops::Range;

use super::features::LEVELS;
use super::layout::{Layout, PAGE, Sums, share};
use crate::content::lines::Line;

/// How many lines on each side are near.
const WINDOW: usize = 6;

pub struct Context<'a> {
    layout: &'a Layout,
    scores: &'a [f32],
    letters: Sums,
    /// The letters that are expected to be content: each line's, times its score.
    content: Sums,
    plain_scores: Sums,
    /// For each set of kin, its letters and its content.
    kin: Vec<[f32; 2]>,
    /// The group in which content most outweighs the rest.
    body: usize,
    /// The run of lines in which it does.
    run: Range<usize>,
    /// For each line, the nearest prose before it and after it that is likely to be content.
    anchors: Vec<[Option<usize>; 2]>,
}

impl<'a> Context<'a> {
    pub fn of(lines: &[Line], layout: &'a Layout, scores: &'a [f32]) -> Self {
        let letters = || lines.iter().map(|line| line.letters.all as f32);
        let content = || {
            letters()
                .zip(scores)
                .map(|(letters, score)| letters * score)
        };
        let gains = || {
            letters()
                .zip(scores)
                .map(|(letters, score)| letters * (score - 0.5))
        };
        let mut kin = vec![[0.0; 2]; layout.kin_count];
        for (place, (letters, content)) in layout.places.iter().zip(letters().zip(content())) {
            kin[place.kin][0] += letters;
            kin[place.kin][1] += content;
        }
        let gain_sums = Sums::of(gains());
        let gain = |&group: &usize| gain_sums.over(&layout.groups[group].lines);
        let body =
            (0..layout.groups.len()).max_by(|left, right| gain(left).total_cmp(&gain(right)));
        Self {
            layout,
            scores,
            letters: Sums::of(letters()),
            content: Sums::of(content()),
            plain_scores: Sums::of(scores.iter().copied()),
            kin,
            body: body.unwrap_or(PAGE),
            run: best_run(gains()),
            anchors: anchors(lines, scores),
        }
    }

    pub fn push_features(&self, line: usize, row: &mut Vec<f32>) {
        let place = &self.layout.places[line];
        let (count, all_content) = (self.scores.len(), self.content.total());
        let nearest = [
            line,
            line.wrapping_sub(1),
            line + 1,
            line.wrapping_sub(2),
            line + 2,
        ];
        row.extend(nearest.map(|other| self.scores.get(other).copied().unwrap_or(0.0)));
        let before = line.saturating_sub(WINDOW)..line;
        let after = line + 1..count.min(line + 1 + WINDOW);
        for lines in [&before, &after, &place.section] {
            row.push(self.mean(lines));
            row.push(share(self.plain_scores.over(lines), lines.len() as f32));
        }
        row.extend([
            self.scores[place.section.start],
            all_content,
            self.mean(&(0..count)),
            share(self.letters.over(&(line..line + 1)), all_content),
            share(self.content.over(&(0..line)), all_content),
            share(self.content.over(&(line + 1..count)), all_content),
        ]);
        for group in self.layout.around(line).take(LEVELS) {
            row.push(self.mean(&group.lines));
            row.push(share(self.content.over(&group.lines), all_content));
        }
        row.extend(self.layout.card(line).map_or([-1.0; 3], |[card, cards]| {
            let outside = all_content - self.content.over(&cards.lines);
            [self.mean(&card.lines), self.mean(&cards.lines), outside]
        }));
        let [kin_letters, kin_content] = self.kin[place.kin];
        row.extend([
            share(kin_content, kin_letters),
            share(kin_content, all_content),
        ]);

        let body = &self.layout.groups[self.body];
        for lines in [&body.lines, &self.run] {
            row.push(line as f32 - lines.start as f32);
            row.push(lines.end as f32 - line as f32);
            row.push(self.mean(lines));
        }
        // The largest group that has the line and not the body is the part of the page that it is in.
        let has_body =
            |lines: &Range<usize>| lines.start <= body.lines.start && body.lines.end <= lines.end;
        let apart = self
            .layout
            .around(line)
            .take_while(|group| !has_body(&group.lines));
        let (steps, part) = apart.fold((0.0, line..line + 1), |(steps, _), group| {
            (steps + 1.0, group.lines.clone())
        });
        row.extend([
            steps,
            self.mean(&part),
            share(self.content.over(&part), all_content),
        ]);
        row.push(self.layout.groups[place.group].depth as f32 - body.depth as f32);

        for anchor in self.anchors[line] {
            row.extend(anchor.map_or([f32::MAX; 2], |anchor| {
                let has_anchor = self
                    .layout
                    .around(line)
                    .position(|group| group.lines.contains(&anchor));
                [anchor.abs_diff(line) as f32, has_anchor.unwrap_or(0) as f32]
            }));
        }
    }

    /// Returns the mean score of some lines, each weighted by its letters.
    fn mean(&self, lines: &Range<usize>) -> f32 {
        share(self.content.over(lines), self.letters.over(lines))
    }
}

/// Returns the run whose sum is highest.
fn best_run(gains: impl Iterator<Item = f32>) -> Range<usize> {
    let (mut best, mut best_sum) = (0..0, 0.0);
    let (mut start, mut sum) = (0, 0.0);
    for (index, gain) in gains.enumerate() {
        sum += gain;
        if sum > best_sum {
            (best, best_sum) = (start..index + 1, sum);
        } else if sum <= 0.0 {
            (start, sum) = (index + 1, 0.0);
        }
    }
    best
}

fn anchors(lines: &[Line], scores: &[f32]) -> Vec<[Option<usize>; 2]> {
    let is_anchor = |line: usize| lines[line].is_prose() && scores[line] > 0.5;
    let mut anchors = vec![[None; 2]; lines.len()];
    for line in 1..lines.len() {
        anchors[line][0] = is_anchor(line - 1)
            .then_some(line - 1)
            .or(anchors[line - 1][0]);
    }
    for line in (1..lines.len()).rev() {
        anchors[line - 1][1] = is_anchor(line).then_some(line).or(anchors[line][1]);
    }
    anchors
}

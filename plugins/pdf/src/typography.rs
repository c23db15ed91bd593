//! How a document sets its ordinary text, against which the rest stands out.

use std::collections::BTreeMap;

use crate::characters::ends_sentence;
use crate::layout::Column;
use crate::line::Line;

/// How much heavier than ordinary text bold is, at least.
const BOLD_RATIO: f32 = 1.24;
/// The distance between baselines, in ems, where too few lines show it.
const DEFAULT_LEADING: f32 = 1.3;

pub struct Typography {
    pub size: f32,
    weight: f32,
    /// By size, the usual distance between the baselines of a paragraph, in ems.
    leadings: BTreeMap<i32, f32>,
    /// Whether its prose has a fixed pitch, so that this is no sign of code.
    pub is_typewritten: bool,
}

impl Typography {
    pub fn of(columns: &[Column], size: f32) -> Self {
        let lines = || columns.iter().flat_map(|column| &column.lines);
        let prose = lines().filter(|line| line.pitch.is_none() && line.has_size(size));
        let weights = prose.map(|line| (line.weight, line.text.len()));
        let bytes =
            |test: fn(&&Line) -> bool| lines().filter(test).map(|l| l.text.len()).sum::<usize>();
        let typed_prose = bytes(|line| line.pitch.is_some() && is_wordy(&line.text));
        Self {
            size,
            weight: median(weights.collect()).unwrap_or(0.0),
            leadings: leadings(columns),
            is_typewritten: 2 * typed_prose > bytes(|_| true),
        }
    }

    pub fn is_bold(&self, line: &Line) -> bool {
        self.weight > 0.0 && line.weight > BOLD_RATIO * self.weight
    }

    /// Returns the usual distance from a line like this to the next of its paragraph.
    pub fn leading(&self, line: &Line) -> f32 {
        let leading = self.leadings.get(&size_class(line.size));
        line.size * leading.copied().unwrap_or(DEFAULT_LEADING)
    }
}

/// Returns the font size of most of the text. Code is often smaller, so it counts for little.
pub fn body_size<'a>(lines: impl Iterator<Item = &'a Line>) -> f32 {
    let mut bytes_by_class = BTreeMap::<i32, (usize, f32)>::new();
    for line in lines {
        let entry = bytes_by_class
            .entry(size_class(line.size))
            .or_insert((0, line.size));
        entry.0 += line.text.len() * if line.pitch.is_some() { 1 } else { 8 };
    }
    let Some(&(most, _)) = bytes_by_class.values().max_by_key(|(bytes, _)| bytes) else {
        return 0.0;
    };
    // References and notes in small print may outweigh the text of a short paper.
    let common = bytes_by_class
        .values()
        .rfind(|&&(bytes, _)| 2 * bytes > most && bytes >= most.min(8_000));
    common.map_or(0.0, |&(_, size)| size)
}

pub fn size_class(size: f32) -> i32 {
    (size * 2.0).round() as i32
}

fn leadings(columns: &[Column]) -> BTreeMap<i32, f32> {
    let mut samples = BTreeMap::<i32, Vec<_>>::new();
    for pair in columns.iter().flat_map(|column| column.lines.windows(2)) {
        let (line, next) = (&pair[0], &pair[1]);
        let ems = (next.y - line.y) / line.size;
        let is_mid_sentence = line.width() > 12.0 * line.size
            && !line.text.contains('\t')
            && !ends_sentence(&line.text)
            && !next
                .text
                .starts_with(|c: char| c.is_uppercase() || !c.is_alphabetic());
        if is_mid_sentence && next.has_size(line.size) && (0.9..2.6).contains(&ems) {
            samples
                .entry(size_class(line.size))
                .or_default()
                .push((ems, 1));
        }
    }
    let medians = samples
        .into_iter()
        .filter(|(_, samples)| samples.len() >= 2);
    medians
        .filter_map(|(class, samples)| Some((class, median(samples)?)))
        .collect()
}

/// Returns the median of values that each count so many times.
fn median(mut values: Vec<(f32, usize)>) -> Option<f32> {
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let half = values.iter().map(|value| value.1).sum::<usize>() / 2;
    let mut seen = 0;
    let middle = values.iter().find(|value| {
        seen += value.1;
        seen > half
    });
    middle.map(|value| value.0)
}

fn is_wordy(text: &str) -> bool {
    let marks = text.bytes().filter(u8::is_ascii_punctuation).count();
    text.len() > 40 && 16 * marks < text.len()
}

//! Learns which shapes of a host's URLs are only views, from a few samples of each.
//!
//! Missing a page is worse than fetching junk. So a shape is held only after samples, some of its
//! URLs are still let through, and one that has had content of its own is never held.
//!
//! The types here are stored by position, so their fields and variants must keep their order.

use crawlhost_model::link::Key;
use crawlhost_model::link::shape::{self, ShapeTag};
use crawlhost_model::site::{Finding, Retraction, Sample};
use crawlhost_util::format::clip;
use serde::{Deserialize, Serialize};

const MAX_SHAPES: usize = 96;
/// A shape is held after this many samples that gave nothing.
const SAMPLES: u16 = 3;
/// On a host with many shapes of views, this many are enough.
const SAMPLES_ON_A_KNOWN_HOST: u16 = 2;
const KNOWN_HOST_VIEW_SHAPES: usize = 4;
/// No shape is held before this many of a host's samples have given nothing. Holding saves little
/// until then, and so is not worth any risk.
const FREE_SAMPLES: u16 = 10;
/// Of a newly held shape, one URL in this many is still fetched. Each further sample that gives
/// nothing halves that rate, so that a crawl ends even if every view links to many more.
const FIRST_SAMPLING_RATE: u64 = 64;
const MAX_HALVINGS: u16 = 10;
/// It takes this many more of those to outweigh a sample that had a little of its own.
const WEIGHT_OF_SLIGHT: u16 = 2;
/// After this many samples whose new text has not been retracted, a shape is one of pages.
const MAX_DOUBTFUL: u16 = 24;
/// A shape whose samples have led to more shapes that may have content is followed for good.
const MAX_LEADS: usize = 8;
/// Samples count as having given nothing once less than this share of one's text is left.
const MAX_LEFT_OF_A_SAMPLE: f32 = 0.25;
/// How many samples are kept to credit them with what they lead to, and to name them in a ruling.
const SAMPLES_KEPT: usize = 32;
const SAMPLES_SHOWN: usize = 5;
const MAX_SAMPLE_BYTES: usize = 256;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Verdict {
    Open,
    Views,
    Pages,
}

#[derive(Serialize, Deserialize)]
struct ShapeStats {
    shape: String,
    tag: ShapeTag,
    verdict: Verdict,
    /// The samples that gave nothing.
    barren: u16,
    /// The samples that had only a few words or numbers of their own.
    slight: u16,
    /// The samples that had new text, which may yet be retracted.
    doubtful: u16,
    /// The shingles of that text, and those of them that have not been retracted.
    shingles: u16,
    shingles_left: u16,
    /// The shapes of the pages that its samples led to, if those may have had content.
    leads_to: Vec<ShapeTag>,
    /// The URLs of the latest samples.
    samples: Vec<String>,
}

impl ShapeStats {
    fn new(shape: &str, tag: ShapeTag) -> Self {
        Self {
            shape: shape.into(),
            tag,
            verdict: Verdict::Open,
            barren: 0,
            slight: 0,
            doubtful: 0,
            shingles: 0,
            shingles_left: 0,
            leads_to: Vec::new(),
            samples: Vec::new(),
        }
    }

    /// Returns how many of its samples this one shows to have given nothing.
    fn add(&mut self, finding: Finding) -> u16 {
        let is_first = self.barren == 0 && self.doubtful == 0 && self.slight == 0;
        match finding {
            Finding::Nothing => return 1,
            Finding::ViewOfView => return 2,
            // The first page of a shape always has new text: the shape's own headings and buttons.
            Finding::Little | Finding::NewText { shingles: 0, .. } if is_first => return 1,
            Finding::Little => self.slight = self.slight.saturating_add(1),
            Finding::NewText {
                shingles: shingles @ 1..,
                has_own_name,
            } if (is_first || !has_own_name) && self.doubtful < MAX_DOUBTFUL => {
                self.doubtful += 1;
                self.shingles = self.shingles.saturating_add(shingles);
                self.shingles_left = self.shingles_left.saturating_add(shingles);
            }
            Finding::NewText { .. } | Finding::Document => self.verdict = Verdict::Pages,
        }
        0
    }

    /// Whether `needed` samples have given nothing, beyond those that others outweigh.
    fn is_barren(&self, needed: u16) -> bool {
        let outweighed = self.slight.saturating_mul(WEIGHT_OF_SLIGHT);
        self.doubtful == 0 && self.barren >= outweighed.saturating_add(needed)
    }

    /// Returns how many of its samples have now given nothing after all.
    fn retract(&mut self, shingles: u16) -> u16 {
        self.shingles_left = self.shingles_left.saturating_sub(shingles);
        let of_one_sample = f32::from(self.shingles) / f32::from(self.doubtful.max(1));
        if f32::from(self.shingles_left) > MAX_LEFT_OF_A_SAMPLE * of_one_sample {
            return 0;
        }
        self.shingles = 0;
        self.shingles_left = 0;
        std::mem::take(&mut self.doubtful)
    }
}

/// A shape that has come to be held, or is no longer.
pub struct Ruling {
    pub shape: String,
    pub is_view: bool,
    pub samples: Vec<String>,
}

/// What a host's samples have shown, with the most recently sampled shape first.
#[derive(Default, Serialize, Deserialize)]
pub struct ShapeModel {
    shapes: Vec<ShapeStats>,
    barren: u16,
}

impl ShapeModel {
    pub fn is_empty(&self) -> bool {
        self.shapes.is_empty()
    }

    pub fn has_views(&self) -> bool {
        self.views().next().is_some()
    }

    fn views(&self) -> impl Iterator<Item = &ShapeStats> {
        self.shapes
            .iter()
            .filter(|stats| stats.verdict == Verdict::Views)
    }

    /// Whether to hold a URL of this shape.
    pub fn holds(&self, shape: &str, url: Key) -> bool {
        self.views().any(|stats| {
            let halvings = stats.barren.saturating_sub(SAMPLES).min(MAX_HALVINGS);
            stats.shape == shape
                && !url
                    .mixed_bits()
                    .is_multiple_of(FIRST_SAMPLING_RATE << halvings)
        })
    }

    /// Whether to hold a URL that may well be a view, and only adds parameters to a known URL. Its
    /// shape needs no samples of its own if those of other shapes have shown what each parameter
    /// does. Views combine them in more ways than are worth sampling.
    pub fn holds_combination(&self, shape: &str, url: Key) -> bool {
        let makes_views = |parameter| {
            let mut known = self
                .views()
                .flat_map(|stats| shape::parameters_of(&stats.shape));
            known.any(|other| other == parameter)
        };
        self.views().count() >= KNOWN_HOST_VIEW_SHAPES
            && !url.mixed_bits().is_multiple_of(FIRST_SAMPLING_RATE)
            && !self.shapes.iter().any(|stats| stats.shape == shape)
            && shape::parameters_of(shape).all(makes_views)
    }

    pub fn is_view(&self, shape: &str) -> bool {
        self.views().any(|stats| stats.shape == shape)
    }

    /// Each shape that is held, with the URLs of its latest samples.
    pub fn views_with_samples(&self) -> Vec<(String, Vec<String>)> {
        self.views()
            .map(|stats| {
                (
                    stats.shape.clone(),
                    stats.samples.iter().take(SAMPLES_SHOWN).cloned().collect(),
                )
            })
            .collect()
    }

    pub fn add_sample(&mut self, url: &str, sample: &Sample) -> Vec<Ruling> {
        let stats = self.move_to_front(&sample.shape, sample.tag);
        if stats.verdict == Verdict::Pages {
            return Vec::new();
        }
        stats.samples.truncate(SAMPLES_KEPT - 1);
        stats.samples.insert(0, clip(url, MAX_SAMPLE_BYTES).into());
        let was_held = stats.verdict == Verdict::Views;
        let barren = stats.add(sample.finding);
        if stats.verdict == Verdict::Views && !stats.is_barren(SAMPLES_ON_A_KNOWN_HOST) {
            stats.verdict = Verdict::Open;
        }
        // A held shape's ruling is repeated, so that the journal names each of its samples.
        let mut rulings = Vec::from_iter(was_held.then(|| ruling(stats)));
        if stats.verdict == Verdict::Pages {
            stats.samples = Vec::new();
        }
        rulings.extend(self.add_barren(0, barren));
        rulings
    }

    pub fn retract(&mut self, retraction: Retraction) -> Vec<Ruling> {
        let is_meant = |stats: &ShapeStats| {
            stats.tag == retraction.tag && stats.verdict == Verdict::Open && stats.doubtful > 0
        };
        let Some(index) = self.shapes.iter().position(is_meant) else {
            return Vec::new();
        };
        let barren = self.shapes[index].retract(retraction.shingles);
        self.add_barren(index, barren)
    }

    /// Notes that a page has led to one with content, which has the shape `found` if it was a sample.
    /// If the first was a sample too, its shape must be followed for as long as that content counts.
    pub fn credit(&mut self, referrer: &str, found: Option<ShapeTag>) -> Option<Ruling> {
        let is_in_doubt = |tag| {
            self.shapes
                .iter()
                .any(|stats| stats.tag == tag && stats.verdict != Verdict::Pages)
        };
        let in_doubt = found.filter(|tag| is_in_doubt(*tag));
        if in_doubt.is_some_and(|tag| !self.may_have_content(tag)) {
            return None;
        }
        let referrer = clip(referrer, MAX_SAMPLE_BYTES);
        let mut shapes = self.shapes.iter_mut();
        let stats = shapes.find(|stats| stats.samples.iter().any(|url| url == referrer))?;
        let was_held = stats.verdict == Verdict::Views;
        match in_doubt {
            Some(tag) if tag == stats.tag || stats.leads_to.contains(&tag) && !was_held => {
                return None;
            }
            Some(tag) if stats.leads_to.len() < MAX_LEADS => {
                stats.leads_to.push(tag);
                stats.verdict = Verdict::Open;
            }
            _ => stats.verdict = Verdict::Pages,
        }
        was_held.then(|| ruling(stats))
    }

    /// Whether the samples of a shape have had content, or the model no longer knows.
    fn may_have_content(&self, tag: ShapeTag) -> bool {
        let found = self.shapes.iter().find(|stats| stats.tag == tag);
        found.is_none_or(|stats| stats.verdict == Verdict::Pages || !stats.is_barren(0))
    }

    /// Applies a ruling from the journal.
    pub fn restore(&mut self, ruling: Ruling, tag: ShapeTag) {
        let stats = self.move_to_front(&ruling.shape, tag);
        if ruling.is_view {
            stats.verdict = Verdict::Views;
            stats.barren = stats.barren.max(SAMPLES);
            stats.samples = ruling.samples;
            self.barren = self.barren.max(FREE_SAMPLES);
        } else if stats.verdict == Verdict::Views {
            stats.verdict = Verdict::Open;
            stats.barren = 0;
        }
    }

    /// Counts samples that gave nothing, and holds the shapes that have had enough of those.
    fn add_barren(&mut self, index: usize, count: u16) -> Vec<Ruling> {
        let stats = &mut self.shapes[index];
        stats.barren = stats.barren.saturating_add(count);
        self.barren = self.barren.saturating_add(count);
        if count == 0 || self.barren < FREE_SAMPLES {
            return Vec::new();
        }
        let needed = if self.views().count() >= KNOWN_HOST_VIEW_SHAPES {
            SAMPLES_ON_A_KNOWN_HOST
        } else {
            SAMPLES
        };
        let mut rulings = Vec::new();
        for index in 0..self.shapes.len() {
            let stats = &self.shapes[index];
            if stats.verdict == Verdict::Open
                && stats.is_barren(needed)
                && !stats.leads_to.iter().any(|tag| self.may_have_content(*tag))
            {
                self.shapes[index].verdict = Verdict::Views;
                rulings.push(ruling(&self.shapes[index]));
            }
        }
        rulings
    }

    /// Returns a shape's entry, which is added if it is new. A full model forgets the shape that has
    /// shown the least, and of those the one that was sampled longest ago.
    fn move_to_front(&mut self, shape: &str, tag: ShapeTag) -> &mut ShapeStats {
        let mut shapes = self.shapes.iter();
        let stats = match shapes.position(|stats| stats.tag == tag && stats.shape == shape) {
            Some(index) => self.shapes.remove(index),
            None => ShapeStats::new(shape, tag),
        };
        if self.shapes.len() == MAX_SHAPES {
            let older_half = &self.shapes[MAX_SHAPES / 2..];
            let position_of = |verdict| older_half.iter().rposition(|old| old.verdict == verdict);
            let index = position_of(Verdict::Open).unwrap_or(older_half.len() - 1);
            self.shapes.remove(MAX_SHAPES / 2 + index);
        }
        self.shapes.insert(0, stats);
        &mut self.shapes[0]
    }
}

fn ruling(stats: &ShapeStats) -> Ruling {
    Ruling {
        shape: stats.shape.clone(),
        is_view: stats.verdict == Verdict::Views,
        samples: stats.samples.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NEW_TEXT: Finding = Finding::NewText {
        shingles: 20,
        has_own_name: false,
    };

    fn sample(model: &mut ShapeModel, shape: &str, finding: Finding, times: usize) {
        let sample = Sample {
            shape: shape.into(),
            tag: shape.len() as u16,
            finding,
        };
        for number in 0..times {
            model.add_sample(&format!("{shape}/{number}"), &sample);
        }
    }

    fn is_held(model: &ShapeModel, shape: &str) -> bool {
        model.holds(shape, Key::new(0, 1))
    }

    #[test]
    fn a_shape_that_has_had_content_is_never_held() {
        for finding in [Finding::Document, NEW_TEXT] {
            let mut model = ShapeModel::default();
            sample(&mut model, "item", finding, 1);
            sample(&mut model, "item", Finding::Nothing, 50);
            assert!(!is_held(&model, "item"));
        }
    }

    #[test]
    fn content_or_a_find_ends_a_hold() {
        let mut model = ShapeModel::default();
        sample(&mut model, "edit", Finding::Nothing, 9);
        assert!(!is_held(&model, "edit"));
        sample(&mut model, "index", Finding::Nothing, 3);
        assert!(is_held(&model, "edit") && is_held(&model, "index"));
        assert!(!model.holds("index", Key::new(0, 3 * FIRST_SAMPLING_RATE)));

        sample(&mut model, "edit", NEW_TEXT, 1);
        assert!(
            model
                .credit("index/1", None)
                .is_some_and(|ruling| !ruling.is_view)
        );
        assert!(!model.has_views());
    }

    #[test]
    fn a_shape_is_held_once_all_of_its_text_has_turned_up_elsewhere() {
        let mut model = ShapeModel::default();
        sample(&mut model, "commit", NEW_TEXT, 12);
        let retraction = Retraction {
            tag: 6,
            shingles: 20,
        };
        for _ in 0..12 {
            assert!(!is_held(&model, "commit"));
            model.retract(retraction);
        }
        assert!(is_held(&model, "commit"));
    }

    #[test]
    fn a_flood_of_shapes_neither_grows_the_model_nor_ends_a_hold() {
        let mut model = ShapeModel::default();
        sample(&mut model, "edit", Finding::Nothing, 10);
        for number in 0..1000 {
            sample(&mut model, &format!("{number}"), Finding::Nothing, 1);
        }
        assert_eq!(model.shapes.len(), MAX_SHAPES);
        assert!(is_held(&model, "edit"));
    }
}

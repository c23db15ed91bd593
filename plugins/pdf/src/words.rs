//! Extracts a PDF's text from its glyphs, in the order in which they are drawn.
//!
//! A PDF need not hold spaces or line ends, so they are inferred from the gaps between glyphs.

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::BfString;
use hayro_interpret::hayro_syntax::Pdf;
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect, Vec2};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, SoftMask, interpret_page,
};

const UNITS_PER_EM: f64 = 1_000.0;
/// The gap along the baseline, in ems, that separates words. Kerning stays under it.
const WORD_GAP: f64 = 0.15;
/// The gap across the baseline, in ems, that separates lines. A superscript stays under it.
const LINE_GAP: f64 = 0.7;
/// The gap across the baseline, in ems, that separates paragraphs.
const PARAGRAPH_GAP: f64 = 1.6;

/// The text of a PDF.
pub struct Text {
    pub words: String,
    /// The page on which the words reached their limit, from 1. The rest were not read.
    pub truncated_on_page: Option<usize>,
}

/// Extracts the text of each page, and stops once there are `max_bytes` of it.
pub fn extract(pdf: &Pdf, max_bytes: usize) -> Text {
    let cache = InterpreterCache::new();
    let mut collector = TextCollector {
        max_bytes,
        ..TextCollector::default()
    };
    let mut truncated_on_page = None;
    for (index, page) in pdf.pages().iter().enumerate() {
        let area = page.media_box();
        let area = Rect::new(area.x0, area.y0, area.x1, area.y1);
        let mut context = Context::new(
            Affine::IDENTITY,
            area,
            &cache,
            pdf.xref(),
            InterpreterSettings::default(),
        );
        interpret_page(page, &mut context, &mut collector);
        if collector.is_truncated {
            truncated_on_page = Some(index + 1);
            break;
        }
        collector.end_page();
    }
    Text {
        words: collector.text,
        truncated_on_page,
    }
}

/// What separates two characters, from the narrowest to the widest.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    #[default]
    None,
    Word,
    Line,
    Paragraph,
}

/// Where a glyph ended.
#[derive(Clone, Copy)]
struct Pen {
    position: Point,
    /// One em along the glyph's baseline.
    em: Vec2,
}

impl Pen {
    /// Classifies the gap to a glyph that starts at `origin`, in ems of the larger of the two
    /// glyphs.
    fn gap_to(self, origin: Point, em: Vec2) -> Gap {
        let em = if em.hypot2() > self.em.hypot2() {
            em
        } else {
            self.em
        };
        let step = (origin - self.position) / em.hypot2();
        let along = step.dot(em);
        let across = step.cross(em).abs();
        match across {
            PARAGRAPH_GAP.. => Gap::Paragraph,
            LINE_GAP.. => Gap::Line,
            // An accent steps back by less than an em.
            _ if !(-1.0..WORD_GAP).contains(&along) => Gap::Word,
            _ => Gap::None,
        }
    }
}

/// Enough of a run of glyphs to notice that it is drawn again.
#[derive(Clone, Copy, PartialEq)]
struct RunKey {
    origin: Point,
    glyph_count: usize,
}

/// A drawing device that keeps the text and ignores everything else.
#[derive(Default)]
struct TextCollector {
    text: String,
    max_bytes: usize,
    /// Whether a character was left out because of `max_bytes`.
    is_truncated: bool,
    /// The widest gap since the last character.
    gap: Gap,
    /// Where the last glyph of this page ended.
    pen: Option<Pen>,
    last_run: Option<RunKey>,
}

impl TextCollector {
    /// Ends the paragraph, and forgets positions, which mean nothing on the next page.
    fn end_page(&mut self) {
        self.gap = Gap::Paragraph;
        self.pen = None;
        self.last_run = None;
    }

    /// Notes the gap before a glyph, and moves the pen to the glyph's end.
    fn place_glyph(&mut self, transform: Affine, advance: f64) {
        let origin = transform * Point::ZERO;
        let em = transform * Point::new(UNITS_PER_EM, 0.0) - origin;
        if let Some(pen) = self.pen {
            self.gap = self.gap.max(pen.gap_to(origin, em));
        }
        let position = transform * Point::new(advance, 0.0);
        self.pen = Some(Pen { position, em });
    }

    fn push(&mut self, character: char) {
        if character.is_whitespace() {
            self.gap = self.gap.max(Gap::Word);
            return;
        }
        if character.is_control() {
            return;
        }
        if self.text.len() >= self.max_bytes {
            self.is_truncated = true;
            return;
        }
        if !self.text.is_empty() {
            self.write_gap(character);
        }
        self.gap = Gap::None;
        match expand_ligature(character) {
            Some(letters) => self.text.push_str(letters),
            None => self.text.push(character),
        }
    }

    /// Writes what separates the text so far from `next`.
    fn write_gap(&mut self, next: char) {
        match self.gap {
            // A word that was hyphenated at the end of a line is joined again.
            Gap::Line if next.is_lowercase() && ends_with_hyphenated_word(&self.text) => {
                self.text.pop();
            }
            Gap::Line if is_unspaced(next) && self.text.ends_with(is_unspaced) => {}
            Gap::Word | Gap::Line => self.text.push(' '),
            Gap::Paragraph => self.text.push('\n'),
            Gap::None => {}
        }
    }
}

fn ends_with_hyphenated_word(text: &str) -> bool {
    text.strip_suffix('-')
        .is_some_and(|word| word.ends_with(char::is_lowercase))
}

fn expand_ligature(character: char) -> Option<&'static str> {
    match character {
        'ﬀ' => Some("ff"),
        'ﬁ' => Some("fi"),
        'ﬂ' => Some("fl"),
        'ﬃ' => Some("ffi"),
        'ﬄ' => Some("ffl"),
        _ => None,
    }
}

/// Whether a character is Chinese or Japanese. Those break lines anywhere, and put no spaces
/// between words.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{3000}'..='\u{9fff}')
}

impl<'a> Device<'a> for TextCollector {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let this_run = run.glyphs().first().map(|first| RunKey {
            origin: props.transform * first.transform() * Point::ZERO,
            glyph_count: run.glyphs().len(),
        });
        // Outlined text is drawn twice: filled, then stroked.
        if this_run == self.last_run {
            return;
        }
        self.last_run = this_run;
        for glyph in run.glyphs() {
            let advance = match &**glyph {
                Glyph::Outline(glyph) => glyph.advance_width(),
                Glyph::Type3(glyph) => glyph.advance_width(),
            };
            let advance = advance.map_or(UNITS_PER_EM, f64::from);
            self.place_glyph(props.transform * glyph.transform(), advance);
            match glyph.as_unicode() {
                Some(BfString::Char(character)) => self.push(character),
                Some(BfString::String(text)) => {
                    for character in text.chars() {
                        self.push(character);
                    }
                }
                None => {}
            }
        }
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'a>, _: &DrawMode) {}
    fn draw_image(&mut self, _: Image<'a, '_>, _: ImageDrawProps<'a>) {}
    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode) {}
    fn pop_transparency_group(&mut self) {}
}

//! Makes words of glyphs, in the order in which they are drawn.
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
/// Gaps, in ems. Kerning stays under the first, and a superscript under the second.
const WORD_GAP: f64 = 0.15;
const LINE_GAP: f64 = 0.7;
const PARAGRAPH_GAP: f64 = 1.6;

pub struct Text {
    pub words: String,
    /// The page on which the words reached their limit, from 1. The rest were not read.
    pub cut_on_page: Option<usize>,
}

pub fn of(pdf: &Pdf, max_bytes: usize) -> Text {
    let cache = InterpreterCache::new();
    let mut words = Words {
        max_bytes,
        ..Words::default()
    };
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
        interpret_page(page, &mut context, &mut words);
        if words.is_cut {
            return Text {
                words: words.text,
                cut_on_page: Some(index + 1),
            };
        }
        words = Words {
            text: words.text,
            max_bytes,
            gap: Gap::Paragraph,
            ..Words::default()
        };
    }
    Text {
        words: words.text,
        cut_on_page: None,
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    #[default]
    None,
    Word,
    Line,
    Paragraph,
}

#[derive(Default)]
struct Words {
    text: String,
    max_bytes: usize,
    /// Whether a character was left out for want of room.
    is_cut: bool,
    /// The widest since the last character.
    gap: Gap,
    /// Where the last glyph ended, and one em along its baseline.
    pen: Option<(Point, Vec2)>,
    /// Where the last run of glyphs began, and its length.
    last_run: Option<(Point, usize)>,
}

impl Words {
    fn move_to(&mut self, transform: Affine, advance: f64) {
        let origin = transform * Point::ZERO;
        let em = transform * Point::new(UNITS_PER_EM, 0.0) - origin;
        if let Some((end, last_em)) = self.pen {
            let em = if em.hypot2() > last_em.hypot2() {
                em
            } else {
                last_em
            };
            let step = (origin - end) / em.hypot2();
            let (along, across) = (step.dot(em), step.cross(em).abs());
            self.gap = self.gap.max(match across {
                PARAGRAPH_GAP.. => Gap::Paragraph,
                LINE_GAP.. => Gap::Line,
                // An accent steps back by less than an em.
                _ if !(-1.0..WORD_GAP).contains(&along) => Gap::Word,
                _ => Gap::None,
            });
        }
        self.pen = Some((transform * Point::new(advance, 0.0), em));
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
            self.is_cut = true;
            return;
        }
        let is_hyphenated = || {
            self.text
                .strip_suffix('-')
                .is_some_and(|word| word.ends_with(char::is_lowercase))
        };
        match self.gap {
            _ if self.text.is_empty() => {}
            Gap::Line if character.is_lowercase() && is_hyphenated() => {
                self.text.truncate(self.text.len() - 1)
            }
            Gap::Line if is_unspaced(character) && self.text.ends_with(is_unspaced) => {}
            Gap::Word | Gap::Line => self.text.push(' '),
            Gap::Paragraph => self.text.push('\n'),
            Gap::None => {}
        }
        self.gap = Gap::None;
        match character {
            'ﬀ'..='ﬄ' => self
                .text
                .push_str(["ff", "fi", "fl", "ffi", "ffl"][character as usize - 'ﬀ' as usize]),
            _ => self.text.push(character),
        }
    }
}

/// Chinese and Japanese break lines anywhere, and put no spaces between words.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{3000}'..='\u{9fff}')
}

impl<'a> Device<'a> for Words {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        // Outlined text is drawn twice: filled, then stroked.
        let this_run = run.glyphs().first().map(|first| {
            (
                props.transform * first.transform() * Point::ZERO,
                run.glyphs().len(),
            )
        });
        if std::mem::replace(&mut self.last_run, this_run) == this_run {
            return;
        }
        for glyph in run.glyphs() {
            let advance = match &**glyph {
                Glyph::Outline(glyph) => glyph.advance_width(),
                Glyph::Type3(glyph) => glyph.advance_width(),
            };
            self.move_to(
                props.transform * glyph.transform(),
                advance.map_or(UNITS_PER_EM, f64::from),
            );
            match glyph.as_unicode() {
                Some(BfString::Char(character)) => self.push(character),
                Some(BfString::String(text)) => {
                    text.chars().for_each(|character| self.push(character))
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

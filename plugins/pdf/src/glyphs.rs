//! Interprets each page, and collects its text as pieces of lines in the order of drawing.

use hayro_interpret::font::{Glyph, GlyphRun, PositionedGlyph};
use hayro_interpret::hayro_cmap::BfString;
use hayro_interpret::hayro_syntax::Pdf;
use hayro_interpret::hayro_syntax::object::{self, Dict};
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect, Shape};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, SoftMask, interpret_page,
};

use crate::frame::Frame;
use crate::line::Line;
use crate::pieces::{Mark, PieceBuilder};
use crate::weight::Weights;
use crate::{bitmap_fonts, strings};

/// With this many pieces of lines, the layout fits well within a plugin's default memory.
const MAX_PIECES: usize = 500_000;
/// The most segments in the path of a bullet.
const MAX_BULLET_SEGMENTS: usize = 20;

#[derive(Default)]
pub struct Page {
    pub pieces: Vec<Line>,
    pub height: f32,
    pub has_image: bool,
}

pub struct Pages {
    pub pages: Vec<Page>,
    /// Whether the text reached its limit on the last of these pages. The rest were not read.
    pub is_truncated: bool,
    /// The share of glyphs that were left out, since their fonts do not say which letters they are.
    pub unknown_share: f32,
}

/// Reads each page, and stops once there are `max_bytes` of text.
pub fn read(pdf: &Pdf, max_bytes: usize) -> Pages {
    let cache = InterpreterCache::new();
    let mut collector = Collector {
        room: max_bytes,
        ..Collector::default()
    };
    let mut pages = Vec::new();
    for page in pdf.pages().iter() {
        let (width, height) = page.render_dimensions();
        let mut context = Context::new(
            Affine::new(page.initial_transform(true).as_coeffs()),
            Rect::new(0.0, 0.0, width.into(), height.into()),
            &cache,
            pdf.xref(),
            InterpreterSettings::default(),
        );
        interpret_page(page, &mut context, &mut collector);
        pages.push(collector.end_page(height));
        if collector.is_truncated {
            break;
        }
    }
    Pages {
        pages,
        is_truncated: collector.is_truncated,
        unknown_share: collector.unknown_glyphs as f32 / collector.glyphs.max(1) as f32,
    }
}

/// Text that a page gives in place of what some glyphs map to.
struct ActualText {
    /// Taken by the first of the glyphs.
    text: String,
    /// The depth of the marked content that it applies to.
    depth: usize,
}

/// A drawing device that keeps the text and ignores nearly everything else.
#[derive(Default)]
struct Collector {
    builder: PieceBuilder,
    weights: Weights,
    /// How many more bytes of text may be read.
    room: usize,
    is_truncated: bool,
    glyphs: usize,
    unknown_glyphs: usize,
    /// Whether the current run may be in the Latin alphabet.
    may_be_latin: bool,
    has_image: bool,
    /// A small shape that was drawn since the last glyph. Browsers draw bullets so.
    dot: Option<Rect>,
    marked_depth: usize,
    actual_text: Option<ActualText>,
    /// The origin and length of the last run of glyphs.
    last_run: Option<(Point, usize)>,
    /// The text of the current glyph.
    text: String,
}

impl Collector {
    fn end_page(&mut self, height: f32) -> Page {
        (self.dot, self.last_run, self.actual_text) = (None, None, None);
        Page {
            pieces: self.builder.finish(),
            height,
            has_image: std::mem::take(&mut self.has_image),
        }
    }

    fn read_text(&mut self, glyph: &Glyph) {
        self.text.clear();
        if let Some(actual) = &mut self.actual_text {
            return std::mem::swap(&mut self.text, &mut actual.text);
        }
        match (glyph.as_unicode(), glyph) {
            (Some(BfString::Char(character)), _) => self.text.push(character),
            (Some(BfString::String(text)), _) => self.text = text,
            (None, Glyph::Type3(_)) => self.text.extend(bitmap_fonts::character(
                glyph.char_code(),
                self.may_be_latin,
            )),
            (None, _) => {}
        }
        self.glyphs += 1;
        self.unknown_glyphs += usize::from(self.text.is_empty());
    }

    fn add_glyph(&mut self, glyph: &PositionedGlyph, frame: Frame, transform: Affine) {
        self.read_text(glyph);
        if self.text.len() > self.room || self.builder.total() >= MAX_PIECES {
            self.is_truncated |= !self.text.trim().is_empty();
            return;
        }
        let origin = frame.turn(transform * glyph.transform() * Point::ZERO);
        let mut mark = Mark {
            x: origin.x as f32,
            y: origin.y as f32,
            width: (frame.advance(glyph) * frame.unit) as f32,
            size: frame.size as f32,
            weight: 0.0,
            angle: frame.angle,
        };
        if !(mark.x + mark.y + mark.width + mark.size).is_finite() || mark.size <= 0.0 {
            return;
        }
        if let Glyph::Outline(outline) = &**glyph
            && self.text.starts_with(char::is_alphabetic)
        {
            mark.weight = self.weights.of(outline);
        }
        if let Some(dot) = self.dot.take() {
            self.add_bullet(dot, mark);
        }
        self.builder.push(mark, &self.text);
        self.room -= self.text.len();
    }

    /// Adds a bullet if `dot` is placed as one for the text that starts at `next`.
    fn add_bullet(&mut self, dot: Rect, next: Mark) {
        let ems = |length: f64| length as f32 / next.size;
        if next.angle == 0
            && (0.2..0.5).contains(&ems(dot.width()))
            && (0.2..1.5).contains(&ems(f64::from(next.x) - dot.x1))
            && (0.1..0.6).contains(&ems(f64::from(next.y) - dot.center().y))
        {
            let (x, width) = (dot.x0 as f32, dot.width() as f32);
            self.builder.push(
                Mark {
                    x,
                    width,
                    weight: 0.0,
                    ..next
                },
                "•",
            );
        }
    }
}

impl<'a> Device<'a> for Collector {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        let Some(first) = run.glyphs().first().filter(|_| !self.is_truncated) else {
            return;
        };
        let origin = props.transform * first.transform() * Point::ZERO;
        let this_run = Some((origin, run.glyphs().len()));
        // Outlined text is drawn twice: filled, then stroked.
        if this_run == self.last_run && matches!(mode, DrawMode::Stroke(_)) {
            return;
        }
        self.last_run = this_run;
        self.may_be_latin = matches!(**first, Glyph::Type3(_)) && bitmap_fonts::may_be_latin(run);
        let frame = Frame::of(run, first, props.transform);
        for glyph in run.glyphs() {
            self.add_glyph(glyph, frame, props.transform);
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, _: &DrawMode) {
        self.dot = (path.elements().len() <= MAX_BULLET_SEGMENTS)
            .then(|| props.transform.transform_rect_bbox(path.bounding_box()))
            .filter(|area| (area.width() - area.height()).abs() < 0.2 * area.width());
    }

    fn draw_image(&mut self, _: Image<'a, '_>, _: ImageDrawProps<'a>) {
        self.has_image = true;
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        self.marked_depth += 1;
        let text = properties.and_then(|dict| dict.get::<object::String>("ActualText"));
        if let Some(text) = text.filter(|_| self.actual_text.is_none()) {
            self.actual_text = Some(ActualText {
                text: strings::decode(text.as_bytes()),
                depth: self.marked_depth,
            });
        }
    }

    fn end_marked_content(&mut self) {
        self.actual_text
            .take_if(|actual| actual.depth == self.marked_depth);
        self.marked_depth = self.marked_depth.saturating_sub(1);
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn push_clip_rect(&mut self, _: &Rect) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode) {}
    fn pop_transparency_group(&mut self) {}
}

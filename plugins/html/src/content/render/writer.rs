//! Writes plain text and Markdown side by side.
//!
//! Gaps, list markers and the start of a link or a style are pending until the next word, so an empty element
//! leaves nothing.

use crawlhost_markdown::escape;

use super::math::{self, Formula};

/// The deepest nesting of lists and quotations. Each line repeats its indentation, so deeper ones
/// are flattened.
const MAX_INDENTS: usize = 10;
/// The most Markdown for one page. Absolute links and indentation can make it many times larger
/// than the page.
const MAX_BYTES: usize = 24 << 20;
/// Surrounds struck text, in the plain text too.
const STRUCK: &str = "~~";
const SOFT_HYPHEN: char = '\u{ad}';

/// A page's main content.
pub struct Content {
    pub text: String,
    pub markdown: String,
    /// For each heading of the Markdown, the URL fragment that leads to it in the page.
    pub anchors: Vec<Option<String>>,
}

/// What separates two words, from narrowest to widest.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Gap {
    #[default]
    None,
    Space,
    /// The edge of an inline element that is laid out as a line. Two of these are still one break.
    LineStart,
    /// A line break within a paragraph.
    LineBreak,
    /// A new line, as between list items or table rows.
    Line,
    Paragraph,
}

/// An open list item or quotation.
struct Indent {
    /// What its first line starts with, such as `- ` or `> `.
    marker: String,
    /// Whether that has been written.
    is_started: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Struck,
    /// Bold that covers a whole line.
    Title,
}

/// An open link or style. None can cross the end of a line or a cell, so it ends there, and starts
/// again with its next word.
struct Span {
    kind: SpanKind,
    /// Whether its opening mark has been written, and still needs the closing one.
    is_started: bool,
}

#[derive(PartialEq)]
enum SpanKind {
    /// Has its destination, escaped.
    Link(String),
    Style(Style),
}

struct Heading {
    level: usize,
    anchor: Option<String>,
}

#[derive(Default)]
pub struct Writer {
    text: String,
    markdown: String,
    /// The widest gap that was asked for since the last word.
    pending_gap: Gap,
    /// Inline code that is not in the Markdown yet. Two spans cannot touch, so adjacent ones are
    /// merged here.
    pending_code: String,
    indents: Vec<Indent>,
    /// The position in the Markdown where the words of the current line start.
    line_start: usize,
    heading: Option<Heading>,
    anchors: Vec<Option<String>>,
    in_table_row: bool,
    /// True if struck text was the last to be written. Only a space or a stop may touch its mark.
    is_after_struck: bool,
    /// The open spans, from the outermost.
    spans: Vec<Span>,
    /// The length of the URLs of all links. It is limited too, since a link without words costs
    /// time but adds no Markdown.
    url_bytes: usize,
}

impl Writer {
    /// Whether the output is over its limit, and so will be discarded.
    pub fn is_full(&self) -> bool {
        self.markdown.len().max(self.url_bytes) > MAX_BYTES
    }

    /// Whether a heading or a table row is open, which must stay on one line.
    pub fn is_single_line(&self) -> bool {
        self.heading.is_some() || self.in_table_row
    }

    pub fn finish(mut self) -> Content {
        self.flush_code();
        if !self.markdown.is_empty() {
            self.markdown.push('\n');
        }
        Content {
            text: self.text.trim().into(),
            markdown: self.markdown,
            anchors: self.anchors,
        }
    }

    pub fn text_length(&self) -> usize {
        self.text.trim_end().len()
    }

    /// Cuts the plain text back to an earlier length, so that what came since is in the Markdown only.
    pub fn truncate_text(&mut self, length: usize) {
        self.text.truncate(length);
    }

    /// Asks for at least this gap before the next word. Two line breaks make a paragraph.
    pub fn gap(&mut self, gap: Gap) {
        let gap = if self.is_single_line() && gap != Gap::None {
            Gap::Space
        } else if gap == Gap::LineBreak && self.pending_gap == Gap::LineBreak {
            Gap::Paragraph
        } else {
            gap
        };
        // A paragraph at the start of an item does not widen the gap before that item.
        let starts_item = self.indents.last().is_some_and(|indent| !indent.is_started);
        let is_settled = starts_item && self.pending_gap >= Gap::Line;
        if gap > self.pending_gap && !is_settled {
            self.pending_gap = gap;
        }
    }

    /// Writes a run of text, with its whitespace collapsed.
    pub fn words(&mut self, text: &str) {
        let is_space = |character: char| character <= ' ' || character.is_whitespace();
        for (index, word) in text.split(is_space).enumerate() {
            if index > 0 {
                self.gap(Gap::Space);
            }
            if word.contains(SOFT_HYPHEN) {
                self.word(&word.replace(SOFT_HYPHEN, ""));
            } else if !word.is_empty() {
                self.word(word);
            }
        }
    }

    fn word(&mut self, word: &str) {
        self.is_after_struck &= !word.starts_with(['.', ',', ';', ':', ')']);
        self.flush_pending();
        self.text.push_str(word);
        escape::push_text(word, self.line_start, &mut self.markdown);
    }

    /// Writes a mark directly after the last word, ahead of any space that is pending.
    pub fn suffix(&mut self, mark: &str) {
        let gap = std::mem::take(&mut self.pending_gap);
        self.words(mark);
        self.pending_gap = gap;
    }

    /// Writes a formula between dollar signs.
    pub fn formula(&mut self, formula: &Formula) {
        let tex = math::inert(&formula.tex, self.in_table_row);
        if tex.is_empty() {
            return;
        }
        let (mark, gap) = match formula.is_display {
            true => ("$$", Gap::Paragraph),
            false => ("$", Gap::None),
        };
        self.gap(gap);
        self.flush_pending();
        self.text.extend([mark, &formula.tex, mark]);
        self.markdown.extend([mark, &tex, mark]);
        self.gap(gap);
    }

    /// Writes bold or italic text.
    ///
    /// The delimiters go just outside its first and last letters, the only place where they are
    /// sure to be read as delimiters.
    pub fn emphasis(&mut self, text: &str, delimiter: &str) {
        let is_not_letter = |character: char| !character.is_alphanumeric();
        let rest = text.trim_start_matches(is_not_letter);
        let before = &text[..text.len() - rest.len()];
        let emphasised = rest.trim_end_matches(is_not_letter);
        let after = &rest[emphasised.len()..];

        self.words(before);
        if !emphasised.is_empty() {
            self.flush_pending();
            // Delimiters that touch would be read as one, so then the emphasis is dropped.
            let touches_delimiter =
                self.markdown.ends_with(['*', '_']) || self.has_style(Style::Title);
            let delimiter = if touches_delimiter { "" } else { delimiter };
            self.markdown.push_str(delimiter);
            self.words(emphasised);
            self.markdown.push_str(delimiter);
        }
        self.words(after);
    }

    pub fn inline_code(&mut self, code: &str) {
        // At the start of a line, a link with `]:` in it is read as a definition, code span or not.
        if self.is_in_link()
            && (code.contains("]:") || (self.pending_code.ends_with(']') && code.starts_with(':')))
        {
            return self.words(code);
        }
        if code.starts_with(char::is_whitespace) {
            self.gap(Gap::Space);
        }
        let words = collapse_whitespace(code);
        if !words.is_empty() {
            let starts_span = self.spans.iter().any(|span| !span.is_started);
            let continues_span =
                !self.pending_code.is_empty() && self.pending_gap == Gap::None && !starts_span;
            if !continues_span {
                self.flush_pending();
            }
            self.text.push_str(&words);
            if self.in_table_row {
                self.pending_code.push_str(&words.replace('|', "\\|"));
            } else {
                self.pending_code.push_str(&words);
            }
        }
        if code.ends_with(char::is_whitespace) {
            self.gap(Gap::Space);
        }
    }

    pub fn code_block(&mut self, code: &str, language: &str) {
        let code = code.trim_end().trim_start_matches('\n');
        if code.is_empty() {
            return;
        }
        self.gap(Gap::Paragraph);
        self.flush_pending_outside_spans();
        self.text.push_str(code);
        let fence = escape::fence(code, 3);
        self.markdown.extend([&fence, language]);
        for line in code.lines().chain([&*fence]) {
            if self.is_full() {
                break;
            }
            self.push_newline();
            self.markdown.push_str(line);
        }
        self.pending_gap = Gap::Paragraph;
    }

    /// Writes an image, which appears in the Markdown only.
    pub fn image(&mut self, alt: &str, url: &str) {
        self.flush_pending();
        self.markdown.push_str("![");
        escape::push_text(
            &collapse_whitespace(alt),
            self.line_start,
            &mut self.markdown,
        );
        self.markdown.extend(["](", &escape::url(url), ")"]);
    }

    /// Opens a link. Links do not nest, so this returns false if one is open already.
    pub fn open_link(&mut self, url: &str) -> bool {
        self.url_bytes += url.len();
        let is_in_link = self.is_in_link();
        if !is_in_link {
            self.open_span(SpanKind::Link(escape::url(url)));
        }
        !is_in_link
    }

    /// Opens a style. Returns false if it is open already, or if it needs a line of its own and has none.
    pub fn open_style(&mut self, style: Style) -> bool {
        let lacks_line = style == Style::Title && (self.is_single_line() || !self.spans.is_empty());
        let can_open = !lacks_line && !self.has_style(style);
        if can_open {
            self.open_span(SpanKind::Style(style));
        }
        can_open
    }

    fn open_span(&mut self, kind: SpanKind) {
        self.spans.push(Span {
            kind,
            is_started: false,
        });
    }

    fn is_in_link(&self) -> bool {
        self.spans
            .iter()
            .any(|span| matches!(span.kind, SpanKind::Link(_)))
    }

    fn has_style(&self, style: Style) -> bool {
        self.spans
            .iter()
            .any(|span| span.kind == SpanKind::Style(style))
    }

    /// Closes the innermost link or style.
    pub fn close_span(&mut self) {
        self.end_spans_from(self.spans.len().saturating_sub(1));
        self.spans.pop();
    }

    pub fn open_heading(&mut self, level: usize, anchor: Option<String>) {
        self.gap(Gap::Paragraph);
        self.heading = Some(Heading { level, anchor });
    }

    pub fn close_heading(&mut self) {
        self.heading = None;
        self.gap(Gap::Paragraph);
    }

    /// Opens a list item or a quotation. Returns false if it would be nested too deeply.
    pub fn indent(&mut self, marker: String) -> bool {
        if self.indents.len() >= MAX_INDENTS {
            return false;
        }
        self.indents.push(Indent {
            marker,
            is_started: false,
        });
        true
    }

    /// Closes the innermost list item or quotation.
    pub fn outdent(&mut self) {
        self.indents.pop();
    }

    /// Opens a table row and its first cell.
    pub fn open_row(&mut self) {
        self.gap(Gap::Line);
        self.flush_pending_outside_spans();
        self.markdown.push_str("| ");
        self.in_table_row = true;
    }

    /// Closes a table cell, and then opens the next or closes the row.
    pub fn close_cell(&mut self, is_last: bool) {
        self.flush_code();
        self.end_spans_from(0);
        self.pending_gap = Gap::None;
        self.is_after_struck = false;
        if is_last {
            self.markdown.push_str(" |");
        } else {
            self.markdown.push_str(" | ");
            self.text.push('\t');
        }
        self.in_table_row = !is_last;
    }

    /// Writes the line that makes the row above it a table's header.
    pub fn underline_header(&mut self, columns: usize) {
        self.push_newline();
        self.markdown.extend(["|", &" --- |".repeat(columns)]);
    }

    /// Writes all that was waiting for a word: inline code, the gap, markers, and the start of spans.
    fn flush_pending(&mut self) {
        self.flush_code();
        if std::mem::take(&mut self.is_after_struck) {
            self.gap(Gap::Space);
        }
        let gap = std::mem::take(&mut self.pending_gap);
        if gap >= Gap::LineStart || self.markdown.is_empty() {
            self.start_line(gap);
        } else if gap == Gap::Space {
            if !self.markdown.ends_with(' ') {
                self.markdown.push(' ');
            }
            if !self.text.ends_with([' ', '\t', '\n']) {
                self.text.push(' ');
            }
        }

        for span in self.spans.iter_mut().filter(|span| !span.is_started) {
            span.is_started = true;
            match span.kind {
                SpanKind::Link(_) => {
                    // A `!` before the `[` would turn the link into an image.
                    if self.markdown.ends_with('!') {
                        self.markdown.insert(self.markdown.len() - 1, '\\');
                    }
                    self.markdown.push('[');
                }
                SpanKind::Style(Style::Title) => self.markdown.push_str("**"),
                SpanKind::Style(Style::Struck) => {
                    // The mark counts as such only at the edge of a word.
                    for output in [&mut self.text, &mut self.markdown] {
                        if output.ends_with(|last: char| {
                            !last.is_ascii_punctuation() && !last.is_whitespace() || last == '~'
                        }) {
                            output.push(' ');
                        }
                        output.push_str(STRUCK);
                    }
                }
            }
        }
    }

    /// Does as [`Self::flush_pending`], before syntax that cannot be inside a span.
    fn flush_pending_outside_spans(&mut self) {
        self.end_spans_from(0);
        let spans = std::mem::take(&mut self.spans);
        self.flush_pending();
        self.spans = spans;
    }

    fn flush_code(&mut self) {
        if self.pending_code.is_empty() {
            return;
        }
        let fence = escape::fence(&self.pending_code, 1);
        // The code may start or end with a backtick, which must not touch the fence.
        let padding = if fence.len() > 1 { " " } else { "" };
        self.markdown
            .extend([&fence, padding, &self.pending_code, padding, &fence]);
        self.pending_code.clear();
    }

    /// Ends the current line with `gap`, and writes the markers with which the next one starts.
    fn start_line(&mut self, gap: Gap) {
        self.end_spans_from(0);
        self.is_after_struck = false;
        trim_end(&mut self.text, &[' ', '\t', '\n']);
        self.text.push('\n');
        if !self.markdown.is_empty() {
            if gap <= Gap::LineBreak {
                self.markdown.push_str("  ");
            } else if gap == Gap::Paragraph {
                self.push_newline();
                trim_end(&mut self.markdown, &[' ']);
            }
            self.push_newline();
        }

        for indent in &mut self.indents {
            if !indent.is_started {
                self.markdown.push_str(&indent.marker);
                indent.is_started = true;
            }
        }
        self.line_start = self.markdown.len();
        if let Some(heading) = &mut self.heading {
            self.anchors.push(heading.anchor.take());
            self.markdown.push_str(&"######"[..heading.level]);
            // A heading's words cannot start another block, so the space counts as part of the
            // line.
            self.line_start = self.markdown.len();
            self.markdown.push(' ');
        }
    }

    /// Writes a newline to the Markdown, and the indentation that continues the started list items
    /// and quotations.
    fn push_newline(&mut self) {
        self.markdown.push('\n');
        for indent in self.indents.iter().filter(|indent| indent.is_started) {
            for character in indent.marker.chars() {
                self.markdown.push(if character == '>' { '>' } else { ' ' });
            }
        }
    }

    /// Writes the closing marks of the started spans from `depth` inwards.
    fn end_spans_from(&mut self, depth: usize) {
        if self.spans[depth..].iter().any(|span| span.is_started) {
            self.flush_code();
        }
        for span in self.spans[depth..]
            .iter_mut()
            .rev()
            .filter(|span| span.is_started)
        {
            span.is_started = false;
            match &span.kind {
                SpanKind::Link(url) => self.markdown.extend(["](", url, ")"]),
                SpanKind::Style(Style::Title) => self.markdown.push_str("**"),
                SpanKind::Style(Style::Struck) => {
                    self.text.push_str(STRUCK);
                    self.markdown.push_str(STRUCK);
                    self.is_after_struck = true;
                }
            }
        }
    }
}

fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn trim_end(text: &mut String, characters: &[char]) {
    text.truncate(text.trim_end_matches(characters).len());
}

//! Writes plain text and Markdown side by side.
//!
//! Gaps, markers and the start of a span are pending until the next word, so an empty element
//! leaves nothing.

use crate::words::{SOFT_HYPHEN, is_space};
use crate::{MAX_MARKDOWN_BYTES, escape};

/// Unlike emphasis, this changes what a text says, so the plain text has it too.
const STRUCK: &str = "~~";
/// The deepest nesting of blocks, and of spans. Each line repeats its indentation, so deeper ones
/// are flattened.
const MAX_DEPTH: usize = 10;
/// A character reference for the word joiner, which is not shown.
const WORD_JOINER: &str = "&#8288;";

pub struct Content {
    pub text: String,
    pub markdown: String,
}

/// What separates two words, from narrowest to widest.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    #[default]
    None,
    Space,
    /// A line break within a paragraph.
    LineBreak,
    /// A new line, as between list items or table rows.
    Line,
    Paragraph,
}

pub enum Span {
    /// Emphasis or strikethrough, with its delimiter.
    Style(&'static str),
    /// A link, with its escaped destination.
    Link(String),
}

/// An open list item, quotation or footnote.
struct Indent {
    /// What its first line starts with, such as `- ` or `> `.
    marker: String,
    /// Whether that has been written.
    is_started: bool,
}

#[derive(Default)]
pub struct Writer {
    text: String,
    markdown: String,
    /// The widest gap that was asked for since the last word.
    gap: Gap,
    indents: Vec<Indent>,
    /// How many blocks are open beyond the deepest that is written.
    flattened_indents: usize,
    spans: Vec<Span>,
    /// How many of the spans, from the outermost, have been written.
    started_spans: usize,
    flattened_styles: usize,
    /// The position in the Markdown where the words of the current line start.
    line_start: usize,
    /// The level of the open heading.
    heading: Option<usize>,
    in_row: bool,
    /// Where the text of the latest footnote starts in the Markdown, until its first line ends.
    footnote_start: Option<usize>,
}

impl Writer {
    /// Whether the output is over its limit, and so will be discarded.
    pub fn is_full(&self) -> bool {
        self.markdown.len() > MAX_MARKDOWN_BYTES
    }

    pub fn finish(mut self) -> Content {
        self.end_block();
        self.defuse_footnote();
        if !self.markdown.is_empty() {
            self.markdown.push('\n');
        }
        Content {
            text: self.text.trim_matches('\n').trim_end().into(),
            markdown: self.markdown,
        }
    }

    /// Asks for at least this gap before the next word.
    pub fn gap(&mut self, gap: Gap) {
        // A footnote's first word must be on the line of its mark, where it is defused.
        let follows_mark =
            gap == Gap::LineBreak && self.footnote_start == Some(self.markdown.len());
        let is_single_line = self.in_row || self.heading.is_some() || follows_mark;
        let gap = if is_single_line { Gap::Space } else { gap };
        // A paragraph at the start of an item does not widen the gap before that item.
        let starts_item = self.indents.last().is_some_and(|indent| !indent.is_started);
        if !(starts_item && self.gap >= Gap::Line) {
            self.gap = self.gap.max(gap);
        }
    }

    /// Ends the current paragraph or heading, with any spans that HTML left open in it.
    pub fn end_block(&mut self) {
        self.close_spans(0);
        self.flattened_styles = 0;
        self.heading = None;
        self.gap(Gap::Paragraph);
    }

    /// Writes a run of text, with its whitespace collapsed.
    pub fn words(&mut self, text: &str) {
        for (index, word) in text.split(is_space).enumerate() {
            if index > 0 {
                self.gap(Gap::Space);
            }
            for part in word.split(SOFT_HYPHEN).filter(|part| !part.is_empty()) {
                self.flush();
                self.text.push_str(part);
                escape::push_text(part, self.line_start, &mut self.markdown);
            }
        }
    }

    pub fn inline_code(&mut self, code: &str) {
        let code = code.trim_matches(is_space).replace(is_space, " ");
        if code.is_empty() {
            return self.gap(Gap::Space);
        }
        self.flush();
        self.text.push_str(&code);
        // Backticks that touch would be read as one fence.
        if self.markdown.ends_with('`') {
            self.markdown.push(' ');
        }
        let code = if self.in_row {
            code.replace('|', "\\|")
        } else {
            code
        };
        let fence = escape::fence(&code, 1);
        let padding = if fence.len() > 1 { " " } else { "" };
        self.markdown
            .extend([&fence, padding, &code, padding, &fence]);
    }

    pub fn code_block(&mut self, code: &str, language: &str) {
        self.end_block();
        let code = code.trim_end().trim_start_matches('\n');
        if code.is_empty() {
            return;
        }
        self.flush();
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
        self.end_block();
    }

    pub fn rule(&mut self) {
        self.end_block();
        self.flush();
        // Hyphens would merge with the marker of a list item, or be taken for front matter.
        self.markdown.push_str("***");
        self.end_block();
    }

    /// Writes an image, which appears in the Markdown only. The URL is escaped already.
    pub fn image(&mut self, description: &str, url: &str) {
        self.flush();
        self.markdown.push_str("![");
        escape::push_text(description, self.line_start, &mut self.markdown);
        self.markdown.extend(["](", url, ")"]);
    }

    pub fn open_heading(&mut self, level: usize) {
        self.end_block();
        if !self.in_row {
            self.heading = Some(level);
        }
    }

    pub fn open_span(&mut self, span: Span) {
        if matches!(span, Span::Style(_)) && self.spans.len() >= MAX_DEPTH {
            self.flattened_styles += 1;
        } else {
            self.spans.push(span);
        }
    }

    pub fn close_style(&mut self) {
        if self.flattened_styles > 0 {
            self.flattened_styles -= 1;
        } else if let Some(at) = self.spans.iter().rposition(|s| matches!(s, Span::Style(_))) {
            self.close_spans(at);
        }
    }

    pub fn close_link(&mut self) {
        if let Some(at) = self.spans.iter().position(|s| matches!(s, Span::Link(_))) {
            self.close_spans(at);
        }
    }

    /// Closes all but the outermost `kept` spans.
    fn close_spans(&mut self, kept: usize) {
        self.spans.truncate(self.started_spans.max(kept));
        self.started_spans = self.started_spans.min(kept);
        for span in self.spans.drain(kept..).rev() {
            match span {
                Span::Style(STRUCK) => {
                    self.markdown.push_str(STRUCK);
                    self.text.push_str(STRUCK);
                }
                Span::Style(delimiter) => self.markdown.push_str(delimiter),
                Span::Link(url) => self.markdown.extend(["](", &url, ")"]),
            }
        }
    }

    /// Opens a quotation or another block whose first line starts with `marker`.
    pub fn indent(&mut self, marker: String) {
        if self.indents.len() < MAX_DEPTH {
            self.indents.push(Indent {
                marker,
                is_started: false,
            });
        } else {
            self.flattened_indents += 1;
        }
    }

    /// Opens a list item, on the next line if a blank one is not needed.
    pub fn open_item(&mut self, marker: String, follows_item: bool, can_interrupt: bool) {
        let follows_words = self.gap < Gap::Line && !self.indents.is_empty();
        self.end_block();
        if self.indents.len() < MAX_DEPTH && (follows_item || (follows_words && can_interrupt)) {
            self.gap = Gap::Line;
        }
        self.indent(marker);
    }

    /// Closes the innermost item, quotation or footnote. Returns whether its marker was written.
    pub fn outdent(&mut self) -> bool {
        let was_written = if self.flattened_indents > 0 {
            self.flattened_indents -= 1;
            false
        } else {
            self.indents.pop().is_some_and(|indent| indent.is_started)
        };
        self.end_block();
        was_written
    }

    pub fn footnote_mark(&mut self, number: &str) {
        self.flush();
        self.text.extend(["[", number, "]"]);
        self.open_bracket();
        self.markdown.extend(["^", number, "]"]);
    }

    /// Opens a footnote. Its blocks come after a blank line, where a reader that does not know
    /// footnotes takes them for indented code, and so for text.
    pub fn open_footnote(&mut self, number: &str) {
        self.end_block();
        self.footnote_mark(number);
        self.markdown.push(':');
        self.indent("    ".into());
        if let Some(indent) = self.indents.last_mut() {
            indent.is_started = true;
        }
        self.end_block();
    }

    /// Puts the paragraph that starts a footnote on the line of its mark.
    pub fn join_footnote(&mut self) {
        self.gap = Gap::Space;
        self.line_start = self.markdown.len();
        self.footnote_start = Some(self.markdown.len());
    }

    /// A reader that does not know footnotes takes `[^1]: javascript:run()` for the definition of a
    /// link. With an unseen character before it, the word has no scheme.
    fn defuse_footnote(&mut self) {
        let Some(start) = self.footnote_start.take() else {
            return;
        };
        let word = self.markdown[start..].split(' ').nth(1).unwrap_or_default();
        let may_have_scheme = word.starts_with(|first: char| first.is_ascii_alphabetic())
            && word.trim_end_matches(':').contains(':');
        if may_have_scheme {
            self.markdown.insert_str(start + 1, WORD_JOINER);
        }
    }

    pub fn open_row(&mut self) {
        self.gap(Gap::Line);
        self.flush();
        self.markdown.push('|');
        self.in_row = true;
    }

    pub fn close_cell(&mut self) {
        self.close_spans(0);
        self.markdown.push_str(" |");
        self.text.push('\t');
    }

    /// Closes a row. The cells of an `underline` make it the table's header.
    pub fn close_row(&mut self, underline: Option<&str>) {
        self.in_row = false;
        if let Some(underline) = underline {
            self.push_newline();
            self.markdown.extend(["|", underline]);
        }
    }

    /// Writes all that was waiting for a word: the gap, markers, and the starts of spans.
    fn flush(&mut self) {
        let gap = std::mem::take(&mut self.gap);
        if gap >= Gap::LineBreak || self.markdown.is_empty() {
            self.start_line(gap);
        } else if gap == Gap::Space {
            self.markdown.push(' ');
            if !self.text.is_empty() && !self.text.ends_with([' ', '\t', '\n']) {
                self.text.push(' ');
            }
        }
        while let Some(span) = self.spans.get(self.started_spans) {
            match span {
                Span::Style(STRUCK) => {
                    self.markdown.push_str(STRUCK);
                    self.text.push_str(STRUCK);
                }
                Span::Style(delimiter) => self.markdown.push_str(delimiter),
                Span::Link(_) => self.open_bracket(),
            }
            self.started_spans += 1;
        }
    }

    fn open_bracket(&mut self) {
        // A `!` before the `[` would start an image.
        if self.markdown.ends_with('!') {
            self.markdown.insert(self.markdown.len() - 1, '\\');
        }
        self.markdown.push('[');
    }

    /// Ends the current line with `gap`, and writes the markers with which the next one starts.
    fn start_line(&mut self, gap: Gap) {
        self.defuse_footnote();
        trim_end(&mut self.text, &[' ', '\t', '\n']);
        self.text.push('\n');
        if !self.markdown.is_empty() {
            if gap == Gap::LineBreak {
                self.markdown.push_str("  ");
            } else if gap == Gap::Paragraph {
                self.push_newline();
                trim_end(&mut self.markdown, &[' ']);
            }
            self.push_newline();
        }
        for indent in self.indents.iter_mut().filter(|indent| !indent.is_started) {
            self.markdown.push_str(&indent.marker);
            indent.is_started = true;
        }
        if let Some(level) = self.heading {
            self.markdown.push_str(&"######"[..level]);
        }
        self.line_start = self.markdown.len();
        // A heading's words cannot start another block, so this space counts as part of the line.
        if self.heading.is_some() {
            self.markdown.push(' ');
        }
    }

    /// Writes a newline to the Markdown, and the indentation that continues the started blocks.
    fn push_newline(&mut self) {
        self.markdown.push('\n');
        for indent in self.indents.iter().filter(|indent| indent.is_started) {
            let blanked = indent
                .marker
                .chars()
                .map(|c| if c == '>' { c } else { ' ' });
            self.markdown.extend(blanked);
        }
    }
}

fn trim_end(text: &mut String, characters: &[char]) {
    text.truncate(text.trim_end_matches(characters).len());
}

//! Writes plain text and Markdown side by side.
//!
//! Gaps, list markers and the start of a link are pending until the next word, so an empty element
//! leaves nothing.

use super::escape;

/// The deepest nesting of lists and quotations. Each line repeats its indentation, so deeper ones
/// are flattened.
const MAX_INDENTS: usize = 10;
/// The most Markdown for one page. Absolute links and indentation can make it many times larger
/// than the page.
const MAX_BYTES: usize = 24 << 20;
/// The most digits that CommonMark allows in the number of a list item.
const MAX_LIST_NUMBER_DIGITS: usize = 9;
const SOFT_HYPHEN: char = '\u{ad}';

/// A page's main content.
pub struct Content {
    pub text: String,
    pub markdown: String,
}

/// What separates two words, from narrowest to widest.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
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

/// An open list item or quotation.
struct Indent {
    /// What its first line starts with, such as `- ` or `> `.
    marker: String,
    /// Whether that has been written.
    is_started: bool,
}

/// An open link.
struct Link {
    /// Its destination, escaped.
    url: String,
    /// Whether a `[` has been written that still needs its `](url)`.
    is_started: bool,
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
    /// The level of the open heading.
    heading: Option<usize>,
    in_table_row: bool,
    link: Option<Link>,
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
        }
    }

    /// Clears the plain text, so that what has been written so far is in the Markdown only.
    pub fn clear_text(&mut self) {
        self.text.clear();
    }

    /// Asks for at least this gap before the next word. Two line breaks make a paragraph.
    pub fn gap(&mut self, gap: Gap) {
        let gap = if self.is_single_line() {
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
        self.flush_pending();
        self.text.push_str(word);
        // A final `&` was left unescaped, but with this word it could form a character reference.
        if self.markdown.ends_with('&') {
            self.markdown.push_str("amp;");
        }
        let line = &self.markdown.as_bytes()[self.line_start..];
        let starts_line =
            line.len() <= MAX_LIST_NUMBER_DIGITS && line.iter().all(u8::is_ascii_digit);
        escape::push_text(word, starts_line, &mut self.markdown);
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
            let touches_delimiter = self.markdown.ends_with(['*', '_']);
            let delimiter = if touches_delimiter { "" } else { delimiter };
            self.markdown.push_str(delimiter);
            self.words(emphasised);
            self.markdown.push_str(delimiter);
        }
        self.words(after);
    }

    pub fn inline_code(&mut self, code: &str) {
        if code.starts_with(char::is_whitespace) {
            self.gap(Gap::Space);
        }
        let words = collapse_whitespace(code);
        if !words.is_empty() {
            let starts_link = self.link.as_ref().is_some_and(|link| !link.is_started);
            let continues_span =
                !self.pending_code.is_empty() && self.pending_gap == Gap::None && !starts_link;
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
        self.flush_pending_outside_link();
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
        escape::push_text(&collapse_whitespace(alt), false, &mut self.markdown);
        self.markdown.extend(["](", &escape::url(url), ")"]);
    }

    /// Opens a link. Links do not nest, so this returns false if one is open already.
    pub fn open_link(&mut self, url: &str) -> bool {
        self.url_bytes += url.len();
        if self.link.is_some() {
            return false;
        }
        self.link = Some(Link {
            url: escape::url(url),
            is_started: false,
        });
        true
    }

    pub fn close_link(&mut self) {
        self.end_link_text();
        self.link = None;
    }

    /// Opens a heading of the given level, or with `None` closes it.
    pub fn set_heading(&mut self, level: Option<usize>) {
        // While a heading is open, every gap is a space.
        self.heading = None;
        self.gap(Gap::Paragraph);
        self.heading = level;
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
        self.flush_pending_outside_link();
        self.markdown.push_str("| ");
        self.in_table_row = true;
    }

    /// Closes a table cell, and then opens the next or closes the row.
    pub fn close_cell(&mut self, is_last: bool) {
        self.flush_code();
        self.end_link_text();
        self.pending_gap = Gap::None;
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

    /// Writes all that was waiting for a word: inline code, the gap, markers, and a link's `[`.
    fn flush_pending(&mut self) {
        self.flush_code();
        let gap = std::mem::take(&mut self.pending_gap);
        if gap >= Gap::LineBreak || self.markdown.is_empty() {
            self.start_line(gap);
        } else if gap == Gap::Space {
            if !self.markdown.ends_with(' ') {
                self.markdown.push(' ');
            }
            if !self.text.ends_with([' ', '\t', '\n']) {
                self.text.push(' ');
            }
        }

        if let Some(link) = &mut self.link
            && !link.is_started
        {
            link.is_started = true;
            // A `!` before the `[` would turn the link into an image.
            if self.markdown.ends_with('!') {
                self.markdown.insert(self.markdown.len() - 1, '\\');
            }
            self.markdown.push('[');
        }
    }

    /// Does as [`Self::flush_pending`], before syntax that cannot be inside a link's text.
    fn flush_pending_outside_link(&mut self) {
        self.end_link_text();
        let link = self.link.take();
        self.flush_pending();
        self.link = link;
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
        self.end_link_text();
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

        for indent in &mut self.indents {
            if !indent.is_started {
                self.markdown.push_str(&indent.marker);
                indent.is_started = true;
            }
        }
        self.line_start = self.markdown.len();
        if let Some(level) = self.heading {
            self.markdown.push_str(&"######"[..level]);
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

    /// Writes the `](url)` of a started link. If the link stays open, it starts again with its next
    /// word.
    fn end_link_text(&mut self) {
        if !self.link.as_ref().is_some_and(|link| link.is_started) {
            return;
        }
        self.flush_code();
        if let Some(link) = &mut self.link {
            link.is_started = false;
            self.markdown.extend(["](", &link.url, ")"]);
        }
    }
}

fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn trim_end(text: &mut String, characters: &[char]) {
    text.truncate(text.trim_end_matches(characters).len());
}

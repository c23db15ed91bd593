//! Writes plain text and Markdown side by side.
//!
//! Gaps, list markers and the start of a link wait for the next word, so an empty element leaves nothing.

use super::{Content, escape};

/// Each line repeats its indentation, so deeper lists and quotations are flattened.
const MAX_INDENTS: usize = 10;
/// Absolute links and indentation can make the Markdown many times larger than the page.
const MAX_BYTES: usize = 24 << 20;

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Gap {
    #[default]
    None,
    Space,
    /// Within a paragraph.
    Break,
    /// Between items or rows.
    Line,
    Paragraph,
}

struct Indent {
    marker: String,
    is_begun: bool,
}

#[derive(Default)]
pub struct Writer {
    text: String,
    markdown: String,
    gap: Gap,
    indents: Vec<Indent>,
    /// Where the words of the current line of Markdown start.
    line_start: usize,
    heading: Option<usize>,
    in_row: bool,
    /// The destination, and whether the link's `[` has been written.
    link: Option<(String, bool)>,
    /// Of all links, since one without words costs time but adds no Markdown.
    url_bytes: usize,
    /// Code waits too, because two spans cannot touch.
    code: String,
}

impl Writer {
    pub fn is_full(&self) -> bool {
        self.markdown.len().max(self.url_bytes) > MAX_BYTES
    }

    pub fn finish(mut self) -> Content {
        self.end_code();
        self.markdown
            .extend((!self.markdown.is_empty()).then_some('\n'));
        Content {
            text: self.text.trim().into(),
            markdown: self.markdown,
        }
    }

    /// What has been written so far stays in the Markdown only.
    pub fn forget_text(&mut self) {
        self.text.clear();
    }

    pub fn is_one_line(&self) -> bool {
        self.heading.is_some() || self.in_row
    }

    pub fn gap(&mut self, gap: Gap) {
        let starts_item = self.indents.last().is_some_and(|indent| !indent.is_begun);
        let gap = match (self.gap, gap) {
            _ if self.is_one_line() => Gap::Space,
            (Gap::Break, Gap::Break) => Gap::Paragraph,
            _ => gap,
        };
        if gap > self.gap && !(starts_item && self.gap >= Gap::Line) {
            self.gap = gap;
        }
    }

    pub fn words(&mut self, text: &str) {
        for (index, word) in text
            .split(|it: char| it <= ' ' || it.is_whitespace())
            .enumerate()
        {
            if index > 0 {
                self.gap(Gap::Space);
            }
            if !word.is_empty() {
                let word = if word.contains('\u{ad}') {
                    &word.replace('\u{ad}', "")
                } else {
                    word
                };
                self.begin();
                self.text.push_str(word);
                // What the last word could not know would follow it.
                if self.markdown.ends_with('&') {
                    self.markdown.push_str("amp;");
                }
                let line = &self.markdown.as_bytes()[self.line_start..];
                let starts_line = line.len() < 10 && line.iter().all(u8::is_ascii_digit);
                escape::word(word, starts_line, &mut self.markdown);
            }
        }
    }

    /// The marks go around the first and last letters, the only place where they are sure to be read as marks.
    pub fn emphasis(&mut self, text: &str, mark: &str) {
        let rest = text.trim_start_matches(|it: char| !it.is_alphanumeric());
        let core = rest.trim_end_matches(|it: char| !it.is_alphanumeric());
        self.words(&text[..text.len() - rest.len()]);
        if !core.is_empty() {
            self.begin();
            let mark = if self.markdown.ends_with(['*', '_']) {
                ""
            } else {
                mark
            };
            self.markdown.push_str(mark);
            self.words(core);
            self.markdown.push_str(mark);
        }
        self.words(&rest[core.len()..]);
    }

    pub fn inline_code(&mut self, code: &str) {
        if code.starts_with(char::is_whitespace) {
            self.gap(Gap::Space);
        }
        let words = code.split_whitespace().collect::<Vec<_>>().join(" ");
        if !words.is_empty() {
            if self.code.is_empty() || self.gap > Gap::None || matches!(self.link, Some((_, false)))
            {
                self.begin();
            }
            self.text.push_str(&words);
            self.code.push_str(&if self.in_row {
                words.replace('|', "\\|")
            } else {
                words
            });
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
        self.end_link();
        let link = self.link.take();
        self.begin();
        self.text.push_str(code);
        let fence = escape::fence(code, 3);
        self.markdown.extend([&fence, language]);
        for line in code.lines().chain([&*fence]) {
            if self.is_full() {
                break;
            }
            self.new_line();
            self.markdown.push_str(line);
        }
        (self.link, self.gap) = (link, Gap::Paragraph);
    }

    pub fn image(&mut self, alt: &str, url: &str) {
        self.begin();
        self.markdown.push_str("![");
        escape::word(
            &alt.split_whitespace().collect::<Vec<_>>().join(" "),
            false,
            &mut self.markdown,
        );
        self.markdown.extend(["](", &escape::url(url), ")"]);
    }

    /// Links do not nest: false if one is open already.
    pub fn open_link(&mut self, url: &str) -> bool {
        self.url_bytes += url.len();
        let is_free = self.link.is_none();
        self.link.get_or_insert_with(|| (escape::url(url), false));
        is_free
    }

    pub fn close_link(&mut self) {
        self.end_link();
        self.link = None;
    }

    pub fn set_heading(&mut self, level: Option<usize>) {
        self.heading = None;
        self.gap(Gap::Paragraph);
        self.heading = level;
    }

    /// Starts a list item or a quotation. False if it is too deep.
    pub fn indent(&mut self, marker: String) -> bool {
        let has_room = self.indents.len() < MAX_INDENTS;
        self.indents.extend(has_room.then_some(Indent {
            marker,
            is_begun: false,
        }));
        has_room
    }

    pub fn outdent(&mut self) {
        self.indents.pop();
    }

    pub fn open_row(&mut self) {
        self.gap(Gap::Line);
        self.end_link();
        let link = self.link.take();
        self.begin();
        self.markdown.push_str("| ");
        (self.link, self.in_row) = (link, true);
    }

    pub fn close_cell(&mut self, is_last: bool) {
        self.end_code();
        self.end_link();
        self.gap = Gap::None;
        self.markdown.push_str(if is_last { " |" } else { " | " });
        self.text.extend((!is_last).then_some('\t'));
        self.in_row = !is_last;
    }

    pub fn underline_header(&mut self, columns: usize) {
        self.new_line();
        self.markdown.extend(["|", &" --- |".repeat(columns)]);
    }

    /// Writes all that was waiting for a word.
    fn begin(&mut self) {
        self.end_code();
        let gap = std::mem::take(&mut self.gap);
        if gap >= Gap::Break || self.markdown.is_empty() {
            self.begin_line(gap);
        } else if gap == Gap::Space {
            self.markdown
                .extend((!self.markdown.ends_with(' ')).then_some(' '));
            self.text
                .extend((!self.text.ends_with([' ', '\t', '\n'])).then_some(' '));
        }
        if let Some((_, is_written @ false)) = &mut self.link {
            *is_written = true;
            // It would turn the link into an image.
            if self.markdown.ends_with('!') {
                self.markdown.insert(self.markdown.len() - 1, '\\');
            }
            self.markdown.push('[');
        }
    }

    fn begin_line(&mut self, gap: Gap) {
        self.end_link();
        self.text
            .truncate(self.text.trim_end_matches([' ', '\t', '\n']).len());
        self.text.push('\n');
        if !self.markdown.is_empty() {
            self.markdown
                .push_str(if gap == Gap::Break { "  " } else { "" });
            if gap == Gap::Paragraph {
                self.new_line();
                self.markdown
                    .truncate(self.markdown.trim_end_matches(' ').len());
            }
            self.new_line();
        }
        for indent in self.indents.iter_mut().filter(|indent| !indent.is_begun) {
            self.markdown.push_str(&indent.marker);
            indent.is_begun = true;
        }
        if let Some(level) = self.heading {
            self.markdown.extend([&"######"[..level], " "]);
        }
        // A heading's words cannot start another block.
        self.line_start = self.markdown.len() - usize::from(self.heading.is_some());
    }

    fn new_line(&mut self) {
        self.markdown.push('\n');
        for Indent { marker, .. } in self.indents.iter().filter(|indent| indent.is_begun) {
            self.markdown
                .extend(marker.chars().map(|it| if it == '>' { it } else { ' ' }));
        }
    }

    /// A link that goes on after this starts again with its next word.
    fn end_link(&mut self) {
        if matches!(self.link, Some((_, true))) {
            self.end_code();
        }
        if let Some((url, is_written @ true)) = &mut self.link {
            *is_written = false;
            self.markdown.extend(["](", url, ")"]);
        }
    }

    fn end_code(&mut self) {
        if !self.code.is_empty() {
            let fence = escape::fence(&self.code, 1);
            let padding = if fence.len() > 1 { " " } else { "" };
            self.markdown
                .extend([&fence, padding, &self.code, padding, &fence]);
            self.code.clear();
        }
    }
}

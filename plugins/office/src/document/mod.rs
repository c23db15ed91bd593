//! What every format is read into.
//!
//! A few bytes of a file can ask for a great deal, as a repeated cell does. So whatever is added
//! is charged to the document, which takes nothing more once it is full.

mod block;
mod slide;
mod table;
mod text;

use std::collections::HashMap;

use crawlhost_markdown::Words;

pub use self::block::{Block, Blocks, Marker, Role};
pub use self::slide::Slide;
pub use self::table::{Row, Table};
pub use self::text::{Run, Script, Style, Text};
use crate::properties::Properties;

const MAX_TEXT_BYTES: usize = 8 << 20;
/// The most runs of text, list items, quotations, tables and notes. Each takes far more memory than
/// its text.
const MAX_PIECES: usize = 500_000;
const MAX_LINK_TEXT_BYTES: usize = 200;
const MAX_URL_BYTES: usize = 8 << 10;

pub struct Link {
    pub url: String,
    /// The start of what leads to it.
    pub text: Words,
}

#[derive(Default)]
pub struct Document {
    pub properties: Properties,
    pub body: Blocks,
    /// Footnotes and endnotes, in the order of their marks.
    pub notes: Vec<Blocks>,
    url: String,
    links: Vec<Link>,
    link_indexes: HashMap<String, u32>,
    /// The link whose text is still being read. Only the first that leads to a URL gives its text.
    new_link: Option<u32>,
    bytes: usize,
    pieces: usize,
}

impl Document {
    pub fn new(url: String) -> Self {
        Self {
            url,
            ..Self::default()
        }
    }

    pub fn is_full(&self) -> bool {
        self.bytes > MAX_TEXT_BYTES || self.pieces > MAX_PIECES
    }

    pub fn problem(&self) -> Option<String> {
        if self.bytes > MAX_TEXT_BYTES {
            let limit = MAX_TEXT_BYTES >> 20;
            return Some(format!("the text is over {limit} MiB, and was cut"));
        }
        self.is_full()
            .then(|| format!("the text has over {MAX_PIECES} cells or runs, and was cut"))
    }

    /// Returns whether there was room.
    fn charge(&mut self, bytes: usize, pieces: usize) -> bool {
        self.bytes = self.bytes.saturating_add(bytes);
        self.pieces = self.pieces.saturating_add(pieces);
        !self.is_full()
    }

    /// Appends to a text. Only `\n` breaks a line.
    pub fn write(&mut self, text: &mut Text, addition: &str, style: Style) {
        if addition.is_empty() || self.is_full() {
            return;
        }
        let kept = addition.floor_char_boundary(MAX_TEXT_BYTES - self.bytes);
        let starts_run = text.push(&addition[..kept], style);
        self.charge(addition.len(), starts_run.into());
        if let Some(index) = style.link.filter(|_| style.link == self.new_link) {
            let words = &mut self.links[index as usize].text;
            let room = MAX_LINK_TEXT_BYTES.saturating_sub(words.position());
            words.push(&addition[..addition.floor_char_boundary(room)]);
        }
    }

    pub fn plain_text(&mut self, addition: &str) -> Text {
        let mut text = Text::default();
        self.write(&mut text, addition, Style::default());
        text
    }

    /// Copies a text, if there is room.
    pub fn repeat(&mut self, text: &Text) -> Option<Text> {
        let bytes = text.runs().iter().map(|run| run.text.len()).sum();
        self.charge(bytes, text.runs().len()).then(|| text.clone())
    }

    /// Registers a link, for [`Style::link`]. There is none for a place in the document itself, or
    /// for a scheme that may run something or name a local file.
    pub fn link(&mut self, href: &str) -> Option<u32> {
        let href = href.trim();
        if href.is_empty() || href.starts_with('#') || href.len() > MAX_URL_BYTES || self.is_full()
        {
            return None;
        }
        let url = crawlhost_href::absolute(&self.url, href);
        let scheme = url.split(':').next()?;
        if !matches!(scheme, "http" | "https" | "ftp" | "mailto" | "tel") {
            return None;
        }
        self.new_link = None;
        if let Some(&index) = self.link_indexes.get(&url) {
            return Some(index);
        }
        self.charge(url.len(), 1);
        let index = self.links.len() as u32;
        self.link_indexes.insert(url.clone(), index);
        self.links.push(Link {
            url,
            text: Words::default(),
        });
        self.new_link = Some(index);
        Some(index)
    }

    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// Adds a note that is empty so far, and returns its index.
    pub fn add_note(&mut self) -> Option<usize> {
        self.charge(0, 1).then(|| {
            self.notes.push(Blocks::default());
            self.notes.len() - 1
        })
    }

    /// Appends the mark of a note. The label is shown instead if the note stays empty.
    pub fn write_mark(&mut self, text: &mut Text, note: usize, label: &str) {
        if self.charge(label.len(), 1) {
            text.push_mark(note as u32, label);
        }
    }

    /// The index of the note that a run is the mark of, unless that note is empty.
    pub fn note_of(&self, run: &Run) -> Option<usize> {
        let index = run.note? as usize;
        (!self.notes[index].is_empty()).then_some(index)
    }

    /// The title in the file's properties, or else a heading that starts it.
    pub fn title(&self) -> Option<String> {
        let heading = || match self.body.iter().next()? {
            Block::Paragraph(Role::Heading(1), text) => Some(text.to_line()),
            _ => None,
        };
        self.properties.title.clone().or_else(heading)
    }
}

//! Collects a feed's entries from XML events.

use crawlhost_sdk::Output;
use crawlhost_xml::{Element, Event};

use crate::record::{Field, MAX_URL_BYTES, Record};
use crate::text;

/// The field whose text is being read.
struct OpenField {
    field: Field,
    /// The depth of the field's element.
    depth: usize,
    is_html: bool,
    text: String,
}

impl OpenField {
    fn new(field: Field, element: &Element) -> Self {
        // RSS bodies are HTML. In Atom, and in titles, only what says so is.
        let is_html = match element.attribute("type") {
            Some(kind) => matches!(kind.as_str(), "html" | "text/html"),
            None => matches!(element.name(), "description" | "encoded"),
        };
        Self {
            field,
            depth: element.depth,
            is_html,
            // An Atom link has its address in an attribute, and an RSS link in its text.
            text: element.attribute("href").unwrap_or_default(),
        }
    }
}

/// An `xml:base` that is in force.
struct Base {
    /// The depth of the element that has the attribute.
    depth: usize,
    /// The value, resolved against the enclosing base.
    url: String,
}

/// Reads a feed, and adds each entry's link as the entry ends.
#[derive(Default)]
pub struct Reader {
    root_name: String,
    feed: Record,
    /// The entry being read.
    entry: Option<Record>,
    open_field: Option<OpenField>,
    /// The bases in force, outermost first.
    bases: Vec<Base>,
    /// The words of the entries that have ended.
    entry_words: String,
    entry_count: usize,
}

impl Reader {
    pub fn visit(&mut self, event: Event, out: &mut Output) {
        match (event, &mut self.open_field) {
            (Event::Text(text), Some(open)) => open.text.push_str(text),
            (Event::Text(_), None) => {}
            // An element inside a field is inline XHTML.
            (Event::Start(inner) | Event::End(inner), Some(open)) if inner.depth > open.depth => {
                if text::is_block(inner.name()) {
                    open.text.push(text::BLOCK_BREAK);
                }
            }
            (Event::Start(element), _) => self.start_element(element),
            (Event::End(element), _) => self.end_element(element, out),
        }
    }

    /// Whether the root element was that of an RSS or Atom document.
    pub fn is_feed(&self) -> bool {
        matches!(self.root_name.as_str(), "rss" | "RDF" | "feed" | "entry")
    }

    /// Outputs the feed's own link, its title and all words. Returns the number of entries.
    pub fn finish(self, out: &mut Output) -> usize {
        self.feed.add_link(out);
        out.set_title(self.feed.get(Field::Title));
        let mut words = String::new();
        self.feed.append_words(&mut words);
        words.push_str(&self.entry_words);
        out.set_words(words.trim_ascii_end());
        self.entry_count
    }

    fn start_element(&mut self, element: &Element) {
        if element.depth == 0 {
            self.root_name = element.name().into();
        }
        self.push_base(element);
        match (element.name(), element.depth) {
            ("item" | "entry", ..=2) if self.entry.is_none() => {
                self.entry = Some(Record::new(element));
            }
            ("feed", 0) | ("channel", 1) => self.feed = Record::new(element),
            _ => {
                let record = self.entry.as_ref().unwrap_or(&self.feed);
                if element.depth == record.depth + 1
                    && let Some(field) = record.field_of(element)
                {
                    self.open_field = Some(OpenField::new(field, element));
                }
            }
        }
    }

    fn end_element(&mut self, element: &Element, out: &mut Output) {
        if let Some(open) = self.open_field.take() {
            let value = self.value_of(&open);
            let record = self.entry.as_mut().unwrap_or(&mut self.feed);
            record.set_if_absent(open.field, value);
        } else if let Some(entry) = self.entry.take_if(|entry| entry.depth == element.depth) {
            entry.append_words(&mut self.entry_words);
            entry.add_link(out);
            self.entry_count += 1;
        }
        self.bases.pop_if(|base| base.depth == element.depth);
    }

    /// Cleans up the text of a field that has ended.
    fn value_of(&self, open: &OpenField) -> String {
        let trimmed = open.text.trim();
        match open.field {
            Field::Title => text::to_plain(&open.text, open.is_html).replace('\n', " "),
            Field::Summary | Field::Content => text::to_plain(&open.text, open.is_html),
            Field::Link if !trimmed.is_empty() => self.resolve(trimmed),
            // Many feeds leave out `isPermaLink="false"`.
            Field::Permalink if !trimmed.starts_with("http") => String::new(),
            _ => trimmed.into(),
        }
    }

    /// Puts the element's `xml:base` in force, if it has one of a usable length.
    fn push_base(&mut self, element: &Element) {
        let Some(href) = element.attribute("xml:base") else {
            return;
        };
        let url = self.resolve(&href);
        if url.len() <= MAX_URL_BYTES {
            let depth = element.depth;
            self.bases.push(Base { depth, url });
        }
    }

    /// Resolves a reference against the innermost base.
    fn resolve(&self, href: &str) -> String {
        let base = self.bases.last().map_or("", |base| &base.url);
        crawlhost_href::join(base, href)
    }
}

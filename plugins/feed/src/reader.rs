//! Gathers a feed's entries from XML events. RSS and Atom differ only in the names of things.

use crawlhost_sdk::{Kind, Output};
use crawlhost_xml::{Element, Event};

use crate::{date, text};

const MAX_LINK_TEXT_BYTES: usize = 256;
/// Well above the host's limit on a URL.
const MAX_URL_BYTES: usize = 8_192;

#[derive(Clone, Copy)]
enum Field {
    Title,
    Link,
    /// An identifier that is also the entry's address.
    Permalink,
    Updated,
    Published,
    Summary,
    Content,
}

/// An entry, or the feed itself.
#[derive(Default)]
struct Record {
    depth: usize,
    /// That of its own fields, as against those of extensions such as `media:title`.
    prefix: String,
    /// By [`Field`]. The first value of each counts.
    values: [String; 7],
}

impl Record {
    fn new(element: &Element) -> Self {
        Self {
            depth: element.depth,
            prefix: element.prefix().into(),
            ..Self::default()
        }
    }

    fn get(&self, field: Field) -> &str {
        &self.values[field as usize]
    }

    fn either(&self, first: Field, second: Field) -> Option<&str> {
        [self.get(first), self.get(second)]
            .into_iter()
            .find(|value| !value.is_empty())
    }

    fn field_of(&self, child: &Element) -> Option<Field> {
        let is_own = child.prefix() == self.prefix;
        Some(match child.name() {
            "title" if is_own => Field::Title,
            "link" if child.attribute("rel").is_none_or(|rel| rel == "alternate") => Field::Link,
            "guid"
                if child
                    .attribute("isPermaLink")
                    .is_none_or(|it| it.eq_ignore_ascii_case("true")) =>
            {
                Field::Permalink
            }
            "updated" | "modified" => Field::Updated,
            "pubDate" | "published" | "issued" | "date" => Field::Published,
            "description" | "summary" | "subtitle" if is_own => Field::Summary,
            "content" if is_own => Field::Content,
            "encoded" => Field::Content,
            _ => return None,
        })
    }

    fn send(&self, words: &mut String, out: &mut Output) {
        let title = self.get(Field::Title);
        for lines in [
            title,
            self.either(Field::Content, Field::Summary)
                .unwrap_or_default(),
        ] {
            if !lines.is_empty() {
                words.extend([lines, "\n"]);
            }
        }
        if let Some(href) = self
            .either(Field::Link, Field::Permalink)
            .filter(|href| href.len() <= MAX_URL_BYTES)
        {
            let mut link = out.add_link(Kind::Page, href);
            link.text(&title[..title.floor_char_boundary(MAX_LINK_TEXT_BYTES)]);
            if let Some(date) = self
                .either(Field::Updated, Field::Published)
                .and_then(date::to_w3c)
            {
                link.attribute("lastmod", &date);
            }
        }
    }
}

/// The field being read.
struct Capture {
    field: Field,
    depth: usize,
    is_html: bool,
    text: String,
}

#[derive(Default)]
pub struct Reader {
    pub root: String,
    feed: Record,
    entry: Option<Record>,
    capture: Option<Capture>,
    /// Each `xml:base` in force, resolved against the one before, with the depth of its element.
    bases: Vec<(usize, String)>,
    words: String,
    entries: usize,
}

impl Reader {
    pub fn visit(&mut self, event: Event, out: &mut Output) {
        match (event, &mut self.capture) {
            (Event::Text(text), Some(capture)) => capture.text.push_str(text),
            (Event::Text(_), None) => {}
            (Event::Start(inner) | Event::End(inner), Some(capture))
                if inner.depth > capture.depth =>
            {
                if text::is_block(inner.name()) {
                    capture.text.push(text::BREAK);
                }
            }
            (Event::Start(element), _) => self.start(element),
            (Event::End(element), _) => self.end(element, out),
        }
    }

    /// Sends what belongs to the feed as a whole, and gives the number of entries.
    pub fn finish(self, out: &mut Output) -> usize {
        let mut words = String::new();
        self.feed.send(&mut words, out);
        out.set_title(self.feed.get(Field::Title));
        out.set_words((words + &self.words).trim_ascii_end());
        self.entries
    }

    fn start(&mut self, element: &Element) {
        if element.depth == 0 {
            self.root = element.name().into();
        }
        if let Some(base) = element
            .attribute("xml:base")
            .map(|base| self.resolve(&base))
            && base.len() <= MAX_URL_BYTES
        {
            self.bases.push((element.depth, base));
        }
        match (element.name(), element.depth) {
            ("item" | "entry", ..=2) if self.entry.is_none() => {
                self.entry = Some(Record::new(element))
            }
            ("feed", 0) | ("channel", 1) => self.feed = Record::new(element),
            _ => {
                let record = self.entry.as_ref().unwrap_or(&self.feed);
                if element.depth == record.depth + 1
                    && let Some(field) = record.field_of(element)
                {
                    // RSS bodies are HTML. In Atom, and in titles, only what says so is.
                    let is_html = match element.attribute("type") {
                        Some(kind) => matches!(kind.as_str(), "html" | "text/html"),
                        None => matches!(element.name(), "description" | "encoded"),
                    };
                    let text = element.attribute("href").unwrap_or_default();
                    self.capture = Some(Capture {
                        field,
                        depth: element.depth,
                        is_html,
                        text,
                    });
                }
            }
        }
    }

    fn end(&mut self, element: &Element, out: &mut Output) {
        if let Some(Capture {
            field,
            is_html,
            text,
            ..
        }) = self.capture.take()
        {
            let value = match field {
                Field::Title => text::plain(&text, is_html).replace('\n', " "),
                Field::Summary | Field::Content => text::plain(&text, is_html),
                Field::Link if !text.trim().is_empty() => self.resolve(text.trim()),
                // Many feeds leave out `isPermaLink="false"`.
                Field::Permalink if !text.trim().starts_with("http") => String::new(),
                _ => text.trim().into(),
            };
            let slot = &mut self.entry.as_mut().unwrap_or(&mut self.feed).values[field as usize];
            if slot.is_empty() {
                *slot = value;
            }
        } else if let Some(entry) = self.entry.take_if(|entry| entry.depth == element.depth) {
            entry.send(&mut self.words, out);
            self.entries += 1;
        }
        self.bases.pop_if(|(depth, _)| *depth == element.depth);
    }

    fn resolve(&self, href: &str) -> String {
        crawlhost_href::join(self.bases.last().map_or("", |(_, base)| base), href)
    }
}

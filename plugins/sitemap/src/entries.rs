//! Turns the text of a sitemap into links.

use crawlhost_sdk::{Kind, Output};
use crawlhost_xml::{self as xml, Element, Event};

/// The children of an entry that are read: its address, then those that become attributes.
const FIELDS: [&str; 4] = ["loc", "lastmod", "priority", "changefreq"];
/// The limit on a value. No valid one is longer, and the host would refuse such a URL.
const MAX_VALUE_BYTES: usize = 8_192;

/// The result of reading a sitemap.
pub struct Summary {
    /// The number of links added.
    pub count: usize,
    /// What stopped the reading, if anything did.
    pub error: Option<String>,
}

/// Adds a link for each entry of an XML or text sitemap.
pub fn read(text: &str, out: &mut Output) -> Summary {
    if is_xml(text) {
        read_xml(text, out)
    } else {
        read_list(text, out)
    }
}

pub fn is_xml(text: &str) -> bool {
    text.trim_ascii_start().starts_with('<')
}

/// Whether the first line that is neither blank nor a comment is a URL.
pub fn starts_with_url(text: &str) -> bool {
    lines(text).next().is_some_and(is_url)
}

/// The lines of a text sitemap that are neither blank nor comments.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r'])
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn is_url(line: &str) -> bool {
    ["http://", "https://"].iter().any(|scheme| {
        line.get(..scheme.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    })
}

fn read_list(text: &str, out: &mut Output) -> Summary {
    let mut count = 0;
    for url in lines(text).filter(|line| is_url(line) && line.len() <= MAX_VALUE_BYTES) {
        out.add_link(Kind::Page, url);
        count += 1;
    }
    let has_only_other_text = count == 0 && lines(text).next().is_some();
    let error = has_only_other_text.then(|| "it is neither XML nor a list of URLs".into());
    Summary { count, error }
}

fn read_xml(text: &str, out: &mut Output) -> Summary {
    let mut reader = XmlReader::default();
    let result = xml::read(text, |event| reader.visit(event, out));
    Summary {
        count: reader.count,
        error: reader.root_error.or(result.err()),
    }
}

/// Collects the entries of an XML sitemap from its events.
#[derive(Default)]
struct XmlReader {
    /// The number of links added.
    count: usize,
    /// Set if the root is not that of a sitemap. No link is added then.
    root_error: Option<String>,
    /// The prefix of the current entry's name. Extensions such as `image:loc` have another prefix,
    /// or lie deeper than the entry's own fields.
    entry_prefix: String,
    /// The current entry's text for each of [`FIELDS`].
    values: [String; FIELDS.len()],
    /// The index of the field whose text is being read.
    open_field: Option<usize>,
}

impl XmlReader {
    fn visit(&mut self, event: Event, out: &mut Output) {
        match event {
            Event::Start(root)
                if root.depth == 0 && !matches!(root.name(), "urlset" | "sitemapindex") =>
            {
                let name = root.name();
                self.root_error =
                    Some(format!("it is not a sitemap: its root element is <{name}>"));
            }
            Event::Start(entry) if entry.depth == 1 => self.start_entry(entry),
            Event::Start(child) if child.depth == 2 && child.prefix() == self.entry_prefix => {
                self.start_field(child);
            }
            Event::Text(text) => {
                if let Some(field) = self.open_field {
                    self.values[field].push_str(text);
                }
            }
            Event::End(entry) if entry.depth == 1 && self.root_error.is_none() => {
                self.end_entry(entry, out);
            }
            _ => self.open_field = None,
        }
    }

    fn start_entry(&mut self, entry: &Element) {
        entry.prefix().clone_into(&mut self.entry_prefix);
        for value in &mut self.values {
            value.clear();
        }
    }

    /// Opens the field that `child` names, unless the entry already has a value for it.
    fn start_field(&mut self, child: &Element) {
        self.open_field = FIELDS
            .iter()
            .position(|name| *name == child.name())
            .filter(|&field| self.values[field].is_empty());
    }

    fn end_entry(&mut self, entry: &Element, out: &mut Output) {
        let kind = match entry.name() {
            "url" => Kind::Page,
            "sitemap" => Kind::Sitemap,
            _ => return,
        };
        let [loc, attribute_values @ ..] = &self.values;
        let Some(url) = usable_value(loc) else { return };
        let mut link = out.add_link(kind, url);
        for (name, value) in FIELDS[1..].iter().zip(attribute_values) {
            if let Some(value) = usable_value(value) {
                link.attribute(name, value);
            }
        }
        self.count += 1;
    }
}

/// Trims a value. Returns `None` if it is then empty or too long.
fn usable_value(value: &str) -> Option<&str> {
    let value = value.trim();
    (1..=MAX_VALUE_BYTES)
        .contains(&value.len())
        .then_some(value)
}

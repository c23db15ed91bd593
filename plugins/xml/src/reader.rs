//! Turns XML text into a stream of events in which starts and ends are balanced.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event as RawEvent};

use crate::escape::{resolve_reference, unescape};

const MAX_DEPTH: usize = 256;

/// What [`read`] reports.
pub enum Event<'a> {
    Start(&'a Element<'a>),
    /// The end of an element. Every start has one, unless the reading fails first.
    End(&'a Element<'a>),
    /// Part of a text, with references replaced.
    Text(&'a str),
}

/// An element's start tag, and its place in the tree.
pub struct Element<'a> {
    tag: BytesStart<'a>,
    /// The number of ancestors, so 0 for the root.
    pub depth: usize,
}

impl Element<'_> {
    /// The name without its prefix.
    pub fn name(&self) -> &str {
        let (_, name) = self.split_name();
        name
    }

    /// The name's prefix, or an empty string. Callers compare prefixes rather than namespaces,
    /// which real files often misspell or omit.
    pub fn prefix(&self) -> &str {
        let (prefix, _) = self.split_name();
        prefix
    }

    fn split_name(&self) -> (&str, &str) {
        let name = self.tag.name().0;
        name.split_once(':').unwrap_or(("", name))
    }

    /// The unescaped value of an attribute. Give its name as written, such as `xml:base`.
    pub fn attribute(&self, name: &str) -> Option<String> {
        let mut attributes = self.tag.html_attributes();
        let attribute = attributes
            .with_checks(false)
            .map_while(Result::ok)
            .find(|attribute| attribute.key.0 == name)?;
        Some(unescape(&attribute.value, |_| None))
    }
}

/// Gives `visit` each event until the root ends. An error says what is wrong, and on which line.
pub fn read(text: &str, visit: impl FnMut(Event)) -> Result<(), String> {
    let mut reader = lenient_reader(text);
    read_events(&mut reader, visit).map_err(|cause| {
        let line = line_at(text, reader.buffer_position() as usize);
        format!("bad XML on line {line}: {cause}")
    })
}

/// The name of the root element, if these first bytes are XML and reach that far.
pub fn root(head: &str) -> Option<String> {
    let mut root = None;
    let mut has_text = false;
    // The head of a long file ends early, which does not matter once the root has started.
    let _ = read(head, |event| match event {
        Event::Start(element) if root.is_none() && !has_text => {
            root = Some(element.name().to_owned());
        }
        Event::Text(text) => has_text |= !text.trim_ascii().is_empty(),
        _ => {}
    });
    root
}

fn lenient_reader(text: &str) -> Reader<&[u8]> {
    let mut reader = Reader::from_str(text);
    let config = reader.config_mut();
    config.allow_dangling_amp = true;
    config.allow_unmatched_ends = true;
    config.check_end_names = false;
    config.expand_empty_elements = true;
    reader
}

fn read_events(reader: &mut Reader<&[u8]>, mut visit: impl FnMut(Event)) -> Result<(), String> {
    let mut open: Vec<Element> = Vec::new();
    loop {
        match reader.read_event().map_err(|error| error.to_string())? {
            RawEvent::Start(tag) => {
                let depth = open.len();
                if depth == MAX_DEPTH {
                    return Err(format!("elements nest more than {MAX_DEPTH} deep"));
                }
                let element = Element { tag, depth };
                visit(Event::Start(&element));
                open.push(element);
            }
            RawEvent::End(tag) => {
                // An end tag also closes what is still open inside its element. One that matches no
                // open element is ignored.
                let matches_tag = |element: &Element| element.tag.name() == tag.name();
                let Some(depth) = open.iter().rposition(matches_tag) else {
                    continue;
                };
                for element in open.drain(depth..).rev() {
                    visit(Event::End(&element));
                }
                if depth == 0 {
                    return Ok(());
                }
            }
            RawEvent::Text(text) => visit(Event::Text(&text)),
            RawEvent::CData(text) => visit(Event::Text(&text)),
            RawEvent::GeneralRef(name) => match resolve_reference(&name) {
                Some(text) => visit(Event::Text(&text)),
                None => visit(Event::Text(&["&", &name, ";"].concat())),
            },
            RawEvent::Eof => return Err("it ends early".into()),
            _ => {}
        }
    }
}

/// The number, from 1, of the line that holds a byte offset.
fn line_at(text: &str, offset: usize) -> usize {
    let before = text.bytes().take(offset);
    1 + before.filter(|&byte| byte == b'\n').count()
}

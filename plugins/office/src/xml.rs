//! A compact, read-only tree of an XML part.
//!
//! A sheet has millions of nodes, so each is only a few offsets into the text. A part that breaks
//! off keeps what came before. Names are compared without their prefixes, which suits both the
//! strict and the transitional namespaces. Entities that a part defines are never expanded.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::str::FromStr;
use std::sync::LazyLock;

use quick_xml::Reader;
use quick_xml::events::attributes::Attributes;
use quick_xml::events::{BytesStart, Event};

/// The readers recurse, so this bounds their stack.
const MAX_DEPTH: usize = 128;
/// Each is compared with every open element.
const MAX_STRAY_END_TAGS: usize = 10_000;
const MAX_NODES: usize = 4_000_000;
/// The elements that careless e-books leave open, as HTML allows.
const VOID_ELEMENTS: [&str; 6] = ["br", "col", "hr", "img", "link", "meta"];

/// HTML's entities, which e-books use, by their names without `&` and `;`.
static ENTITIES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let entries = entities::ENTITIES.iter();
    entries
        .filter_map(|entry| Some((entry.entity[1..].strip_suffix(';')?, entry.characters)))
        .collect()
});

pub struct Tree {
    source: String,
    /// In document order, so that a node's descendants follow it. The first is the root.
    slots: Vec<Slot>,
}

struct Slot {
    /// The offsets of a text, or of an element's name (without its prefix) and attributes.
    start: u32,
    end: u32,
    /// The index of the first slot that is not this one or within it.
    next: u32,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Element { name_length: u16 },
    Text,
    CData,
}

impl Tree {
    /// Returns the tree, if there is a root, and why the reading stopped early, if it did.
    pub fn parse(source: String) -> (Option<Self>, Option<String>) {
        let tags = source.bytes().filter(|&byte| byte == b'<').count();
        let mut builder = Builder {
            source: &source,
            slots: Vec::with_capacity(MAX_NODES.min(2 * tags)),
            open: Vec::new(),
        };
        let problem = builder.read().err();
        builder.close(0);
        let mut slots = builder.slots;
        slots.shrink_to_fit();
        (
            (!slots.is_empty()).then_some(Self { source, slots }),
            problem,
        )
    }

    pub fn root(&self) -> Node<'_> {
        Node {
            tree: self,
            index: 0,
        }
    }
}

struct Builder<'a> {
    source: &'a str,
    slots: Vec<Slot>,
    /// The index and the name of each open element.
    open: Vec<(usize, &'a str)>,
}

impl<'a> Builder<'a> {
    fn read(&mut self) -> Result<(), String> {
        let mut reader = Reader::from_str(self.source);
        let config = reader.config_mut();
        config.allow_dangling_amp = true;
        config.allow_unmatched_ends = true;
        config.check_end_names = false;
        let mut stray_end_tags = 0;
        while self.slots.is_empty() || !self.open.is_empty() {
            if self.slots.len() == MAX_NODES {
                return Err(format!(
                    "it has over {} million nodes",
                    MAX_NODES / 1_000_000
                ));
            }
            let start = reader.buffer_position() as usize;
            let event = reader.read_event().map_err(|_| "it is not well formed")?;
            let end = reader.buffer_position() as usize;
            match event {
                Event::Start(tag) => self.open_element(&tag, start)?,
                Event::Empty(tag) => {
                    let depth = self.open.len();
                    self.open_element(&tag, start)?;
                    self.close(depth);
                }
                Event::End(tag) => {
                    let name = local_name(tag.name().0);
                    // This also closes what is still open inside. A stray end tag is ignored.
                    if let Some(depth) = self.open.iter().rposition(|open| open.1 == name) {
                        self.close(depth);
                    } else {
                        stray_end_tags += 1;
                    }
                    if stray_end_tags > MAX_STRAY_END_TAGS {
                        return Err("it is not well formed".into());
                    }
                }
                Event::Text(_) | Event::GeneralRef(_) => self.add_text(start..end, Kind::Text),
                Event::CData(_) => {
                    self.add_text(start + "<![CDATA[".len()..end - "]]>".len(), Kind::CData);
                }
                Event::Eof => return Err("it ends early".into()),
                _ => {}
            }
        }
        Ok(())
    }

    fn open_element(&mut self, tag: &BytesStart, at: usize) -> Result<(), String> {
        if self.open.len() == MAX_DEPTH {
            return Err(format!("its elements nest more than {MAX_DEPTH} deep"));
        }
        let name_end = at + "<".len() + tag.name().0.len();
        let name = self.source.get(at + 1..name_end).map(local_name);
        let name = name.ok_or("it is not well formed")?;
        let name_length = u16::try_from(name.len()).map_err(|_| "a name is too long")?;
        let is_in_html = self.open.first().is_some_and(|root| root.1 == "html");
        if !(is_in_html && VOID_ELEMENTS.contains(&name)) {
            self.open.push((self.slots.len(), name));
        }
        let range = name_end - name.len()..name_end + tag.attributes_raw().len();
        self.push(range, Kind::Element { name_length });
        Ok(())
    }

    fn add_text(&mut self, range: Range<usize>, kind: Kind) {
        match self.slots.last_mut() {
            _ if self.open.is_empty() => {}
            // The parser splits a text at each reference.
            Some(last) if last.kind == Kind::Text && last.end as usize == range.start => {
                last.end = range.end as u32;
            }
            _ => self.push(range, kind),
        }
    }

    fn push(&mut self, range: Range<usize>, kind: Kind) {
        self.slots.push(Slot {
            start: range.start as u32,
            end: range.end as u32,
            next: self.slots.len() as u32 + 1,
            kind,
        });
    }

    /// Closes all but the outermost `kept` elements.
    fn close(&mut self, kept: usize) {
        let next = self.slots.len() as u32;
        for (index, _) in self.open.drain(kept..) {
            self.slots[index].next = next;
        }
    }
}

/// An element or a text.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree,
    index: usize,
}

impl<'a> Node<'a> {
    fn slot(self) -> &'a Slot {
        &self.tree.slots[self.index]
    }

    fn source(self) -> &'a str {
        &self.tree.source[self.slot().start as usize..self.slot().end as usize]
    }

    /// An element's name without its prefix. That of a text is empty.
    pub fn name(self) -> &'a str {
        match self.slot().kind {
            Kind::Element { name_length } => &self.source()[..name_length.into()],
            _ => "",
        }
    }

    pub fn has_prefix(self, prefix: &str) -> bool {
        let before = &self.tree.source[..self.slot().start as usize];
        let before = before
            .strip_suffix(':')
            .and_then(|it| it.strip_suffix(prefix));
        before.is_some_and(|before| before.ends_with('<'))
    }

    /// The value of the attribute with this name, whatever its prefix.
    pub fn attribute(self, name: &str) -> Option<Cow<'a, str>> {
        self.find_attribute(|key| local_name(key) == name)
    }

    /// Tells `r:id` from the `id` beside it.
    pub fn prefixed_attribute(self, name: &str) -> Option<Cow<'a, str>> {
        self.find_attribute(|key| key != name && local_name(key) == name)
    }

    fn find_attribute(self, is_wanted: impl Fn(&str) -> bool) -> Option<Cow<'a, str>> {
        let Kind::Element { name_length } = self.slot().kind else {
            return None;
        };
        let mut attributes = Attributes::html(self.source(), name_length.into());
        let mut attributes = attributes.with_checks(false).map_while(Result::ok);
        let value = attributes
            .find(|attribute| is_wanted(attribute.key.0))?
            .value;
        Some(unescape(value))
    }

    pub fn number<T: FromStr>(self, attribute: &str) -> Option<T> {
        self.attribute(attribute)?.trim().parse().ok()
    }

    pub fn flag(self, attribute: &str) -> Option<bool> {
        Some(!matches!(
            &*self.attribute(attribute)?,
            "0" | "false" | "off"
        ))
    }

    pub fn has(self, attribute: &str, value: &str) -> bool {
        self.attribute(attribute)
            .is_some_and(|found| found == value)
    }

    pub fn children(self) -> impl Iterator<Item = Node<'a>> {
        let (mut index, end) = (self.index + 1, self.slot().next as usize);
        std::iter::from_fn(move || {
            let child = (index < end).then_some(Node { index, ..self })?;
            index = child.slot().next as usize;
            Some(child)
        })
    }

    pub fn children_named(self, name: &str) -> impl Iterator<Item = Node<'a>> {
        self.children().filter(move |child| child.name() == name)
    }

    pub fn child(self, name: &str) -> Option<Node<'a>> {
        self.children_named(name).next()
    }

    /// Follows a path of children's names.
    pub fn at(self, path: &[&str]) -> Option<Node<'a>> {
        path.iter().try_fold(self, |node, name| node.child(name))
    }

    fn descendants(self) -> impl Iterator<Item = Node<'a>> {
        (self.index + 1..self.slot().next as usize).map(move |index| Node { index, ..self })
    }

    pub fn descendants_named(self, name: &str) -> impl Iterator<Item = Node<'a>> {
        self.descendants().filter(move |node| node.name() == name)
    }

    /// A text, or all the text within an element, with references replaced.
    pub fn text(self) -> Cow<'a, str> {
        match self.slot().kind {
            Kind::Text => unescape(self.source().into()),
            Kind::CData => self.source().into(),
            Kind::Element { .. } => {
                let is_text = |node: &Node| !matches!(node.slot().kind, Kind::Element { .. });
                let texts = self.descendants().filter(is_text).map(Node::text);
                texts.reduce(|all, text| all + text).unwrap_or_default()
            }
        }
    }
}

fn local_name(name: &str) -> &str {
    let colon = name.bytes().position(|byte| byte == b':');
    colon.map_or(name, |at| &name[at + 1..])
}

fn unescape(text: Cow<str>) -> Cow<str> {
    if text.contains('&') {
        crawlhost_xml::unescape(&text, |name| ENTITIES.get(name).copied()).into()
    } else {
        text
    }
}

//! Builds the tree from the scan's tokens, with the standard's rules for end tags that are left out.
//!
//! Unlike a browser, it moves nothing: stray text stays in its table, and misnested formatting is not
//! reopened. That changes no words, and keeps the time linear.

use std::borrow::Cow;

use super::{Entry, Tree};
use crate::element::{BLOCK, EMPTY, ENDS_FOREIGN, Element, Role};
use crate::raw;
use crate::references::decode_text;
use crate::simd::find;
use crate::tag::Tag;

/// Deeper elements become siblings.
const MAX_DEPTH: usize = 200;
/// With these, a tree and its surveys fit well within a plugin's default memory and time.
const MAX_NODES: usize = 500_000;
const MAX_TOKENS: usize = 1_000_000;

impl<'a> Tree<'a> {
    pub fn build(source: &'a str, xml: bool) -> Self {
        let root = Entry {
            name: "html".into(),
            text: "".into(),
            tag: None,
            is_block: true,
            parent: 0,
            end: 0,
        };
        let mut builder = Builder {
            source,
            xml,
            entries: vec![root],
            open: vec![0],
            foreign_from: None,
        };
        let (mut at, mut tokens) = (0, 0);
        while at < source.len() && tokens < MAX_TOKENS && builder.entries.len() < MAX_NODES {
            at = builder.token(at);
            tokens += 1;
        }
        builder.close_from(0);
        Self {
            source,
            entries: builder.entries,
            is_whole: at >= source.len(),
        }
    }
}

struct Builder<'a> {
    source: &'a str,
    xml: bool,
    entries: Vec<Entry<'a>>,
    open: Vec<usize>,
    /// The place in `open` of the outermost SVG or MathML element.
    foreign_from: Option<usize>,
}

impl<'a> Builder<'a> {
    /// Gives the position of the next token.
    fn token(&mut self, at: usize) -> usize {
        let bytes = self.source.as_bytes();
        match bytes[at..] {
            [b'<', letter, ..] if letter.is_ascii_alphabetic() => {
                Tag::read(bytes, at + 1).map_or(bytes.len(), |tag| self.start_tag(tag))
            }
            [b'<', b'/', letter, ..] if letter.is_ascii_alphabetic() => {
                Tag::read(bytes, at + 2).map_or(bytes.len(), |tag| self.end_tag(tag))
            }
            [b'<', b'!', b'-', b'-', ..] => raw::comment_end(bytes, at + 4),
            _ if bytes[at..].starts_with(b"<![CDATA[")
                && (self.xml || self.foreign_from.is_some()) =>
            {
                let end = raw::cdata_end(bytes, at + 9);
                self.add_text(self.source[at + 9..end].into());
                end + 3
            }
            [b'<', b'!' | b'?', ..] | [b'<', b'/', _, ..] => raw::declaration_end(bytes, at),
            _ => {
                let end = find(bytes, at + 1, *b"<");
                self.add_text(decode_text(&self.source[at..end]));
                end
            }
        }
    }

    fn name_of(&self, tag: Tag) -> Cow<'a, str> {
        let name = &self.source[tag.name_start..tag.name_end];
        if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
            name.to_ascii_lowercase().into()
        } else {
            name.into()
        }
    }

    fn start_tag(&mut self, tag: Tag) -> usize {
        let bytes = self.source.as_bytes();
        let (element, name) = (Element::of(bytes, tag), self.name_of(tag));
        if name == "html" {
            self.entries[0].tag.get_or_insert(tag);
        }
        if let Some(depth) = self.foreign_from
            && element.is(ENDS_FOREIGN)
            && self
                .find_open(|name| name == "foreignobject", |_| false)
                .is_none()
        {
            self.close_from(depth);
        }
        if matches!(&*name, "html" | "head" | "body") || !self.make_room(&name, element) {
            return tag.end;
        }
        self.close_from(MAX_DEPTH);
        let depth = self.open.len();
        if matches!(element.role, Role::Svg | Role::Math) {
            self.foreign_from.get_or_insert(depth);
        }
        let id = self.add(name, "".into(), Some(tag), element.is(BLOCK));
        self.open.push(id);
        if element.is(EMPTY) || tag.self_closing && (self.xml || self.foreign_from.is_some()) {
            self.close_from(depth);
            return tag.end;
        }

        let end = match element.role {
            Role::Script => raw::script_end(bytes, tag.end),
            _ if self.foreign_from.is_some() => return tag.end,
            Role::Plaintext => bytes.len(),
            Role::Iframe
            | Role::Style
            | Role::Textarea
            | Role::Title
            | Role::Unrendered
            | Role::Xmp => raw::text_end(bytes, tag.end, tag.name(bytes)),
            _ => return tag.end,
        };
        let text = &self.source[tag.end..end];
        self.add_text(if matches!(element.role, Role::Textarea | Role::Title) {
            decode_text(text)
        } else {
            text.into()
        });
        self.close_from(depth);
        Tag::read(bytes, end + 2).map_or(bytes.len(), |end_tag| end_tag.end)
    }

    /// Closes what a start tag implies the end of. False if the element may not stand here.
    fn make_room(&mut self, name: &str, element: Element) -> bool {
        if is_table_part(name) {
            let holds_it = |open: &str| match open {
                "tr" => matches!(name, "td" | "th"),
                "thead" | "tbody" | "tfoot" => matches!(name, "td" | "th" | "tr"),
                _ => matches!(open, "table" | "template"),
            };
            return self
                .find_open(holds_it, |_| false)
                .inspect(|depth| self.close_from(depth + 1))
                .is_some();
        }
        let ends_list_item = |open: &Entry| {
            open.is_block && !matches!(&*open.name, "div" | "p") || bounds_scope(open)
        };
        let previous = match name {
            "li" => self.find_open(|open| open == "li", ends_list_item),
            "dd" | "dt" => self.find_open(|open| matches!(open, "dd" | "dt"), ends_list_item),
            "a" | "option" => self.find_open(|open| open == name, |open| open.is_block),
            "button" => self.find_open(|open| open == name, bounds_scope),
            _ if is_heading(name) => self.find_open(is_heading, |_| true),
            _ => None,
        };
        self.close(previous);
        if element.is(BLOCK) && !matches!(name, "br" | "option" | "optgroup" | "textarea") {
            let hides_it =
                |open: &Entry| open.is_block || open.name == "button" || bounds_scope(open);
            self.close(self.find_open(|open| open == "p", hides_it));
        }
        true
    }

    fn end_tag(&mut self, tag: Tag) -> usize {
        let (element, name) = (Element::of(self.source.as_bytes(), tag), self.name_of(tag));
        let same = |open: &str| open == name;
        let depth = match &*name {
            "template" | "noscript" | "svg" => self.find_open(same, |_| false),
            name if name == "table" || is_table_part(name) => {
                self.find_open(same, |open| matches!(&*open.name, "table" | "template"))
            }
            name if is_heading(name) => self.find_open(is_heading, bounds_scope),
            "li" => self.find_open(same, |open| {
                matches!(&*open.name, "ul" | "ol") || bounds_scope(open)
            }),
            "a" | "button" | "select" | "object" => self.find_open(same, bounds_scope),
            name if element.is(BLOCK) && name != "form" => self.find_open(same, bounds_scope),
            _ => self.find_open(same, |open| open.is_block || bounds_scope(open)),
        };
        if depth.is_none() && matches!(&*name, "p" | "br") {
            self.add(name, "".into(), None, true);
        }
        self.close(depth);
        tag.end
    }

    /// The depth of the innermost open element that is `wanted`, unless a `barrier` comes first.
    fn find_open(
        &self,
        wanted: impl Fn(&str) -> bool,
        barrier: impl Fn(&Entry) -> bool,
    ) -> Option<usize> {
        let open = self
            .open
            .iter()
            .map(|&id| &self.entries[id])
            .enumerate()
            .skip(1);
        let (depth, entry) = open
            .rev()
            .find(|(_, entry)| wanted(&entry.name) || barrier(entry))?;
        wanted(&entry.name).then_some(depth)
    }

    fn close(&mut self, depth: Option<usize>) {
        self.close_from(depth.unwrap_or(usize::MAX));
    }

    fn close_from(&mut self, depth: usize) {
        let end = self.entries.len();
        for id in self.open.drain(depth.min(self.open.len())..) {
            self.entries[id].end = end;
        }
        self.foreign_from.take_if(|from| *from >= depth);
    }

    fn add_text(&mut self, text: Cow<'a, str>) {
        self.add("".into(), text, None, false);
    }

    fn add(
        &mut self,
        name: Cow<'a, str>,
        text: Cow<'a, str>,
        tag: Option<Tag>,
        is_block: bool,
    ) -> usize {
        let (id, parent) = (self.entries.len(), self.open.last().copied().unwrap_or(0));
        self.entries.push(Entry {
            name,
            text,
            tag,
            is_block,
            parent,
            end: id + 1,
        });
        id
    }
}

fn is_heading(name: &str) -> bool {
    matches!(name.as_bytes(), [b'h', b'1'..=b'6'])
}

fn is_table_part(name: &str) -> bool {
    matches!(
        name,
        "td" | "th" | "tr" | "thead" | "tbody" | "tfoot" | "caption" | "colgroup"
    )
}

/// Whether tags inside it cannot close elements outside it.
fn bounds_scope(entry: &Entry) -> bool {
    matches!(
        &*entry.name,
        "table" | "td" | "th" | "caption" | "template" | "object" | "foreignobject"
    )
}

//! Builds a page's tree, with the standard's rules for end tags that are left out.
//!
//! Unlike a browser, it moves nothing: stray text stays in its table, and misnested formatting is
//! not reopened. That changes no words, and keeps the time linear.

use std::borrow::Cow;
use std::ops::Range;

use super::node::{NodeData, ROOT, Tree};
use super::streamed;
use crate::element::{BLOCK, ENDS_FOREIGN, Element, Role, VOID};
use crate::raw;
use crate::references::decode_text;
use crate::simd::find;
use crate::tag::Tag;

/// The greatest depth of an element. Deeper ones become siblings.
pub(super) const MAX_DEPTH: usize = 200;
// With these limits, a tree and the measurements of its text fit well within a plugin's default
// memory and time.
const MAX_NODES: usize = 500_000;
const MAX_TOKENS: usize = 1_000_000;
/// Most attributes are read many times, so they are listed once. Those of a longer tag, or beyond
/// this number, are parsed on each request, which takes no memory.
const MAX_LISTED_ATTRIBUTES: usize = 200_000;
const MAX_LISTED_TAG_BYTES: usize = 16 << 10;

/// Builds the tree of a page, or of its start if the page has too many tags.
pub fn build(source: &str, is_xml: bool) -> Tree<'_> {
    let mut builder = Builder::new(source, is_xml);
    let mut at = 0;
    let mut tokens = 0;
    while at < source.len() && tokens < MAX_TOKENS && builder.nodes.len() < MAX_NODES {
        at = builder.read_token(at);
        tokens += 1;
    }
    builder.close_from(0);
    let mut tree = Tree {
        source,
        nodes: builder.nodes,
        attributes: builder.attributes,

        body: builder.body,
        is_complete: at >= source.len(),
    };
    if !builder.fallbacks.is_empty() {
        streamed::put_in_place(&mut tree, &builder.fallbacks);
    }
    tree
}

/// A tree under construction. Each method that reads a token returns the position of the next one.
struct Builder<'a> {
    source: &'a str,
    is_xml: bool,
    nodes: Vec<NodeData<'a>>,
    attributes: Vec<(&'a [u8], Range<usize>)>,
    body: Option<Tag>,
    /// The ids of the open elements, from the root inwards. An element's index here is its depth.
    stack: Vec<usize>,
    /// The depth of the outermost open SVG or MathML element.
    foreign_depth: Option<usize>,
    /// For each of React's open sections, the id of its first node if it has yet to be streamed.
    sections: Vec<Option<usize>>,
    /// The ids of the nodes in each such section that has ended.
    fallbacks: Vec<Range<usize>>,
}

impl<'a> Builder<'a> {
    fn new(source: &'a str, is_xml: bool) -> Self {
        let root = NodeData {
            name: "html".into(),
            text: "".into(),
            tag: None,
            attributes: None,
            is_block: true,
            parent: ROOT,
            end: 0,
        };
        Self {
            source,
            is_xml,
            nodes: vec![root],
            attributes: Vec::new(),
            body: None,
            stack: vec![ROOT],
            foreign_depth: None,
            sections: Vec::new(),
            fallbacks: Vec::new(),
        }
    }

    /// Whether CDATA sections and self-closing tags count here, as they do in XHTML, SVG and
    /// MathML.
    fn allows_xml_syntax(&self) -> bool {
        self.is_xml || self.foreign_depth.is_some()
    }

    fn read_token(&mut self, at: usize) -> usize {
        let bytes = self.source.as_bytes();
        match bytes[at..] {
            [b'<', letter, ..] if letter.is_ascii_alphabetic() => match Tag::read(bytes, at + 1) {
                Some(tag) => self.start_tag(tag),
                None => bytes.len(),
            },
            [b'<', b'/', letter, ..] if letter.is_ascii_alphabetic() => {
                match Tag::read(bytes, at + 2) {
                    Some(tag) => self.end_tag(tag),
                    None => bytes.len(),
                }
            }
            [b'<', b'!', b'-', b'-', ..] => self.comment(at),
            _ if bytes[at..].starts_with(b"<![CDATA[") && self.allows_xml_syntax() => {
                let start = at + "<![CDATA[".len();
                let end = raw::cdata_end(bytes, start);
                self.push_text(self.source[start..end].into());
                end + "]]>".len()
            }
            [b'<', b'!' | b'?', ..] | [b'<', b'/', _, ..] => raw::declaration_end(bytes, at),
            _ => {
                let end = find(bytes, at + 1, *b"<");
                self.push_text(decode_text(&self.source[at..end]));
                end
            }
        }
    }

    /// Skips a comment, but notes those with which React marks the edges of a section.
    fn comment(&mut self, at: usize) -> usize {
        let bytes = self.source.as_bytes();
        let end = raw::comment_end(bytes, at + "<!--".len());
        match bytes.get(at..end).unwrap_or_default() {
            b"<!--$?-->" => self.sections.push(Some(self.nodes.len())),
            b"<!--$-->" | b"<!--$!-->" => self.sections.push(None),
            b"<!--/$-->" => {
                let start = self.sections.pop().flatten();
                self.fallbacks
                    .extend(start.map(|start| start..self.nodes.len()));
            }
            _ => {}
        }
        end
    }

    fn lower_case_name(&self, tag: Tag) -> Cow<'a, str> {
        let name = &self.source[tag.name_start..tag.name_end];
        if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
            name.to_ascii_lowercase().into()
        } else {
            name.into()
        }
    }

    /// Handles a start tag. If its element holds raw text, this reads that and the end tag too.
    fn start_tag(&mut self, tag: Tag) -> usize {
        let bytes = self.source.as_bytes();
        let element = Element::of(bytes, tag);
        let name = self.lower_case_name(tag);
        if name == "html" && self.nodes[ROOT].tag.is_none() {
            self.nodes[ROOT].tag = Some(tag);
        }
        if name == "body" {
            self.body.get_or_insert(tag);
        }
        if element.has(ENDS_FOREIGN) {
            self.leave_foreign_content();
        }

        if matches!(&*name, "html" | "head" | "body") {
            return tag.end;
        }
        if is_table_part(&name) {
            // Outside a table, the tag is ignored.
            let Some(parent_depth) = self.find_table_parent(&name) else {
                return tag.end;
            };
            self.close_from(parent_depth + 1);
        } else {
            self.close_implied(&name, element);
        }
        self.close_from(MAX_DEPTH);

        let depth = self.stack.len();
        if matches!(element.role, Role::Svg | Role::Math) && self.foreign_depth.is_none() {
            self.foreign_depth = Some(depth);
        }
        let id = self.push_element(name, Some(tag), element.has(BLOCK));
        self.stack.push(id);
        if element.has(VOID) || (tag.is_self_closing && self.allows_xml_syntax()) {
            self.close_from(depth);
            return tag.end;
        }

        let Some(text_end) = self.raw_text_end(tag, element.role) else {
            return tag.end;
        };
        let text = &self.source[tag.end..text_end];
        if matches!(element.role, Role::Textarea | Role::Title) {
            self.push_text(decode_text(text));
        } else {
            self.push_text(text.into());
        }
        self.close_from(depth);
        Tag::read(bytes, text_end + "</".len()).map_or(bytes.len(), |end_tag| end_tag.end)
    }

    /// Returns where the content of an element ends, if it is raw text and not markup.
    fn raw_text_end(&self, tag: Tag, role: Role) -> Option<usize> {
        let bytes = self.source.as_bytes();
        match role {
            Role::Script => Some(raw::script_end(bytes, tag.end)),
            _ if self.foreign_depth.is_some() => None,
            Role::Plaintext => Some(bytes.len()),
            Role::Iframe if raw::is_closed_by_noscript(bytes, tag) => None,
            Role::Iframe
            | Role::Style
            | Role::Textarea
            | Role::Title
            | Role::Unrendered
            | Role::Xmp => Some(raw::text_end(bytes, tag.end, tag.name(bytes))),
            _ => None,
        }
    }

    /// Closes any open SVG or MathML, unless a `<foreignObject>` allows HTML inside it.
    fn leave_foreign_content(&mut self) {
        if let Some(depth) = self.foreign_depth
            && self
                .find_open(|open| open == "foreignobject", no_boundary)
                .is_none()
        {
            self.close_from(depth);
        }
    }

    /// Returns the depth of the innermost open element that can hold the table part called `name`.
    fn find_table_parent(&self, name: &str) -> Option<usize> {
        let can_hold = |open: &str| match open {
            "tr" => matches!(name, "td" | "th"),
            "thead" | "tbody" | "tfoot" => matches!(name, "td" | "th" | "tr"),
            _ => matches!(open, "table" | "template"),
        };
        self.find_open(can_hold, no_boundary)
    }

    /// Closes the elements whose end a start tag implies, such as the previous `<li>` or an open
    /// `<p>`.
    fn close_implied(&mut self, name: &str, element: Element) {
        let is_same = |open: &str| open == name;
        let is_term_or_definition = |open: &str| matches!(open, "dd" | "dt");
        let previous = match name {
            "li" => self.find_open(is_same, bounds_list_item),
            "dd" | "dt" => self.find_open(is_term_or_definition, bounds_list_item),
            "a" | "option" => self.find_open(is_same, |open| open.is_block),
            "button" => self.find_open(is_same, bounds_scope),
            // A heading closes another only if it would be its child.
            _ if is_heading(name) => self.find_open(is_heading, |_| true),
            _ => None,
        };
        if let Some(depth) = previous {
            self.close_from(depth);
        }

        let ends_paragraph =
            element.has(BLOCK) && !matches!(name, "br" | "option" | "optgroup" | "textarea");
        if ends_paragraph && let Some(depth) = self.find_open(|open| open == "p", bounds_paragraph)
        {
            self.close_from(depth);
        }
    }

    fn end_tag(&mut self, tag: Tag) -> usize {
        let element = Element::of(self.source.as_bytes(), tag);
        let name = self.lower_case_name(tag);
        if let Some(depth) = self.find_closed_by(&name, element) {
            self.close_from(depth);
        } else if matches!(&*name, "p" | "br") {
            // As in a browser, these two make an empty element.
            self.push_element(name, None, true);
        }
        tag.end
    }

    /// Returns the depth of the open element that an end tag closes.
    fn find_closed_by(&self, name: &str, element: Element) -> Option<usize> {
        let is_same = |open: &str| open == name;
        match name {
            "template" | "noscript" | "svg" => self.find_open(is_same, no_boundary),
            _ if name == "table" || is_table_part(name) => {
                self.find_open(is_same, |open| matches!(&*open.name, "table" | "template"))
            }
            _ if is_heading(name) => self.find_open(is_heading, bounds_scope),
            "li" => self.find_open(is_same, |open| {
                matches!(&*open.name, "ul" | "ol") || bounds_scope(open)
            }),
            "a" | "button" | "select" | "object" => self.find_open(is_same, bounds_scope),
            _ if element.has(BLOCK) && name != "form" => self.find_open(is_same, bounds_scope),
            _ => self.find_open(is_same, |open| open.is_block || bounds_scope(open)),
        }
    }

    /// Returns the depth of the innermost open element whose name is wanted, unless a boundary lies
    /// inside that. The root is never returned.
    fn find_open(
        &self,
        is_wanted: impl Fn(&str) -> bool,
        is_boundary: impl Fn(&NodeData) -> bool,
    ) -> Option<usize> {
        for depth in (1..self.stack.len()).rev() {
            let open = &self.nodes[self.stack[depth]];
            if is_wanted(&open.name) {
                return Some(depth);
            }
            if is_boundary(open) {
                return None;
            }
        }
        None
    }

    /// Closes the open elements at `depth` and deeper, if there are any.
    fn close_from(&mut self, depth: usize) {
        let end = self.nodes.len();
        for id in self.stack.drain(depth.min(self.stack.len())..) {
            self.nodes[id].end = end;
        }
        if self.foreign_depth.is_some_and(|foreign| foreign >= depth) {
            self.foreign_depth = None;
        }
    }

    /// Adds an empty element to the innermost open one, and returns its id.
    fn push_element(&mut self, name: Cow<'a, str>, tag: Option<Tag>, is_block: bool) -> usize {
        let id = self.nodes.len();
        let attributes = tag.and_then(|tag| self.list_attributes(tag));
        self.nodes.push(NodeData {
            name,
            text: "".into(),
            tag,
            attributes,

            is_block,
            parent: self.innermost_open(),
            end: id + 1,
        });
        id
    }

    /// Adds a tag's attributes to the list if there is room, and returns their place in it.
    fn list_attributes(&mut self, tag: Tag) -> Option<Range<usize>> {
        let start = self.attributes.len();
        if start >= MAX_LISTED_ATTRIBUTES || tag.end - tag.name_end > MAX_LISTED_TAG_BYTES {
            return None;
        }
        tag.for_each_attribute(self.source.as_bytes(), |name, value| {
            self.attributes.push((name, value));
        });
        Some(start..self.attributes.len())
    }

    fn push_text(&mut self, text: Cow<'a, str>) {
        let id = self.nodes.len();
        self.nodes.push(NodeData {
            name: "".into(),
            text,
            tag: None,
            attributes: Some(0..0),
            is_block: false,
            parent: self.innermost_open(),
            end: id + 1,
        });
    }

    fn innermost_open(&self) -> usize {
        self.stack.last().copied().unwrap_or(ROOT)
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

/// Whether tags inside `open` cannot close elements outside it.
fn bounds_scope(open: &NodeData) -> bool {
    matches!(
        &*open.name,
        "table" | "td" | "th" | "caption" | "template" | "object" | "foreignobject"
    )
}

/// Whether a list item that starts inside `open` cannot close one outside it.
fn bounds_list_item(open: &NodeData) -> bool {
    (open.is_block && !matches!(&*open.name, "div" | "p")) || bounds_scope(open)
}

/// Whether a block that starts inside `open` cannot close a paragraph outside it.
fn bounds_paragraph(open: &NodeData) -> bool {
    open.is_block || open.name == "button" || bounds_scope(open)
}

fn no_boundary(_: &NodeData) -> bool {
    false
}

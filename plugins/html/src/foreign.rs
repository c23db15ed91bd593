//! Follows SVG and MathML content, where `<title>`, `<script>` and CDATA do not mean what they do in HTML.

use crate::element::{EMPTY, ENDS_FOREIGN, Element, Role};
use crate::tag::Tag;

#[derive(Clone, Copy, PartialEq)]
enum Namespace {
    Html,
    Svg,
    Math,
}

/// How start tags directly inside an element are read.
#[derive(Clone, Copy, PartialEq)]
enum Children {
    Foreign,
    Html,
    /// HTML, but for `mglyph` and `malignmark`.
    MathText,
    /// Foreign, but for `svg`.
    Annotation,
}

#[derive(Clone, Copy)]
struct Open {
    tag: Tag,
    namespace: Namespace,
    children: Children,
    /// It or an ancestor is not rendered.
    hidden: bool,
    /// It or an ancestor keeps end tags from reaching the HTML outside.
    sealed: bool,
}

/// The open elements from the outermost `<svg>` or `<math>` inwards. Empty in ordinary HTML.
pub struct Foreign<'a> {
    bytes: &'a [u8],
    open: Vec<Open>,
    /// Steps left for searches that match nothing, so that deep nesting cannot cost quadratic time.
    patience: usize,
}

impl<'a> Foreign<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            open: Vec::new(),
            patience: bytes.len(),
        }
    }

    #[inline(always)]
    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    #[inline(always)]
    pub fn hides_text(&self) -> bool {
        self.open.last().is_some_and(|top| top.hidden)
    }

    pub fn allows_cdata(&self) -> bool {
        self.open
            .last()
            .is_some_and(|top| top.namespace != Namespace::Html)
    }

    pub fn is_in_style(&self) -> bool {
        self.open
            .last()
            .is_some_and(|top| top.namespace == Namespace::Svg && self.is_any(top.tag, &["style"]))
    }

    /// Takes a start tag if it is foreign, and says whether it is SVG. `None` leaves it to the rules of HTML.
    pub fn start(&mut self, tag: Tag, element: Element) -> Option<bool> {
        let top = *self.open.last()?;
        let is_html = match top.children {
            Children::Foreign => false,
            Children::Html => true,
            Children::MathText => !self.is_any(tag, &["mglyph", "malignmark"]),
            Children::Annotation => element.role == Role::Svg,
        };
        if is_html {
            return None;
        }
        let styled = || {
            tag.values(self.bytes, ["color", "face", "size"])
                .iter()
                .any(Option::is_some)
        };
        if element.is(ENDS_FOREIGN) || element.role == Role::Font && styled() {
            self.leave();
            return None;
        }
        self.push(tag, top.namespace);
        Some(top.namespace == Namespace::Svg)
    }

    /// Takes a start tag that was read by the rules of HTML, and whose content is markup.
    pub fn start_html(&mut self, tag: Tag, element: Element) {
        match element.role {
            Role::Svg => self.push(tag, Namespace::Svg),
            Role::Math => self.push(tag, Namespace::Math),
            _ if self.is_open() && !element.is(EMPTY) => self.push(tag, Namespace::Html),
            _ => {}
        }
    }

    /// Takes an end tag, and says whether the rules of HTML apply to it.
    pub fn end(&mut self, tag: Tag, element: Element) -> bool {
        if element.is(ENDS_FOREIGN) && self.is_any(tag, &["p", "br"]) {
            self.leave();
        }
        let name = tag.name(self.bytes);
        let mut within_reach = self
            .open
            .iter()
            .enumerate()
            .rev()
            .take(self.patience.max(1));
        if let Some((index, &open)) =
            within_reach.find(|(_, open)| open.tag.name(self.bytes).eq_ignore_ascii_case(name))
        {
            self.open.truncate(index);
            return open.namespace == Namespace::Html;
        }
        self.patience = self.patience.saturating_sub(self.open.len());

        // Elements outside are not tracked, so one that could be open around the SVG is taken to be.
        let could_be_open =
            matches!(element.role, Role::Plain | Role::Anchor | Role::Font) && !element.is(EMPTY);
        let sealed = self.open.last().is_some_and(|top| top.sealed);
        if element.role == Role::Template || could_be_open && !sealed && !self.is_any(tag, &["p"]) {
            self.open.clear();
        }
        true
    }

    /// Closes elements until HTML is allowed.
    fn leave(&mut self) {
        while self
            .open
            .pop_if(|top| matches!(top.children, Children::Foreign | Children::Annotation))
            .is_some()
        {}
    }

    fn push(&mut self, tag: Tag, namespace: Namespace) {
        if tag.self_closing && namespace != Namespace::Html {
            return;
        }
        let children = match namespace {
            Namespace::Html => Children::Html,
            Namespace::Svg if self.is_any(tag, &["foreignobject", "desc", "title"]) => {
                Children::Html
            }
            Namespace::Math if self.is_any(tag, &["mi", "mo", "mn", "ms", "mtext"]) => {
                Children::MathText
            }
            Namespace::Math if self.is_any(tag, &["annotation-xml"]) => {
                let [encoding] = tag.values(self.bytes, ["encoding"]);
                let encoding = &self.bytes[encoding.unwrap_or_default()];
                let is_html = [crate::HTML, crate::XHTML]
                    .iter()
                    .any(|mime| encoding.eq_ignore_ascii_case(mime.as_bytes()));
                if is_html {
                    Children::Html
                } else {
                    Children::Annotation
                }
            }
            _ => Children::Foreign,
        };
        let unrendered = [
            "script",
            "style",
            "title",
            "desc",
            "metadata",
            "annotation",
            "annotation-xml",
        ];
        let hidden =
            self.hides_text() || namespace != Namespace::Html && self.is_any(tag, &unrendered);
        let sealed =
            children != Children::Foreign || self.open.last().is_some_and(|top| top.sealed);
        self.open.push(Open {
            tag,
            namespace,
            children,
            hidden,
            sealed,
        });
    }

    #[inline(always)]
    fn is_any(&self, tag: Tag, names: &[&str]) -> bool {
        let name = tag.name(self.bytes);
        names
            .iter()
            .any(|other| name.eq_ignore_ascii_case(other.as_bytes()))
    }
}

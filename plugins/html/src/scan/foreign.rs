//! Tracks SVG and MathML, the HTML standard's *foreign content*, where `<title>`, `<script>` and
//! CDATA do not mean what they do in HTML.

use crate::element::{ENDS_FOREIGN, Element, Role, VOID};
use crate::mime::{HTML, XHTML};
use crate::tag::Tag;

/// The SVG and MathML elements whose text is not shown.
const UNRENDERED: [&str; 7] = [
    "script",
    "style",
    "title",
    "desc",
    "metadata",
    "annotation",
    "annotation-xml",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Namespace {
    Html,
    Svg,
    Math,
}

/// Which rules apply to the start tags directly inside an element.
#[derive(Clone, Copy, PartialEq)]
enum ChildRules {
    Foreign,
    Html,
    /// Those of HTML, except for `mglyph` and `malignmark`.
    MathText,
    /// Those of foreign content, except for `svg`.
    Annotation,
}

#[derive(Clone, Copy)]
struct OpenElement {
    tag: Tag,
    namespace: Namespace,
    child_rules: ChildRules,
    /// Whether it or an ancestor is not rendered.
    is_hidden: bool,
    /// Whether it or an ancestor keeps end tags from closing the HTML outside.
    blocks_end_tags: bool,
}

/// The open elements from the outermost `<svg>` or `<math>` inwards. There are none in ordinary
/// HTML.
pub struct ForeignContent<'a> {
    bytes: &'a [u8],
    stack: Vec<OpenElement>,
    /// How many more elements may be searched for end tags that match nothing. This keeps deep
    /// nesting from costing quadratic time.
    search_budget: usize,
}

impl<'a> ForeignContent<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            stack: Vec::new(),
            search_budget: bytes.len(),
        }
    }

    /// Whether the scan is inside an `<svg>` or a `<math>`.
    #[inline(always)]
    pub fn is_open(&self) -> bool {
        !self.stack.is_empty()
    }

    #[inline(always)]
    pub fn hides_text(&self) -> bool {
        self.stack.last().is_some_and(|top| top.is_hidden)
    }

    fn blocks_end_tags(&self) -> bool {
        self.stack.last().is_some_and(|top| top.blocks_end_tags)
    }

    pub fn allows_cdata(&self) -> bool {
        self.stack
            .last()
            .is_some_and(|top| top.namespace != Namespace::Html)
    }

    pub fn is_in_svg_style(&self) -> bool {
        self.stack.last().is_some_and(|top| {
            top.namespace == Namespace::Svg && self.is_named(top.tag, &["style"])
        })
    }

    /// Handles a start tag if it is foreign, and returns its namespace. Returns `None` if the rules
    /// of HTML apply to it.
    pub fn start_tag(&mut self, tag: Tag, element: Element) -> Option<Namespace> {
        let parent = *self.stack.last()?;
        let is_html = match parent.child_rules {
            ChildRules::Foreign => false,
            ChildRules::Html => true,
            ChildRules::MathText => !self.is_named(tag, &["mglyph", "malignmark"]),
            ChildRules::Annotation => element.role == Role::Svg,
        };
        if is_html {
            return None;
        }
        if element.has(ENDS_FOREIGN) || (element.role == Role::Font && self.is_html_font(tag)) {
            self.close_until_html();
            return None;
        }
        self.push(tag, parent.namespace);
        Some(parent.namespace)
    }

    /// Whether a `<font>` has an attribute that makes it HTML's element and not SVG's.
    fn is_html_font(&self, tag: Tag) -> bool {
        tag.value_ranges(self.bytes, ["color", "face", "size"])
            .iter()
            .any(Option::is_some)
    }

    /// Handles a start tag that was read by the rules of HTML, and whose content is markup.
    pub fn html_start_tag(&mut self, tag: Tag, element: Element) {
        match element.role {
            Role::Svg => self.push(tag, Namespace::Svg),
            Role::Math => self.push(tag, Namespace::Math),
            _ if self.is_open() && !element.has(VOID) => self.push(tag, Namespace::Html),
            _ => {}
        }
    }

    /// Handles an end tag, and returns whether the rules of HTML apply to it.
    pub fn end_tag(&mut self, tag: Tag, element: Element) -> bool {
        if element.has(ENDS_FOREIGN) && self.is_named(tag, &["p", "br"]) {
            self.close_until_html();
        }
        if let Some(index) = self.find_open(tag.name(self.bytes)) {
            let namespace = self.stack[index].namespace;
            self.stack.truncate(index);
            return namespace == Namespace::Html;
        }
        self.search_budget = self.search_budget.saturating_sub(self.stack.len());

        // The elements outside are not tracked, so one that could be open around the foreign
        // content is assumed to be.
        let could_be_open =
            matches!(element.role, Role::Plain | Role::Anchor | Role::Font) && !element.has(VOID);
        let closes_outer_element = element.role == Role::Template
            || (could_be_open && !self.blocks_end_tags() && !self.is_named(tag, &["p"]));
        if closes_outer_element {
            self.stack.clear();
        }
        true
    }

    /// Returns the index of the innermost open element called `name`, if the budget reaches it.
    fn find_open(&self, name: &[u8]) -> Option<usize> {
        let innermost_first = self.stack.iter().enumerate().rev();
        let (index, _) = innermost_first
            .take(self.search_budget.max(1))
            .find(|(_, open)| open.tag.name(self.bytes).eq_ignore_ascii_case(name))?;
        Some(index)
    }

    /// Closes elements until HTML is allowed.
    fn close_until_html(&mut self) {
        while let Some(top) = self.stack.last()
            && matches!(
                top.child_rules,
                ChildRules::Foreign | ChildRules::Annotation
            )
        {
            self.stack.pop();
        }
    }

    fn push(&mut self, tag: Tag, namespace: Namespace) {
        let is_foreign = namespace != Namespace::Html;
        if tag.is_self_closing && is_foreign {
            return;
        }
        let child_rules = self.child_rules(tag, namespace);
        self.stack.push(OpenElement {
            tag,
            namespace,
            child_rules,
            is_hidden: self.hides_text() || (is_foreign && self.is_named(tag, &UNRENDERED)),
            blocks_end_tags: child_rules != ChildRules::Foreign || self.blocks_end_tags(),
        });
    }

    fn child_rules(&self, tag: Tag, namespace: Namespace) -> ChildRules {
        match namespace {
            Namespace::Html => ChildRules::Html,
            Namespace::Svg if self.is_named(tag, &["foreignobject", "desc", "title"]) => {
                ChildRules::Html
            }
            Namespace::Math if self.is_named(tag, &["mi", "mo", "mn", "ms", "mtext"]) => {
                ChildRules::MathText
            }
            Namespace::Math if self.is_named(tag, &["annotation-xml"]) => {
                let [encoding] = tag.value_ranges(self.bytes, ["encoding"]);
                let encoding = &self.bytes[encoding.unwrap_or_default()];
                let is_html = [HTML, XHTML]
                    .iter()
                    .any(|mime| encoding.eq_ignore_ascii_case(mime.as_bytes()));
                if is_html {
                    ChildRules::Html
                } else {
                    ChildRules::Annotation
                }
            }
            _ => ChildRules::Foreign,
        }
    }

    /// Whether the tag has one of `names`, ignoring ASCII case.
    #[inline(always)]
    fn is_named(&self, tag: Tag, names: &[&str]) -> bool {
        let name = tag.name(self.bytes);
        names
            .iter()
            .any(|wanted| name.eq_ignore_ascii_case(wanted.as_bytes()))
    }
}

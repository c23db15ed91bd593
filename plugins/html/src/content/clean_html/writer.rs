//! Writes elements and text.
//!
//! Nothing is copied from the source as it is. Every text and value is escaped, `<` included, so a
//! parser that nests the elements differently still finds no tag that was not written here.

use crawlhost_selector::Attribute;
use foldhash::HashSet;

use super::attributes::{clean, is_plain_name};
use crate::base_url::BaseUrl;
use crate::content::node_set::NodeSet;
use crate::content::render::formula;
use crate::tree::{Node, Tree};

/// The most HTML for one page. As JSON it at most doubles, and so fits in the host's limit.
const MAX_BYTES: usize = 15 << 20;

/// Returns a document that has the `kept` nodes, or `None` if it would be too large.
pub fn write(tree: &Tree, kept: &NodeSet, base: &BaseUrl) -> Option<String> {
    let mut writer = Writer {
        kept,
        base,
        html: "<!DOCTYPE html>".into(),
        is_preformatted: false,
        is_after_word: false,
        needs_space: false,
    };
    writer.start_tag("html", &tree.root().all_attributes());
    writer.start_tag("body", &tree.body_attributes());
    writer.children(tree.root());
    writer.html.push_str("</body></html>");
    (!writer.is_full()).then_some(writer.html)
}

struct Writer<'a> {
    kept: &'a NodeSet,
    base: &'a BaseUrl,
    html: String,
    is_preformatted: bool,
    /// Whether the next text would touch the last.
    is_after_word: bool,
    /// True if something that parted the last word from the next was left out.
    needs_space: bool,
}

impl Writer<'_> {
    fn is_full(&self) -> bool {
        self.html.len() > MAX_BYTES
    }

    fn children(&mut self, parent: Node) {
        let mut follows_omission = false;
        for child in parent.children() {
            if self.is_full() {
                return;
            }
            // The indentation of what is left out goes with it.
            let is_indentation = follows_omission && !self.is_preformatted && child.is_blank_text();
            follows_omission = is_indentation || !self.kept.contains(child);
            if follows_omission {
                let parts_words = child.is_block() || child.is_text();
                self.needs_space |= parts_words && self.is_after_word && !self.is_preformatted;
            } else if child.is_text() {
                self.text(child.text());
            } else {
                self.element(child);
            }
        }
    }

    fn element(&mut self, node: Node) {
        match node.name() {
            "script" => {
                if let Some(formula) = formula(node) {
                    let [open, close] = if formula.is_display {
                        ["\\[", "\\]"]
                    } else {
                        ["\\(", "\\)"]
                    };
                    self.text(&[open, &formula.tex, close].concat());
                }
            }
            "base" | "link" | "meta" | "noembed" | "noframes" | "style" | "title" => {}
            // These give another element a value, which may be a URL that runs.
            "animate" | "param" | "set" => {}
            // Text here is content, as on a forum that works without scripts. An image alone is a
            // copy of a lazy one, or counts visitors.
            "noscript" if !self.has_kept_text(node) => {}
            "noscript" | "template" => self.children(node),
            // A parser would not decode the text in these.
            "xmp" | "plaintext" | "listing" => self.tags_around("pre", node),
            name if is_plain_name(name) => self.tags_around(name, node),
            _ => self.children(node),
        }
    }

    fn has_kept_text(&self, node: Node) -> bool {
        (node.descendants())
            .any(|inner| inner.is_text() && !inner.is_blank_text() && self.kept.contains(inner))
    }

    fn tags_around(&mut self, name: &str, node: Node) {
        self.edge_of(node);
        self.flush_space();
        self.start_tag(name, &node.all_attributes());
        if is_void(name) {
            return;
        }
        let was_preformatted = self.is_preformatted;
        self.is_preformatted |= name == "pre";
        // No browser shows what is in a frame's element.
        if name != "iframe" {
            self.children(node);
        }
        self.is_preformatted = was_preformatted;
        self.html.extend(["</", name, ">"]);
        self.edge_of(node);
    }

    /// Notes that the edge of a block parts words by itself.
    fn edge_of(&mut self, node: Node) {
        if node.is_block() {
            (self.is_after_word, self.needs_space) = (false, false);
        }
    }

    fn start_tag(&mut self, element: &str, attributes: &[Attribute]) {
        self.html.extend(["<", element]);
        let mut seen = HashSet::default();
        for (name, value) in attributes {
            // Of two attributes with one name, the first counts.
            if !self.is_full()
                && seen.insert(name)
                && let Some(value) = clean(element, name, value, self.base)
            {
                self.html.extend([" ", name, "=\""]);
                self.push_escaped(&value, "&quot;");
                self.html.push('"');
            }
        }
        self.html.push('>');
    }

    fn text(&mut self, text: &str) {
        self.needs_space &= !text.starts_with(char::is_whitespace);
        self.flush_space();
        self.push_escaped(text, "\"");
        self.is_after_word = !text.ends_with(char::is_whitespace);
    }

    fn flush_space(&mut self) {
        if std::mem::take(&mut self.needs_space) {
            self.html.push(' ');
            self.is_after_word = false;
        }
    }

    /// Writes text, with `quote` for each quotation mark, and a space for each control character.
    fn push_escaped(&mut self, text: &str, quote: &str) {
        let mut copied_to = 0;
        for (at, byte) in text.bytes().enumerate() {
            let replacement = match byte {
                b'&' => "&amp;",
                b'<' => "&lt;",
                b'>' => "&gt;",
                b'"' => quote,
                ..b' ' if !byte.is_ascii_whitespace() => " ",
                _ => continue,
            };
            if self.is_full() {
                return;
            }
            self.html.extend([&text[copied_to..at], replacement]);
            copied_to = at + 1;
        }
        self.html.push_str(&text[copied_to..]);
    }
}

/// Whether an element has no end tag.
fn is_void(name: &str) -> bool {
    let names = [
        "area", "basefont", "bgsound", "br", "col", "embed", "frame", "hr", "img", "input",
        "keygen", "source", "track", "wbr",
    ];
    names.contains(&name)
}

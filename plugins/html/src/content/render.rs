//! Walks the selected nodes, and tells the writer what each one is.

use super::code;
use super::node_set::NodeSet;
use super::selection::{Selection, Subtree};
use super::table::{self, Row};
use super::writer::{Content, Gap, Writer};
use crate::base_url::BaseUrl;
use crate::tree::Node;

/// The characters of which sites make the link to a heading's own position.
const PERMALINK_SYMBOLS: &str = "¶§#🔗\u{200b}\u{f0c1}";

/// Returns the text and the Markdown of a selection, or `None` if they would be absurdly large.
pub fn render(selection: &Selection, base: &BaseUrl) -> Option<Content> {
    let mut writer = Writer::default();
    if let Some(headline) = &selection.headline {
        render_subtree(headline, base, &mut writer);
        writer.clear_text();
    }
    render_subtree(&selection.body, base, &mut writer);
    if writer.is_full() {
        return None;
    }
    Some(writer.finish())
}

fn render_subtree(subtree: &Subtree, base: &BaseUrl, writer: &mut Writer) {
    let mut renderer = Renderer {
        kept: &subtree.kept,
        base,
        writer,
    };
    renderer.node(subtree.root);
}

/// A walk over one subtree. Each method renders what it is named after.
struct Renderer<'a> {
    kept: &'a NodeSet,
    base: &'a BaseUrl,
    writer: &'a mut Writer,
}

impl Renderer<'_> {
    fn node(&mut self, node: Node) {
        if self.writer.is_full() {
            return;
        }
        if !self.kept.contains(node) {
            // The words on either side of a dropped block must not run together.
            if node.is_block() {
                self.writer.gap(Gap::Space);
            }
            return;
        }
        match node.name() {
            _ if node.is_text() => self.writer.words(node.text()),
            "br" => self.writer.gap(Gap::LineBreak),
            "a" => self.link(node),
            "img" => self.image(node),
            "b" | "strong" => self.emphasis(node, "**"),
            "i" | "em" => self.emphasis(node, "*"),
            "code" | "kbd" | "samp" | "tt" if !node.descendants().any(Node::is_block) => {
                self.inline_code(node);
            }
            "button" | "label" | "input" => self.with_gaps(Gap::Space, |this| this.children(node)),
            _ if !node.is_block() => self.children(node),
            _ if self.writer.is_single_line() => self.block_within_line(node),
            _ => self.block(node),
        }
    }

    fn children(&mut self, node: Node) {
        for child in node.children() {
            self.node(child);
        }
    }

    fn block(&mut self, node: Node) {
        match node.name() {
            "pre" | "xmp" | "listing" | "plaintext" => {
                let text = code::text(node, self.kept);
                let language = code::language(node).unwrap_or_default();
                self.writer.code_block(&text, &language);
            }
            "ul" | "ol" | "menu" => self.list(node),
            "blockquote" => {
                self.with_gaps(Gap::Paragraph, |this| {
                    this.indented_children(node, "> ".into())
                });
            }
            "table" if let Some(grid) = table::grid(node, self.kept) => self.table(node, grid),
            _ if node.is_heading() => {
                self.writer.set_heading(node.heading_level());
                self.children(node);
                self.writer.set_heading(None);
            }
            _ => self.with_gaps(Gap::Paragraph, |this| this.children(node)),
        }
    }

    /// Renders a block inside a heading or a table row, where it cannot have lines of its own.
    fn block_within_line(&mut self, node: Node) {
        self.writer.gap(Gap::Space);
        if node.name() == "pre" {
            self.inline_code(node);
        } else {
            self.children(node);
        }
        self.writer.gap(Gap::Space);
    }

    /// Runs `render` with a gap before it and after it.
    fn with_gaps(&mut self, gap: Gap, render: impl FnOnce(&mut Self)) {
        self.writer.gap(gap);
        render(self);
        self.writer.gap(gap);
    }

    /// Runs `render` inside a link to the `href` of `anchor`, if that is safe and no link is open.
    fn with_link(&mut self, anchor: Node, render: impl FnOnce(&mut Self)) {
        let url = anchor
            .attribute("href")
            .and_then(|href| self.base.resolve(&href));
        let opened = match url {
            Some(url) => self.writer.open_link(&url),
            None => false,
        };
        render(self);
        if opened {
            self.writer.close_link();
        }
    }

    /// Renders the children of a list item or a quotation, whose first line starts with `marker`.
    fn indented_children(&mut self, node: Node, marker: String) {
        let indented = self.writer.indent(marker);
        self.children(node);
        if indented {
            self.writer.outdent();
        }
    }

    fn inline_code(&mut self, node: Node) {
        // A code span cannot contain a link, but a link can contain the span.
        match node.only_child() {
            Some(anchor) if anchor.name() == "a" => {
                self.with_link(anchor, |this| this.inline_code(anchor));
            }
            _ => self.writer.inline_code(&code::text(node, self.kept)),
        }
    }

    /// Renders bold or italic text. The emphasis is kept only if there is no markup inside it.
    fn emphasis(&mut self, node: Node, delimiter: &str) {
        match node.only_child() {
            Some(child) if child.is_text() => self.writer.emphasis(child.text(), delimiter),
            _ => self.children(node),
        }
    }

    fn link(&mut self, anchor: Node) {
        // A link to a heading's own position is a symbol such as ¶, which is dropped, or else the
        // heading's words, which are kept without the link.
        let is_within_page = anchor
            .attribute("href")
            .is_some_and(|href| href.starts_with('#'));
        if is_within_page && has_only_permalink_symbols(anchor) {
            return;
        }
        if is_within_page && anchor.parent().is_some_and(Node::is_heading) {
            self.children(anchor);
        } else {
            self.with_link(anchor, |this| this.children(anchor));
        }
    }

    fn image(&mut self, node: Node) {
        let [alt, lazy_src, src] = node.attributes(["alt", "data-src", "src"]);
        // An image without a description is decoration.
        let Some(alt) = alt.filter(|alt| !alt.trim().is_empty()) else {
            return;
        };
        // An image that loads lazily has a placeholder as its `src`.
        if let Some(src) = lazy_src.or(src)
            && let Some(url) = self.base.resolve(&src)
        {
            self.with_gaps(Gap::Space, |this| this.writer.image(&alt, &url));
        }
    }

    fn list(&mut self, list: Node) {
        let first_number = list
            .attribute("start")
            .and_then(|start| start.trim().parse::<u16>().ok())
            .unwrap_or(1);
        let outer_item = list.parent().filter(|parent| parent.name() == "li");
        // Only a list that starts at 1 may follow a line of text directly.
        if outer_item.is_some() && first_number == 1 {
            self.writer.gap(Gap::Line);
        } else {
            self.writer.gap(Gap::Paragraph);
        }

        let mut number = u32::from(first_number);
        for child in list.children().filter(|&child| self.kept.contains(child)) {
            if child.name() != "li" {
                self.node(child);
                continue;
            }
            let marker = if list.name() == "ol" {
                format!("{number}. ")
            } else {
                "- ".into()
            };
            self.with_gaps(Gap::Line, |this| this.indented_children(child, marker));
            number += 1;
        }

        if outer_item.is_some_and(|item| ends_with_list(item, list)) {
            self.writer.gap(Gap::Line);
        } else {
            self.writer.gap(Gap::Paragraph);
        }
    }

    fn table(&mut self, table: Node, grid: Vec<Row>) {
        for child in table.children() {
            if child.name() == "caption" {
                self.node(child);
            }
        }
        self.writer.gap(Gap::Paragraph);

        let columns = grid.iter().map(Vec::len).max().unwrap_or(0);
        let mut rows = grid.into_iter();
        // Markdown needs a header, and ignores cells beyond the header's last.
        if let Some(mut header) = rows.next() {
            header.resize(columns, None);
            self.table_row(&header);
            self.writer.underline_header(columns);
        }
        for row in rows {
            if self.writer.is_full() {
                return;
            }
            self.table_row(&row);
        }
        self.writer.gap(Gap::Paragraph);
    }

    fn table_row(&mut self, row: &Row) {
        self.writer.open_row();
        for (column, &cell) in row.iter().enumerate() {
            if let Some(cell) = cell {
                self.children(cell);
            }
            let is_last = column + 1 == row.len();
            self.writer.close_cell(is_last);
        }
    }
}

fn has_only_permalink_symbols(anchor: Node) -> bool {
    anchor
        .descendants()
        .flat_map(|node| node.text().trim().chars())
        .all(|character| PERMALINK_SYMBOLS.contains(character))
}

/// Whether `item` ends with `list`, apart from whitespace. Only its last two nodes are read.
fn ends_with_list(item: Node, list: Node) -> bool {
    let last = item
        .descendants()
        .rev()
        .take(2)
        .find(|node| !node.is_blank_text());
    last.is_none_or(|last| list.contains(last))
}

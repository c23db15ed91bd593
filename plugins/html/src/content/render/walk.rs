//! Walks the selected nodes, and tells the writer what each one is.

use super::list::{Markers, ends_with_list};
use super::script::{Script, script};
use super::spacing::{Display, are_apart, display};
use super::struck::is_struck;
use super::table::{self, Grid, Row};
use super::tabs::Tabs;
use super::writer::{Content, Gap, Style, Writer};
use super::{anchor, callout, cloudflare, code, icon, math};
use crate::base_url::BaseUrl;
use crate::content::hidden::is_unrendered;
use crate::content::node_set::NodeSet;
use crate::content::selection::Selection;
use crate::tree::Node;

/// The characters of which sites make the link to a heading's own position.
const PERMALINK_SYMBOLS: &str = "¶§#🔗\u{200b}\u{f0c1}";

/// Returns the text and the Markdown of a selection, or `None` if they would be absurdly large.
pub fn render(page: Node, selection: &Selection, base: &BaseUrl) -> Option<Content> {
    let mut renderer = Renderer {
        selection,
        kept: &selection.kept,
        tabs: Tabs::of(page),
        base,
        writer: Writer::default(),
    };
    renderer.node(page);
    (!renderer.writer.is_full()).then(|| renderer.writer.finish())
}

/// A walk over a page. Each method renders what it is named after.
struct Renderer<'a> {
    selection: &'a Selection,
    kept: &'a NodeSet,
    tabs: Tabs<'a>,
    base: &'a BaseUrl,
    writer: Writer,
}

impl Renderer<'_> {
    fn node(&mut self, node: Node) {
        if self.writer.is_full() {
            return;
        }
        if !self.kept.contains(node) || self.tabs.has_panel(node) {
            // The words on either side of a dropped block or text must not run together.
            if node.is_block() || node.is_text() {
                self.writer.gap(Gap::Space);
            }
        } else if node.is_text() {
            self.writer.words(node.text());
        } else if let Some(formula) = math::formula(node) {
            self.writer.formula(&formula);
        } else if let Some(text) = cloudflare::restored(node) {
            self.writer.words(&text);
        } else if is_struck(node) {
            self.with_style(Style::Struck, |this| this.element(node));
        } else {
            self.element(node);
        }
    }

    fn element(&mut self, node: Node) {
        if let Some(tab) = self.tabs.tab_of(node) {
            self.tab_label(tab);
        }
        match node.name() {
            "br" => self.writer.gap(Gap::LineBreak),
            _ if node.is_block() && self.writer.is_single_line() => self.block_within_line(node),
            _ if node.is_block() => self.block(node),
            "code" if !self.writer.is_single_line() && code::is_preformatted(node) => {
                self.code_block(node)
            }
            _ if display(node) == Display::Block => {
                self.with_gaps(Gap::LineStart, |this| this.inline(node))
            }
            _ => self.inline_or_script(node),
        }
    }

    fn inline(&mut self, node: Node) {
        match node.name() {
            "a" => self.link(node),
            "img" => self.image(node),
            "b" | "strong" => self.emphasis(node, "**"),
            "i" | "em" => self.emphasis(node, "*"),

            "code" | "kbd" | "samp" | "tt" if !node.descendants().any(Node::is_block) => {
                self.inline_code(node);
            }
            "input" if is_task(node) => {
                self.with_gaps(Gap::Space, |this| this.writer.words(icon::mark(node)))
            }
            "button" | "label" | "input" => self.with_gaps(Gap::Space, |this| this.children(node)),
            _ => self.children(node),
        }
    }

    fn children(&mut self, node: Node) {
        let are_boxes = node.span().len() > 2 && display(node) == Display::Boxes;
        let mut previous = None;
        for child in node.children() {
            let is_apart = |left: Node| match (left.is_text(), child.is_text()) {
                (true, true) => false,
                (false, false) => are_boxes || are_apart(left, child),
                _ => are_boxes,
            };
            if !child.is_block() && previous.is_some_and(is_apart) {
                self.writer.gap(Gap::Space);
            }
            self.node(child);
            previous = Some(child);
        }
    }

    fn block(&mut self, node: Node) {
        match node.name() {
            "pre" | "xmp" | "listing" | "plaintext" => self.code_block(node),
            "td" if node.attribute("class").as_deref() == Some("icon") => {
                self.with_gaps(Gap::Paragraph, |this| this.cell_content(node))
            }
            "ul" | "ol" | "menu" => self.list(node),
            "blockquote" => self.quotation(node),
            "table" if let Some(text) = code::table_of_lines(node, self.kept) => {
                self.writer
                    .code_block(&text, &code::language(node).unwrap_or_default());
            }
            "table" if let Some(grid) = table::grid(node, self.kept) => self.table(node, grid),
            _ if node.is_heading() => self.heading(node),
            _ if callout::is_callout(node) => self.quotation(node),
            _ if callout::is_title(node) && !node.descendants().any(Node::is_heading) => {
                self.with_gaps(Gap::Paragraph, |this| {
                    this.with_style(Style::Title, |this| this.children(node))
                });
            }
            _ => self.with_gaps(Gap::Paragraph, |this| this.children(node)),
        }
    }

    fn code_block(&mut self, node: Node) {
        let language = code::language(node).unwrap_or_default();
        self.writer
            .code_block(&code::text(node, self.kept), &language);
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

    fn heading(&mut self, node: Node) {
        let text_before = self.writer.text_length();
        self.writer
            .open_heading(node.heading_level().unwrap_or(1), anchor::anchor(node));
        self.children(node);
        self.writer.close_heading();
        if self.selection.headline == Some(node.id) {
            self.writer.truncate_text(text_before);
        }
    }

    fn quotation(&mut self, node: Node) {
        self.with_gaps(Gap::Paragraph, |this| {
            this.indented("> ".into(), |this| this.children(node))
        });
    }

    fn tab_label(&mut self, tab: Node) {
        let is_shown = |text: &Node| {
            !text
                .ancestors()
                .take_while(|node| node.id > tab.id)
                .any(is_unrendered)
        };
        let label: String = tab.descendants().filter(is_shown).map(Node::text).collect();
        self.with_gaps(Gap::Paragraph, |this| {
            this.with_style(Style::Title, |this| this.writer.words(&label))
        });
    }

    /// Runs `render` with a gap before it and after it.
    fn with_gaps(&mut self, gap: Gap, render: impl FnOnce(&mut Self)) {
        self.writer.gap(gap);
        render(self);
        self.writer.gap(gap);
    }

    /// Runs `render` in a style, unless that is open already.
    fn with_style(&mut self, style: Style, render: impl FnOnce(&mut Self)) {
        let opened = self.writer.open_style(style);
        render(self);
        if opened {
            self.writer.close_span();
        }
    }

    /// Runs `render` inside a link to the `href` of `anchor`, if that is safe and no link is open.
    fn with_link(&mut self, anchor: Node, render: impl FnOnce(&mut Self)) {
        let url = anchor
            .attribute("href")
            .and_then(|href| self.base.resolve(&href));
        let opened = url.is_some_and(|url| self.writer.open_link(&url));
        render(self);
        if opened {
            self.writer.close_span();
        }
    }

    /// Runs `render` in a list item or a quotation, whose first line starts with `marker`.
    fn indented(&mut self, marker: String, render: impl FnOnce(&mut Self)) {
        let indented = self.writer.indent(marker);
        render(self);
        if indented {
            self.writer.outdent();
        }
    }

    fn inline_code(&mut self, node: Node) {
        // A code span cannot contain a link, but a link can contain the span.
        match node.only_child() {
            Some(anchor) if anchor.name() == "a" && cloudflare::restored(anchor).is_none() => {
                self.with_link(anchor, |this| this.inline_code(anchor));
            }
            _ => self.writer.inline_code(&code::text(node, self.kept)),
        }
    }

    /// Renders bold or italic text. The emphasis is kept only if there is no markup inside it.
    fn emphasis(&mut self, node: Node, delimiter: &str) {
        match node.only_child() {
            Some(child) if child.is_text() && self.kept.contains(child) => {
                self.writer.emphasis(child.text(), delimiter);
            }
            _ => self.children(node),
        }
    }

    fn inline_or_script(&mut self, node: Node) {
        match script(node, self.kept) {
            None => self.inline(node),
            Some(Script::Text(text)) => self.writer.words(&text),
            Some(Script::SmallPrint) => self.with_gaps(Gap::Space, |this| this.children(node)),
            Some(Script::Note) => {
                self.writer.words("[");
                self.inline(node);
                self.writer.suffix("]");
            }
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
        let mut markers = Markers::of(list);
        let outer_item = list.parent().filter(|parent| parent.name() == "li");
        let gap = |is_tight| if is_tight { Gap::Line } else { Gap::Paragraph };
        self.writer
            .gap(gap(outer_item.is_some() && markers.may_interrupt()));
        for child in list.children().filter(|&child| self.kept.contains(child)) {
            if child.name() == "li" && !self.tabs.has_panel(child) {
                let (marker, label) = markers.next(child);
                self.with_gaps(Gap::Line, |this| {
                    this.indented(marker, |this| this.item(child, label))
                });
            } else {
                self.node(child);
            }
        }
        self.writer.gap(gap(
            outer_item.is_some_and(|item| ends_with_list(item, list))
        ));
    }

    fn item(&mut self, item: Node, label: Option<String>) {
        for label in label.into_iter().chain(
            icon::leading_label(item)
                .map(|label| label.trim_end_matches([' ', ':']).to_owned() + ":"),
        ) {
            self.writer.words(&label);
            self.writer.gap(Gap::Space);
        }
        if is_struck(item) {
            self.with_style(Style::Struck, |this| this.children(item));
        } else {
            self.children(item);
        }
    }

    fn table(&mut self, table: Node, grid: Grid) {
        for child in table.children().filter(|child| child.name() == "caption") {
            self.node(child);
        }
        self.writer.gap(Gap::Paragraph);

        let columns = grid.rows.iter().map(Vec::len).max().unwrap_or(0);
        let mut rows = grid.rows.into_iter();
        // Markdown needs a header, and ignores cells beyond the header's last.
        let mut header = grid
            .has_header
            .then(|| rows.next())
            .flatten()
            .unwrap_or_default();
        header.resize(columns, None);
        self.table_row(&header);
        self.writer.underline_header(columns);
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
                self.cell(cell);
            }
            self.writer.close_cell(column + 1 == row.len());
        }
    }

    fn cell(&mut self, cell: Node) {
        if cell.parent().is_some_and(is_struck) {
            self.with_style(Style::Struck, |this| this.cell_content(cell));
        } else {
            self.cell_content(cell);
        }
    }

    /// Renders a cell, with the label of its icon if it has no text but a footnote's mark.
    fn cell_content(&mut self, cell: Node) {
        let is_mark = |text: Node| text.ancestors().take(2).any(|outer| outer.name() == "sup");
        let has_text = |node: Node| {
            self.kept.contains(node) && !node.text().trim().is_empty() && !is_mark(node)
        };
        if !cell
            .descendants()
            .any(|node| has_text(node) || math::is_formula(node))
            && let Some(label) = icon::label(cell)
        {
            self.writer.words(&label);
            for mark in cell.children().filter(|child| child.name() == "sup") {
                self.node(mark);
            }
        } else if is_struck(cell) {
            self.with_style(Style::Struck, |this| this.children(cell));
        } else {
            self.children(cell);
        }
    }
}

/// Whether an `<input>` is the box of an item in a list of tasks, which the reader cannot change.
fn is_task(input: Node) -> bool {
    let [kind, disabled] = input.attributes(["type", "disabled"]);
    kind.as_deref() == Some("checkbox") && disabled.is_some()
}

fn has_only_permalink_symbols(anchor: Node) -> bool {
    anchor
        .descendants()
        .flat_map(|node| node.text().trim().chars())
        .all(|character| PERMALINK_SYMBOLS.contains(character))
}

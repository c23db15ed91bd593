//! Walks the selected nodes, and tells the writer what each one is.

use super::select::Selection;
use super::survey::Kept;
use super::table::{self, Row};
use super::writer::{Gap, Writer};
use super::{Content, code};
use crate::base::Base;
use crate::tree::Node;

pub fn render(selection: &Selection, base: &Base) -> Option<Content> {
    let mut out = Writer::default();
    if let Some((headline, kept)) = &selection.headline {
        Renderer {
            kept,
            base,
            out: &mut out,
        }
        .node(*headline);
        out.forget_text();
    }
    Renderer {
        kept: &selection.kept,
        base,
        out: &mut out,
    }
    .node(selection.root);
    (!out.is_full()).then(|| out.finish())
}

struct Renderer<'a> {
    kept: &'a Kept,
    base: &'a Base,
    out: &'a mut Writer,
}

impl Renderer<'_> {
    fn children(&mut self, node: Node) {
        node.children().for_each(|child| self.node(child));
    }

    fn node(&mut self, node: Node) {
        if self.out.is_full() {
            return;
        }
        if !self.kept.has(node) {
            // The words on either side of a dropped block must not run together.
            return if node.is_block() {
                self.out.gap(Gap::Space)
            };
        }
        match node.name() {
            "" => self.out.words(node.text()),
            "br" => self.out.gap(Gap::Break),
            "a" => self.link(node),
            "img" => self.image(node),
            "b" | "strong" => self.emphasis(node, "**"),
            "i" | "em" => self.emphasis(node, "*"),
            "code" | "kbd" | "samp" | "tt" if !node.descendants().any(Node::is_block) => {
                self.inline_code(node)
            }
            "pre" if self.out.is_one_line() => self.spaced(Gap::Space, |it| it.inline_code(node)),
            "button" | "label" | "input" => self.spaced(Gap::Space, |it| it.children(node)),
            _ if !node.is_block() => self.children(node),
            _ if self.out.is_one_line() => self.spaced(Gap::Space, |it| it.children(node)),
            "pre" | "xmp" | "listing" | "plaintext" => {
                self.out.code_block(
                    &code::text(node, self.kept),
                    &code::language(node).unwrap_or_default(),
                );
            }
            "ul" | "ol" | "menu" => self.list(node),
            "blockquote" => self.spaced(Gap::Paragraph, |it| it.indented("> ".into(), node)),
            "table" if let Some(grid) = table::grid(node, self.kept) => self.table(node, grid),
            _ if let Some(level) = node.heading_level() => {
                self.out.set_heading(Some(level));
                self.children(node);
                self.out.set_heading(None);
            }
            _ => self.spaced(Gap::Paragraph, |it| it.children(node)),
        }
    }

    fn spaced(&mut self, gap: Gap, write: impl FnOnce(&mut Self)) {
        self.out.gap(gap);
        write(self);
        self.out.gap(gap);
    }

    fn indented(&mut self, marker: String, node: Node) {
        let is_indented = self.out.indent(marker);
        self.children(node);
        if is_indented {
            self.out.outdent();
        }
    }

    fn inline_code(&mut self, node: Node) {
        // A code span cannot hold a link, but a link can hold the span.
        match (node.children().next(), node.children().nth(1)) {
            (Some(link), None) if link.name() == "a" => {
                self.linked(link, |it| it.inline_code(link))
            }
            _ => self.out.inline_code(&code::text(node, self.kept)),
        }
    }

    fn emphasis(&mut self, node: Node, mark: &str) {
        match (node.children().next(), node.children().nth(1)) {
            (Some(text), None) if text.is_text() => self.out.emphasis(text.text(), mark),
            _ => self.children(node),
        }
    }

    fn link(&mut self, node: Node) {
        if !node.get("href").is_some_and(|href| href.starts_with('#')) {
            return self.linked(node, |it| it.children(node));
        }
        // A link to a heading's own place is a sign such as ¶, or else the heading's words.
        let is_sign = |text: Node| {
            text.text()
                .trim()
                .chars()
                .all(|it| "¶§#🔗\u{200b}\u{f0c1}".contains(it))
        };
        if node.descendants().all(is_sign) {
            return;
        }
        match node.parent().and_then(Node::heading_level) {
            Some(_) => self.children(node),
            None => self.linked(node, |it| it.children(node)),
        }
    }

    fn linked(&mut self, link: Node, write: impl FnOnce(&mut Self)) {
        let url = link.get("href").and_then(|href| self.base.resolve(&href));
        let is_opened = url.is_some_and(|url| self.out.open_link(&url));
        write(self);
        if is_opened {
            self.out.close_link();
        }
    }

    fn image(&mut self, node: Node) {
        // An image without a description is decoration. One that loads lazily has a placeholder as `src`.
        let [alt, lazy, src] = node.attributes(["alt", "data-src", "src"]);
        if let Some(alt) = alt.filter(|alt| !alt.trim().is_empty())
            && let Some(url) = lazy.or(src).and_then(|src| self.base.resolve(&src))
        {
            self.spaced(Gap::Space, |it| it.out.image(&alt, &url));
        }
    }

    fn list(&mut self, list: Node) {
        let first = list
            .get("start")
            .and_then(|start| start.trim().parse::<u16>().ok())
            .unwrap_or(1);
        // Only a list that starts at 1 may follow a line of text directly.
        let is_nested = list.parent().is_some_and(|parent| parent.name() == "li");
        self.out.gap(if is_nested && first == 1 {
            Gap::Line
        } else {
            Gap::Paragraph
        });
        let mut number = u32::from(first);
        for child in list.children().filter(|&child| self.kept.has(child)) {
            if child.name() == "li" {
                let marker = if list.name() == "ol" {
                    format!("{number}. ")
                } else {
                    "- ".into()
                };
                self.spaced(Gap::Line, |it| it.indented(marker, child));
                number += 1;
            } else {
                self.node(child);
            }
        }
        let ends_item = || {
            list.parent().is_some_and(|item| {
                let last = item
                    .descendants()
                    .rev()
                    .take(2)
                    .find(|node| !node.is_text() || !node.text().trim().is_empty());
                last.is_none_or(|last| list.contains(last))
            })
        };
        self.out.gap(if is_nested && ends_item() {
            Gap::Line
        } else {
            Gap::Paragraph
        });
    }

    fn table(&mut self, table: Node, grid: Vec<Row>) {
        table
            .children()
            .filter(|child| child.name() == "caption")
            .for_each(|caption| self.node(caption));
        self.out.gap(Gap::Paragraph);
        let columns = grid.iter().map(Vec::len).max().unwrap_or(0);
        for (number, mut row) in grid.into_iter().enumerate() {
            // Markdown needs a header, and ignores cells beyond the header's last.
            if number == 0 {
                row.resize(columns, None);
            } else if self.out.is_full() {
                return;
            }
            self.out.open_row();
            for (column, cell) in row.iter().enumerate() {
                cell.iter().for_each(|&cell| self.children(cell));
                self.out.close_cell(column + 1 == row.len());
            }
            if number == 0 {
                self.out.underline_header(columns);
            }
        }
        self.out.gap(Gap::Paragraph);
    }
}

//! Reads the slides of a PPTX file, each with its title first and its notes last.

use std::collections::{HashMap, HashSet};

use super::relationships::Relationships;
use crate::document::{Blocks, Document, Marker, Role, Row, Script, Slide, Style, Table, Text};
use crate::math;
use crate::numbering::{LEVELS, Level, Numerals};
use crate::package::Package;
use crate::xml::Node;

pub fn read(package: &mut Package, related: &Relationships, root: Node, document: &mut Document) {
    let default_style = root.at(&["defaultTextStyle", "defPPr", "defRPr"]);
    if let Some(tag) = default_style.and_then(|style| style.attribute("lang")) {
        document.properties.default_language(&tag);
    }
    let mut body = Blocks::default();
    let mut layouts = HashMap::new();
    let slides = root
        .child("sldIdLst")
        .into_iter()
        .flat_map(|list| list.children_named("sldId"));
    for (path, number) in slides
        .filter_map(|slide| related.path(slide, "id"))
        .zip(1..)
    {
        if document.is_full() || package.is_spent() {
            break;
        }
        let tree = package.required(&path);
        let Some(tree) = tree.filter(|tree| tree.root().flag("show") != Some(false)) else {
            continue;
        };
        let related = Relationships::of(package, &path);
        let layout = related.path_of_kind("slideLayout").unwrap_or_default();
        let unbulleted = layouts
            .entry(layout)
            .or_insert_with_key(|path| unbulleted_placeholders(package, path));
        let mut slide =
            Reader::new(package, document, &related, Some(unbulleted)).read(tree.root());
        if let Some(path) = related.path_of_kind("notesSlide")
            && let Some(tree) = package.optional(&path)
        {
            let related = Relationships::of(package, &path);
            slide.notes = Reader::new(package, document, &related, None)
                .read(tree.root())
                .body;
        }
        body.push_slide(document, number, slide);
    }
    document.body = body;
}

/// The indexes of the placeholders whose bullets a layout turns off.
fn unbulleted_placeholders(package: &mut Package, layout: &str) -> HashSet<u32> {
    let tree = package.optional(layout);
    let shapes = tree
        .iter()
        .flat_map(|tree| tree.root().descendants_named("sp"));
    shapes
        .filter(|shape| {
            shape
                .at(&["txBody", "lstStyle", "lvl1pPr", "buNone"])
                .is_some()
        })
        .filter_map(|shape| placeholder(shape)?.number("idx"))
        .collect()
}

fn placeholder(shape: Node) -> Option<Node> {
    shape.at(&["nvSpPr", "nvPr", "ph"])
}

struct Reader<'a> {
    package: &'a mut Package,
    document: &'a mut Document,
    related: &'a Relationships,
    /// From the slide's layout. Notes have none, and no bullets unless they ask for them.
    unbulleted: Option<&'a HashSet<u32>>,
    slide: Slide,
}

impl<'a> Reader<'a> {
    fn new(
        package: &'a mut Package,
        document: &'a mut Document,
        related: &'a Relationships,
        unbulleted: Option<&'a HashSet<u32>>,
    ) -> Self {
        Self {
            package,
            document,
            related,
            unbulleted,
            slide: Slide::default(),
        }
    }

    fn read(mut self, root: Node) -> Slide {
        self.shapes(root);
        self.slide
    }

    fn shapes(&mut self, parent: Node) {
        for node in parent.children() {
            match node.name() {
                _ if self.document.is_full() => return,
                "sp" => self.shape(node),
                "tbl" => self.table(node),
                "relIds" => self.diagram(node),
                "Fallback" => {}
                _ => self.shapes(node),
            }
        }
    }

    fn shape(&mut self, shape: Node) {
        let Some(body) = shape.child("txBody") else {
            return;
        };
        let placeholder = placeholder(shape);
        let kind = placeholder.map(|node| node.attribute("type").unwrap_or("body".into()));
        let has_bullets = match kind.as_deref() {
            Some("title" | "ctrTitle") => {
                let title = self.paragraphs(body, false).flatten();
                return self.slide.title.append(title, " ");
            }
            Some("dt" | "ftr" | "hdr" | "sldNum" | "sldImg") => return,
            Some("body" | "obj") => {
                let index = placeholder.and_then(|node| node.number("idx")).unwrap_or(0);
                self.unbulleted
                    .is_some_and(|indexes| !indexes.contains(&index))
            }
            _ => false,
        };
        let blocks = self.paragraphs(body, has_bullets);
        self.slide.body.append(blocks);
    }

    fn table(&mut self, node: Node) {
        let mut table = Table::default();
        for node in node.children_named("tr") {
            let mut row = Row::default();
            for (cell, column) in node.children_named("tc").zip(0..) {
                let is_covered = ["hMerge", "vMerge"]
                    .iter()
                    .any(|it| cell.flag(it) == Some(true));
                if let Some(body) = cell.child("txBody").filter(|_| !is_covered) {
                    row.push(column, self.paragraphs(body, false).flatten());
                }
            }
            table.push(row);
        }
        self.slide.body.push_table(self.document, table);
    }

    /// Reads SmartArt as a list.
    fn diagram(&mut self, node: Node) {
        let path = self.related.path(node, "dm");
        let Some(tree) = path.and_then(|path| self.package.optional(&path)) else {
            return;
        };
        for body in tree
            .root()
            .descendants_named("pt")
            .filter_map(|point| point.child("t"))
        {
            let blocks = self.paragraphs(body, true);
            self.slide.body.append(blocks);
        }
    }

    fn paragraphs(&mut self, body: Node, has_bullets: bool) -> Blocks {
        let mut blocks = Blocks::default();
        // How many numbered items in a row each level has had.
        let mut counts = [0; LEVELS];
        for paragraph in body.children_named("p") {
            let mut text = Text::default();
            self.runs(paragraph, &mut text);
            if text.is_blank() {
                continue;
            }
            let properties = paragraph.child("pPr");
            let property = |name| properties.and_then(|properties| properties.child(name));
            let level = properties.and_then(|properties| properties.number("lvl"));
            let level = level.unwrap_or(0).min(LEVELS - 1);
            let count = counts[level];
            counts[level..].fill(0);
            let marker = if let Some(scheme) = property("buAutoNum") {
                counts[level] = count + 1;
                let level = numbering(scheme);
                level.marker(level.start.saturating_add(count))
            } else {
                let asks_for_bullet = property("buChar").or(property("buBlip")).is_some();
                let keeps_bullet = has_bullets && property("buNone").is_none();
                (asks_for_bullet || keeps_bullet).then_some(Marker::Bullet)
            };
            let level = level as u8;
            match marker {
                Some(marker) => {
                    blocks.push_numbered(self.document, (level, marker), Role::Body, text)
                }
                None => blocks.within(level).push_paragraph(Role::Body, text),
            }
        }
        blocks
    }

    fn runs(&mut self, parent: Node, text: &mut Text) {
        for node in parent.children() {
            match node.name() {
                "r" | "fld" => {
                    let style = node
                        .child("rPr")
                        .map(|it| self.style(it))
                        .unwrap_or_default();
                    let addition = node.child("t").map(Node::text).unwrap_or_default();
                    self.document.write(text, &addition, style);
                }
                "br" => self.document.write(text, "\n", Style::default()),
                "oMath" => self
                    .document
                    .write(text, &math::linear(node), Style::default()),
                "Fallback" => {}
                _ => self.runs(node, text),
            }
        }
    }

    fn style(&mut self, properties: Node) -> Style {
        let url = properties
            .child("hlinkClick")
            .and_then(|link| self.related.url(link));
        let baseline = properties.attribute("baseline");
        Style {
            bold: properties.flag("b") == Some(true),
            italic: properties.flag("i") == Some(true),
            struck: properties
                .attribute("strike")
                .is_some_and(|kind| kind != "noStrike"),
            script: baseline.map_or(Script::Baseline, |shift| Script::of_percentage(&shift)),
            link: url.and_then(|url| self.document.link(url)),
            ..Style::default()
        }
    }
}

/// Reads a scheme such as `alphaLcParenR`.
fn numbering(scheme: Node) -> Level {
    let name = scheme.attribute("type").unwrap_or_default();
    let numerals = match name.get(..7) {
        Some("alphaLc") => Numerals::LowerLetter,
        Some("alphaUc") => Numerals::UpperLetter,
        Some("romanLc") => Numerals::LowerRoman,
        Some("romanUc") => Numerals::UpperRoman,
        _ => Numerals::Decimal,
    };
    let pattern = match name.split_once("Paren") {
        Some((_, "Both")) => "(%1)",
        Some(_) => "%1)",
        None => "%1.",
    };
    Level::new(numerals, scheme.number("startAt").unwrap_or(1), pattern)
}

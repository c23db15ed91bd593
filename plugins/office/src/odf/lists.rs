//! Reads lists, and numbers them and the headings.

use std::collections::HashMap;

use super::body::{Paragraph, Reader};
use crate::document::{Blocks, Marker, Role};
use crate::numbering::{Counters, LEVELS, Level};
use crate::xml::Node;

/// The most lists whose counts are kept, for later ones to continue.
const MAX_KEPT: usize = 50_000;

#[derive(Default)]
pub struct Lists {
    outline: Counters,
    /// The style of the latest list with each ID.
    styles_by_id: HashMap<String, String>,
    /// Where the latest list of each style ended.
    by_style: HashMap<String, Counters>,
}

impl<'a> Reader<'a> {
    pub fn heading_number(&mut self, node: Node) -> Option<Marker> {
        if node.name() != "h" || node.flag("is-list-header") == Some(true) {
            return None;
        }
        let level = node.number("outline-level").unwrap_or(1_usize);
        self.lists
            .outline
            .next(&self.styles.outline, level.saturating_sub(1))
    }

    pub fn list(&mut self, node: Node, blocks: &mut Blocks) {
        let own_style = node.attribute("style-name").unwrap_or_default();
        let continued_style = match node.attribute("continue-list") {
            Some(id) => self.lists.styles_by_id.get(&*id).map(String::as_str),
            None => (node.flag("continue-numbering") == Some(true)).then_some(&*own_style),
        };
        let continued = continued_style.and_then(|style| self.lists.by_style.get(style));
        let mut counters = continued.copied().unwrap_or_default();
        self.items(node, &[], 0, &mut counters, blocks);
        if self.lists.by_style.len().max(self.lists.styles_by_id.len()) < MAX_KEPT {
            if let Some(id) = node.attribute("id") {
                self.lists
                    .styles_by_id
                    .insert(id.into(), own_style.to_string());
            }
            self.lists.by_style.insert(own_style.into(), counters);
        }
    }

    /// Adds the items of a list, and those of the lists within them, by their levels.
    fn items(
        &mut self,
        list: Node,
        inherited: &'a [Level],
        level: u8,
        counters: &mut Counters,
        blocks: &mut Blocks,
    ) {
        let own = list
            .attribute("style-name")
            .and_then(|name| self.styles.lists.get(&*name));
        let levels = own.map_or(inherited, Vec::as_slice);
        let deeper = (level + 1).min(LEVELS as u8);
        for item in list.children() {
            if let Some(start) = item.number("start-value") {
                counters.restart(level.into(), start);
            }
            let mut needs_marker = item.name() == "list-item";
            for node in item.children() {
                match node.name() {
                    _ if self.document.is_full() => return,
                    "list" => self.items(node, levels, deeper, counters, blocks),
                    "p" | "h" => {
                        let Paragraph { role, text, frames } = self.paragraph(node);
                        let is_first = std::mem::take(&mut needs_marker);
                        match is_first
                            .then(|| counters.next(levels, level.into()))
                            .flatten()
                        {
                            Some(marker) => {
                                blocks.push_numbered(self.document, (level, marker), role, text)
                            }
                            None if matches!(role, Role::Heading(_)) => {
                                blocks.push_paragraph(role, text)
                            }
                            None => blocks.within(deeper).push_paragraph(role, text),
                        }
                        blocks.within(deeper).append(frames);
                    }
                    _ => self.read_block(node, blocks.within(deeper)),
                }
            }
        }
    }
}

//! Works out the numbers of paragraphs, which a DOCX file does not store.
//!
//! A paragraph names a list (`num`), and that names a definition (`abstractNum`). Lists with one
//! definition count together, unless one overrides its start.

use std::collections::HashMap;

use super::{number, value};
use crate::document::Marker;
use crate::numbering::{Counters, LEVELS, Level, Numerals};
use crate::xml::Node;

/// Of lists, and of definitions. Each list has a copy of its definition.
const MAX_LISTS: usize = 20_000;

struct List {
    definition: u32,
    levels: Vec<Level>,
    /// The levels that start again at their first use.
    restarts: [bool; LEVELS],
    /// How deep the list is by its style. `List Bullet 2` is the first level of a list of its own.
    depth: u8,
}

#[derive(Default)]
pub struct Lists {
    lists: HashMap<u32, List>,
    counters: HashMap<u32, Counters>,
}

impl Lists {
    pub fn read(root: Node) -> Self {
        let mut definitions = HashMap::new();
        let mut by_style = HashMap::new();
        let mut borrowers = HashMap::new();
        for node in root.children_named("abstractNum").take(MAX_LISTS) {
            let Some(id) = node.number::<u32>("abstractNumId") else {
                continue;
            };
            let mut levels = Vec::new();
            for level in node.children_named("lvl") {
                read_level(level, &mut levels);
            }
            definitions.insert(id, (levels, depth_by_style(node).unwrap_or(0)));
            by_style.extend(value(node, "styleLink").map(|style| (style, id)));
            borrowers.extend(value(node, "numStyleLink").map(|style| (id, style)));
        }
        let lists = root
            .children_named("num")
            .take(MAX_LISTS)
            .filter_map(|node| {
                let own = number(node, "abstractNumId")?;
                let borrowed = borrowers.get(&own).and_then(|style| by_style.get(style));
                let definition = *borrowed.unwrap_or(&own);
                let (mut levels, depth) = definitions.get(&definition)?.clone();
                let mut restarts = [false; LEVELS];
                for change in node.children_named("lvlOverride") {
                    if let Some(level) = change.child("lvl") {
                        read_level(level, &mut levels);
                    }
                    let index: usize = change.number("ilvl").unwrap_or(0);
                    if let Some((level, start)) =
                        levels.get_mut(index).zip(number(change, "startOverride"))
                    {
                        level.start = start;
                        restarts[index] = true;
                    }
                }
                Some((
                    node.number("numId")?,
                    List {
                        definition,
                        levels,
                        restarts,
                        depth,
                    },
                ))
            });
        Self {
            lists: lists.collect(),
            counters: HashMap::new(),
        }
    }

    /// Counts a paragraph of a list. Returns how deep it is, and its marker if it has one.
    pub fn next(&mut self, id: u32, level: u8) -> Option<(u8, Option<Marker>)> {
        let list = self.lists.get_mut(&id)?;
        let level = level.min(LEVELS as u8 - 1);
        let index = usize::from(level);
        let counters = self.counters.entry(list.definition).or_default();
        if std::mem::take(&mut list.restarts[index]) {
            counters.restart(index, list.levels[index].start);
        }
        Some((level + list.depth, counters.next(&list.levels, index)))
    }
}

fn read_level(node: Node, levels: &mut Vec<Level>) {
    let Some(index) = node.number::<usize>("ilvl").filter(|&index| index < LEVELS) else {
        return;
    };
    let pattern = value(node, "lvlText").unwrap_or_default();
    let numerals = match value(node, "numFmt").as_deref() {
        // This is how pandoc writes the later paragraphs of an item.
        Some("bullet") if pattern == " " => Numerals::None,
        Some("bullet") => Numerals::Bullet,
        Some("none") => Numerals::None,
        Some("lowerLetter") => Numerals::LowerLetter,
        Some("upperLetter") => Numerals::UpperLetter,
        Some("lowerRoman") => Numerals::LowerRoman,
        Some("upperRoman") => Numerals::UpperRoman,
        _ => Numerals::Decimal,
    };
    levels.resize(levels.len().max(index + 1), Level::default());
    levels[index] = Level::new(numerals, number(node, "start").unwrap_or(0), &pattern);
}

fn depth_by_style(definition: Node) -> Option<u8> {
    let style = value(definition.child("lvl")?, "pStyle")?;
    let suffix = style
        .strip_prefix("ListBullet")
        .or(style.strip_prefix("ListNumber"))?;
    Some(suffix.parse::<u8>().ok()?.clamp(1, LEVELS as u8) - 1)
}

//! Reads the styles of text, lists, sheets and slides.

use std::collections::{HashMap, HashSet};

use crate::document::Script;
use crate::numbering::{LEVELS, Level, Numerals};
use crate::styles::{Formatting, MAX_STYLES, Styles};
use crate::xml::Node;

#[derive(Default)]
pub struct Stylesheet {
    pub paragraphs: Styles,
    pub spans: Styles,
    pub cells: Styles,
    pub lists: HashMap<String, Vec<Level>>,
    /// How headings are numbered.
    pub outline: Vec<Level>,
    /// The styles that hide a sheet or a slide.
    hidden: HashSet<String>,
}

impl Stylesheet {
    pub fn read(&mut self, list: Node) {
        for node in list
            .children()
            .filter(|node| !node.name().is_empty())
            .take(MAX_STYLES)
        {
            let name = node.attribute("name").unwrap_or_default();
            match node.name() {
                "style" => self.read_style(node, &name),
                "list-style" => drop(self.lists.insert(name.into(), levels(node))),
                "outline-style" => self.outline = levels(node),
                _ => {}
            }
        }
    }

    fn read_style(&mut self, node: Node, name: &str) {
        let is_hiding = |it: Node| it.has("display", "false") || it.has("visibility", "hidden");
        let family = match node.attribute("family").as_deref() {
            Some("paragraph") => &mut self.paragraphs,
            Some("text") => &mut self.spans,
            Some("table-cell") => &mut self.cells,
            _ => {
                if node.children().any(is_hiding) {
                    self.hidden.insert(name.into());
                }
                return;
            }
        };
        let own = node
            .child("text-properties")
            .map(formatting)
            .unwrap_or_default();
        let parent = node.attribute("parent-style-name");
        family.insert(name, Formatting::of_name(name).or(own), parent.as_deref());
    }

    pub fn hides(&self, node: Node) -> bool {
        node.attribute("style-name")
            .is_some_and(|name| self.hidden.contains(&*name))
    }
}

pub fn default_language(list: Node) -> Option<String> {
    let mut defaults = list.children_named("default-style");
    defaults.find_map(|style| {
        let properties = style.child("text-properties")?;
        let language = properties.attribute("language")?;
        Some(
            match properties.attribute("country").filter(|it| it != "none") {
                Some(country) => format!("{language}-{country}"),
                None => language.into(),
            },
        )
    })
}

fn formatting(properties: Node) -> Formatting {
    let value = |name| properties.attribute(name);
    let is_bold = |weight: &str| weight == "bold" || weight.parse().is_ok_and(|it: u16| it >= 600);
    Formatting {
        bold: value("font-weight").map(|weight| is_bold(&weight)),
        italic: value("font-style").map(|style| style != "normal"),
        struck: value("text-line-through-style").map(|style| style != "none"),
        hidden: value("display").map(|display| display == "none"),
        script: value("text-position").map(|position| match position.split(' ').next() {
            Some("super") => Script::Super,
            Some("sub") => Script::Sub,
            shift => Script::of_percentage(shift.unwrap_or_default()),
        }),
        ..Formatting::default()
    }
}

fn levels(style: Node) -> Vec<Level> {
    let mut levels = Vec::new();
    for node in style.children() {
        let Some(number) = node.number("level").filter(|it| (1..=LEVELS).contains(it)) else {
            continue;
        };
        levels.resize(levels.len().max(number), Level::default());
        if matches!(
            node.name(),
            "list-level-style-number" | "outline-level-style"
        ) {
            let value = |name| node.attribute(name).unwrap_or_default();
            let numerals = Numerals::starting_with(&value("num-format"));
            let shown = node.number("display-levels").unwrap_or(1).clamp(1, number);
            let numbers: Vec<_> = (number + 1 - shown..=number)
                // A pattern has one digit for a level.
                .filter(|&level| level < 10 && numerals != Numerals::None)
                .map(|level| format!("%{level}"))
                .collect();
            let pattern = [
                &*value("num-prefix"),
                &numbers.join("."),
                &value("num-suffix"),
            ]
            .concat();
            let start = node.number("start-value").unwrap_or(1);
            levels[number - 1] = Level::new(numerals, start, &pattern);
        } else if node.has("bullet-char", " ") {
            levels[number - 1].numerals = Numerals::None;
        }
    }
    levels
}

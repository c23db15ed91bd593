//! Reads the properties of paragraphs and runs, and the styles that hold them.

use super::{number, value};
use crate::document::{Role, Script};
use crate::styles::{Formatting, MAX_STYLES, Styles};
use crate::xml::Node;

/// The outline level of text that is no heading.
const BODY_LEVEL: u8 = 9;

pub fn read_styles(root: Node) -> Styles {
    let mut styles = Styles::default();
    for style in root.children_named("style").take(MAX_STYLES) {
        let Some(id) = style.attribute("styleId") else {
            continue;
        };
        let name = value(style, "name").unwrap_or(id.clone());
        let formatting = Formatting::of_name(&name)
            .or(style.child("pPr").map(of_paragraph).unwrap_or_default())
            .or(style.child("rPr").map(of_run).unwrap_or_default());
        styles.insert(&id, formatting, value(style, "basedOn").as_deref());
    }
    styles
}

pub fn of_paragraph(properties: Node) -> Formatting {
    let list = properties.child("numPr");
    Formatting {
        role: number(properties, "outlineLvl").map(|level| match level {
            ..BODY_LEVEL => Role::Heading(level + 1),
            _ => Role::Body,
        }),
        list: list.and_then(|list| number(list, "numId")),
        list_level: list.and_then(|list| number(list, "ilvl")),
        ..Formatting::default()
    }
}

pub fn of_run(properties: Node) -> Formatting {
    let mut formatting = Formatting::default();
    for property in properties.children() {
        let is_on = || property.flag("val").unwrap_or(true);
        match property.name() {
            "b" => formatting.bold = Some(is_on()),
            "i" => formatting.italic = Some(is_on()),
            "strike" | "dstrike" => formatting.struck = formatting.struck.max(Some(is_on())),
            "vanish" => formatting.hidden = Some(is_on()),
            "vertAlign" => {
                formatting.script = Some(match property.attribute("val").as_deref() {
                    Some("superscript") => Script::Super,
                    Some("subscript") => Script::Sub,
                    _ => Script::Baseline,
                });
            }
            _ => {}
        }
    }
    formatting
}

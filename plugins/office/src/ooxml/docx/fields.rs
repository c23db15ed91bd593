//! Follows Word's fields, which have an instruction and then the result that is shown.
//!
//! Their start, middle and end are marks between runs, so they may nest and span paragraphs.

use crate::document::Document;

const MAX_INSTRUCTION_BYTES: usize = 8 << 10;

enum Field {
    Instruction(String),
    Result { link: Option<u32> },
}

#[derive(Default)]
pub struct Fields(Vec<Field>);

impl Fields {
    /// Takes the `fldCharType` of a mark.
    pub fn mark(&mut self, kind: &str, document: &mut Document) {
        match (kind, self.0.last()) {
            ("begin", _) => self.0.push(Field::Instruction(String::new())),
            ("separate", Some(Field::Instruction(instruction))) => {
                let link = link(instruction, document);
                self.0.pop();
                let link = link.or(self.link());
                self.0.push(Field::Result { link });
            }
            ("end", _) => drop(self.0.pop()),
            _ => {}
        }
    }

    pub fn push_instruction(&mut self, text: &str) {
        if let Some(Field::Instruction(instruction)) = self.0.last_mut()
            && instruction.len() + text.len() <= MAX_INSTRUCTION_BYTES
        {
            instruction.push_str(text);
        }
    }

    /// The link that the current text is in.
    pub fn link(&self) -> Option<u32> {
        match self.0.last()? {
            Field::Result { link } => *link,
            Field::Instruction(_) => None,
        }
    }
}

/// Registers the link of an instruction such as `HYPERLINK "url" \l "anchor"`.
pub fn link(instruction: &str, document: &mut Document) -> Option<u32> {
    let arguments = instruction.trim().strip_prefix("HYPERLINK")?.trim_start();
    let (url, switches) = match arguments.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None if arguments.starts_with('\\') => return None,
        None => arguments.split_once(' ').unwrap_or((arguments, "")),
    };
    let anchor = switches
        .split_once("\\l")
        .and_then(|(_, rest)| rest.split('"').nth(1));
    document.link(&with_anchor(url, anchor))
}

pub fn with_anchor(url: &str, anchor: Option<&str>) -> String {
    anchor.map_or(url.into(), |anchor| format!("{url}#{anchor}"))
}

//! Named styles and their inheritance, which DOCX and ODF share.

use std::collections::HashMap;

use crate::document::{Role, Script, Style};

/// The most styles of one kind that are read.
pub const MAX_STYLES: usize = 100_000;
/// The longest chain of styles that is followed. It may be a loop.
const MAX_ANCESTORS: usize = 16;

/// What a style or direct formatting changes. The rest is inherited.
#[derive(Clone, Copy, Default)]
pub struct Formatting {
    pub role: Option<Role>,
    pub bold: Option<bool>,
    pub italic: Option<bool>,
    pub struck: Option<bool>,
    pub code: Option<bool>,
    pub hidden: Option<bool>,
    pub script: Option<Script>,
    /// In DOCX, the list that a paragraph is in, and its level there.
    pub list: Option<u32>,
    pub list_level: Option<u8>,
}

impl Formatting {
    /// What the name of a style says, as Word, LibreOffice and pandoc spell it.
    pub fn of_name(name: &str) -> Self {
        let name = name
            .to_ascii_lowercase()
            .replace("_20_", "")
            .replace(' ', "");
        let level = name.strip_prefix("heading").and_then(|n| n.parse().ok());
        let role = match name.as_str() {
            "title" => Some(Role::Heading(1)),
            // These are often based on the title or on a heading.
            "subtitle" | "author" | "date" => Some(Role::Body),
            "quote" | "intensequote" | "blocktext" | "quotations" | "blockquotation" => {
                Some(Role::Quote)
            }
            "code" | "sourcecode" | "htmlpreformatted" | "preformattedtext" => Some(Role::Code),
            _ => level.map(Role::Heading),
        };
        let is_code = matches!(
            &*name,
            "verbatimchar" | "sourcetext" | "source_text" | "htmlcode"
        );
        Self {
            role,
            code: is_code.then_some(true),
            ..Self::default()
        }
    }

    /// Takes from `base` whatever this leaves open.
    pub fn or(self, base: Self) -> Self {
        Self {
            role: self.role.or(base.role),
            bold: self.bold.or(base.bold),
            italic: self.italic.or(base.italic),
            struck: self.struck.or(base.struck),
            code: self.code.or(base.code),
            hidden: self.hidden.or(base.hidden),
            script: self.script.or(base.script),
            list: self.list.or(base.list),
            list_level: self.list_level.or(base.list_level),
        }
    }

    pub fn apply(self, base: Style) -> Style {
        Style {
            bold: self.bold.unwrap_or(base.bold),
            italic: self.italic.unwrap_or(base.italic),
            struck: self.struck.unwrap_or(base.struck),
            code: self.code.unwrap_or(base.code),
            hidden: self.hidden.unwrap_or(base.hidden),
            script: self.script.unwrap_or(base.script),
            link: base.link,
        }
    }

    /// The style that a paragraph's runs start from. A heading's looks are not emphasis.
    pub fn paragraph_style(self) -> Style {
        let mut style = self.apply(Style::default());
        if self.role.is_some_and(|role| role != Role::Body) {
            (style.bold, style.italic) = (false, false);
        }
        style
    }
}

/// Styles by name, each with the name of its parent.
#[derive(Default)]
pub struct Styles(HashMap<String, (Formatting, Option<String>)>);

impl Styles {
    pub fn insert(&mut self, name: &str, formatting: Formatting, parent: Option<&str>) {
        self.0
            .insert(name.into(), (formatting, parent.map(String::from)));
    }

    /// A style with all that it inherits. One that is not defined has only its name to go by.
    pub fn get(&self, name: Option<&str>) -> Formatting {
        let first = name.and_then(|name| self.0.get(name));
        if first.is_none() {
            return name.map(Formatting::of_name).unwrap_or_default();
        }
        std::iter::successors(first, |(_, parent)| self.0.get(parent.as_ref()?))
            .take(MAX_ANCESTORS)
            .fold(Formatting::default(), |own, (base, _)| own.or(*base))
    }
}

//! The text of a paragraph or a cell, as runs of one style.

use std::borrow::Cow;

use crawlhost_markdown::{Words, script};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Script {
    #[default]
    Baseline,
    Super,
    Sub,
}

impl Script {
    /// From how far text is raised, such as `-25%`.
    pub fn of_percentage(shift: &str) -> Self {
        match shift.trim_end_matches('%').parse::<f32>() {
            Ok(shift) if shift > 0.0 => Self::Super,
            Ok(shift) if shift < 0.0 => Self::Sub,
            _ => Self::Baseline,
        }
    }

    /// Marks raised or lowered text, so that it cannot be read as part of its neighbour.
    pub fn apply(self, text: &str) -> Cow<'_, str> {
        match self {
            Self::Baseline => text.into(),
            Self::Super => script::superscript(text).into(),
            Self::Sub => script::subscript(text).into(),
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Style {
    pub bold: bool,
    pub italic: bool,
    pub struck: bool,
    pub code: bool,
    pub hidden: bool,
    pub script: Script,
    /// An index into the document's links.
    pub link: Option<u32>,
}

#[derive(Clone)]
pub struct Run {
    pub text: String,
    pub style: Style,
    /// The index of the note that this is the mark of.
    pub note: Option<u32>,
}

impl Run {
    pub fn shown(&self) -> Cow<'_, str> {
        self.style.script.apply(&self.text)
    }
}

#[derive(Clone, Default)]
pub struct Text(Vec<Run>);

impl Text {
    pub fn runs(&self) -> &[Run] {
        &self.0
    }

    pub fn is_blank(&self) -> bool {
        let is_blank = |run: &Run| run.note.is_none() && run.text.chars().all(char::is_whitespace);
        self.0.iter().all(is_blank)
    }

    /// Returns whether this started a run.
    pub(super) fn push(&mut self, text: &str, style: Style) -> bool {
        if style.hidden {
            return false;
        }
        let text = normalise(text);
        match self.0.last_mut() {
            Some(last) if last.style == style && last.note.is_none() => {
                last.text.push_str(&text);
                false
            }
            _ => {
                self.push_run(text.into_owned(), style, None);
                true
            }
        }
    }

    pub(super) fn push_mark(&mut self, note: u32, label: &str) {
        let style = Style {
            script: Script::Super,
            ..Style::default()
        };
        self.push_run(normalise(label).into_owned(), style, Some(note));
    }

    fn push_run(&mut self, text: String, style: Style, note: Option<u32>) {
        // Most texts stay at one run.
        if self.0.is_empty() {
            self.0.reserve_exact(1);
        }
        self.0.push(Run { text, style, note });
    }

    pub fn append(&mut self, mut other: Text, separator: &str) {
        if self.0.is_empty() {
            *self = other;
        } else {
            self.push(separator, Style::default());
            self.0.append(&mut other.0);
        }
    }

    pub fn strike(&mut self) {
        for run in &mut self.0 {
            run.style.struck = true;
        }
    }

    /// The words on one line, without the marks of notes.
    pub fn to_line(&self) -> String {
        let mut words = Words::default();
        for run in self.0.iter().filter(|run| run.note.is_none()) {
            words.push(&run.shown());
        }
        words.text().into()
    }
}

/// Leaves a tab, a line feed and a space as the only white space, and drops soft hyphens.
fn normalise(text: &str) -> Cow<'_, str> {
    let is_odd = |c: char| (c.is_whitespace() || c.is_control()) && !matches!(c, ' ' | '\t' | '\n');
    let is_unseen = |c: char| matches!(c, '\u{ad}' | '\u{feff}' | '\r');
    if text.contains(|c| is_odd(c) || is_unseen(c)) {
        text.replace(is_unseen, "").replace(is_odd, " ").into()
    } else {
        text.into()
    }
}

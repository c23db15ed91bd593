//! Finds a field's value, and converts it to the field's type.

use crawlhost_sdk::Field as ToJson;
use crawlhost_selector::Node;
use regex_lite::Regex;

use crate::number::{Number, groups_with};
use crate::page::PageContext;
use crate::query::{Hit, Query};
use crate::text::collapse;

/// The values of `as`.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    Url,
    Number,
    Integer,
    Boolean,
    Json,
}

impl Kind {
    pub const NAMES: [(&str, Self); 6] = [
        ("text", Self::Text),
        ("url", Self::Url),
        ("number", Self::Number),
        ("integer", Self::Integer),
        ("boolean", Self::Boolean),
        ("json", Self::Json),
    ];

    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Number | Self::Integer)
    }
}

pub struct Field {
    pub name: String,
    /// The query as it was written.
    pub css: String,
    pub query: Query,
    pub regex: Option<Regex>,
    pub kind: Kind,
    /// Whether the value is a list of all matches, and not the first.
    pub is_list: bool,
    pub decimal: Option<char>,
}

/// What became of a field in the records of one page.
#[derive(Default)]
pub struct Outcome {
    pub has_matched: bool,
    pub has_value: bool,
    /// Whether a number could be read in two ways, and the page did not say which.
    pub has_guessed: bool,
}

impl Field {
    /// Returns the field's value in the record at `scope`, as JSON.
    pub fn json(&self, scope: Node, page: &PageContext, outcome: &mut Outcome) -> String {
        let texts = self.texts(scope);
        outcome.has_matched |= !texts.is_empty();
        if self.kind == Kind::Boolean {
            outcome.has_value |= !texts.is_empty();
            return (!texts.is_empty()).to_string();
        }
        let mut values = Vec::new();
        for text in texts {
            let value = self.convert(&text, page, outcome);
            outcome.has_value |= value.is_some();
            // A null keeps the later values of a list in their places.
            values.push(value.unwrap_or_else(|| "null".into()));
        }
        if self.is_list {
            format!("[{}]", values.join(","))
        } else {
            values.pop().unwrap_or_else(|| "null".into())
        }
    }

    /// Returns all the texts that the field matches, in document order, or only the first.
    fn texts(&self, scope: Node) -> Vec<String> {
        let limit = if self.is_list { usize::MAX } else { 1 };
        let mut hits = Vec::new();
        for found in self.query.hits(scope, self.kind.is_numeric()) {
            hits.extend(found.flat_map(|hit| self.refine(hit)).take(limit));
        }
        hits.sort_by_key(|hit| hit.position);
        hits.into_iter().take(limit).map(|hit| hit.text).collect()
    }

    /// Tidies a text, and cuts out what the regular expression matches.
    fn refine(&self, Hit { position, text }: Hit) -> Vec<Hit> {
        let text = match self.kind {
            Kind::Url | Kind::Json => text.trim().into(),
            _ => collapse(&text),
        };
        let mut texts = match &self.regex {
            None => vec![text],
            Some(regex) => {
                let group = regex.captures_len().min(2) - 1;
                let found = regex.captures_iter(&text).filter_map(|it| it.get(group));
                found.map(|it| it.as_str().trim().into()).collect()
            }
        };
        // An empty element, such as an icon, is there all the same.
        texts.retain(|text| !text.is_empty() || self.kind == Kind::Boolean);
        texts
            .into_iter()
            .map(|text| Hit { position, text })
            .collect()
    }

    fn convert(&self, text: &str, page: &PageContext, outcome: &mut Outcome) -> Option<String> {
        match self.kind {
            Kind::Text | Kind::Boolean => Some(quoted(text)),
            Kind::Url => {
                let url = crawlhost_href::absolute(&page.base_url, text);
                let runs_or_embeds = url.starts_with("javascript:") || url.starts_with("data:");
                (!runs_or_embeds).then(|| quoted(&url.replace(' ', "%20")))
            }
            Kind::Number => {
                let number = Number::find(text, self.decimal)?;
                let is_doubtful = |mark| !groups_with(page.language, mark);
                outcome.has_guessed |= number.guessed_mark.is_some_and(is_doubtful);
                Some(number.to_string())
            }
            Kind::Integer => {
                let number = Number::find(text, self.decimal).filter(Number::is_integer)?;
                Some(number.to_string())
            }
            Kind::Json => {
                let value: serde_json::Value = serde_json::from_str(text).ok()?;
                Some(value.to_string())
            }
        }
    }
}

fn quoted(text: &str) -> String {
    let mut json = String::new();
    text.write_json(&mut json);
    json
}

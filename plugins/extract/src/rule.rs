//! Makes the records of one rule, and tells the host which of its parts have matched.

use crawlhost_sdk::{Expected, Output, Record};
use crawlhost_selector::{Node, Selector};
use regex_lite::Regex;

use crate::field::{Field, Outcome};
use crate::page::PageContext;

/// A `[[record]]` table.
pub struct Rule {
    pub kind: String,
    /// Its line in the file, which tells apart the rules of one type.
    pub line: usize,
    pub url: Option<Regex>,
    /// The selector of each record's element, and how it was written.
    pub each: Option<(Selector, String)>,
    pub fields: Vec<Field>,
}

impl Rule {
    /// Returns whether the rule is for the page at `url`.
    pub fn takes(&self, url: &str, out: &mut Output) -> bool {
        let Some(pattern) = &self.url else {
            return true;
        };
        let is_match = pattern.is_match(url);
        let problem = format!("url '{pattern}' matched nothing");
        self.check(out, Expected::Somewhere, is_match, &problem);
        is_match
    }

    pub fn apply(&self, root: Node, page: &PageContext, out: &mut Output) {
        let scopes = match &self.each {
            None => vec![root],
            Some((selector, css)) => {
                let scopes: Vec<_> = selector.select(root).collect();
                let problem = format!("each '{css}' matched nothing");
                self.check(out, Expected::Somewhere, !scopes.is_empty(), &problem);
                scopes
            }
        };
        if scopes.is_empty() {
            return;
        }
        let mut outcomes: Vec<_> = self.fields.iter().map(|_| Outcome::default()).collect();
        for scope in scopes {
            let mut record = Record::new(&self.kind);
            let mut has_matched = false;
            for (field, outcome) in self.fields.iter().zip(&mut outcomes) {
                let had_matched = std::mem::take(&mut outcome.has_matched);
                record = record.field_json(&field.name, &field.json(scope, page, outcome));
                has_matched |= outcome.has_matched;
                outcome.has_matched |= had_matched;
            }
            // A table's header, or a page of another kind, would give a record of nothing but nulls.
            if has_matched {
                out.add_record(record);
            }
        }
        for (field, outcome) in self.fields.iter().zip(outcomes) {
            self.check_field(field, &outcome, out);
        }
    }

    fn check_field(&self, field: &Field, outcome: &Outcome, out: &mut Output) {
        let mut label = format!("field {} = '{}'", field.name, field.css);
        if let Some(regex) = &field.regex {
            label += &format!(" with regex '{regex}'");
        }
        let problem = format!("{label} matched nothing");
        self.check(out, Expected::Somewhere, outcome.has_matched, &problem);
        if outcome.has_matched {
            let problem = format!("{label} matched, but not what its 'as' asks for");
            self.check(out, Expected::Somewhere, outcome.has_value, &problem);
        }
        if outcome.has_value && field.kind.is_numeric() {
            let problem = format!(
                "{label} has a number like 1.250 or 1,250, which was read as 1250; \
                 to settle it, give the field decimal = \".\" or \",\""
            );
            self.check(out, Expected::Everywhere, !outcome.has_guessed, &problem);
        }
    }

    fn check(&self, out: &mut Output, expected: Expected, has_passed: bool, problem: &str) {
        let warning = format!("rule '{}' at line {}: {problem}", self.kind, self.line);
        out.check(expected, has_passed, &warning);
    }
}

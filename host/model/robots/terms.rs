//! A site's terms for the use of its pages, from its TDMRep file and from `Content-Signal` lines in
//! its robots.txt.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::link::{MAX_URL_BYTES, normalise};

pub(super) const MAX_TERMS: usize = 1000;

/// A use that a site may allow or refuse.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Use {
    /// Text and data mining.
    Tdm,
    AiTrain,
    AiInput,
    Search,
}

impl Use {
    /// Returns the robots directives by which a page itself would refuse this use.
    fn directives(self) -> &'static [&'static str] {
        match self {
            Self::Tdm => &["tdm-reservation"],
            Self::AiTrain | Self::AiInput => &["noai", "tdm-reservation"],
            Self::Search => &["noindex"],
        }
    }
}

/// Allows or refuses one use of the URLs that match a path. In a list of terms, the first that
/// matches decides for its use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    /// A pattern as in robots.txt.
    pub path: String,
    #[serde(rename = "use")]
    pub purpose: Use,
    pub allowed: bool,
}

impl Term {
    fn new(path: &[u8], purpose: Use, allowed: bool) -> Self {
        let path = &path[..path.len().min(MAX_URL_BYTES)];
        let slash = if matches!(path, [b'/' | b'*', ..]) {
            ""
        } else {
            "/"
        };
        Self {
            path: format!("{slash}{}", normalise::escapes(path)),
            purpose,
            allowed,
        }
    }

    fn matches(&self, target: &str) -> bool {
        let is_anchored = self.path.ends_with('$');
        let pattern = self.path.strip_suffix('$').unwrap_or(&self.path);
        let mut parts = pattern.split('*');
        let Some(mut rest) = parts.next().and_then(|start| target.strip_prefix(start)) else {
            return false;
        };
        let Some(last) = parts.next_back() else {
            return !is_anchored || rest.is_empty();
        };
        for part in parts {
            let Some((_, after)) = rest.split_once(part) else {
                return false;
            };
            rest = after;
        }
        if is_anchored {
            rest.ends_with(last)
        } else {
            rest.contains(last)
        }
    }
}

/// Returns the robots directives that `terms` amount to, for a URL with this path and query.
pub fn directives(terms: &[Term], target: &str) -> Vec<&'static str> {
    let target = normalise::escapes(target.as_bytes());
    let is_refused = |purpose: &Use| {
        let decisive = terms
            .iter()
            .find(|term| term.purpose == *purpose && term.matches(&target));
        decisive.is_some_and(|term| !term.allowed)
    };
    let uses = [Use::Tdm, Use::AiTrain, Use::AiInput, Use::Search];
    uses.into_iter()
        .filter(is_refused)
        .flat_map(Use::directives)
        .copied()
        .collect()
}

/// Parses a tdmrep.json. Any other file, such as a site's page for missing paths, has no terms.
pub fn parse_tdmrep(file: &[u8]) -> Vec<Term> {
    let (text, ..) = encoding_rs::UTF_8.decode(file);
    let rules = match serde_json::from_str(&text) {
        Ok(Value::Array(rules)) => rules,
        Ok(rule) => vec![rule],
        Err(_) => Vec::new(),
    };
    let term = |rule: &Value| {
        let allowed = match rule["tdm-reservation"].to_string().trim_matches('"') {
            "1" | "true" => false,
            "0" | "false" => true,
            _ => return None,
        };
        let path = rule["location"].as_str()?;
        Some(Term::new(path.as_bytes(), Use::Tdm, allowed))
    };
    rules.iter().filter_map(term).take(MAX_TERMS).collect()
}

/// Parses the value of a `Content-Signal` line, such as `search=yes, ai-train=no` or
/// `/blog/ ai-input=no`.
pub(super) fn parse_content_signal(value: &[u8]) -> Vec<Term> {
    let value = String::from_utf8_lossy(value);
    let (path, signals) = match value.split_once(char::is_whitespace) {
        Some((path, signals)) if path.starts_with(['/', '*']) => (path, signals),
        _ => ("/", &*value),
    };
    let term = |signal: &str| {
        let (name, answer) = signal.split_once('=')?;
        let purpose = match name.trim() {
            "ai-train" => Use::AiTrain,
            "ai-input" => Use::AiInput,
            "search" => Use::Search,
            _ => return None,
        };
        let allowed = match answer.trim() {
            "yes" => true,
            "no" => false,
            _ => return None,
        };
        Some(Term::new(path.as_bytes(), purpose, allowed))
    };
    signals
        .to_ascii_lowercase()
        .split([',', ';'])
        .filter_map(term)
        .take(3)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_location_that_matches_decides() {
        let terms = parse_tdmrep(
            "\u{feff}[{\"location\": \"/open/*.pdf$\", \"tdm-reservation\": \"1\"}, {\"location\": \"open/\", \
             \"tdm-reservation\": 0}, 7, {\"location\": \"/\", \"tdm-reservation\": 1}]"
                .as_bytes(),
        );
        for reserved in ["/", "/shop?x", "/open/a/b.pdf"] {
            assert_eq!(
                directives(&terms, reserved),
                ["tdm-reservation"],
                "{reserved}"
            );
        }
        assert!(directives(&terms, "/open/a.pdf.html").is_empty());
        assert_eq!(parse_tdmrep(b"<html>Not found"), []);
    }
}

//! What a plugin declares about itself.

use crate::url_patterns::UrlPatterns;

/// The result of a plugin's `describe` function.
#[derive(Clone, Default)]
pub struct Manifest {
    pub name: String,
    pub version: String,
    pub about: String,
    pub settings: Vec<Setting>,
    /// The MIME types or patterns that a handler takes, each with its file extensions.
    pub types: Vec<(String, Vec<String>)>,
    /// Whether a handler is used only if `--types` names it.
    pub only_on_request: bool,
    /// The URLs that its handler and its analyser are called for.
    pub urls: UrlPatterns,
}

/// A setting that a plugin accepts.
#[derive(Clone)]
pub struct Setting {
    pub name: String,
    pub help: String,
    pub default: Option<String>,
}

/// How closely a pattern matches a MIME type. A closer match compares as greater.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Specificity {
    /// As by `*/*`.
    AnyType,
    /// As by `image/*`.
    Prefix,
    Exact,
}

impl Manifest {
    /// Whether any of the declared types matches a MIME type.
    pub fn accepts(&self, mime: &str) -> bool {
        self.best_match(mime).is_some()
    }

    /// Returns how closely the best of the declared types matches a MIME type, if any does.
    pub(crate) fn best_match(&self, mime: &str) -> Option<Specificity> {
        self.types
            .iter()
            .filter_map(|(pattern, _)| match_mime(pattern, mime))
            .max()
    }
}

fn match_mime(pattern: &str, mime: &str) -> Option<Specificity> {
    match pattern.strip_suffix('*') {
        Some("*/" | "") => Some(Specificity::AnyType),
        Some(prefix) if mime.starts_with(prefix) => Some(Specificity::Prefix),
        None if pattern == mime => Some(Specificity::Exact),
        _ => None,
    }
}

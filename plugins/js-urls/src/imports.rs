//! Finds what a script loads.
//!
//! A function that takes `ahead` gets a copy of the lexer, placed just after the name that it is
//! called for.

use crate::lexer::Lexer;
use crate::lexer::Token::{self, Name, Property, Punct};

/// Calls `found` with the URL of each module that a script imports, each script that a worker
/// imports, and each file that a module names relative to itself.
pub fn imports(script: &str, mut found: impl FnMut(String)) {
    let mut lexer = Lexer::new(script);
    while let Some(token) = lexer.next() {
        let url = match token {
            Name("import") => static_specifier(lexer).or_else(|| dynamic_specifier(lexer)),
            // Only in an import or an export can a string follow this word.
            Name("from") => static_specifier(lexer),
            Name("URL") | Property("URL") => module_relative_url(lexer),
            Name("importScripts") | Property("importScripts") => {
                worker_scripts(lexer, &mut found);
                None
            }
            _ => None,
        };
        if let Some(url) = url {
            found(url);
        }
    }
}

/// Whether a module specifier is a URL. Any other is the name of a package, which only an import
/// map can resolve.
pub fn is_url_specifier(specifier: &str) -> bool {
    ["./", "../", "/", "http://", "https://"]
        .iter()
        .any(|prefix| {
            specifier
                .get(..prefix.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(prefix))
        })
}

/// Reads the string in `import "url"` or `from "url"`.
fn static_specifier(mut ahead: Lexer) -> Option<String> {
    let Token::String(literal) = ahead.next()? else {
        return None;
    };
    literal
        .value()
        .filter(|specifier| is_url_specifier(specifier))
}

/// Reads the argument of `import("url")`.
fn dynamic_specifier(mut ahead: Lexer) -> Option<String> {
    if !ahead.eat(&[Punct(b'(')]) {
        return None;
    }
    ahead
        .argument()?
        .value()
        .filter(|specifier| is_url_specifier(specifier))
}

/// Reads the first argument of `new URL("file", import.meta.url)`.
fn module_relative_url(mut ahead: Lexer) -> Option<String> {
    if !ahead.eat(&[Punct(b'(')]) {
        return None;
    }
    let literal = ahead.literal()?;
    let base_argument = [
        Punct(b','),
        Name("import"),
        Property("meta"),
        Property("url"),
    ];
    if !ahead.eat(&base_argument) {
        return None;
    }
    literal.value().filter(|url| names_file(url))
}

/// Reports each argument of `importScripts("a.js", "b.js")`.
fn worker_scripts(mut ahead: Lexer, found: &mut impl FnMut(String)) {
    if !ahead.eat(&[Punct(b'(')]) {
        return;
    }
    while let Some(literal) = ahead.argument() {
        if let Some(url) = literal.value().filter(|url| names_file(url)) {
            found(url);
        }
        if ahead.previous() == Punct(b')') {
            return;
        }
    }
}

/// Whether a string names a file to fetch. Where a URL is expected, a bare name is one too.
fn names_file(url: &str) -> bool {
    let has_scheme = url
        .split(['/', '?'])
        .next()
        .is_some_and(|start| start.contains(':'));
    // A folder is only the base for other URLs.
    let is_folder = url.ends_with(['/', '.']);
    (is_url_specifier(url) || !has_scheme) && !is_folder && !url.starts_with('#')
}

//! What a script loads.

use crate::lexer::Lexer;
use crate::lexer::Token::{self, Mark, Name, Property};

/// Calls `found` with the URL of each module that a script imports, each script that a worker imports, and each file
/// that a module names relative to itself.
pub fn imports(script: &str, mut found: impl FnMut(String)) {
    let mut lexer = Lexer::new(script);
    while let Some(token) = lexer.next() {
        let url = match token {
            Name("import") => specifier(lexer).or_else(|| dynamic_specifier(lexer)),
            // Only in an import or an export can a string follow this word.
            Name("from") => specifier(lexer),
            Name("URL") | Property("URL") => file_beside_module(lexer),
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

/// Any other specifier is the name of a package, which only an import map can resolve.
pub fn is_url_specifier(specifier: &str) -> bool {
    let starts_with = |start: &&str| {
        specifier
            .get(..start.len())
            .is_some_and(|it| it.eq_ignore_ascii_case(start))
    };
    ["./", "../", "/", "http://", "https://"]
        .iter()
        .any(starts_with)
}

fn specifier(mut ahead: Lexer) -> Option<String> {
    let Token::String(literal) = ahead.next()? else {
        return None;
    };
    literal
        .value()
        .filter(|specifier| is_url_specifier(specifier))
}

fn dynamic_specifier(mut ahead: Lexer) -> Option<String> {
    if !ahead.eat(&[Mark(b'(')]) {
        return None;
    }
    ahead
        .argument()?
        .value()
        .filter(|specifier| is_url_specifier(specifier))
}

/// The rest of `new URL("file", import.meta.url)`.
fn file_beside_module(mut ahead: Lexer) -> Option<String> {
    if !ahead.eat(&[Mark(b'(')]) {
        return None;
    }
    let literal = ahead.literal()?;
    if !ahead.eat(&[
        Mark(b','),
        Name("import"),
        Property("meta"),
        Property("url"),
    ]) {
        return None;
    }
    literal.value().filter(|url| is_file_url(url))
}

fn worker_scripts(mut ahead: Lexer, found: &mut impl FnMut(String)) {
    if !ahead.eat(&[Mark(b'(')]) {
        return;
    }
    while let Some(literal) = ahead.argument() {
        if let Some(url) = literal.value().filter(|url| is_file_url(url)) {
            found(url);
        }
        if ahead.previous() == Mark(b')') {
            return;
        }
    }
}

/// Where a URL is expected, a bare name is one too. A folder is only the base for other URLs.
fn is_file_url(url: &str) -> bool {
    let has_scheme = url
        .split(['/', '?'])
        .next()
        .is_some_and(|start| start.contains(':'));
    (is_url_specifier(url) || !has_scheme) && !url.ends_with(['/', '.']) && !url.starts_with('#')
}

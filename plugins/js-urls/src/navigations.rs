//! Finds where a script sends the browser.
//!
//! A function that takes `ahead` gets a copy of the lexer, so the tokens that it reads are scanned
//! again.

use crate::lexer::Lexer;
use crate::lexer::Token::{self, Name, Property, Punct};
use crate::literal::Literal;

/// How a script sends the browser to a URL.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Navigation {
    /// The URL takes the page's place.
    Leave,
    /// The URL is opened beside the page.
    Open,
}

/// Calls `found` with each URL that a script gives to `location` or to `window.open`.
pub fn navigations(script: &str, mut found: impl FnMut(String, Navigation)) {
    find(script, true, &mut found);
}

/// Scans a script, and if `reads_timers` also the code that it gives to timers as strings. Those
/// are read only one level deep, so that the time stays linear.
fn find(script: &str, reads_timers: bool, found: &mut dyn FnMut(String, Navigation)) {
    let mut lexer = Lexer::new(script);
    loop {
        let before = lexer.previous();
        let Some(token) = lexer.next() else { return };
        match token {
            Name("location") | Property("location") => {
                if let Some(url) = new_location(before, token, lexer) {
                    found(url, Navigation::Leave);
                }
            }
            Property("open") if is_window(before) => {
                if let Some(url) = first_argument(lexer) {
                    found(url, Navigation::Open);
                }
            }
            Name("setTimeout" | "setInterval") | Property("setTimeout" | "setInterval")
                if reads_timers =>
            {
                if let Some(code) = first_argument(lexer) {
                    find(&code, false, found);
                }
            }
            _ => {}
        }
    }
}

/// Whether a token is one of the usual names for a window.
fn is_window(token: Token) -> bool {
    let (Name(name) | Property(name)) = token else {
        return false;
    };
    matches!(
        name,
        "window" | "top" | "self" | "parent" | "opener" | "globalThis" | "contentWindow"
    )
}

/// Reads the URL that follows a `location` token, if the code there navigates. `before` is the
/// token that precedes `location`.
fn new_location(before: Token, location: Token, mut ahead: Lexer) -> Option<String> {
    match ahead.next()? {
        Property("href") if ahead.eat(&[Punct(b'=')]) => assigned_literal(ahead)?.value(),
        Property("replace" | "assign") if ahead.eat(&[Punct(b'(')]) => {
            let url = ahead.literal()?.value()?;
            // With a second argument, this is the `replace` of a string.
            let is_only_argument = ahead.next() == Some(Punct(b')'));
            is_only_argument.then_some(url)
        }
        Punct(b'=') => {
            let url = assigned_literal(ahead)?.value()?;
            is_browser_location(before, location, &url).then_some(url)
        }
        _ => None,
    }
}

/// Whether `location = value` assigns to the browser's location. Much else is called a location,
/// such as the town of a shop.
fn is_browser_location(before: Token, location: Token, value: &str) -> bool {
    match (before, location) {
        (Name("var" | "let" | "const"), _) => false,
        // A bare `location` may be any variable, so the value must look like a URL.
        (_, Name(_)) => value.contains(['/', '.', '?']) && !value.contains(' '),
        _ => is_window(before) || matches!(before, Name("document") | Property("document")),
    }
}

/// Reads the literal after a `=`, if it is the whole of the assigned value.
fn assigned_literal<'a>(mut ahead: Lexer<'a>) -> Option<Literal<'a>> {
    let literal = ahead.literal()?;
    // A name can only be the start of the next statement.
    let ends_expression = matches!(
        ahead.next(),
        None | Some(Name(_) | Punct(b';' | b',' | b')' | b'}' | b':'))
    );
    ends_expression.then_some(literal)
}

/// Reads the start of a call, and returns its first argument if that is a literal.
fn first_argument(mut ahead: Lexer) -> Option<String> {
    if !ahead.eat(&[Punct(b'(')]) {
        return None;
    }
    ahead.argument()?.value()
}

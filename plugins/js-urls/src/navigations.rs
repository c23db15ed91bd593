//! Where a script sends the browser.

use crate::lexer::Lexer;
use crate::lexer::Token::{self, Mark, Name, Property};
use crate::literal::Literal;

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

/// A timer may be given its code as a string. That is read only one level deep, so that the time stays linear.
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

fn is_window(token: Token) -> bool {
    let (Name(name) | Property(name)) = token else {
        return false;
    };
    matches!(
        name,
        "window" | "top" | "self" | "parent" | "opener" | "globalThis" | "contentWindow"
    )
}

fn new_location(before: Token, location: Token, mut ahead: Lexer) -> Option<String> {
    match ahead.next()? {
        Property("href") if ahead.eat(&[Mark(b'=')]) => assigned(ahead)?.value(),
        Property("replace" | "assign") if ahead.eat(&[Mark(b'(')]) => {
            let literal = ahead.literal()?;
            // With a second argument, this is the `replace` of a string.
            literal.value().filter(|_| ahead.eat(&[Mark(b')')]))
        }
        // Much else is called a location, such as the town of a shop.
        Mark(b'=') => {
            let url = assigned(ahead)?.value()?;
            let is_the_browsers = match (before, location) {
                (Name("var" | "let" | "const"), _) => false,
                (_, Name(_)) => url.contains(['/', '.', '?']) && !url.contains(' '),
                _ => is_window(before) || matches!(before, Name("document") | Property("document")),
            };
            is_the_browsers.then_some(url)
        }
        _ => None,
    }
}

/// A literal that is all of an assignment's value.
fn assigned<'a>(mut ahead: Lexer<'a>) -> Option<Literal<'a>> {
    let literal = ahead.literal()?;
    // A name can only be the start of the next statement.
    matches!(
        ahead.next(),
        None | Some(Name(_) | Mark(b';' | b',' | b')' | b'}' | b':'))
    )
    .then_some(literal)
}

fn first_argument(mut ahead: Lexer) -> Option<String> {
    if !ahead.eat(&[Mark(b'(')]) {
        return None;
    }
    ahead.argument()?.value()
}

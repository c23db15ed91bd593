//! Finds the URLs in a style sheet or a `style` attribute, reading tokens as CSS Syntax Level 3
//! does.

mod cursor;
#[cfg(test)]
mod tests;

use cursor::Cursor;

/// Calls `found` with each URL, unescaped, and what it is loaded as: `style`, `font` or `image`.
///
/// URLs that need no request (`data:`, or only a fragment) are left out. So is one that the end of
/// the text cuts off, which may be half a URL.
pub fn find(css: &str, mut found: impl FnMut(String, &'static str)) {
    let mut scanner = Scanner::new(css);
    while let Some(first) = scanner.input.peek() {
        let Some(url) = scanner.read_token(first) else {
            continue;
        };
        let loaded_as = match scanner.rule {
            AtRule::LoadsNothing => continue,
            AtRule::Import => {
                // Only the first URL is imported. The rest of the prelude holds conditions.
                scanner.rule = AtRule::LoadsNothing;
                "style"
            }
            _ if scanner.in_font_face => "font",
            _ => "image",
        };
        if needs_request(&url) {
            found(url, loaded_as);
        }
    }
}

fn needs_request(url: &str) -> bool {
    let url = url.trim_ascii_start();
    let is_data = url
        .get(..5)
        .is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:"));
    !(url.is_empty() || url.starts_with('#') || is_data)
}

/// The at-rule whose prelude is being read.
#[derive(Clone, Copy, PartialEq)]
enum AtRule {
    Import,
    FontFace,
    /// A rule whose URLs are names or conditions.
    LoadsNothing,
    /// Any other at-rule, or none.
    Other,
}

impl AtRule {
    fn from_name(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "import" => Self::Import,
            "font-face" => Self::FontFace,
            "namespace" | "supports" | "document" | "-moz-document" => Self::LoadsNothing,
            _ => Self::Other,
        }
    }
}

/// Reads tokens, and tracks as much of their context as decides what a URL is for.
struct Scanner<'a> {
    input: Cursor<'a>,
    rule: AtRule,
    in_font_face: bool,
    /// The number of open parentheses.
    depth: usize,
    /// The depth at which a bare string is a URL. That is so directly inside `image-set(` and
    /// `src(`, but not in a `type(` within.
    url_string_depth: Option<usize>,
}

impl<'a> Scanner<'a> {
    fn new(css: &'a str) -> Self {
        Self {
            input: Cursor::new(css),
            rule: AtRule::Other,
            in_font_face: false,
            depth: 0,
            url_string_depth: None,
        }
    }

    /// Reads the token that starts with `first`, and returns its URL if it has one.
    fn read_token(&mut self, first: char) -> Option<String> {
        if self.input.eat("/*") {
            self.input.skip_past("*/");
            None
        } else if self.input.at_quote() {
            let value = self.input.string()?;
            let is_url = self.rule == AtRule::Import || self.url_string_depth == Some(self.depth);
            is_url.then_some(value)
        } else if self.input.eat("@") {
            self.rule = AtRule::from_name(&self.input.name());
            None
        } else if self.input.at_name() {
            self.read_name_or_function()
        } else {
            self.input.next();
            self.on_punctuation(first);
            None
        }
    }

    /// Reads a name, and the `(` that makes it a function. Returns the argument of `url(`.
    fn read_name_or_function(&mut self) -> Option<String> {
        let name = self.input.name();
        if !self.input.eat("(") {
            return None;
        }
        self.input.skip_space();
        let is_named = |function: &str| name.eq_ignore_ascii_case(function);
        if is_named("url") && !self.input.at_quote() {
            return self.input.unquoted_url();
        }
        self.depth += 1;
        if is_named("url") {
            return self.input.string();
        }
        if is_named("image-set") || is_named("-webkit-image-set") || is_named("src") {
            self.url_string_depth = Some(self.depth);
        }
        None
    }

    fn on_punctuation(&mut self, character: char) {
        match character {
            '(' => self.depth += 1,
            ')' => {
                if self.url_string_depth == Some(self.depth) {
                    self.url_string_depth = None;
                }
                self.depth = self.depth.saturating_sub(1);
            }
            '{' | '}' => {
                self.in_font_face = character == '{' && self.rule == AtRule::FontFace;
                self.rule = AtRule::Other;
                self.depth = 0;
                self.url_string_depth = None;
            }
            ';' => self.rule = AtRule::Other,
            _ => {}
        }
    }
}

//! Finds the URLs in a style sheet or a `style` attribute, reading tokens as CSS Syntax Level 3 does.

#[cfg(test)]
mod tests;

/// Calls `found` with each URL, unescaped, and what it is loaded as: `style`, `font` or `image`.
///
/// URLs that need no request (`data:`, or only a fragment) are left out. So is one that the text ends in,
/// which may be half a URL.
pub fn find(css: &str, mut found: impl FnMut(String, &'static str)) {
    let mut input = Cursor(css);
    let mut rule = Rule::Other;
    let mut in_font_face = false;
    let mut depth = 0_usize;
    // Bare strings are URLs directly inside `image-set(` and `src(`, but not in a `type(` within.
    let mut strings_at_depth = None;

    while let Some(next) = input.peek() {
        let mut url = None;
        if input.eat("/*") {
            input.0 = input.0.split_once("*/").map_or("", |(_, rest)| rest);
        } else if matches!(next, '"' | '\'') {
            url = input
                .string()
                .filter(|_| rule == Rule::Import || strings_at_depth == Some(depth));
        } else if input.eat("@") {
            rule = match input.name().to_ascii_lowercase().as_str() {
                "import" => Rule::Import,
                "font-face" => Rule::FontFace,
                "namespace" | "supports" | "document" | "-moz-document" => Rule::LoadsNothing,
                _ => Rule::Other,
            };
        } else if input.at_name() {
            let name = input.name();
            if input.eat("(") {
                let is = |function: &str| name.eq_ignore_ascii_case(function);
                input.skip_space();
                if is("url") && !input.0.starts_with(['"', '\'']) {
                    url = input.bare_url();
                } else {
                    depth += 1;
                    if is("url") {
                        url = input.string();
                    } else if is("image-set") || is("-webkit-image-set") || is("src") {
                        strings_at_depth = Some(depth);
                    }
                }
            }
        } else {
            input.next();
            match next {
                '(' => depth += 1,
                ')' => {
                    strings_at_depth.take_if(|strings| *strings == depth);
                    depth = depth.saturating_sub(1);
                }
                '{' | '}' => {
                    in_font_face = next == '{' && rule == Rule::FontFace;
                    (rule, depth, strings_at_depth) = (Rule::Other, 0, None);
                }
                ';' => rule = Rule::Other,
                _ => {}
            }
        }

        let Some(url) = url else { continue };
        let loaded_as = match rule {
            Rule::LoadsNothing => continue,
            Rule::Import => {
                rule = Rule::LoadsNothing;
                "style"
            }
            _ if in_font_face => "font",
            _ => "image",
        };
        let start = url.trim_ascii_start();
        let is_data = start
            .get(..5)
            .is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:"));
        if !(start.is_empty() || start.starts_with('#') || is_data) {
            found(url, loaded_as);
        }
    }
}

/// The at-rule whose prelude is being read.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Import,
    FontFace,
    /// Its URLs are names or conditions.
    LoadsNothing,
    Other,
}

/// What is left to read.
struct Cursor<'a>(&'a str);

const NEWLINES: [char; 3] = ['\n', '\r', '\x0c'];

impl Cursor<'_> {
    fn peek(&self) -> Option<char> {
        self.0.chars().next()
    }

    fn next(&mut self) -> Option<char> {
        let next = self.peek()?;
        self.0 = &self.0[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.0
            .strip_prefix(prefix)
            .map(|rest| self.0 = rest)
            .is_some()
    }

    fn eat_newline(&mut self) -> bool {
        self.eat("\r\n")
            || self
                .0
                .strip_prefix(NEWLINES)
                .map(|rest| self.0 = rest)
                .is_some()
    }

    fn skip_space(&mut self) {
        self.0 = self.0.trim_ascii_start();
    }

    fn at_name(&self) -> bool {
        match self.peek() {
            Some('\\') => !self.0[1..].starts_with(NEWLINES),
            Some(next) => next.is_ascii_alphanumeric() || matches!(next, '-' | '_' | '\u{80}'..),
            None => false,
        }
    }

    fn name(&mut self) -> String {
        let mut name = String::new();
        while self.at_name() {
            name.extend(if self.eat("\\") {
                Some(self.escape())
            } else {
                self.next()
            });
        }
        name
    }

    /// Reads what follows a backslash.
    fn escape(&mut self) -> char {
        let digits = self
            .0
            .bytes()
            .take(6)
            .take_while(u8::is_ascii_hexdigit)
            .count();
        if digits == 0 {
            return self.next().unwrap_or(char::REPLACEMENT_CHARACTER);
        }
        let code = u32::from_str_radix(&self.0[..digits], 16)
            .ok()
            .filter(|&code| code != 0);
        self.0 = &self.0[digits..];
        let _ = self.eat(" ") || self.eat("\t") || self.eat_newline();
        code.and_then(char::from_u32)
            .unwrap_or(char::REPLACEMENT_CHARACTER)
    }

    /// Reads from an opening quote. A string that a newline or the end cuts short has no value.
    fn string(&mut self) -> Option<String> {
        let quote = self.next()?;
        let mut value = String::new();
        loop {
            match self.next()? {
                next if next == quote => return Some(value),
                next if NEWLINES.contains(&next) => return None,
                '\\' if self.eat_newline() => {}
                '\\' => value.push(self.escape()),
                next => value.push(next),
            }
        }
    }

    /// Reads an unquoted URL and its closing parenthesis. A malformed or unclosed one has no value.
    fn bare_url(&mut self) -> Option<String> {
        let mut value = String::new();
        let mut well_formed = true;
        loop {
            let next = self.next()?;
            match next {
                ')' => return well_formed.then_some(value),
                '\\' if !self.0.starts_with(NEWLINES) => value.push(self.escape()),
                _ if next.is_ascii_whitespace() => {
                    self.skip_space();
                    well_formed &= self.peek() == Some(')');
                }
                '"' | '\'' | '(' | '\\' | '\x01'..' ' | '\x7f' => well_formed = false,
                _ => value.push(next),
            }
        }
    }
}

//! Reads the tokens of CSS that can hold escapes: names, strings and unquoted URLs.

const NEWLINES: [char; 3] = ['\n', '\r', '\x0c'];
const MAX_ESCAPE_DIGITS: usize = 6;

/// A position in CSS text.
pub struct Cursor<'a> {
    /// The text that has not been read yet.
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(css: &'a str) -> Self {
        Self { rest: css }
    }

    pub fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    pub fn next(&mut self) -> Option<char> {
        let next = self.peek()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    /// Consumes `prefix` if it comes next, and returns whether it did.
    pub fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else {
            return false;
        };
        self.rest = rest;
        true
    }

    fn eat_newline(&mut self) -> bool {
        if self.eat("\r\n") {
            return true;
        }
        let Some(rest) = self.rest.strip_prefix(NEWLINES) else {
            return false;
        };
        self.rest = rest;
        true
    }

    pub fn skip_space(&mut self) {
        self.rest = self.rest.trim_ascii_start();
    }

    /// Moves past the next `terminator`, or to the end if there is none.
    pub fn skip_past(&mut self, terminator: &str) {
        self.rest = self
            .rest
            .split_once(terminator)
            .map_or("", |(_, rest)| rest);
    }

    pub fn at_quote(&self) -> bool {
        self.rest.starts_with(['"', '\''])
    }

    /// Whether the next character, or escape, can be part of a name.
    pub fn at_name(&self) -> bool {
        match self.peek() {
            Some('\\') => !self.rest[1..].starts_with(NEWLINES),
            Some(next) => next.is_ascii_alphanumeric() || matches!(next, '-' | '_' | '\u{80}'..),
            None => false,
        }
    }

    /// Reads a name, which may be empty.
    pub fn name(&mut self) -> String {
        let mut name = String::new();
        while self.at_name()
            && let Some(next) = self.next()
        {
            name.push(if next == '\\' { self.escape() } else { next });
        }
        name
    }

    /// Reads what follows a backslash, and returns the character that it stands for.
    fn escape(&mut self) -> char {
        let digit_count = self
            .rest
            .bytes()
            .take(MAX_ESCAPE_DIGITS)
            .take_while(u8::is_ascii_hexdigit)
            .count();
        if digit_count == 0 {
            return self.next().unwrap_or(char::REPLACEMENT_CHARACTER);
        }
        let (digits, rest) = self.rest.split_at(digit_count);
        self.rest = rest;
        // One whitespace character after the digits is part of the escape.
        if self.rest.starts_with([' ', '\t']) {
            self.next();
        } else {
            self.eat_newline();
        }
        u32::from_str_radix(digits, 16)
            .ok()
            .filter(|&code| code != 0)
            .and_then(char::from_u32)
            .unwrap_or(char::REPLACEMENT_CHARACTER)
    }

    /// Reads a string from its opening quote. One that a newline or the end cuts short has no
    /// value.
    pub fn string(&mut self) -> Option<String> {
        let quote = self.next()?;
        let mut value = String::new();
        loop {
            match self.next()? {
                next if next == quote => return Some(value),
                next if NEWLINES.contains(&next) => return None,
                '\\' => {
                    let continues_line = self.eat_newline();
                    if !continues_line {
                        value.push(self.escape());
                    }
                }
                next => value.push(next),
            }
        }
    }

    /// Reads an unquoted URL and its closing parenthesis. A malformed or unclosed one has no value.
    pub fn unquoted_url(&mut self) -> Option<String> {
        let mut value = String::new();
        let mut well_formed = true;
        loop {
            let next = self.next()?;
            match next {
                ')' => return well_formed.then_some(value),
                '\\' if !self.rest.starts_with(NEWLINES) => value.push(self.escape()),
                // Whitespace is allowed only before the closing parenthesis.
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

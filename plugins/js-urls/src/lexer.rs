//! Splits a script into tokens, well enough to tell code from comments, strings, templates and regular expressions.

use crate::literal::Literal;

#[derive(Clone, Copy, PartialEq)]
pub enum Token<'a> {
    /// An identifier, a keyword or a number.
    Name(&'a str),
    /// A dot and the name after it.
    Property(&'a str),
    String(Literal<'a>),
    /// A template without substitutions.
    Template(Literal<'a>),
    /// One character of an operator or of punctuation.
    Mark(u8),
    /// A regular expression, a piece of a template, or a string that never ends.
    Other,
}

/// A copy reads ahead without moving the original.
#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    source: &'a str,
    at: usize,
    previous: Token<'a>,
    /// Whether a `/` here starts a regular expression and does not divide.
    expects_value: bool,
    /// For each open parenthesis, whether it holds a condition, after which a statement starts.
    parentheses: Stack,
    /// For each open brace, whether it is the `${` of a template.
    braces: Stack,
    /// The end of a line on which a regular expression did not close. Trying there again would take quadratic time.
    no_regex_before: usize,
}

/// The innermost 128 of a stack of flags. The rest read as false.
#[derive(Clone, Copy)]
struct Stack(u128);

impl Stack {
    fn push(&mut self, flag: bool) {
        self.0 = self.0 << 1 | u128::from(flag);
    }

    fn pop(&mut self) -> bool {
        let flag = self.0 & 1 == 1;
        self.0 >>= 1;
        flag
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        self.skip_space_and_comments();
        let first = *self.rest().first()?;
        let token = match first {
            _ if is_name_byte(first) => self.name(),
            b'"' | b'\'' => self.string(first),
            b'`' => self.template(),
            b'/' if self.expects_value && self.at >= self.no_regex_before => self.regex(),
            b'}' if self.braces.pop() => self.template(),
            b'.' => self.dot(),
            _ => self.mark(first),
        };
        self.previous = token;
        Some(token)
    }
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str) -> Self {
        Self {
            source: source.trim_start_matches('\u{feff}'),
            at: 0,
            previous: Token::Mark(b';'),
            expects_value: true,
            parentheses: Stack(0),
            braces: Stack(0),
            no_regex_before: 0,
        }
    }

    /// Takes the next tokens if they are these.
    pub fn eat(&mut self, tokens: &[Token]) -> bool {
        let mut ahead = *self;
        let matches = tokens.iter().all(|token| ahead.next() == Some(*token));
        if matches {
            *self = ahead;
        }
        matches
    }

    /// Takes the next token, and gives it if it is a literal in any kind of quotes.
    pub fn literal(&mut self) -> Option<Literal<'a>> {
        match self.next()? {
            Token::String(literal) | Token::Template(literal) => Some(literal),
            _ => None,
        }
    }

    /// Takes a literal that is a whole argument, and the comma or parenthesis after it.
    pub fn argument(&mut self) -> Option<Literal<'a>> {
        let literal = self.literal()?;
        matches!(self.next()?, Token::Mark(b',' | b')')).then_some(literal)
    }

    pub fn previous(&self) -> Token<'a> {
        self.previous
    }

    fn rest(&self) -> &'a [u8] {
        self.source.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|&&byte| test(byte)).count();
    }

    fn skip_space_and_comments(&mut self) {
        let mut starts_line = self.at == 0;
        loop {
            match self.rest() {
                [b'\n' | b'\r', ..] => {
                    starts_line = true;
                    self.at += 1;
                }
                [..=b' ', ..] => self.at += 1,
                // Scripts in old pages hide in an HTML comment, whose marks JavaScript reads as it does `//`.
                [b'/', b'/', ..] | [b'<', b'!', b'-', b'-', ..] => {
                    self.skip_while(|byte| !is_newline(byte))
                }
                [b'-', b'-', b'>', ..] if starts_line => self.skip_while(|byte| !is_newline(byte)),
                [b'/', b'*', comment @ ..] => {
                    let length = comment
                        .windows(2)
                        .position(|pair| pair == b"*/")
                        .unwrap_or(comment.len());
                    self.at += length + "/**/".len();
                }
                _ => return,
            }
        }
    }

    fn word(&mut self) -> &'a str {
        let start = self.at;
        self.skip_while(is_name_byte);
        self.source.get(start..self.at).unwrap_or_default()
    }

    fn name(&mut self) -> Token<'a> {
        let name = self.word();
        self.expects_value = matches!(
            name,
            "await"
                | "case"
                | "default"
                | "delete"
                | "do"
                | "else"
                | "in"
                | "instanceof"
                | "new"
                | "of"
                | "return"
                | "throw"
                | "typeof"
                | "void"
                | "yield"
        );
        Token::Name(name)
    }

    /// A property with its dot, or the `...` that spreads a value.
    fn dot(&mut self) -> Token<'a> {
        self.expects_value = self.rest().starts_with(b"...");
        if self.expects_value {
            self.at += "...".len();
            return Token::Mark(b'.');
        }
        self.at += 1;
        self.skip_space_and_comments();
        Token::Property(self.word())
    }

    fn mark(&mut self, mark: u8) -> Token<'a> {
        self.at += 1;
        match mark {
            b'(' => self.parentheses.push(matches!(
                self.previous,
                Token::Name("if" | "while" | "for" | "with")
            )),
            b'{' => self.braces.push(false),
            _ => {}
        }
        self.expects_value = match mark {
            b')' => self.parentheses.pop(),
            b']' => false,
            // What follows `i++` is an operator.
            b'+' | b'-' => self.previous != Token::Mark(mark),
            _ => true,
        };
        Token::Mark(mark)
    }

    fn string(&mut self, quote: u8) -> Token<'a> {
        self.expects_value = false;
        self.at += 1;
        let start = self.at;
        loop {
            self.skip_while(|byte| byte != quote && byte != b'\\' && !is_newline(byte));
            match self.rest() {
                [b'\\', b'\r', b'\n', ..] => self.at += 3,
                [b'\\', ..] => self.at += 2,
                [end, ..] if *end == quote => return Token::String(self.close_literal(start)),
                _ => return Token::Other,
            }
        }
    }

    /// Reads from a backtick, or from the `}` of a substitution, to the next backtick or `${`.
    fn template(&mut self) -> Token<'a> {
        let is_first_piece = self.rest().starts_with(b"`");
        self.expects_value = false;
        self.at += 1;
        let start = self.at;
        loop {
            self.skip_while(|byte| !matches!(byte, b'`' | b'\\' | b'$'));
            match self.rest() {
                [] => return Token::Other,
                [b'`', ..] => {
                    let literal = self.close_literal(start);
                    return if is_first_piece {
                        Token::Template(literal)
                    } else {
                        Token::Other
                    };
                }
                [b'$', b'{', ..] => {
                    self.at += 2;
                    self.braces.push(true);
                    self.expects_value = true;
                    return Token::Other;
                }
                [b'\\', ..] => self.at += 2,
                _ => self.at += 1,
            }
        }
    }

    fn close_literal(&mut self, start: usize) -> Literal<'a> {
        let literal = Literal(self.source.get(start..self.at).unwrap_or_default());
        self.at += 1;
        literal
    }

    /// A `/` that has no partner on its line was a division after all.
    fn regex(&mut self) -> Token<'a> {
        let rest = self.rest();
        let mut length = 1;
        let mut in_class = false;
        while let Some(&byte) = rest.get(length).filter(|&&byte| !is_newline(byte)) {
            length += if byte == b'\\' { 2 } else { 1 };
            match byte {
                b'[' => in_class = true,
                b']' => in_class = false,
                b'/' if !in_class => {
                    self.at += length;
                    self.expects_value = false;
                    return Token::Other;
                }
                _ => {}
            }
        }
        self.no_regex_before = self.at + length;
        self.mark(b'/')
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn is_newline(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

//! Splits a script into tokens, well enough to tell code from comments, strings, templates and
//! regular expressions.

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
    Punct(u8),
    /// A regular expression, a piece of a template, or a string that never ends.
    Other,
}

/// An iterator over the tokens of a script. To look ahead, read from a copy.
#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    source: &'a str,
    /// The byte offset of the next token. An escape or a comment that is cut off can put it past
    /// the end.
    position: usize,
    previous: Token<'a>,
    /// Whether a `/` here starts a regular expression and does not divide.
    expects_value: bool,
    /// For each open parenthesis, whether it holds a condition, after which a statement starts.
    parentheses: BitStack,
    /// For each open brace, whether it is the `${` of a template.
    braces: BitStack,
    /// The end of the last line on which a regular expression did not close. No `/` before it
    /// starts one, since trying again would take quadratic time.
    no_regex_before: usize,
}

/// A stack of flags that keeps the innermost 128. The rest read as false.
#[derive(Clone, Copy)]
struct BitStack(u128);

impl BitStack {
    fn push(&mut self, flag: bool) {
        self.0 = (self.0 << 1) | u128::from(flag);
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
            b'/' if self.expects_value && self.position >= self.no_regex_before => self.regex(),
            b'}' => self.closing_brace(),
            b'.' => self.dot(),
            _ => self.punct(first),
        };
        self.previous = token;
        Some(token)
    }
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str) -> Self {
        Self {
            source: source.trim_start_matches('\u{feff}'),
            position: 0,
            previous: Token::Punct(b';'),
            expects_value: true,
            parentheses: BitStack(0),
            braces: BitStack(0),
            no_regex_before: 0,
        }
    }

    /// Consumes `tokens` if they all come next, and returns whether they did.
    pub fn eat(&mut self, tokens: &[Token]) -> bool {
        let mut ahead = *self;
        let matches = tokens.iter().all(|token| ahead.next() == Some(*token));
        if matches {
            *self = ahead;
        }
        matches
    }

    /// Consumes the next token, and returns it if it is a literal in any kind of quotes.
    pub fn literal(&mut self) -> Option<Literal<'a>> {
        match self.next()? {
            Token::String(literal) | Token::Template(literal) => Some(literal),
            _ => None,
        }
    }

    /// Consumes a literal that is a whole argument, and the comma or parenthesis after it.
    pub fn argument(&mut self) -> Option<Literal<'a>> {
        let literal = self.literal()?;
        matches!(self.next()?, Token::Punct(b',' | b')')).then_some(literal)
    }

    /// The last token that was read.
    pub fn previous(&self) -> Token<'a> {
        self.previous
    }

    fn rest(&self) -> &'a [u8] {
        self.source
            .as_bytes()
            .get(self.position..)
            .unwrap_or_default()
    }

    fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        self.position += self.rest().iter().take_while(|&&byte| test(byte)).count();
    }

    /// Moves to the end of the line.
    fn skip_line(&mut self) {
        self.skip_while(|byte| !is_newline(byte));
    }

    fn skip_space_and_comments(&mut self) {
        let mut starts_line = self.position == 0;
        loop {
            match self.rest() {
                [b'\n' | b'\r', ..] => {
                    starts_line = true;
                    self.position += 1;
                }
                [..=b' ', ..] => self.position += 1,
                // Scripts in old pages hide in an HTML comment, whose delimiters JavaScript reads
                // as it does `//`.
                [b'/', b'/', ..] | [b'<', b'!', b'-', b'-', ..] => self.skip_line(),
                [b'-', b'-', b'>', ..] if starts_line => self.skip_line(),
                [b'/', b'*', comment @ ..] => {
                    let length = comment
                        .windows(2)
                        .position(|pair| pair == b"*/")
                        .unwrap_or(comment.len());
                    self.position += length + "/**/".len();
                }
                _ => return,
            }
        }
    }

    fn word(&mut self) -> &'a str {
        let start = self.position;
        self.skip_while(is_name_byte);
        self.source.get(start..self.position).unwrap_or_default()
    }

    fn name(&mut self) -> Token<'a> {
        let name = self.word();
        self.expects_value = is_keyword_before_value(name);
        Token::Name(name)
    }

    /// Reads a property with its dot, or the `...` that spreads a value.
    fn dot(&mut self) -> Token<'a> {
        if self.rest().starts_with(b"...") {
            self.position += "...".len();
            self.expects_value = true;
            return Token::Punct(b'.');
        }
        self.position += 1;
        self.expects_value = false;
        self.skip_space_and_comments();
        Token::Property(self.word())
    }

    /// Reads a `}`, and the next piece of the template if it ends a substitution.
    fn closing_brace(&mut self) -> Token<'a> {
        let ends_substitution = self.braces.pop();
        if ends_substitution {
            self.template()
        } else {
            self.punct(b'}')
        }
    }

    fn punct(&mut self, byte: u8) -> Token<'a> {
        self.position += 1;
        self.expects_value = match byte {
            b'(' => {
                let is_condition =
                    matches!(self.previous, Token::Name("if" | "while" | "for" | "with"));
                self.parentheses.push(is_condition);
                true
            }
            b'{' => {
                self.braces.push(false);
                true
            }
            b')' => self.parentheses.pop(),
            b']' => false,
            // What follows `i++` is an operator.
            b'+' | b'-' => self.previous != Token::Punct(byte),
            _ => true,
        };
        Token::Punct(byte)
    }

    fn string(&mut self, quote: u8) -> Token<'a> {
        self.expects_value = false;
        self.position += 1;
        let start = self.position;
        loop {
            self.skip_while(|byte| byte != quote && byte != b'\\' && !is_newline(byte));
            match self.rest() {
                [b'\\', b'\r', b'\n', ..] => self.position += 3,
                [b'\\', ..] => self.position += 2,
                [end, ..] if *end == quote => return Token::String(self.close_literal(start)),
                _ => return Token::Other,
            }
        }
    }

    /// Reads from a backtick, or from the `}` of a substitution, to the next backtick or `${`.
    fn template(&mut self) -> Token<'a> {
        let is_first_piece = self.rest().starts_with(b"`");
        self.expects_value = false;
        self.position += 1;
        let start = self.position;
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
                    self.position += 2;
                    self.braces.push(true);
                    self.expects_value = true;
                    return Token::Other;
                }
                [b'\\', ..] => self.position += 2,
                _ => self.position += 1,
            }
        }
    }

    /// Consumes a closing quote, and returns the text from `start` up to it.
    fn close_literal(&mut self, start: usize) -> Literal<'a> {
        let literal = Literal(self.source.get(start..self.position).unwrap_or_default());
        self.position += 1;
        literal
    }

    /// Reads a regular expression. If it does not close on its line, its `/` was a division after
    /// all.
    fn regex(&mut self) -> Token<'a> {
        let rest = self.rest();
        let mut length = 1;
        let mut in_class = false;
        while let Some(&byte) = rest.get(length)
            && !is_newline(byte)
        {
            length += if byte == b'\\' { 2 } else { 1 };
            match byte {
                b'[' => in_class = true,
                b']' => in_class = false,
                b'/' if !in_class => {
                    self.position += length;
                    self.expects_value = false;
                    return Token::Other;
                }
                _ => {}
            }
        }
        self.no_regex_before = self.position + length;
        self.punct(b'/')
    }
}

/// Whether a name is a keyword that an expression can follow.
fn is_keyword_before_value(name: &str) -> bool {
    matches!(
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
    )
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn is_newline(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

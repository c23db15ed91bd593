//! Splits HTML into tags and text, just well enough to tell whether a page has content.

use memchr::{memchr, memchr_iter, memchr2, memmem};

/// The elements whose content is not part of the page as it is shown.
const OPAQUE_ELEMENTS: [&str; 6] = [
    "script", "style", "noscript", "title", "template", "textarea",
];

pub enum Token<'a> {
    Text(&'a [u8]),
    Start(Tag<'a>),
    End(&'a [u8]),
}

pub struct Tag<'a> {
    pub name: &'a [u8],
    attributes: &'a [u8],
    /// The content of an opaque element, such as a script's code.
    pub content: &'a [u8],
}

impl<'a> Tag<'a> {
    /// Returns the value of the attribute with this name, which must be written in lower case.
    pub fn attribute(&self, name: &str) -> Option<&'a [u8]> {
        let attributes = self.attributes;
        memchr_iter(b'=', attributes).find_map(|equals| {
            let before = attributes[..equals].strip_suffix(name.as_bytes())?;
            if !before.last()?.is_ascii_whitespace() {
                return None;
            }
            match &attributes[equals + 1..] {
                [quote @ (b'"' | b'\''), value @ ..] => value.split(|byte| byte == quote).next(),
                value => value.split(u8::is_ascii_whitespace).next(),
            }
        })
    }
}

/// The tokens of the HTML that it holds.
pub struct Tokens<'a>(pub &'a [u8]);

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            match self.0 {
                [] => return None,
                [b'<', b'!', b'-', b'-', ..] => self.skip_past(b"-->"),
                [b'<', b'!' | b'?', ..] => self.skip_past(b">"),
                [b'<', b'/', ..] => {
                    self.take(2);
                    let name = self.name();
                    self.attributes();
                    return Some(Token::End(name));
                }
                [b'<', letter, ..] if letter.is_ascii_alphabetic() => {
                    return Some(Token::Start(self.start_tag()));
                }
                [_, rest @ ..] => {
                    let length = 1 + memchr(b'<', rest).unwrap_or(rest.len());
                    return Some(Token::Text(self.take(length)));
                }
            }
        }
    }
}

impl<'a> Tokens<'a> {
    fn take(&mut self, length: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(length.min(self.0.len()));
        self.0 = rest;
        taken
    }

    fn skip_past(&mut self, end: &[u8]) {
        self.take(memmem::find(self.0, end).unwrap_or(self.0.len()) + end.len());
    }

    fn start_tag(&mut self) -> Tag<'a> {
        self.take(1);
        let name = self.name();
        let attributes = self.attributes();
        let is_opaque = OPAQUE_ELEMENTS
            .iter()
            .any(|opaque| name.eq_ignore_ascii_case(opaque.as_bytes()));
        Tag {
            name,
            attributes,
            content: if is_opaque { self.content(name) } else { b"" },
        }
    }

    fn name(&mut self) -> &'a [u8] {
        let is_in_name = |byte: &&u8| !byte.is_ascii_whitespace() && !b"/>".contains(byte);
        self.take(self.0.iter().take_while(is_in_name).count())
    }

    /// Reads to the end of a tag. A `>` in a quoted value does not end it.
    fn attributes(&mut self) -> &'a [u8] {
        let mut end = 0;
        loop {
            let rest = self.0.get(end..).unwrap_or_default();
            let offset = memchr2(b'>', b'=', rest).unwrap_or(rest.len());
            end += offset;
            match &rest[offset..] {
                [b'=', quote @ (b'"' | b'\''), value @ ..] => {
                    end += memchr(*quote, value).unwrap_or(value.len()) + "=''".len();
                }
                [b'=', ..] => end += 1,
                _ => break,
            }
        }
        let attributes = self.take(end);
        self.take(1);
        attributes
    }

    /// Reads up to the end tag with this name.
    fn content(&mut self, name: &[u8]) -> &'a [u8] {
        let html = self.0;
        let end = memchr_iter(b'<', html).find(|start| {
            let after_slash = html[*start..].strip_prefix(b"</");
            let found = after_slash.and_then(|rest| rest.get(..name.len()));
            found.is_some_and(|found| found.eq_ignore_ascii_case(name))
        });
        self.take(end.unwrap_or(html.len()))
    }
}

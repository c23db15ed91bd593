//! The pass over a page: splits it into text and tags, and decides which of them are live.

use crate::element::{BLOCK, Element, Role, SPACED};
use crate::extract::Found;
use crate::foreign::Foreign;
use crate::hints::Hints;
use crate::simd::find;
use crate::tag::Tag;
use crate::words::Syntax;
use crate::{plain, raw};

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub agent: &'a str,
    pub assets: bool,
    /// For XHTML: `<script/>` is closed, and CDATA is allowed anywhere.
    pub xml: bool,
}

pub fn scan<'a>(source: &'a str, options: Options<'a>) -> Found<'a> {
    let bytes = source.as_bytes();
    let found = Found::new(source, options);
    let mut scanner = Scanner {
        source,
        options,
        found,
        hints: Hints::new(bytes),
        foreign: Foreign::new(bytes),
        templates: 0,
        inert_from: None,
    };
    let mut at = if options.assets {
        0
    } else {
        plain::scan(&mut scanner, 0)
    };
    while at < bytes.len() {
        at = scanner.advance(at);
    }
    scanner.found.finish();
    scanner.found
}

/// Its methods give the position at which the scan goes on.
pub struct Scanner<'a> {
    pub source: &'a str,
    options: Options<'a>,
    pub found: Found<'a>,
    pub hints: Hints<'a>,
    foreign: Foreign<'a>,
    /// How many templates are open.
    templates: usize,
    /// How many were open outside the first inert one. A template that declares a shadow root is live.
    inert_from: Option<usize>,
}

impl Scanner<'_> {
    /// Takes one thing, and then all that the fast lane could not: templates, SVG and MathML.
    #[inline(never)]
    pub fn advance(&mut self, mut at: usize) -> usize {
        let bytes = self.source.as_bytes();
        loop {
            at = match bytes[at.min(bytes.len())..] {
                [] => return bytes.len(),
                [b'<', letter, ..] if letter.is_ascii_alphabetic() => {
                    Tag::read(bytes, at + 1).map_or(bytes.len(), |tag| self.start_tag(tag))
                }
                [b'<', b'/', letter, ..] if letter.is_ascii_alphabetic() => {
                    Tag::read(bytes, at + 2).map_or(bytes.len(), |tag| self.end_tag(tag))
                }
                [b'<', ..] => self.other_markup(at),
                _ => self.text(at),
            };
            if self.is_ordinary() {
                return at;
            }
        }
    }

    #[inline(always)]
    fn is_live(&self) -> bool {
        self.inert_from.is_none()
    }

    #[inline(always)]
    fn is_ordinary(&self) -> bool {
        self.is_live() && !self.foreign.is_open() && !self.options.assets
    }

    #[inline(always)]
    fn is_visible(&self) -> bool {
        self.is_live() && !self.foreign.hides_text()
    }

    #[inline(always)]
    fn text(&mut self, at: usize) -> usize {
        if self.is_visible() {
            return self.found.words.add(self.source, at, Syntax::Markup);
        }
        let end = find(self.source.as_bytes(), at, *b"<");
        self.literal_text(at, end, Syntax::Escapable);
        end
    }

    #[inline(never)]
    fn literal_text(&mut self, start: usize, end: usize, syntax: Syntax) {
        if self.is_visible() {
            self.found.words.add(&self.source[..end], start, syntax);
        } else if self.is_live() && self.foreign.is_in_style() {
            self.found.style(&self.source[start..end]);
        }
    }

    #[inline(always)]
    fn separate(&mut self, element: Element) {
        if element.is(BLOCK | SPACED) && self.is_visible() {
            if element.is(BLOCK) {
                self.found.words.line()
            } else {
                self.found.words.space()
            }
        }
    }

    #[inline(always)]
    fn start_tag(&mut self, tag: Tag) -> usize {
        if self.hints.any_in(tag.name_end..tag.end) && self.is_live() {
            // Each label ends by the next hint, so that no text is read twice.
            self.found.handlers(tag, self.hints.next_from(tag.end));
        }
        let element = Element::of(self.source.as_bytes(), tag);
        if matches!(element.role, Role::Plain | Role::Unknown)
            && !self.foreign.is_open()
            && !self.options.assets
        {
            self.separate(element);
            return tag.end;
        }
        self.notable_start_tag(tag, element)
    }

    #[inline(never)]
    fn notable_start_tag(&mut self, tag: Tag, element: Element) -> usize {
        let bytes = self.source.as_bytes();
        if let Some(is_svg) = self.foreign.start(tag, element) {
            if is_svg && self.is_live() {
                self.found.svg_element(tag, element.role);
            }
            return tag.end;
        }
        self.separate(element);
        if self.is_live() {
            self.found.element(tag, element.role);
        }
        if tag.self_closing && self.options.xml {
            if element.role == Role::Anchor {
                self.found.close_anchor();
            }
            return tag.end;
        }

        let content_end = match element.role {
            Role::Script => raw::script_end(bytes, tag.end),
            Role::Plaintext => bytes.len(),
            Role::Iframe
            | Role::Style
            | Role::Textarea
            | Role::Title
            | Role::Unrendered
            | Role::Xmp => raw::text_end(bytes, tag.end, tag.name(bytes)),
            _ => {
                if element.role == Role::Template {
                    self.open_template(tag);
                }
                self.foreign.start_html(tag, element);
                return tag.end;
            }
        };
        match element.role {
            Role::Title if self.is_live() => self.found.title(&self.source[tag.end..content_end]),
            Role::Style if self.is_live() => self.found.style(&self.source[tag.end..content_end]),
            Role::Script if self.is_live() => {
                let may_navigate = self.hints.any_in(tag.end..content_end);
                if may_navigate || self.options.assets {
                    self.found
                        .script(tag, &self.source[tag.end..content_end], may_navigate);
                }
            }
            Role::Textarea => self.literal_text(tag.end, content_end, Syntax::Escapable),
            Role::Plaintext | Role::Xmp => self.literal_text(tag.end, content_end, Syntax::Raw),
            _ => {}
        }
        self.separate(element);
        Tag::read(bytes, content_end + 2).map_or(bytes.len(), |end_tag| end_tag.end)
    }

    fn open_template(&mut self, tag: Tag) {
        let [mode] = tag.values(self.source.as_bytes(), ["shadowrootmode"]);
        let mode = &self.source[mode.unwrap_or_default()];
        if !mode.eq_ignore_ascii_case("open") && !mode.eq_ignore_ascii_case("closed") {
            self.inert_from.get_or_insert(self.templates);
        }
        self.templates += 1;
    }

    #[inline(always)]
    fn end_tag(&mut self, tag: Tag) -> usize {
        let element = Element::of(self.source.as_bytes(), tag);
        let is_html = !self.foreign.is_open() || self.foreign.end(tag, element);
        if element.role == Role::Anchor && self.is_live() {
            self.found.close_anchor();
        } else if element.role == Role::Template && is_html {
            self.templates = self.templates.saturating_sub(1);
            self.inert_from
                .take_if(|outside| *outside == self.templates);
        } else if is_html {
            self.separate(element);
        }
        tag.end
    }

    /// Whatever else starts with a `<`.
    #[inline(never)]
    fn other_markup(&mut self, at: usize) -> usize {
        let bytes = self.source.as_bytes();
        let rest = &bytes[at + 1..];
        if rest.starts_with(b"!--") {
            raw::comment_end(bytes, at + 4)
        } else if rest.starts_with(b"![CDATA[") && (self.options.xml || self.foreign.allows_cdata())
        {
            let end = raw::cdata_end(bytes, at + 9);
            self.literal_text(at + 9, end, Syntax::Raw);
            end + 3
        } else if matches!(rest, [b'!' | b'?', ..] | [b'/', _, ..]) {
            raw::declaration_end(bytes, at)
        } else {
            if self.is_visible() {
                self.found.words.add_less_than();
            }
            at + 1
        }
    }
}

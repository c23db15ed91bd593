//! The scan's full rules: splits a page into text and tags, and decides which of them count.
//!
//! Markup is *live* unless it is inside an inert `<template>`. Live text is *visible* unless it is
//! inside an SVG or MathML element that is not rendered.

use super::collector::Collector;
use super::foreign::{ForeignContent, Namespace};
use super::hints::NavigationHints;
use super::options::ScanOptions;
use crate::element::{BLOCK, Element, Role, SPACED};
use crate::raw;
use crate::simd::find;
use crate::tag::Tag;
use crate::words::Syntax;

/// The state of a scan. Each method that reads a token returns the position of the next one.
pub struct Scanner<'a> {
    pub source: &'a str,
    options: ScanOptions<'a>,
    pub collector: Collector<'a>,
    pub hints: NavigationHints<'a>,
    foreign: ForeignContent<'a>,
    /// How many templates are open.
    template_depth: usize,
    /// How many templates are open around the outermost inert one, if the scan is inside one. A
    /// template is inert unless it declares a shadow root.
    inert_depth: Option<usize>,
}

impl<'a> Scanner<'a> {
    #[inline]
    pub fn new(source: &'a str, options: ScanOptions<'a>) -> Self {
        Self {
            source,
            options,
            collector: Collector::new(source, options),
            hints: NavigationHints::new(source.as_bytes()),
            foreign: ForeignContent::new(source.as_bytes()),
            template_depth: 0,
            inert_depth: None,
        }
    }

    /// Reads one token, and then more until the fast path can take over, which it cannot inside an
    /// inert template, SVG or MathML.
    #[inline(never)]
    pub fn advance(&mut self, mut at: usize) -> usize {
        let bytes = self.source.as_bytes();
        loop {
            at = match bytes[at.min(bytes.len())..] {
                [] => return bytes.len(),
                [b'<', letter, ..] if letter.is_ascii_alphabetic() => {
                    match Tag::read(bytes, at + 1) {
                        Some(tag) => self.start_tag(tag),
                        None => bytes.len(),
                    }
                }
                [b'<', b'/', letter, ..] if letter.is_ascii_alphabetic() => {
                    match Tag::read(bytes, at + 2) {
                        Some(tag) => self.end_tag(tag),
                        None => bytes.len(),
                    }
                }
                [b'<', ..] => self.other_markup(at),
                _ => self.text(at),
            };
            if self.allows_fast_path() {
                return at;
            }
        }
    }

    #[inline(always)]
    fn is_live(&self) -> bool {
        self.inert_depth.is_none()
    }

    #[inline(always)]
    fn is_visible(&self) -> bool {
        self.is_live() && !self.foreign.hides_text()
    }

    #[inline(always)]
    fn allows_fast_path(&self) -> bool {
        self.is_live() && !self.foreign.is_open() && !self.options.wants_assets
    }

    /// Reads text up to the next `<`.
    #[inline(always)]
    fn text(&mut self, at: usize) -> usize {
        if self.is_visible() {
            return self
                .collector
                .words
                .push_text(self.source, at, Syntax::Markup);
        }
        let end = find(self.source.as_bytes(), at, *b"<");
        self.add_text(at, end, Syntax::Escapable);
        end
    }

    /// Reports text whose end is known: as words if it is visible, or as CSS if it is in an SVG
    /// `<style>`.
    #[inline(never)]
    fn add_text(&mut self, start: usize, end: usize, syntax: Syntax) {
        if self.is_visible() {
            self.collector
                .words
                .push_text(&self.source[..end], start, syntax);
        } else if self.is_live() && self.foreign.is_in_svg_style() {
            self.collector.add_style_sheet(&self.source[start..end]);
        }
    }

    /// Ends the current line or word, if a tag of `element` does.
    #[inline(always)]
    fn add_separator(&mut self, element: Element) {
        if element.has(BLOCK | SPACED) && self.is_visible() {
            if element.has(BLOCK) {
                self.collector.words.push_newline();
            } else {
                self.collector.words.push_space();
            }
        }
    }

    #[inline(always)]
    fn start_tag(&mut self, tag: Tag) -> usize {
        if self.hints.any_in(tag.name_end..tag.end) && self.is_live() {
            // The text of each link ends by the next hint, so that no text is read twice.
            let text_limit = self.hints.next_from(tag.end);
            self.collector.add_event_handlers(tag, text_limit);
        }
        let element = Element::of(self.source.as_bytes(), tag);
        let only_separates = matches!(element.role, Role::Plain | Role::Unknown)
            && !self.foreign.is_open()
            && !self.options.wants_assets;
        if only_separates {
            self.add_separator(element);
            return tag.end;
        }
        self.special_start_tag(tag, element)
    }

    /// Handles a start tag that may do more than separate words. If its element holds raw text,
    /// this reads that and the end tag too.
    #[inline(never)]
    fn special_start_tag(&mut self, tag: Tag, element: Element) -> usize {
        let bytes = self.source.as_bytes();
        if let Some(namespace) = self.foreign.start_tag(tag, element) {
            if namespace == Namespace::Svg && self.is_live() {
                self.collector.add_svg_element(tag, element.role);
            }
            return tag.end;
        }
        self.add_separator(element);
        if self.is_live() {
            self.collector.add_element(tag, element.role);
        }
        if tag.is_self_closing && self.options.is_xml {
            if element.role == Role::Anchor {
                self.collector.close_anchor();
            }
            return tag.end;
        }

        let text_end = match element.role {
            Role::Script => raw::script_end(bytes, tag.end),
            Role::Plaintext => bytes.len(),
            Role::Iframe if raw::is_closed_by_noscript(bytes, tag) => return tag.end,
            Role::Iframe
            | Role::Style
            | Role::Textarea
            | Role::Title
            | Role::Unrendered
            | Role::Xmp => raw::text_end(bytes, tag.end, tag.name(bytes)),
            // The content of any other element is markup.
            _ => {
                if element.role == Role::Template {
                    self.open_template(tag);
                }
                self.foreign.html_start_tag(tag, element);
                return tag.end;
            }
        };
        self.add_raw_text(tag, element.role, text_end);
        self.add_separator(element);
        Tag::read(bytes, text_end + "</".len()).map_or(bytes.len(), |end_tag| end_tag.end)
    }

    /// Reports the content of a raw text element, which lies between its start tag and `end`.
    #[inline(always)]
    fn add_raw_text(&mut self, tag: Tag, role: Role, end: usize) {
        let source = self.source;
        let start = tag.end;
        match role {
            Role::Title if self.is_live() => self.collector.add_title(&source[start..end]),
            Role::Style if self.is_live() => self.collector.add_style_sheet(&source[start..end]),
            Role::Script if self.is_live() => {
                let may_navigate = self.hints.any_in(start..end);
                if may_navigate || self.options.wants_assets {
                    self.collector
                        .add_script(tag, &source[start..end], may_navigate);
                }
            }
            Role::Textarea => self.add_text(start, end, Syntax::Escapable),
            Role::Plaintext | Role::Xmp => self.add_text(start, end, Syntax::Raw),
            _ => {}
        }
    }

    #[inline(always)]
    fn end_tag(&mut self, tag: Tag) -> usize {
        let element = Element::of(self.source.as_bytes(), tag);
        let is_html = if self.foreign.is_open() {
            self.foreign.end_tag(tag, element)
        } else {
            true
        };
        if element.role == Role::Anchor && self.is_live() {
            self.collector.close_anchor();
        } else if element.role == Role::Template && is_html {
            self.close_template();
        } else if is_html {
            self.add_separator(element);
        }
        tag.end
    }

    fn open_template(&mut self, tag: Tag) {
        let [mode] = tag.value_ranges(self.source.as_bytes(), ["shadowrootmode"]);
        let mode = &self.source[mode.unwrap_or_default()];
        let is_shadow_root =
            mode.eq_ignore_ascii_case("open") || mode.eq_ignore_ascii_case("closed");
        if !is_shadow_root && self.is_live() {
            self.inert_depth = Some(self.template_depth);
        }
        self.template_depth += 1;
    }

    #[inline(always)]
    fn close_template(&mut self) {
        self.template_depth = self.template_depth.saturating_sub(1);
        if self.inert_depth == Some(self.template_depth) {
            self.inert_depth = None;
        }
    }

    /// Reads what starts with a `<` but is no tag: a comment, a CDATA section, a declaration, or a
    /// `<` that is text.
    #[inline(never)]
    fn other_markup(&mut self, at: usize) -> usize {
        let bytes = self.source.as_bytes();
        let rest = &bytes[at + 1..];
        if rest.starts_with(b"!--") {
            raw::comment_end(bytes, at + "<!--".len())
        } else if rest.starts_with(b"![CDATA[")
            && (self.options.is_xml || self.foreign.allows_cdata())
        {
            let start = at + "<![CDATA[".len();
            let end = raw::cdata_end(bytes, start);
            self.add_text(start, end, Syntax::Raw);
            end + "]]>".len()
        } else if matches!(rest, [b'!' | b'?', ..] | [b'/', _, ..]) {
            raw::declaration_end(bytes, at)
        } else {
            if self.is_visible() {
                self.collector.words.push_less_than();
            }
            at + 1
        }
    }
}

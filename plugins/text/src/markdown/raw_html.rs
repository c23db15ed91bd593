//! Turns the HTML in a Markdown file into events for what it shows: text, headings, links and
//! images. No tag gets through.

use crawlhost_markdown::escape::reference_length;
use pulldown_cmark::{CowStr, Event, HeadingLevel, LinkType, Parser, Tag, TagEnd};

/// Elements whose text has lines of its own.
const BLOCKS: [&str; 25] = [
    "address",
    "article",
    "aside",
    "blockquote",
    "caption",
    "center",
    "dd",
    "details",
    "div",
    "dl",
    "dt",
    "figcaption",
    "figure",
    "footer",
    "header",
    "hr",
    "li",
    "ol",
    "p",
    "pre",
    "section",
    "summary",
    "td",
    "th",
    "ul",
];
/// Elements whose content is not shown.
const HIDDEN: [&str; 5] = ["iframe", "script", "style", "template", "title"];

#[derive(Default)]
pub struct RawHtml {
    /// The open element that hides its content. Within a paragraph each tag comes on its own, so
    /// this outlasts a call.
    hidden_by: Option<&'static str>,
}

impl RawHtml {
    pub fn is_hiding(&self) -> bool {
        self.hidden_by.is_some()
    }

    /// Closes what is open, so that a stray `<script>` does not hide the rest of the file.
    pub fn end_block(&mut self) {
        self.hidden_by = None;
    }

    pub fn read(&mut self, mut html: &str, visit: &mut dyn FnMut(Event)) {
        while !html.is_empty() {
            let (text, markup) = html.split_at(html.find('<').unwrap_or(html.len()));
            if !self.is_hiding() && !text.is_empty() {
                visit(Event::Text(decode(text)));
            }
            html = match self.hidden_by {
                _ if markup.is_empty() => return,
                Some(name) => self.read_hidden(markup, name),
                None => self.read_markup(markup, visit),
            };
        }
    }

    /// Skips a `<` in hidden content, or the end tag that it starts. Returns what follows.
    fn read_hidden<'a>(&mut self, markup: &'a str, name: &str) -> &'a str {
        let end_name = markup
            .strip_prefix("</")
            .and_then(|rest| rest.get(..name.len()));
        if end_name.is_some_and(|end_name| end_name.eq_ignore_ascii_case(name)) {
            self.hidden_by = None;
            return after(markup, ">");
        }
        &markup[1..]
    }

    /// Reads whatever starts with the `<` at the start of `markup`. Returns what follows.
    fn read_markup<'a>(&mut self, markup: &'a str, visit: &mut dyn FnMut(Event)) -> &'a str {
        if markup.starts_with("<!--") {
            return after(&markup[2..], "-->");
        }
        if markup[1..].starts_with(['!', '?']) {
            return after(markup, ">");
        }
        let is_end = markup.starts_with("</");
        let tag = &markup[1 + usize::from(is_end)..];
        if !tag.starts_with(|first: char| first.is_ascii_alphabetic()) {
            visit(Event::Text("<".into()));
            return &markup[1..];
        }
        let (name, rest) = split_before(tag, |c| c.is_ascii_whitespace() || c == '/' || c == '>');
        let ([href, src, alt], rest) = attributes(rest, ["href", "src", "alt"]);
        let name = name.to_ascii_lowercase();
        match (name.as_str(), heading_level(&name)) {
            (_, Some(level)) if is_end => visit(Event::End(TagEnd::Heading(level))),
            (_, Some(level)) => visit(Event::Start(Tag::Heading {
                level,
                id: None,
                classes: Vec::new(),
                attrs: Vec::new(),
            })),
            ("a", _) if is_end => visit(Event::End(TagEnd::Link)),
            ("a", _) if !href.is_empty() => visit(Event::Start(Tag::Link {
                link_type: LinkType::Inline,
                dest_url: decode(href),
                title: "".into(),
                id: "".into(),
            })),
            ("img", _) if !src.is_empty() => {
                visit(Event::Start(Tag::Image {
                    link_type: LinkType::Inline,
                    dest_url: decode(src),
                    title: "".into(),
                    id: "".into(),
                }));
                visit(Event::Text(decode(alt)));
                visit(Event::End(TagEnd::Image));
            }
            ("br", _) => visit(Event::HardBreak),
            (name, _) if BLOCKS.contains(&name) => visit(Event::End(TagEnd::Paragraph)),
            (name, _) if !is_end => self.hidden_by = HIDDEN.into_iter().find(|&h| h == name),
            _ => {}
        }
        rest
    }
}

fn heading_level(name: &str) -> Option<HeadingLevel> {
    let level: usize = name.strip_prefix('h')?.parse().ok()?;
    level.try_into().ok()
}

/// Reads a tag from the end of its name. Returns the values of the wanted attributes, which are
/// empty if absent, and what follows the tag.
fn attributes<'a, const N: usize>(mut rest: &'a str, wanted: [&str; N]) -> ([&'a str; N], &'a str) {
    let mut values = [""; N];
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_ascii_whitespace() || c == '/');
        if rest.is_empty() || rest.starts_with('>') {
            return (values, after(rest, ">"));
        }
        let name;
        (name, rest) = split_before(rest, |c| c.is_ascii_whitespace() || "=/>".contains(c));
        let Some(assigned) = rest.trim_ascii_start().strip_prefix('=') else {
            continue;
        };
        let assigned = assigned.trim_ascii_start();
        let value;
        (value, rest) = match assigned.chars().next() {
            Some(quote @ ('"' | '\'')) => assigned[1..].split_once(quote).unwrap_or_default(),
            _ => split_before(assigned, |c| c.is_ascii_whitespace() || c == '>'),
        };
        if let Some(index) = wanted.iter().position(|w| w.eq_ignore_ascii_case(name)) {
            values[index] = value;
        }
    }
}

/// Decodes character references. The parser's table of them is private, and a second one would
/// double the plugin's data, so each is given to the parser as a document of its own.
fn decode(text: &str) -> CowStr<'_> {
    if !text.contains('&') {
        return text.into();
    }
    let mut decoded = String::new();
    let mut rest = text;
    while let Some(at) = rest.find('&') {
        decoded.push_str(&rest[..at]);
        let reference;
        (reference, rest) = rest[at..].split_at(reference_length(&rest[at..]).unwrap_or(1));
        for event in Parser::new(reference) {
            if let Event::Text(text) = event {
                decoded.push_str(&text);
            }
        }
    }
    (decoded + rest).into()
}

/// Returns what follows the first `end`, or nothing if there is none.
fn after<'a>(text: &'a str, end: &str) -> &'a str {
    text.split_once(end).map_or("", |(_, rest)| rest)
}

fn split_before(text: &str, is_end: fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(is_end).unwrap_or(text.len()))
}

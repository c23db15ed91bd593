//! Finds the headings and the links in a page's Markdown, whichever handler wrote it.

use std::ops::Range;
use std::panic::catch_unwind;

use crawlhost_util::format::clip;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};

const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_STRIKETHROUGH);
/// The parser takes up to 100 bytes of memory for each mark and line. Text with more is not parsed.
const MAX_MARKS: usize = 2_000_000;
const MAX_HEADINGS: usize = 32_768;
const MAX_HEADING_BYTES: usize = 1024;

pub struct Heading {
    pub level: u8,
    /// Its words, without markup.
    pub text: String,
    /// Where it starts in the Markdown, in bytes.
    pub start: usize,
}

/// A link of the form `[text](destination)`.
#[derive(Serialize, Deserialize)]
pub struct InlineLink {
    /// Where the destination is written.
    pub span: Range<usize>,
    /// The destination, without escapes.
    pub href: String,
}

/// The headings and links of some Markdown, each in order.
#[derive(Default)]
pub struct Structure {
    pub headings: Vec<Heading>,
    pub links: Vec<InlineLink>,
}

impl Structure {
    /// Returns `None` for Markdown that is too intricate to parse.
    pub fn of(markdown: &str) -> Option<Self> {
        let is_mark = |byte: &u8| b"\n\r\\`*_~[]<>&|!#+-.)".contains(byte);
        if markdown.len() > MAX_MARKS && markdown.bytes().filter(is_mark).count() > MAX_MARKS {
            return None;
        }
        // The text comes from the web, and a fault in the parser must not end the export.
        catch_unwind(|| Self::parse(markdown)).ok()
    }

    fn parse(markdown: &str) -> Self {
        let mut structure = Self::default();
        let mut heading = None;
        let mut open_links = Vec::new();
        // Where the last event ended. At the end of a link, that is the end of its text.
        let mut position = 0;
        for (event, range) in Parser::new_ext(markdown, OPTIONS).into_offset_iter() {
            let is_start = matches!(event, Event::Start(_));
            match event {
                Event::Start(Tag::Heading { level, .. }) => {
                    heading = Some(Heading {
                        level: level as u8,
                        text: String::new(),
                        start: range.start,
                    });
                }
                Event::End(TagEnd::Heading(_)) => {
                    let has_room = structure.headings.len() < MAX_HEADINGS;
                    structure
                        .headings
                        .extend(heading.take().filter(|_| has_room));
                }
                Event::Text(text) | Event::Code(text) => add_words(&mut heading, &text),
                Event::SoftBreak | Event::HardBreak => add_words(&mut heading, " "),
                Event::Start(Tag::Link {
                    link_type,
                    dest_url,
                    ..
                }) => open_links.push((link_type == LinkType::Inline).then_some(dest_url)),
                Event::End(TagEnd::Link) => {
                    if let Some(href) = open_links.pop().flatten()
                        && let Some(span) = destination(markdown, position..range.end)
                    {
                        structure.add_link(span, href.into_string());
                    }
                }
                _ => {}
            }
            position = if is_start { range.start } else { range.end };
        }
        structure
    }

    fn add_link(&mut self, span: Range<usize>, href: String) {
        let previous_end = self.links.last().map_or(0, |link| link.span.end);
        if previous_end <= span.start {
            self.links.push(InlineLink { span, href });
        }
    }
}

fn add_words(heading: &mut Option<Heading>, words: &str) {
    if let Some(Heading { text, .. }) = heading {
        text.push_str(clip(words, MAX_HEADING_BYTES - text.len()));
    }
}

/// Finds the destination in what follows a link's text, such as `](<a b> "title")`.
fn destination(markdown: &str, tail: Range<usize>) -> Option<Range<usize>> {
    let (_, rest) = markdown.get(tail.clone())?.split_once("](")?;
    let rest = rest.strip_suffix(')')?.trim_ascii_start();
    let length = if rest.starts_with('<') {
        let mut ends = rest.match_indices('>').map(|(index, _)| index);
        ends.find(|&index| !rest[..index].ends_with('\\'))? + 1
    } else {
        rest.find(|c: char| c.is_ascii_whitespace())
            .unwrap_or(rest.len())
    };
    let start = tail.end - 1 - rest.len();
    Some(start..start + length)
}

/// Iterates over the text before, between and after the destinations of these links.
pub fn around_links<'a>(
    markdown: &'a str,
    links: &'a [InlineLink],
) -> impl Iterator<Item = &'a str> {
    let starts = [0]
        .into_iter()
        .chain(links.iter().map(|link| link.span.end));
    let ends = links.iter().map(|link| link.span.start);
    starts
        .zip(ends.chain([markdown.len()]))
        .map(|(start, end)| &markdown[start..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check_links(markdown: &str, expected: &[&str]) {
        let links = Structure::of(markdown).unwrap().links;
        let written: Vec<_> = links
            .iter()
            .map(|link| &markdown[link.span.clone()])
            .collect();
        assert_eq!(written, expected);
    }

    #[test]
    fn only_the_destinations_of_real_links_are_found() {
        check_links(
            "[a](b) [](c) [*d*]( e\\(f\\) \"](x)\")",
            &["b", "c", "e\\(f\\)"],
        );
        check_links("[`](x)`](<a b>) [![alt](image)](c)", &["<a b>", "c"]);
        check_links("`[a](b)` \\[c](d) <http://e>\n\n```\n[f](g)\n```", &[]);
        check_links(
            "| [é](a) |\n|---|\n| [b\\|c](d) |\n\n> [e\n> f](g)",
            &["a", "d", "g"],
        );
    }

    #[test]
    fn any_text_splits_around_its_links() {
        let pieces = [
            "[", "]", "(", ")", "](", "<", ">", "\\", "\n", "> ", "é", " ", "`", "!", "# ", "|",
            "\"",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let markdown: String = (0..14).map(|_| *rng.choice(&pieces).unwrap()).collect();
            let links = Structure::parse(&markdown).links;
            let around: usize = around_links(&markdown, &links).map(str::len).sum();
            let within: usize = links.iter().map(|link| link.span.len()).sum();
            assert_eq!(around + within, markdown.len(), "{markdown:?}");
        }
    }

    #[test]
    fn a_flood_of_marks_is_not_parsed() {
        assert!(Structure::of(&"*[".repeat(MAX_MARKS)).is_none());
    }
}

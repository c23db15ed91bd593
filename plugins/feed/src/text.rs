//! Extracts plain text from the snippets of HTML in a feed. Only fingerprints and analysers use it,
//! so a rough reading of tags is enough, and keeps this component small.

use std::collections::HashMap;
use std::sync::LazyLock;

/// Marks the edge of a block, since a newline in the source is only a space.
pub const BLOCK_BREAK: char = '\u{2029}';

const BLOCK_ELEMENTS: [&str; 20] = [
    "blockquote",
    "br",
    "dd",
    "div",
    "dt",
    "figcaption",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
    "hr",
    "li",
    "ol",
    "p",
    "pre",
    "td",
    "th",
    "ul",
];

/// HTML's entities, by their names without `&` and `;`.
static ENTITIES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    entities::ENTITIES
        .iter()
        .filter_map(|entry| {
            let name = entry.entity[1..].strip_suffix(';')?;
            Some((name, entry.characters))
        })
        .collect()
});

pub fn is_block(name: &str) -> bool {
    BLOCK_ELEMENTS
        .iter()
        .any(|block| name.eq_ignore_ascii_case(block))
}

/// Converts a field to plain text, with a line for each block and one space between words.
pub fn to_plain(text: &str, is_html: bool) -> String {
    let text = if is_html { &strip_tags(text) } else { text };
    // Feeds use HTML's entities even in plain text.
    let text = crawlhost_xml::unescape(text, |name| ENTITIES.get(name).copied());
    let lines: Vec<_> = text
        .split(BLOCK_BREAK)
        .map(collapse_whitespace)
        .filter(|line| !line.is_empty())
        .collect();
    lines.join("\n")
}

fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Removes tags, comments, scripts and style sheets. A block's tag leaves a [`BLOCK_BREAK`].
fn strip_tags(mut html: &str) -> String {
    let mut text = String::new();
    while let Some((before, tag)) = html.split_once('<') {
        text.push_str(before);
        let is_markup =
            tag.starts_with(|next: char| next.is_ascii_alphabetic() || matches!(next, '/' | '!'));
        if !is_markup {
            text.push('<');
            html = tag;
            continue;
        }
        if is_block_tag(tag) {
            text.push(BLOCK_BREAK);
        }
        html = skip_markup(tag);
    }
    text + html
}

/// Whether the text after a `<` is the start or end tag of a block.
fn is_block_tag(tag: &str) -> bool {
    tag.strip_prefix('/')
        .unwrap_or(tag)
        .split(|character: char| !character.is_ascii_alphanumeric())
        .next()
        .is_some_and(is_block)
}

/// Given the text after a `<`, returns what follows the tag, the comment, or the whole script or
/// style sheet that starts there.
fn skip_markup(tag: &str) -> &str {
    let raw_text_element = ["script", "style"]
        .into_iter()
        .find(|name| has_name(tag, name));
    let last_tag = match raw_text_element {
        Some(name) => find_end_tag(tag, name).unwrap_or(""),
        None => tag,
    };
    let terminator = if tag.starts_with("!--") { "-->" } else { ">" };
    last_tag.split_once(terminator).map_or("", |(_, rest)| rest)
}

/// The text after the `</` of the first end tag with this name.
fn find_end_tag<'a>(html: &'a str, name: &str) -> Option<&'a str> {
    html.match_indices("</")
        .map(|(start, opener)| &html[start + opener.len()..])
        .find(|tag| has_name(tag, name))
}

/// Whether the text after a `<` or a `</` is a tag with this name.
fn has_name(tag: &str, name: &str) -> bool {
    let ends_name =
        |character: char| character.is_ascii_whitespace() || matches!(character, '>' | '/' | '<');
    tag.split(ends_name)
        .next()
        .is_some_and(|found| found.eq_ignore_ascii_case(name))
}

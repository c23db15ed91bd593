//! Makes words of the snippets of HTML in a feed. They feed only fingerprints and analysers, so a
//! rough reading of tags is enough, and keeps this component small.

use std::collections::HashMap;
use std::sync::LazyLock;

/// Marks the edge of a block, since a newline in the source is only a space.
pub const BREAK: char = '\u{2029}';

const BLOCKS: [&str; 20] = [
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

static ENTITIES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    entities::ENTITIES
        .iter()
        .filter_map(|it| Some((it.entity[1..].strip_suffix(';')?, it.characters)))
        .collect()
});

pub fn is_block(name: &str) -> bool {
    BLOCKS.iter().any(|block| name.eq_ignore_ascii_case(block))
}

/// A line for each block and one space between words. Feeds use HTML's entities even in plain text.
pub fn plain(text: &str, is_html: bool) -> String {
    let text = if is_html { &without_tags(text) } else { text };
    let text = crawlhost_xml::unescape(text, |name| ENTITIES.get(name).copied());
    let lines = text
        .split(BREAK)
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    lines
        .filter(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

fn without_tags(mut html: &str) -> String {
    let mut text = String::new();
    while let Some((before, tag)) = html.split_once('<') {
        text.push_str(before);
        if !tag.starts_with(|next: char| next.is_ascii_alphabetic() || matches!(next, '/' | '!')) {
            text.push('<');
            html = tag;
            continue;
        }
        let name = tag
            .strip_prefix('/')
            .unwrap_or(tag)
            .split(|it: char| !it.is_ascii_alphanumeric())
            .next();
        if name.is_some_and(is_block) {
            text.push(BREAK);
        }
        html = after(tag);
    }
    text + html
}

/// What follows a tag, a comment, or a whole script or style sheet.
fn after(tag: &str) -> &str {
    let is_named = |tag: &str, name: &str| {
        let mut names =
            tag.split(|it: char| it.is_ascii_whitespace() || matches!(it, '>' | '/' | '<'));
        names.next().is_some_and(|it| it.eq_ignore_ascii_case(name))
    };
    let last = match ["script", "style"]
        .into_iter()
        .find(|name| is_named(tag, name))
    {
        Some(name) => tag
            .match_indices("</")
            .map(|(at, _)| &tag[at + 2..])
            .find(|it| is_named(it, name))
            .unwrap_or(""),
        None => tag,
    };
    last.split_once(if tag.starts_with("!--") { "-->" } else { ">" })
        .map_or("", |(_, rest)| rest)
}

//! Decides whether a revisited page has changed.
//!
//! Any difference in its words, numbers, link targets, layout of text, metadata or directives is a
//! change. The one exception is a [stamp](super::stamps), such as the time of the request, in a
//! line that the site's other pages have too.

use std::collections::BTreeSet;

use crawlhost_model::link::{LinkKind, normalise};
use crawlhost_model::response::Response;
use crawlhost_plugin::{Output, Wants};

use super::parse::ParseResult;
use super::stamps::{is_token, without_stamps};
use super::template::{StampedLine, Template};

/// What the handler must extract from both versions of a page.
pub const WANTS: Wants = Wants {
    content: true,
    pages: true,
    assets: false,
    sitemaps: true,
    feeds: true,
};
/// The headers that can give a page a directive.
pub const DIRECTIVE_HEADERS: [&str; 2] = ["x-robots-tag", "tdm-reservation"];
/// Fields that are not compared, because they are computed from the text, stamps included.
const DERIVED_FIELDS: [&str; 2] = ["quality", "spam"];

/// A line that differs between two versions of a text.
struct EditedLine<'a> {
    number: usize,
    old: &'a str,
    new: &'a str,
}

impl EditedLine<'_> {
    fn differs_only_in_stamps(&self) -> bool {
        without_stamps(self.old) == without_stamps(self.new)
    }
}

/// Returns whether two versions of a page differ. `load_template` is called only if nothing but
/// stamps differs.
pub fn has_changed(
    old: &ParseResult,
    new: &ParseResult,
    load_template: impl FnOnce() -> Template,
) -> bool {
    let before = &old.handled.output;
    let after = &new.handled.output;
    if before.directives != after.directives {
        return true;
    }
    if old.page.body == new.page.body {
        return false;
    }
    // Without words, as in an image or a sitemap, any byte counts.
    if after.words().is_empty() && !has_redirect(after) {
        return true;
    }
    if before.title != after.title
        || !compared_fields(before).eq(compared_fields(after))
        || link_targets(before) != link_targets(after)
    {
        return true;
    }
    let Some(edits) = edited_lines(before.words(), after.words()) else {
        return true;
    };
    if !edits.iter().all(EditedLine::differs_only_in_stamps) {
        return true;
    }

    let mut stamps_in_content = 0;
    if !edits.is_empty() {
        let template = load_template();
        let line_count = before.words().lines().count();
        for edit in edits {
            let is_in_content = before
                .content
                .as_ref()
                .is_none_or(|content| contains_line(content, edit.old));
            let line = StampedLine::new(edit.old, edit.number, line_count);
            if !template.contains(&line, is_in_content) {
                return true;
            }
            stamps_in_content += usize::from(is_in_content);
        }
    }

    // The Markdown has what the words lack: indentation, emphasis, images, and which words are a
    // link. Each stamp in the main content accounts for one edited line of it.
    let old_markdown = comparable_markdown(before);
    let new_markdown = comparable_markdown(after);
    edited_lines(&old_markdown, &new_markdown).is_none_or(|edits| edits.len() > stamps_in_content)
}

/// Returns whether a 304 gives a page other directives than it was stored with.
pub fn updates_directives(stored: &Response, not_modified: &Response) -> bool {
    DIRECTIVE_HEADERS.into_iter().any(|name| {
        not_modified.headers.contains_key(name)
            && stored.headers.get_all(name) != not_modified.headers.get_all(name)
    })
}

fn has_redirect(output: &Output) -> bool {
    let mut links = output.links.iter();
    links.any(|(kind, _)| *kind == LinkKind::Redirect)
}

fn compared_fields(output: &Output) -> impl Iterator<Item = (&String, &serde_json::Value)> {
    output
        .fields
        .iter()
        .filter(|(name, _)| !DERIVED_FIELDS.contains(&name.as_str()))
}

/// Returns the page's base URL and the targets of its links, other than assets.
fn link_targets(output: &Output) -> BTreeSet<String> {
    let hrefs = output
        .links
        .iter()
        .filter(|(kind, _)| *kind != LinkKind::Asset)
        .map(|(_, link)| link.href.as_str());
    hrefs
        .chain(output.base.as_deref())
        .map(comparable_href)
        .collect()
}

/// Normalises an href, and removes the parameters that only track a visit or guard a form.
fn comparable_href(href: &str) -> String {
    let absolute = if href.contains("://") {
        href.into()
    } else {
        format!("http://relative/{href}")
    };
    let key = normalise::key(&absolute).into_owned();
    let Some((path, query)) = key.split_once('?') else {
        return key;
    };
    let mut kept = vec![path];
    for pair in query.split('&') {
        let has_token = pair
            .split_once('=')
            .is_some_and(|(_, value)| is_token(value));
        if !has_token {
            kept.push(pair);
        }
    }
    kept.join("&")
}

/// Returns the lines that differ, or `None` if lines were added or removed.
fn edited_lines<'a>(old: &'a str, new: &'a str) -> Option<Vec<EditedLine<'a>>> {
    if old.lines().count() != new.lines().count() {
        return None;
    }
    let mut edits = Vec::new();
    for (number, (old, new)) in old.lines().zip(new.lines()).enumerate() {
        if old != new {
            edits.push(EditedLine { number, old, new });
        }
    }
    Some(edits)
}

/// Returns whether the main content has this line. White space is ignored, because the main content
/// may space a line differently, or put it in a row with other cells.
fn contains_line(content: &str, line: &str) -> bool {
    let without_spaces = |text: &str| text.split_whitespace().collect::<String>();
    without_spaces(content).contains(&without_spaces(line))
}

/// Returns the page's Markdown with the target of each link and image normalised, which removes
/// tracking parameters and session IDs.
fn comparable_markdown(output: &Output) -> String {
    let markdown = output.markdown.as_deref().unwrap_or_default();
    let mut parts = markdown.split("](http");
    let mut comparable = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let url_end = part.find([')', '#', ' ', '\n']).unwrap_or(part.len());
        let (url, rest) = part.split_at(url_end);
        comparable.push_str("](");
        comparable.push_str(&normalise::key(&format!("http{url}")));
        comparable.push_str(rest);
    }
    comparable
}

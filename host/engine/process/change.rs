//! Whether a page says anything other than it did.
//!
//! Any difference in its words, numbers, link targets, layout of text, metadata or directives is a change. The one
//! exception is a stamp, such as the time of the request, in a line that the site's other pages have too.

use std::collections::BTreeSet;

use crawlhost_model::link::{LinkKind, normalise};
use crawlhost_model::response::Response;
use crawlhost_plugin::{Output, Wants};

use super::stamps::without_stamps;
use super::template::{StampedLine, Template};
use super::{ParseResult, stamps};

/// What both versions must be read with.
pub const WANTS: Wants = Wants {
    content: true,
    pages: true,
    assets: false,
    sitemaps: true,
    feeds: true,
};
/// The headers that can give a page a directive.
pub const DIRECTIVE_HEADERS: [&str; 2] = ["x-robots-tag", "tdm-reservation"];
/// These are worked out from the words, stamps included.
const DERIVED_FIELDS: [&str; 2] = ["quality", "spam"];

/// `template` is asked only if nothing but stamps differs.
pub fn has_changed(
    old: &ParseResult,
    new: &ParseResult,
    template: impl FnOnce() -> Template,
) -> bool {
    let (before, after) = (&old.handled.output, &new.handled.output);
    if before.directives != after.directives {
        return true;
    }
    if old.page.body == new.page.body {
        return false;
    }
    // Without words, as in an image or a sitemap, any byte counts.
    if after.words().is_empty()
        && !after
            .links
            .iter()
            .any(|(kind, _)| *kind == LinkKind::Redirect)
    {
        return true;
    }
    if before.title != after.title
        || !fields(before).eq(fields(after))
        || targets(before) != targets(after)
    {
        return true;
    }
    let Some(edits) = edited_lines(before.words(), after.words()) else {
        return true;
    };
    if edits
        .iter()
        .any(|(_, old, new)| without_stamps(old) != without_stamps(new))
    {
        return true;
    }
    let mut stamps_in_content = 0;
    if !edits.is_empty() {
        let template = template();
        let count = before.words().lines().count();
        for (number, line, _) in edits {
            let is_in_content = before
                .content
                .as_ref()
                .is_none_or(|content| has_line(content, line));
            if !template.has(&StampedLine::new(line, number, count), is_in_content) {
                return true;
            }
            stamps_in_content += usize::from(is_in_content);
        }
    }
    // The Markdown also has what the words lack: indentation, emphasis, images, and which words are a link.
    let [before, after] = [before, after]
        .map(|output| with_plain_urls(output.markdown.as_deref().unwrap_or_default()));
    edited_lines(&before, &after).is_none_or(|edits| edits.len() > stamps_in_content)
}

/// Whether a 304 gives a page other directives than it was stored with.
pub fn updates_directives(stored: &Response, not_modified: &Response) -> bool {
    let mut updated = DIRECTIVE_HEADERS
        .into_iter()
        .filter(|name| not_modified.headers.contains_key(*name));
    updated.any(|name| stored.headers.get_all(name) != not_modified.headers.get_all(name))
}

fn fields(output: &Output) -> impl Iterator<Item = (&String, &serde_json::Value)> {
    output
        .fields
        .iter()
        .filter(|(name, _)| !DERIVED_FIELDS.contains(&name.as_str()))
}

/// Where the page leads, without the parameters that only track a visit or guard a form.
fn targets(output: &Output) -> BTreeSet<String> {
    let lasting = |href: &str| {
        let absolute = if href.contains("://") {
            href.into()
        } else {
            format!("http://relative/{href}")
        };
        let key = normalise::key(&absolute).into_owned();
        let Some((path, query)) = key.split_once('?') else {
            return key;
        };
        let is_token = |pair: &&str| {
            pair.split_once('=')
                .is_some_and(|(_, value)| stamps::is_token(value))
        };
        [path]
            .into_iter()
            .chain(query.split('&').filter(|pair| !is_token(pair)))
            .collect::<Vec<_>>()
            .join("&")
    };
    let links = output
        .links
        .iter()
        .filter(|(kind, _)| *kind != LinkKind::Asset);
    links
        .map(|(_, link)| lasting(&link.href))
        .chain(output.base.as_deref().map(lasting))
        .collect()
}

/// Each line that differs: its number, and both versions. `None` if lines were added or removed.
fn edited_lines<'a>(old: &'a str, new: &'a str) -> Option<Vec<(usize, &'a str, &'a str)>> {
    let pairs = old.lines().zip(new.lines()).enumerate();
    let edits = pairs
        .filter(|(_, (old, new))| old != new)
        .map(|(number, (old, new))| (number, old, new));
    (old.lines().count() == new.lines().count()).then(|| edits.collect())
}

/// The main content may space a line in another way, or put it in a row with other cells.
fn has_line(content: &str, line: &str) -> bool {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    squeezed(content).contains(&squeezed(line))
}

/// With the target of each link and image replaced by its key, which has no tracking parameters or session.
fn with_plain_urls(markdown: &str) -> String {
    let mut parts = markdown.split("](http");
    let mut plain = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let (url, rest) = part.split_at(part.find([')', '#', ' ', '\n']).unwrap_or(part.len()));
        plain.extend(["](", &normalise::key(&format!("http{url}")), rest]);
    }
    plain
}

//! Decides whether a revisited page has changed.
//!
//! A change is one to the page's own words, numbers, link targets, layout of text, metadata, records
//! or directives. An edit to the site's template is none, and neither is a new
//! [stamp](super::stamps), such as the time of the request, in a line that other pages have too.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crawlhost_model::link::{LinkKind, normalise};
use crawlhost_model::response::Response;
use crawlhost_plugin::{Output, Wants};
use foldhash::{HashMap, HashSet};
use serde_json::{Map, Value};

use super::parse::ParseResult;
use super::shingles;
use super::stamps::{has_digit, is_token};
use super::template::{HashedLine, OtherPages, hash_lines};

/// What the handler must extract from both versions of a page.
pub const WANTS: Wants = Wants {
    content: true,
    records: true,
    pages: true,
    assets: false,
    sitemaps: true,
    feeds: true,
};
/// The headers that can give a page a directive.
pub const DIRECTIVE_HEADERS: [&str; 2] = ["x-robots-tag", "tdm-reservation"];
/// Fields that are not compared, because they are computed from the text, stamps included.
const DERIVED_FIELDS: [&str; 4] = [
    "quality",
    "spam",
    "detected_language",
    "language_confidence",
];

/// A page with more edited lines than this has changed, wherever they are.
const MAX_NOISY_LINES: usize = 500;
const MAX_LINK_TEXTS: usize = 10_000;

/// One version of a page's text.
struct Version<'a> {
    lines: Vec<(&'a str, HashedLine)>,
    /// The main content without white space, since it may space a line differently, or put it in a
    /// row with other cells. `None` if the handler does not tell it from the rest.
    content: Option<String>,
    /// The longest first, and at most [`MAX_LINK_TEXTS`].
    link_texts: Vec<&'a str>,
}

impl<'a> Version<'a> {
    fn of(output: &'a Output) -> Self {
        let words = output.words();
        let links = output.links.iter().map(|(_, link)| link.text.as_str());
        let mut link_texts: Vec<_> = links
            .filter(|text| !text.is_empty())
            .take(MAX_LINK_TEXTS)
            .collect();
        link_texts.sort_unstable_by_key(|text| (Reverse(text.len()), *text));
        link_texts.dedup();
        Self {
            lines: words.lines().zip(hash_lines(words)).collect(),
            content: output.content.as_deref().map(without_spaces),
            link_texts,
        }
    }

    fn has_in_content(&self, line: &str) -> bool {
        let content = self.content.as_ref();
        content.is_none_or(|content| content.contains(&without_spaces(line)))
    }

    /// Whether a line is links with at most a label, as in a trail or a pointer to the next page.
    fn is_navigation(&self, line: &str) -> bool {
        const MAX_LABEL_BYTES: usize = 16;
        if self.link_texts.iter().any(|text| text.contains(line)) {
            return true;
        }
        let mut rest = line.to_owned();
        for text in self.link_texts.iter().filter(|text| line.contains(**text)) {
            rest = rest.replace(text, "");
        }
        let label: usize = shingles::words(&rest).map(|word| word.size).sum();
        rest.len() < line.len() && label <= MAX_LABEL_BYTES && !has_digit(&rest)
    }

    /// Groups the lines that `other` lacks, stamps aside, by the line before them that it has.
    fn runs_not_in(&self, other: &Version) -> HashMap<Option<u64>, Vec<(&'a str, HashedLine)>> {
        let hashes = other.lines.iter().map(|(_, line)| line.hash_without_stamps);
        let in_other: HashSet<_> = hashes.collect();
        let mut runs = HashMap::<_, Vec<_>>::default();
        let mut anchor = None;
        for &(text, line) in &self.lines {
            if in_other.contains(&line.hash_without_stamps) {
                anchor = Some(line.hash_without_stamps);
            } else {
                runs.entry(anchor).or_default().push((text, line));
            }
        }
        runs
    }
}

/// Returns whether two versions of a page differ.
pub fn has_changed(old: &ParseResult, new: &ParseResult, others: &OtherPages) -> bool {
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
        || before.records != after.records
        || !stated_fields(&before.fields).eq(stated_fields(&after.fields))
        || link_targets(before) != link_targets(after)
    {
        return true;
    }
    let Some(noise) = noise_between(&Version::of(before), &Version::of(after), others) else {
        return true;
    };
    // The Markdown has what the words lack: indentation, emphasis, images, and where links lead.
    differs_beyond(
        &comparable_content(before),
        &comparable_content(after),
        noise,
    )
}

/// Returns how many lines of the main content have only a new stamp of the template. Returns `None`
/// if a line of the page's own has been edited outside it.
fn noise_between(old: &Version, new: &Version, others: &OtherPages) -> Option<usize> {
    let mut noise = 0;
    let new_texts: HashSet<_> = new.lines.iter().map(|(text, _)| *text).collect();
    let new_hashes = new.lines.iter().map(|(_, line)| line.hash_without_stamps);
    let new_hashes: HashSet<_> = new_hashes.collect();
    let edited = old
        .lines
        .iter()
        .filter(|(text, _)| !new_texts.contains(text));
    if edited.clone().count() > MAX_NOISY_LINES {
        return None;
    }
    for (text, line) in edited {
        if !old.has_in_content(text) {
            (others.share(line) || old.is_navigation(text)).then_some(())?;
        } else if new_hashes.contains(&line.hash_without_stamps) && others.share_at_edge(line) {
            noise += 1;
        }
    }

    let removed_runs = old.runs_not_in(new);
    let added_runs = new.runs_not_in(old);
    if added_runs.values().map(Vec::len).sum::<usize>() > MAX_NOISY_LINES {
        return None;
    }
    let adds_own_text = |(anchor, added): (Option<u64>, Vec<(&str, HashedLine)>)| {
        !removed_runs.contains_key(&anchor)
            && follows_own_aside(old, anchor, others)
            && !added.iter().all(|(text, _)| new.is_navigation(text))
    };
    (!added_runs.into_iter().any(adds_own_text)).then_some(noise)
}

/// Returns whether a line is the page's own but outside its main content, as a comment may be.
fn follows_own_aside(old: &Version, anchor: Option<u64>, others: &OtherPages) -> bool {
    let mut lines = old.lines.iter();
    let found = lines.find(|(_, line)| Some(line.hash_without_stamps) == anchor);
    found.is_some_and(|(text, line)| {
        !old.has_in_content(text) && !others.share(line) && !old.is_navigation(text)
    })
}

/// Returns whether two texts differ in their order, or in more lines than `noise` accounts for.
fn differs_beyond(old: &str, new: &str, noise: usize) -> bool {
    let split = |text, other| {
        let in_other: HashSet<_> = str::lines(other).collect();
        let lines = str::lines(text).filter(|line| !line.is_empty());
        lines.partition::<Vec<&str>, _>(|line| in_other.contains(line))
    };
    let (kept_before, removed) = split(old, new);
    let (kept_after, added) = split(new, old);
    kept_before != kept_after || removed.len() > noise || added.len() > noise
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

/// Iterates over the fields that a page states, which are those that an edit can be seen in.
pub fn stated_fields(fields: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    fields
        .iter()
        .filter(|(name, _)| !DERIVED_FIELDS.contains(&name.as_str()))
}

/// Returns the targets of the page's links, other than assets and those that its Markdown stands for.
fn link_targets(output: &Output) -> BTreeSet<String> {
    let is_compared = |kind| match kind {
        LinkKind::Asset => false,
        LinkKind::Redirect | LinkKind::Canonical => true,
        _ => output.markdown.is_none(),
    };
    let links = output.links.iter().filter(|(kind, _)| is_compared(*kind));
    links.map(|(_, link)| comparable_href(&link.href)).collect()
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
    let mut kept = Vec::new();
    for pair in query.split('&') {
        let has_token = pair
            .split_once('=')
            .is_some_and(|(_, value)| is_token(value));
        if !has_token {
            kept.push(pair);
        }
    }
    format!("{path}?{}", kept.join("&"))
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Returns the page's Markdown with the target of each link and image normalised, which removes
/// tracking parameters and session IDs. Without Markdown, it returns the text.
fn comparable_content(output: &Output) -> String {
    let Some(markdown) = &output.markdown else {
        return output.content_or_words().into();
    };
    let mut parts = markdown.split("](http");
    let mut comparable = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let url_end = part.find([')', '#', ' ', '\n']).unwrap_or(part.len());
        let (url, rest) = part.split_at(url_end);
        comparable.push_str("](");
        comparable.push_str(&comparable_href(&format!("http{url}")));
        comparable.push_str(rest);
    }
    comparable
}

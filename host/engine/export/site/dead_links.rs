//! Recognises a page in which only the links to deleted pages have changed.
//!
//! Wikis and site generators mark such a link, point it at an editor, or take it away, and undo that
//! if the page is written. Nobody has edited the linking page, so it is not in the set of changes.

use std::collections::BTreeSet;

use anyhow::Result;
use crawlhost_model::link::{UrlParts, names};

use crate::export::row::Row;
use crate::process::shingles;

const MAX_LOST_IN_A_LINE: usize = 16;

/// Returns whether `new` has the words of `old`, and each line of Markdown that differs had a link to
/// a URL that is now missing, or that has turned from a page's into its editor's or back.
pub fn explain_change(
    old: &Row,
    new: &Row,
    mut is_missing: impl FnMut(&str) -> Result<bool>,
) -> Result<bool> {
    let (Some(old_markdown), Some(new_markdown)) = (&old.markdown, &new.markdown) else {
        return Ok(false);
    };
    let words = |row| shingles::words(Row::page_text(row).content).map(|word| word.hash);
    let is_same_page = old.has_fields_of(new)
        && old_markdown != new_markdown
        && old_markdown.lines().count() == new_markdown.lines().count()
        && words(old).eq(words(new));
    if !is_same_page {
        return Ok(false);
    }
    let lines = old_markdown.lines().zip(new_markdown.lines());
    for (old_line, new_line) in lines.filter(|(old, new)| old != new) {
        let old_targets: BTreeSet<_> = targets(old_line).collect();
        let new_targets: BTreeSet<_> = targets(new_line).collect();
        let lost: Vec<_> = old_targets.difference(&new_targets).collect();
        if lost.is_empty() || lost.len() > MAX_LOST_IN_A_LINE {
            return Ok(false);
        }
        for url in lost {
            let mut gained = new_targets.difference(&old_targets);
            if !gained.any(|page| are_page_and_action(url, page)) && !is_missing(url)? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// Returns whether one URL is a page's, and the other that of an action on it, such as its editor.
fn are_page_and_action(left: &str, right: &str) -> bool {
    let (left, right) = (UrlParts::of(left), UrlParts::of(right));
    let keywords = |url| {
        names::parameters(url)
            .filter(|(_, value)| names::is_keyword(value))
            .count()
    };
    let name = names::page_name(&left);
    left.origin == right.origin
        && name.is_some()
        && name == names::page_name(&right)
        && keywords(&left) != keywords(&right)
}

/// Returns the URLs that a line of Markdown links to, without their fragments.
fn targets(line: &str) -> impl Iterator<Item = &str> {
    let rests = line.split("](").skip(1);
    rests.filter_map(|rest| rest.split([')', '#', ' ']).next())
}

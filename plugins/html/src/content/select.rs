//! Decides which part of a page is its content.
//!
//! An article is cut down to its text. Any other page keeps all but the site's boilerplate, since
//! in a manual, a thread or a listing, short lines and links are content too.

use crawlhost_sdk::Output;

use super::blocks::{blocks, recurrences};
use super::classify::{Category, classify, is_line_number};
use super::node_set::NodeSet;
use super::selection::{Selection, Subtree};
use super::stats::{Counts, TextStats};
use super::{article, template};
use crate::tree::Node;

/// The fewest letters of prose that make an article, whatever the page declares.
const MIN_ARTICLE_PROSE: u32 = 200;
/// Enough letters of prose to overrule what the markup says about where the content is.
const SUBSTANTIAL_PROSE: u32 = 2 * MIN_ARTICLE_PROSE;

/// The kind of page that its metadata declares.
#[derive(Clone, Copy, PartialEq)]
pub enum PageType {
    Article,
    Discussion,
    Other,
}

/// Selects the content of the tree whose root is `page`.
pub fn select<'a>(page: Node<'a>, page_type: PageType, out: &mut Output) -> Selection<'a> {
    let mut categories = classify_all(page);
    let visible = NodeSet::all(page).without(page, |node| categories[node.id] == Category::Hidden);
    correct_categories(page, &visible, &mut categories);
    mark_template(page, &visible, &mut categories, out);

    if let Some(article) = select_article(page, page_type, &categories, &visible) {
        return article;
    }
    Selection {
        body: without_boilerplate(page, &categories, visible),
        headline: None,
    }
}

/// Tells the host the page's blocks, and marks those that it knows to be the site's template.
fn mark_template(page: Node, visible: &NodeSet, categories: &mut [Category], out: &mut Output) {
    let blocks = blocks(page, visible);
    let Some(recurrences) = recurrences(&blocks, out) else {
        return;
    };
    let kept = visible.without(page, |node| {
        categories[node.id] >= Category::LikelyBoilerplate
    });
    for node in template::find(page, &kept, &blocks, &recurrences) {
        categories[node.id] = Category::Boilerplate;
    }
}

/// Selects the text of an article, if the page is one.
fn select_article<'a>(
    page: Node<'a>,
    page_type: PageType,
    categories: &[Category],
    visible: &NodeSet,
) -> Option<Selection<'a>> {
    let candidates = visible.without(page, |node| categories[node.id] >= Category::Ancillary);
    let stats = TextStats::measure(page, &candidates);
    let is_article = match page_type {
        PageType::Article => true,
        PageType::Discussion => false,
        PageType::Other => {
            let has_main = page
                .descendants()
                .any(|node| categories[node.id] == Category::Main && candidates.contains(node));
            !has_main && article::looks_like_article(page, &stats)
        }
    };
    if !is_article || stats.of(page).prose < MIN_ARTICLE_PROSE {
        return None;
    }
    article::select(page, categories, visible, &candidates, &stats)
}

/// Selects the content of a page that is no article.
fn without_boilerplate<'a>(
    page: Node<'a>,
    categories: &[Category],
    visible: NodeSet,
) -> Subtree<'a> {
    // Each attempt keeps more than the last, so that a page's only text is never lost.
    for first_dropped in [Category::LikelyBoilerplate, Category::Boilerplate] {
        let kept = visible.without(page, |node| categories[node.id] >= first_dropped);
        let stats = TextStats::measure(page, &kept);
        if stats.of(page).letters == 0 {
            continue;
        }
        return match main_region(page, categories, &stats) {
            Some(root) => Subtree { root, kept },
            None => Subtree {
                root: page,
                kept: without_menus(page, kept, &stats),
            },
        };
    }
    Subtree {
        root: page,
        kept: visible,
    }
}

/// Returns the category of each node, by its id.
fn classify_all(page: Node) -> Vec<Category> {
    let mut categories = vec![Category::Neutral; page.span().end];
    // The id just past the outermost `<pre>` or `<code>` so far.
    let mut code_end = 0;
    for node in page.descendants().filter(|node| !node.is_text()) {
        let category = classify(node);
        // Within code the weaker categories do not count, since highlighters use classes such as
        // `comment` and `meta`.
        let is_in_code = node.id < code_end;
        if !is_in_code || category >= Category::LikelyBoilerplate {
            categories[node.id] = category;
        } else if is_line_number(node) {
            categories[node.id] = Category::Boilerplate;
        }
        if matches!(node.name(), "pre" | "code") {
            code_end = code_end.max(node.span().end);
        }
    }
    categories
}

/// Corrects the categories in the light of the text.
///
/// An element becomes neutral if it wraps the content, or is a few words within a sentence. Each
/// [`Category::Menu`] is settled by whether it has links.
fn correct_categories(page: Node, visible: &NodeSet, categories: &mut [Category]) {
    let is_boilerplate = |node: Node| categories[node.id] == Category::Boilerplate;
    // If the page's title is among the comments, they are its content.
    let is_comment_section =
        |node: Node| categories[node.id] == Category::Comments && !contains_h1(node);
    let with_comments = TextStats::measure(page, &visible.without(page, is_boilerplate));
    let without_comments = TextStats::measure(
        page,
        &visible.without(page, |node| {
            is_boilerplate(node) || is_comment_section(node)
        }),
    );
    let page_prose = without_comments.of(page).prose;
    let page_letters = with_comments.of(page).letters;

    // In reverse document order, each node comes after all of its descendants.
    let mut contains_main = vec![false; categories.len()];
    for node in page
        .descendants()
        .rev()
        .filter(|&node| visible.contains(node))
    {
        let category = categories[node.id];
        let counts = without_comments.of(node);
        let parent = node.parent().unwrap_or(page);
        let is_main =
            category == Category::Main || (category == Category::ArticleBody && counts.letters > 0);
        contains_main[parent.id] |= is_main || contains_main[node.id];
        if category < Category::Ancillary {
            continue;
        }

        let wraps_content =
            contains_main[node.id] || has_most_text(counts, page_prose, page_letters);
        let is_in_sentence = !node.is_block()
            && category != Category::Boilerplate
            && matches!(node.name(), "a" | "time" | "em" | "strong" | "code")
            && with_comments.of(parent).prose > with_comments.of(node).letters;
        if wraps_content || is_in_sentence {
            categories[node.id] = Category::Neutral;
        } else if category == Category::Menu {
            categories[node.id] = if with_comments.of(node).linked > 0 {
                Category::LikelyBoilerplate
            } else {
                Category::Ancillary
            };
        }
    }
}

/// Whether a node has over half of the page's prose, or over 80% of its letters with under half of
/// those in links.
fn has_most_text(counts: Counts, page_prose: u32, page_letters: u32) -> bool {
    let has_most_prose = counts.prose * 2 > page_prose && counts.prose >= SUBSTANTIAL_PROSE;
    let has_most_letters =
        counts.letters * 5 > page_letters * 4 && counts.linked * 2 < counts.letters;
    has_most_prose || has_most_letters
}

fn contains_h1(node: Node) -> bool {
    node.descendants().any(|inner| inner.name() == "h1")
}

/// Returns the main region that has the most text, unless the page's text is plainly elsewhere.
fn main_region<'a>(page: Node<'a>, categories: &[Category], stats: &TextStats) -> Option<Node<'a>> {
    let main = page
        .descendants()
        .filter(|node| categories[node.id] == Category::Main)
        .max_by_key(|&node| stats.of(node).letters)?;
    let page_prose = stats.of(page).prose;
    let prose_is_elsewhere =
        page_prose >= SUBSTANTIAL_PROSE && stats.of(main).prose * 4 < page_prose;
    if stats.of(main).letters == 0 || prose_is_elsewhere {
        return None;
    }
    Some(main)
}

/// Removes the blocks of links before a page's first heading or prose, and the rows of links after
/// its last. Removes nothing if they are half of the text or more.
fn without_menus(page: Node, kept: NodeSet, stats: &TextStats) -> NodeSet {
    let is_prose_or_heading = |&node: &Node| {
        let counts = stats.of(node);
        (node.is_text() && counts.prose > 0)
            || (node.is_heading() && counts.letters > counts.linked)
    };
    let Some(first) = page.descendants().find(is_prose_or_heading) else {
        return kept;
    };
    let last = page
        .descendants()
        .rfind(is_prose_or_heading)
        .unwrap_or(first);

    let trimmed = kept.without(page, |node| {
        let counts = stats.of(node);
        let is_mostly_links = counts.linked * 3 > counts.letters * 2;
        node.is_block()
            && is_mostly_links
            && is_beside_content(node, first, last)
            && has_several_links(node)
    });
    let remaining_letters = TextStats::measure(page, &trimmed).of(page).letters;
    if remaining_letters * 2 > stats.of(page).letters {
        trimmed
    } else {
        kept
    }
}

/// Whether a node stands where a menu would: before or after the content that runs from `first` to
/// `last`, and in an element that contains one of those.
fn is_beside_content(node: Node, first: Node, last: Node) -> bool {
    let shares_parent = node
        .parent()
        .is_some_and(|parent| parent.contains(first) || parent.contains(last));
    if !shares_parent {
        return false;
    }
    let is_before = node.span().end <= first.id;
    let is_after = node.id > last.id;
    // A list that follows the text, and any links that follow a heading, are what the page is for.
    is_before || (is_after && last.is_text() && !contains_list(node))
}

fn contains_list(node: Node) -> bool {
    node.descendants()
        .any(|inner| matches!(inner.name(), "li" | "tr" | "dt" | "p"))
}

fn has_several_links(node: Node) -> bool {
    node.descendants()
        .filter(|inner| inner.name() == "a")
        .count()
        > 1
}

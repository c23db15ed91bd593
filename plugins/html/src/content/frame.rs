//! Finds what the markup alone marks as the frame around a page's content.

use super::category::Category;
use super::corrections::{SUBSTANTIAL_PROSE, corrected_categories};
use super::markup::Markup;
use super::node_set::NodeSet;
use super::stats::TextStats;
use super::teasers::teasers;
use crate::tree::Node;

/// Why a node may be no content. The later a variant, the better the reason.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Doubt {
    None,
    /// A byline, a caption or a comment: content, unless the page is an article.
    Aside,
    /// An entry that leads to another page: content in a listing, but not after a story.
    Teaser,
    /// Named like a part of the site, or outside the main region. A word in a class may mislead.
    Name,
    /// Named as an advert or a notice.
    Interruption,
    /// A part of the site by its element or its ARIA role.
    Landmark,
}

/// Returns the doubt about each node, by its id. A node has at least its parent's.
pub fn doubts(page: Node, markup: &Markup) -> Vec<Doubt> {
    let categories = corrected_categories(page, markup);
    let plain = markup.visible.without(page, |node| {
        categories[node.id] >= Category::LikelyBoilerplate
    });
    let stats = TextStats::measure(page, &plain);
    let unframed = match main_region(page, &categories, &stats) {
        Some(main) => plain.without(page, |node| !main.contains(node) && !node.contains(main)),
        None => without_menus(page, plain, &stats),
    };
    let teasers = teasers(page, &stats);
    let mut doubts = vec![Doubt::None; page.span().end];
    for node in page.descendants() {
        let own = match categories[node.id] {
            Category::Boilerplate => Doubt::Landmark,
            Category::Interruption => Doubt::Interruption,
            Category::Teasers => Doubt::Name,
            _ if !unframed.contains(node) => Doubt::Name,
            _ if teasers[node.id] => Doubt::Teaser,
            Category::Ancillary | Category::Comments => Doubt::Aside,
            _ => Doubt::None,
        };
        let inherited = doubts[node.parent().unwrap_or(page).id];
        doubts[node.id] = if own > inherited { own } else { inherited };
    }
    doubts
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

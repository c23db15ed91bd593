//! Corrects the categories of elements in the light of their text. To *clear* one is to make it neutral.

use super::category::Category;
use super::markup::Markup;
use super::node_set::NodeSet;
use super::stats::{Counts, TextStats};
use crate::tree::Node;

/// Enough letters of prose to overrule what the markup says about where the content is.
pub const SUBSTANTIAL_PROSE: u32 = 400;

/// Returns the category of each node, by its id.
pub fn corrected_categories(page: Node, markup: &Markup) -> Vec<Category> {
    let mut categories = markup.categories.clone();
    let stats = TextStats::measure(page, &markup.visible);
    clear_unclosed_landmarks(page, &stats, &mut categories);
    clear_wrappers(page, &markup.visible, &mut categories);
    clear_sections(page, &markup.visible, &stats, &mut categories);
    categories
}

/// Clears a sidebar or a menu that has most of the page's prose, for lack of an end tag.
fn clear_unclosed_landmarks(page: Node, stats: &TextStats, categories: &mut [Category]) {
    for node in page.descendants() {
        let prose = stats.of(node).prose;
        let has_title = || {
            node.descendants()
                .any(|inner| matches!(inner.name(), "h1" | "main" | "article"))
        };
        let has_nearly_all =
            matches!(node.name(), "aside" | "nav") && prose * 5 > stats.of(page).prose * 4;
        if categories[node.id] == Category::Boilerplate
            && prose >= SUBSTANTIAL_PROSE
            && prose * 2 > stats.of(page).prose
            && (has_nearly_all || has_title())
        {
            categories[node.id] = Category::Neutral;
        }
    }
}

/// Clears the elements that wrap the content, are a few words within a sentence, or are data in a table. Each
/// [`Category::Menu`] is settled by whether it has links.
fn clear_wrappers(page: Node, visible: &NodeSet, categories: &mut [Category]) {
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
        let own = with_comments.of(node);
        let is_data = category != Category::Boilerplate
            && matches!(node.name(), "table" | "tr" | "th" | "td")
            && own.linked == 0;
        if wraps_content || is_in_sentence || is_data {
            categories[node.id] = Category::Neutral;
        } else if category == Category::Menu {
            categories[node.id] =
                if own.linked * 4 > own.letters || (own.linked > 0 && node.name() == "header") {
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

/// Clears the elements whose name is that of furniture, but which read as a part of the text: they
/// have prose and no controls, and stand among other prose, after a paragraph, or under a heading in the main region.
fn clear_sections(page: Node, visible: &NodeSet, stats: &TextStats, categories: &mut [Category]) {
    let unnamed = visible.without(page, |node| categories[node.id] >= Category::Teasers);
    let is_prose =
        |node: &Node| node.is_text() && unnamed.contains(*node) && stats.of(*node).prose > 0;
    let (Some(first), Some(last)) = (
        page.descendants().find(is_prose),
        page.descendants().rfind(is_prose),
    ) else {
        return;
    };
    let unnamed_stats = TextStats::measure(page, &unnamed);
    for node in page.descendants().filter(|&node| visible.contains(node)) {
        let counts = stats.of(node);
        let is_named = matches!(
            categories[node.id],
            Category::Teasers | Category::LikelyBoilerplate
        );
        if !is_named || counts.linked * 4 > counts.letters {
            continue;
        }
        let parent = node.parent().unwrap_or(page);
        let is_in_main = node
            .ancestors()
            .any(|outer| categories[outer.id] == Category::Main);
        let has = |is_wanted: fn(Node) -> bool| node.descendants().any(is_wanted);
        let is_amid = first.id < node.id && node.id < last.id;
        let is_section = is_in_main && (has(|inner| inner.is_heading()) || counts.code > 0);
        let is_prose = counts.prose * 2 > counts.letters;
        let is_box = is_in_main
            && matches!(node.name(), "aside" | "div")
            && !has(|inner| inner.name() == "a")
            && node.attribute("class").as_deref() == Some("sidebar");
        if unnamed_stats.of(parent).prose > 0
            && (is_prose || is_box)
            && (is_amid || is_section || is_box || follows_paragraph(node, &unnamed_stats))
            && (counts.code > 0
                || !has(|inner| matches!(inner.name(), "form" | "input" | "button")))
        {
            categories[node.id] = Category::Neutral;
        }
    }
}

/// Whether one of the siblings just before a node has prose in no block of its own.
fn follows_paragraph(node: Node, stats: &TextStats) -> bool {
    const MAX_SIBLINGS_READ: usize = 12;
    let is_paragraph = |sibling: Node| {
        sibling
            .children()
            .any(|child| child.is_text() && stats.of(child).prose > 0)
    };
    node.previous_siblings()
        .take(MAX_SIBLINGS_READ)
        .any(is_paragraph)
}

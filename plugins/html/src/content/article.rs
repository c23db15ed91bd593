//! Finds the text of an article: the element that has most of the prose, without what interrupts
//! it.

use super::classify::Category;
use super::node_set::NodeSet;
use super::selection::{Selection, Subtree};
use super::stats::TextStats;
use crate::tree::Node;

/// Enough letters of prose to make an article, whatever else the page has.
const LONG_PROSE: u32 = 1_000;
/// The fewest teasers that make a list of them.
const MIN_TEASERS: usize = 3;
/// A teaser has fewer letters than this.
const TEASER_LETTERS_LIMIT: u32 = 600;
/// The fewest letters that make a link a teaser's title, if it is not a heading.
const MIN_TITLE_LETTERS: u32 = 15;
/// The fewest letters that make a table, a list or a quotation part of the article's text.
const MIN_BLOCK_LETTERS: u32 = 30;

/// Whether a page that does not declare its type has one long run of paragraphs, apart from the
/// rest.
pub fn looks_like_article(page: Node, stats: &TextStats) -> bool {
    let body = find_body(page, stats);
    let paragraph_prose: u32 = body
        .children()
        .filter(|&child| is_paragraph(child))
        .map(|child| stats.of(child).prose)
        .sum();
    let is_mostly_paragraphs = paragraph_prose * 10 >= stats.of(body).letters * 7;
    // It may instead be one long post in a thread, or one long section in a manual.
    let is_one_of_several = || {
        body.ancestors()
            .chain([body])
            .any(|node| has_similar_sibling(node, stats))
    };
    body.id != page.id
        && stats.of(page).code == 0
        && paragraph_prose >= LONG_PROSE
        && is_mostly_paragraphs
        && !is_one_of_several()
}

fn is_paragraph(node: Node) -> bool {
    node.is_text() || node.name() == "p"
}

fn has_similar_sibling(node: Node, stats: &TextStats) -> bool {
    let Some(parent) = node.parent() else {
        return false;
    };
    let class = node.attribute("class");
    parent.children().any(|sibling| {
        sibling.id != node.id
            && stats.of(sibling).letters > 0
            && is_similar(sibling, node, class.as_deref())
    })
}

/// Whether `sibling` is the same kind of element as `node`. The class of `node` is passed in, so
/// that it is parsed only once.
fn is_similar(sibling: Node, node: Node, class: Option<&str>) -> bool {
    sibling.name() == node.name()
        && (class.is_some() || matches!(node.name(), "section" | "tr"))
        && sibling.attribute("class").as_deref() == class
}

/// Selects an article's text from `candidates`, and its headline from `visible`.
///
/// Returns `None` if nearly all of the prose is in teasers, which makes the page a listing.
pub fn select<'a>(
    page: Node<'a>,
    categories: &[Category],
    visible: &NodeSet,
    candidates: &NodeSet,
    candidate_stats: &TextStats,
) -> Option<Selection<'a>> {
    let mut kept = candidates.without(page, |node| is_teaser_list(node, candidate_stats));
    let stats = TextStats::measure(page, &kept);
    let prose = stats.of(page).prose;
    if prose * 5 < candidate_stats.of(page).prose && prose < LONG_PROSE {
        return None;
    }

    let start = declared_body(page, categories, &kept, &stats).unwrap_or(page);
    let root = find_body(start, &stats);
    let headline = find_headline(page, root, visible, &stats);
    if let Some(headline) = headline {
        kept.remove(headline);
    }
    let mut kept = kept.without(root, |node| is_link_block(node, &stats));
    trim_ends(root, &mut kept);

    Some(Selection {
        body: Subtree { root, kept },
        headline: headline.map(|root| Subtree {
            root,
            kept: visible.clone(),
        }),
    })
}

/// Returns the element that is declared to be the article's text, if there is just one and it has
/// over a quarter of the prose.
fn declared_body<'a>(
    page: Node<'a>,
    categories: &[Category],
    kept: &NodeSet,
    stats: &TextStats,
) -> Option<Node<'a>> {
    let mut bodies = page
        .descendants()
        .filter(|&node| categories[node.id] == Category::ArticleBody && kept.contains(node));
    let body = bodies.next()?;
    let is_only = bodies.next().is_none();
    (is_only && stats.of(body).prose * 4 > stats.of(page).prose).then_some(body)
}

/// Descends from `start` for as long as one child contains the article, and returns the last such
/// element that is not a table's frame.
fn find_body<'a>(start: Node<'a>, stats: &TextStats) -> Node<'a> {
    let mut body = start;
    let mut node = start;
    while let Some(child) = dominant_child(node, stats) {
        node = child;
        if !matches!(node.name(), "table" | "tbody" | "tr") {
            body = node;
        }
    }
    body
}

/// Returns the container among a node's children that has over 60% of its prose and all of its
/// code, unless its siblings continue its text.
fn dominant_child<'a>(parent: Node<'a>, stats: &TextStats) -> Option<Node<'a>> {
    let best = parent
        .children()
        .max_by_key(|&child| stats.of(child).prose)?;
    let is_container =
        !is_paragraph(best) && !matches!(best.name(), "pre" | "ul" | "ol" | "dl" | "blockquote");
    let total = stats.of(parent);
    let has_most_prose = stats.of(best).prose * 10 > total.prose * 6;
    let has_all_code = stats.of(best).code >= total.code;
    if !is_container || !has_most_prose || !has_all_code {
        return None;
    }

    let class = best.attribute("class");
    let continues_text = |&sibling: &Node| {
        sibling.id != best.id
            && stats.of(sibling).prose > 0
            && (is_paragraph(sibling) || is_similar(sibling, best, class.as_deref()))
    };
    let continued_prose: u32 = parent
        .children()
        .filter(continues_text)
        .map(|sibling| stats.of(sibling).prose)
        .sum();
    (continued_prose * 10 <= total.prose).then_some(best)
}

/// Returns the last `<h1>` before the first prose of `body`, unless it holds much of the article
/// itself.
fn find_headline<'a>(
    page: Node<'a>,
    body: Node,
    visible: &NodeSet,
    stats: &TextStats,
) -> Option<Node<'a>> {
    let first_prose = body
        .descendants()
        .find(|&node| node.is_text() && stats.of(node).prose > 0)
        .unwrap_or(body);
    let h1 = page
        .descendants()
        .take_while(|node| node.id <= first_prose.id)
        .filter(|&node| node.name() == "h1" && visible.contains(node))
        .last()?;
    let is_short = stats.of(h1).prose * 2 < stats.of(body).prose;
    (is_short && !h1.contains(body)).then_some(h1)
}

/// Whether over 80% of a node's text is in several teasers, such as other articles with their
/// summaries.
fn is_teaser_list(node: Node, stats: &TextStats) -> bool {
    let mut teasers = 0;
    let mut teaser_letters = 0;
    for child in node.children() {
        if is_teaser(child, stats) {
            teasers += 1;
            teaser_letters += stats.of(child).letters;
        }
    }
    teasers >= MIN_TEASERS && teaser_letters * 10 > stats.of(node).letters * 8
}

/// Whether a node is a short entry that has a linked title.
fn is_teaser(node: Node, stats: &TextStats) -> bool {
    matches!(node.name(), "div" | "li" | "article" | "section" | "a")
        && stats.of(node).letters < TEASER_LETTERS_LIMIT
        && node
            .descendants()
            .any(|inner| is_linked_title(inner, stats))
}

fn is_linked_title(node: Node, stats: &TextStats) -> bool {
    let counts = stats.of(node);
    let is_prominent = node.is_heading() || (node.is_text() && counts.linked >= MIN_TITLE_LETTERS);
    is_prominent && counts.linked > 0 && counts.linked == counts.letters && counts.prose == 0
}

/// Whether a node is a block without prose, of whose letters over 60% are in links. A part of a
/// list or a table is not judged on its own.
fn is_link_block(node: Node, stats: &TextStats) -> bool {
    let counts = stats.of(node);
    let is_list_or_table_part = matches!(
        node.name(),
        "li" | "td" | "th" | "tr" | "tbody" | "thead" | "dt" | "dd"
    );
    node.is_block()
        && !is_list_or_table_part
        && counts.prose == 0
        && counts.linked * 10 > counts.letters * 6
        && !is_self_linked_heading(node)
}

/// Whether a node is a heading whose links all stay within the page.
fn is_self_linked_heading(node: Node) -> bool {
    node.is_heading()
        && node
            .descendants()
            .filter_map(|inner| inner.attribute("href"))
            .all(|href| href.starts_with('#'))
}

/// Removes the labels, dates and counters that come before the article's text and after it.
fn trim_ends(root: Node, kept: &mut NodeSet) {
    let stats = TextStats::measure(root, kept);
    let mut text_nodes = root
        .descendants()
        .filter(|&node| is_article_text(node, &stats));
    let Some(first) = text_nodes.next() else {
        return;
    };
    let text_end = text_nodes
        .map(|node| node.span().end)
        .fold(first.span().end, usize::max);

    for block in root.descendants().filter(|node| node.is_block()) {
        let is_before = block.span().end <= first.id;
        let is_after = block.id >= text_end;
        if is_after || (is_before && !introduces_article(block)) {
            kept.remove(block);
        }
    }
}

/// Whether a node is surely part of an article's text.
fn is_article_text(node: Node, stats: &TextStats) -> bool {
    let counts = stats.of(node);
    match node.name() {
        _ if node.is_text() => counts.prose > 0,
        "table" | "ul" | "ol" | "dl" | "blockquote" => counts.letters >= MIN_BLOCK_LETTERS,
        "p" => counts.letters > 0 && ends_with_sentence(node),
        _ => false,
    }
}

/// Whether a block that comes before the text belongs to it, being a heading or having an image.
fn introduces_article(block: Node) -> bool {
    block.is_heading() || block.descendants().any(|inner| inner.name() == "img")
}

fn ends_with_sentence(node: Node) -> bool {
    let last_text = node
        .descendants()
        .map(|inner| inner.text().trim_end())
        .rfind(|text| !text.is_empty());
    last_text.is_some_and(|text| text.ends_with(['.', '!', '?', '"', '”', '»', '。', '！', '？']))
}

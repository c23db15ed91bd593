//! Finds the text of an article: the element that holds most of the prose, less what interrupts it.

use super::marks::Mark;
use super::select::Selection;
use super::survey::{Amount, Kept, Survey};
use crate::tree::Node;

/// Whether a page that does not say what it is has one long run of paragraphs, apart from the rest.
pub fn stands_out(page: Node, survey: &Survey) -> bool {
    let body = narrow(page, survey);
    let (inside, all) = (survey.get(body), survey.get(page));
    let paragraphs = body
        .children()
        .filter(|&child| child.is_text() || child.name() == "p");
    let running: u32 = paragraphs.map(|child| survey.get(child).prose).sum();
    // One long post in a thread, or one long section in a manual.
    let is_one_of_several = |node: Node| {
        let (class, mut siblings) = (
            node.get("class"),
            node.parent().into_iter().flat_map(Node::children),
        );
        siblings.any(|it| {
            it.id != node.id && survey.get(it).letters > 0 && is_alike(it, node, class.as_deref())
        })
    };
    let is_running = running >= 1_000 && running * 10 >= inside.letters * 7;
    body.id != page.id
        && all.code == 0
        && is_running
        && !body.ancestors().chain([body]).any(is_one_of_several)
}

/// Whether two siblings are of one kind. The model's class is passed in, so that it is read once.
fn is_alike(sibling: Node, model: Node, class: Option<&str>) -> bool {
    sibling.name() == model.name()
        && (class.is_some() || matches!(model.name(), "section" | "tr"))
        && sibling.get("class").as_deref() == class
}

/// `None` if nearly all of the prose is in teasers, which makes the page a listing.
pub fn select<'a>(
    page: Node<'a>,
    marks: &[Mark],
    visible: &Kept,
    kept: &Kept,
    all: Survey,
) -> Option<Selection<'a>> {
    let mut kept = kept.without(page, |node| is_teaser_list(node, &all));
    let survey = Survey::of(page, &kept);
    if survey.get(page).prose * 5 < all.get(page).prose && survey.get(page).prose < 1_000 {
        return None;
    }

    let declared: Vec<_> = page
        .descendants()
        .filter(|&node| marks[node.id] == Mark::Body && kept.has(node))
        .collect();
    let start = match declared[..] {
        [body] if survey.get(body).prose * 4 > survey.get(page).prose => body,
        _ => page,
    };
    let root = narrow(start, &survey);

    let first_prose = root
        .descendants()
        .find(|&node| node.is_text() && survey.get(node).prose > 0)
        .unwrap_or(root);
    let before = page
        .descendants()
        .take_while(|node| node.id <= first_prose.id);
    let headline = before
        .filter(|&node| node.name() == "h1" && visible.has(node))
        .last();
    let headline = headline.filter(|&node| {
        survey.get(node).prose * 2 < survey.get(root).prose && !node.contains(root)
    });
    headline.into_iter().for_each(|node| kept.drop(node));

    let mut kept = kept.without(root, |node| is_link_block(node, &survey));
    trim_ends(root, &mut kept);
    let headline = headline.map(|node| (node, visible.clone()));
    Some(Selection {
        root,
        kept,
        headline,
    })
}

/// Goes down for as long as one child holds most of the prose, and its siblings do not continue it.
fn narrow<'a>(mut node: Node<'a>, survey: &Survey) -> Node<'a> {
    let mut root = node;
    while let Some(best) = node.children().max_by_key(|&child| survey.get(child).prose) {
        let (inside, all) = (survey.get(best), survey.get(node));
        let class = best.get("class");
        let continues = |sibling: Node| {
            let is_paragraph = sibling.is_text() || sibling.name() == "p";
            sibling.id != best.id
                && survey.get(sibling).prose > 0
                && (is_paragraph || is_alike(sibling, best, class.as_deref()))
        };
        let continued: u32 = node
            .children()
            .filter(|&it| continues(it))
            .map(|it| survey.get(it).prose)
            .sum();
        if inside.prose * 10 <= all.prose * 6
            || inside.code < all.code
            || continued * 10 > all.prose
        {
            break;
        }
        if best.is_text() || matches!(best.name(), "p" | "pre" | "ul" | "ol" | "dl" | "blockquote")
        {
            break;
        }
        node = best;
        if !matches!(node.name(), "table" | "tbody" | "tr") {
            root = node;
        }
    }
    root
}

/// Several short entries that each open with a link, such as other stories with their summaries.
fn is_teaser_list(node: Node, survey: &Survey) -> bool {
    let is_teaser = |entry: Node| {
        let is_title = |node: Node| {
            let Amount {
                letters,
                linked,
                prose,
                ..
            } = survey.get(node);
            let is_prominent = node.heading_level().is_some() || node.is_text() && linked >= 15;
            is_prominent && linked > 0 && linked == letters && prose == 0
        };
        matches!(entry.name(), "div" | "li" | "article" | "section" | "a")
            && survey.get(entry).letters < 600
            && entry.descendants().any(is_title)
    };
    let teasers = node.children().filter(|&child| is_teaser(child));
    let (count, letters) = teasers.fold((0, 0), |(count, sum), entry| {
        (count + 1, sum + survey.get(entry).letters)
    });
    count >= 3 && letters * 10 > survey.get(node).letters * 8
}

fn is_link_block(node: Node, survey: &Survey) -> bool {
    let amount = survey.get(node);
    let is_part = matches!(
        node.name(),
        "li" | "td" | "th" | "tr" | "tbody" | "thead" | "dt" | "dd"
    );
    let is_own_anchor = || {
        let mut links = node.descendants().filter_map(|inner| inner.get("href"));
        node.heading_level().is_some() && links.all(|href| href.starts_with('#'))
    };
    node.is_block()
        && !is_part
        && amount.prose == 0
        && amount.linked * 10 > amount.letters * 6
        && !is_own_anchor()
}

/// Drops the labels, dates and counters that come before the first prose and after the last.
fn trim_ends(root: Node, kept: &mut Kept) {
    let survey = Survey::of(root, kept);
    let is_solid = |node: &Node| match node.name() {
        "" => survey.get(*node).prose > 0,
        "table" | "ul" | "ol" | "dl" | "blockquote" => survey.get(*node).letters >= 30,
        "p" => survey.get(*node).letters > 0 && ends_a_sentence(*node),
        _ => false,
    };
    let solids = || root.descendants().filter(is_solid);
    let (Some(first), Some(end)) = (solids().next(), solids().map(|node| node.span().end).max())
    else {
        return;
    };
    for node in root.descendants().filter(|node| node.is_block()) {
        let leads_in =
            node.heading_level().is_some() || node.descendants().any(|inner| inner.name() == "img");
        if node.span().end <= first.id && !leads_in || node.id >= end {
            kept.drop(node);
        }
    }
}

fn ends_a_sentence(node: Node) -> bool {
    let last = node
        .descendants()
        .map(|text| text.text().trim_end())
        .rfind(|text| !text.is_empty());
    last.is_some_and(|text| text.ends_with(['.', '!', '?', '"', '”', '»', '。', '！', '？']))
}

//! Decides which part of a page is its content.
//!
//! An article is cut down to its text. Any other page keeps all but the site's furniture, since in a
//! manual, a thread or a listing, short lines and links are content too.

use super::marks::{Mark, is_line_number, mark};
use super::survey::{Kept, Survey};
use super::{Genre, article};
use crate::tree::Node;

/// Less prose than this is no article, whatever the page says.
const ARTICLE_PROSE: u32 = 200;

pub struct Selection<'a> {
    pub root: Node<'a>,
    pub kept: Kept,
    /// An article's, which heads the Markdown but is no part of the text.
    pub headline: Option<(Node<'a>, Kept)>,
}

pub fn select(page: Node, genre: Genre) -> Selection {
    let mut marks = marks(page);
    let visible = Kept::all(page).without(page, |node| marks[node.id] == Mark::Hidden);
    clear_false_marks(page, &visible, &mut marks);
    let below = |limit| visible.without(page, |node| marks[node.id] >= limit);

    let trimmed = below(Mark::Trimming);
    let survey = Survey::of(page, &trimmed);
    let has_main = page
        .descendants()
        .any(|node| marks[node.id] == Mark::Main && trimmed.has(node));
    let is_article = match genre {
        Genre::Article => true,
        Genre::Discussion => false,
        Genre::Other => !has_main && article::stands_out(page, &survey),
    };
    if is_article
        && survey.get(page).prose >= ARTICLE_PROSE
        && let Some(article) = article::select(page, &marks, &visible, &trimmed, survey)
    {
        return article;
    }

    // Each try keeps more than the last, so that a page's only text is never lost.
    let mut tries = [Mark::Suspect, Mark::Furniture]
        .into_iter()
        .map(below)
        .map(|kept| (Survey::of(page, &kept), kept));
    match tries.find(|(survey, _)| survey.get(page).letters > 0) {
        Some((survey, kept)) => match main_region(page, &marks, &survey) {
            Some(root) => Selection {
                root,
                kept,
                headline: None,
            },
            None => Selection {
                root: page,
                kept: without_menus(page, kept, &survey),
                headline: None,
            },
        },
        None => Selection {
            root: page,
            kept: visible,
            headline: None,
        },
    }
}

fn marks(page: Node) -> Vec<Mark> {
    let (mut marks, mut code_until) = (vec![Mark::Plain; page.span().end], 0);
    for node in page.descendants().filter(|node| !node.is_text()) {
        let mark = mark(node);
        // Highlighters have classes such as `comment` and `meta`.
        if node.id >= code_until || mark >= Mark::Suspect {
            marks[node.id] = mark;
        } else if is_line_number(node) {
            marks[node.id] = Mark::Furniture;
        }
        if matches!(node.name(), "pre" | "code") {
            code_until = code_until.max(node.span().end);
        }
    }
    marks
}

/// Clears the marks of elements that wrap the content, and of words within a sentence.
fn clear_false_marks(page: Node, visible: &Kept, marks: &mut [Mark]) {
    let survey = Survey::of(
        page,
        &visible.without(page, |node| marks[node.id] == Mark::Furniture),
    );
    let is_thread = |node: Node| marks[node.id] == Mark::Comments && !holds_title(node);
    let uncommented = visible.without(page, |node| {
        marks[node.id] == Mark::Furniture || is_thread(node)
    });
    let own = Survey::of(page, &uncommented);
    let (total, everything) = (own.get(page), survey.get(page));

    let mut holds_main = vec![false; marks.len()];
    for node in page.descendants().rev().filter(|&node| visible.has(node)) {
        let (mark, amount, parent) = (marks[node.id], own.get(node), node.parent().unwrap_or(page));
        let is_main =
            matches!(mark, Mark::Main | Mark::Body) && (amount.letters > 0 || mark == Mark::Main);
        holds_main[parent.id] |= is_main || holds_main[node.id];
        if mark < Mark::Trimming {
            continue;
        }
        let holds_most = amount.prose * 2 > total.prose && amount.prose >= 2 * ARTICLE_PROSE
            || amount.letters * 5 > everything.letters * 4 && amount.linked * 2 < amount.letters;
        let in_sentence = !node.is_block()
            && mark != Mark::Furniture
            && matches!(node.name(), "a" | "time" | "em" | "strong" | "code")
            && survey.get(parent).prose > survey.get(node).letters;
        if holds_main[node.id] || holds_most || in_sentence {
            marks[node.id] = Mark::Plain;
        } else if mark == Mark::Menu {
            marks[node.id] = if survey.get(node).linked > 0 {
                Mark::Suspect
            } else {
                Mark::Trimming
            };
        }
    }
}

fn holds_title(node: Node) -> bool {
    node.descendants().any(|inner| inner.name() == "h1")
}

/// The element marked as main that has the most text, unless the page's text is plainly elsewhere.
fn main_region<'a>(page: Node<'a>, marks: &[Mark], survey: &Survey) -> Option<Node<'a>> {
    let regions = page
        .descendants()
        .filter(|node| marks[node.id] == Mark::Main);
    let main = regions.max_by_key(|&node| survey.get(node).letters)?;
    let (inside, all) = (survey.get(main), survey.get(page));
    (inside.letters > 0 && (inside.prose * 4 >= all.prose || all.prose < 2 * ARTICLE_PROSE))
        .then_some(main)
}

/// Drops the blocks of links before a page's first heading or prose, and the rows of links after its last.
fn without_menus(page: Node, kept: Kept, survey: &Survey) -> Kept {
    let is_solid = |node: &Node| {
        let amount = survey.get(*node);
        node.is_text() && amount.prose > 0
            || node.heading_level().is_some() && amount.letters > amount.linked
    };
    let (Some(first), Some(last)) = (
        page.descendants().find(is_solid),
        page.descendants().rfind(is_solid),
    ) else {
        return kept;
    };
    let is_menu = |node: Node| {
        let amount = survey.get(node);
        // A list that follows the text, and any links that follow a heading, are what the page is for.
        let is_list = || {
            node.descendants()
                .any(|inner| matches!(inner.name(), "li" | "tr" | "dt" | "p"))
        };
        let is_outside =
            || node.span().end <= first.id || node.id > last.id && last.is_text() && !is_list();
        node.is_block()
            && amount.linked * 3 > amount.letters * 2
            && node
                .parent()
                .is_some_and(|parent| parent.contains(first) || parent.contains(last))
            && is_outside()
            && node
                .descendants()
                .filter(|inner| inner.name() == "a")
                .count()
                > 1
    };
    let rest = kept.without(page, is_menu);
    if Survey::of(page, &rest).get(page).letters * 2 > survey.get(page).letters {
        rest
    } else {
        kept
    }
}

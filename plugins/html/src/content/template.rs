//! Finds the site's template in a page, from what recurs on the site's other pages.
//!
//! Recurring is not enough, since a "Parameters" heading or a safety note recurs too. So this first
//! finds the page's *core*: the smallest element that has its headline and its own prose. Outside
//! the core, most of what recurs is template. Inside, only the controls before and after the prose are.

use std::ops::Range;

use super::blocks::{Block, Recurrence};
use super::node_set::NodeSet;
use super::stats::TextStats;
use super::tally::Tally;
use crate::tree::Node;

/// A part with more links of its own than this is a listing, and not a trail or a pointer.
const MAX_OWN_LINK_BYTES: u32 = 150;

/// Returns the nodes that are template. `kept` has the nodes that the page's markup does not rule out.
pub fn find<'a>(
    page: Node<'a>,
    kept: &NodeSet,
    blocks: &[Block<'a>],
    recurrences: &[Recurrence],
) -> Vec<Node<'a>> {
    let blocks = blocks.iter().zip(recurrences.iter().copied());
    let blocks: Vec<_> = blocks
        .filter(|(block, _)| kept.contains(block.node))
        .collect();
    let own_blocks = blocks
        .iter()
        .filter(|(_, recurrence)| *recurrence == Recurrence::Own);
    let own: Vec<_> = own_blocks.map(|(block, _)| block.node).collect();

    let stats = TextStats::measure(page, kept);
    let is_prose = |node: &&Node| stats.of(**node).prose > 0;
    // A short page has no prose, and controls may stand between its headline and its text.
    let is_body = |node: &&Node| !node.ancestors().any(Node::is_heading);
    let first = own.iter().find(is_prose);
    let first = first.or_else(|| own.iter().find(is_body)).or(own.first());
    let last = own.iter().rfind(is_prose).or(own.last());
    let (Some(&first), Some(&last)) = (first, last) else {
        return Vec::new();
    };
    let headline = headline(&own[..own.partition_point(|node| node.id < first.id)]);
    let is_core = |node: &Node| node.contains(last) && node.is_block() && !is_flow(*node);

    let mut search = Search {
        tallies: Tally::of_each(page, kept, &blocks),
        core: headline
            .unwrap_or(first)
            .ancestors()
            .find(is_core)
            .unwrap_or(page),
        prose: first.id..last.id + 1,
        headline,
        found: Vec::new(),
    };
    search.visit(page, Zone::Outside);
    search.found
}

/// Returns the last of these texts that is in a heading of the highest level among them.
fn headline<'a>(texts: &[Node<'a>]) -> Option<Node<'a>> {
    let with_level =
        |&node: &Node<'a>| Some((node.ancestors().find_map(Node::heading_level)?, node));
    let headings = texts.iter().rev().filter_map(with_level);
    headings
        .min_by_key(|(level, _)| *level)
        .map(|(_, node)| node)
}

/// Whether an element is one that authors write, as opposed to one that a layout is built from.
fn is_flow(node: Node) -> bool {
    node.is_heading()
        || matches!(
            node.name(),
            "p" | "ul" | "ol" | "li" | "dl" | "dt" | "dd" | "pre" | "blockquote" | "figure"
        )
}

#[derive(Clone, Copy, PartialEq)]
enum Zone {
    Outside,
    /// Outside the core, but in a `<main>` or an `<article>` around it.
    Article,
    /// In the core, or in a part beside it that has text of its own.
    Content,
}

/// Whether a part is a line such as "Last changed on 2031-05-04 by Ada".
fn is_bookkeeping(part: Tally) -> bool {
    part.has_bookkeeping
        && part.has_date
        && !(part.has_own_number || part.has_note || part.has_figure)
        && part.own + part.own_linked <= part.recurring
}

/// Whether a part beside the core is template.
fn is_frame(part: Tally, zone: Zone) -> bool {
    // A date may be that of an event, although its label recurs.
    let has_own_facts = part.own > 0 || (part.has_date && !part.has_note && !part.has_bookkeeping);
    if has_own_facts || part.own_linked > MAX_OWN_LINK_BYTES.max(part.recurring) {
        false
    } else if part.has_form {
        true
    } else if part.has_link {
        zone == Zone::Outside || !(part.has_note || part.has_figure)
    } else {
        // What only some pages say, such as "Sold out", is about those pages.
        zone == Zone::Outside && part.optional == 0
    }
}

/// Whether a part at the edge of the core is a row of controls, or a table of contents.
fn is_controls(part: Tally) -> bool {
    let leads_elsewhere = part.own_linked > 0 && !part.turns_page;
    let has_content = part.own > 0 || leads_elsewhere || part.has_figure || part.has_date;
    !has_content && (part.has_form || (part.has_link && !part.has_note))
}

struct Search<'a> {
    tallies: Vec<Tally>,
    core: Node<'a>,
    /// The ids from the first of the page's own prose to the last.
    prose: Range<usize>,
    headline: Option<Node<'a>>,
    found: Vec<Node<'a>>,
}

impl<'a> Search<'a> {
    /// Judges each *part* of an element: a child that is a block, or a run of the others.
    fn visit(&mut self, parent: Node<'a>, mut zone: Zone) {
        if parent.id == self.core.id {
            zone = Zone::Content;
        } else if zone == Zone::Outside && matches!(parent.name(), "main" | "article") {
            zone = Zone::Article;
        }
        let children: Vec<_> = parent.children().collect();
        for part in children.chunk_by(|left, right| !left.is_block() && !right.is_block()) {
            if self.is_template(part, parent, zone) {
                self.found.extend(part);
                continue;
            }
            for &node in part.iter().filter(|node| !node.is_text()) {
                if node.is_heading() {
                    self.find_actions(node);
                } else if node.contains(self.core) {
                    self.visit(node, zone);
                } else if !is_flow(node) && node.name() != "table" {
                    self.visit(node, Zone::Content);
                }
            }
        }
    }

    fn is_template(&self, nodes: &[Node], parent: Node, zone: Zone) -> bool {
        let ids = nodes[0].id..nodes[nodes.len() - 1].span().end;
        let mut part = Tally::default();
        for node in nodes {
            part += self.tallies[node.id];
        }
        let has_headline = self.headline.is_some_and(|node| ids.contains(&node.id));
        if part.recurring == 0 || has_headline || ids.contains(&self.core.id) {
            return false;
        }
        if zone != Zone::Content {
            return is_bookkeeping(part) || is_frame(part, zone);
        }
        let is_authors = is_flow(nodes[0]) || nodes[0].name() == "section" || is_flow(parent);
        let is_beside_prose = ids.end <= self.prose.start || ids.start >= self.prose.end;
        is_beside_prose
            && (!is_authors || part.turns_page)
            && (is_bookkeeping(part) || is_controls(part))
    }

    /// Finds the recurring links in a heading that has other text too, such as "edit".
    fn find_actions(&mut self, heading: Node<'a>) {
        let heading_size = self.tallies[heading.id].size();
        let mut is_after_text = false;
        for child in heading.children() {
            let tally = self.tallies[child.id];
            let is_all_recurring = tally.recurring_linked > 0 && tally.recurring == tally.size();
            // A link to a plain URL may name a type or a term.
            let is_action =
                |href: &str| href.contains('?') || (is_after_text && href.starts_with('#'));
            let mut nodes = std::iter::once(child).chain(child.descendants());
            if is_all_recurring
                && tally.size() < heading_size
                && nodes.any(|node| node.attribute("href").is_some_and(|href| is_action(&href)))
            {
                self.found.push(child);
            }
            is_after_text |= tally.size() > 0;
        }
    }
}

//! The part of a page that is about its own product: the lines around its title, less those about
//! other products.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::lines::{Line, Part};
use super::markup::leads_away;
use super::vocabulary::{ADD_TO_CART, BUY, OTHER_PRODUCTS};
use crate::tree::Node;

// How many visible lines around the title may hold the offer.
const LINES_BEFORE: usize = 60;
const LINES_AFTER: usize = 160;
/// The same with hidden lines, on either side.
const MAX_REACH: usize = 500;
/// The most nodes in the card of another product.
const MAX_CARD_NODES: usize = 250;
const MAX_COMPARED_SIBLINGS: usize = 16;
const MAX_LABEL_BYTES: usize = 64;

pub struct View<'a> {
    pub lines: &'a [Line<'a>],
    /// The index of the title's line.
    pub title: usize,
    /// The indices of the lines that may hold the offer.
    near: Range<usize>,
    /// For each line, how many lines up to it are not hidden.
    positions: Vec<usize>,
    /// The node ids under each heading such as "Similar items".
    other_sections: Vec<Range<usize>>,
    /// The answers of [`Self::teaser_class`], by node id.
    teaser_classes: RefCell<HashMap<usize, Option<u64>>>,
}

/// A control that buys the product.
#[derive(Clone, Copy)]
pub struct Button {
    pub line: usize,
    /// Whether it speaks of a cart, which plans and services seldom have.
    pub is_cart: bool,
    pub is_disabled: bool,
}

impl<'a> View<'a> {
    pub fn new(lines: &'a [Line<'a>], title: Option<usize>) -> Self {
        let title = title.unwrap_or(0);
        let mut shown = 0;
        let positions: Vec<_> = lines
            .iter()
            .map(|line| {
                shown += usize::from(!line.first().traits.is_hidden);
                shown
            })
            .collect();
        let here = positions.get(title).copied().unwrap_or(0);
        let start = positions.partition_point(|&position| position + LINES_BEFORE < here);
        let end = positions.partition_point(|&position| position < here + LINES_AFTER);
        let mut view = Self {
            lines,
            title,
            near: start.max(title.saturating_sub(MAX_REACH))..end.min(title + MAX_REACH),
            positions,
            other_sections: Vec::new(),
            teaser_classes: RefCell::default(),
        };
        view.find_other_sections();
        view
    }

    fn find_other_sections(&mut self) {
        for index in self.title + 1..self.near.end {
            let heading = self.lines[index].first();
            if heading.traits.heading_level == 0
                || heading.traits.is_hidden
                || !OTHER_PRODUCTS.is_in(&self.lines[index].folded)
            {
                continue;
            }
            // The section holds more than the heading and a link or two.
            let inside = self.lines[(index + 4).min(self.lines.len() - 1)]
                .first()
                .node;
            let section = heading.node.ancestors().find(|node| node.contains(inside));
            match section.filter(|node| !node.contains(self.lines[self.title].first().node)) {
                Some(section) => self
                    .other_sections
                    .push(heading.node.id..section.span().end),
                None => {
                    self.near.end = index;
                    return;
                }
            }
        }
    }

    /// Returns the title's words. A page that scripts fill in may have none.
    pub fn title_text(&self) -> &'a str {
        self.lines.get(self.title).map_or("", |line| &line.text)
    }

    /// Returns the lines around the title, with their indices.
    pub fn near(&self) -> impl Iterator<Item = (usize, &'a Line<'a>)> {
        self.near.clone().map(|index| (index, &self.lines[index]))
    }

    /// Returns how far a line is from the title. An offer seldom comes before it.
    pub fn distance(&self, line: usize) -> usize {
        let steps = self.lines_between(line, self.title);
        if line < self.title {
            4 + 2 * steps
        } else {
            steps
        }
    }

    pub fn lines_between(&self, first: usize, second: usize) -> usize {
        self.positions[first].abs_diff(self.positions[second])
    }

    /// Whether text is about another product, or belongs to the site's furniture.
    pub fn is_foreign(&self, part: Part) -> bool {
        let title = self.lines[self.title].first();
        part.traits.is_aside
            || self
                .other_sections
                .iter()
                .any(|section| section.contains(&part.node.id))
            || part
                .node
                .ancestors()
                .take_while(|node| node.span().len() <= MAX_CARD_NODES)
                .take_while(|node| !node.contains(title.node))
                .any(|node| self.is_card(node))
    }

    /// Whether an element is one of a row of like elements that each present another page.
    fn is_card(&self, node: Node) -> bool {
        let (Some(class), Some(parent)) = (self.teaser_class(node), node.parent()) else {
            return false;
        };
        let size = node.span().len();
        node.name() == "a"
            || parent.children().take(MAX_COMPARED_SIBLINGS).any(|other| {
                other.id != node.id
                    && other.name() == node.name()
                    && other.span().len().abs_diff(size) <= size / 2
                    && self.teaser_class(other) == Some(class)
            })
    }

    /// If an element links a picture or a heading to another page, returns a hash of its first
    /// class.
    fn teaser_class(&self, node: Node) -> Option<u64> {
        let mut known = self.teaser_classes.borrow_mut();
        *known.entry(node.id).or_insert_with(|| {
            (is_teaser_link(node) || node.descendants().any(is_teaser_link)).then(|| {
                let classes = node.attribute("class").unwrap_or_default();
                FixedState::default().hash_one(classes.split_ascii_whitespace().next())
            })
        })
    }

    pub fn buttons(&self) -> Vec<Button> {
        let mut buttons = Vec::new();
        for (index, line) in self.near() {
            buttons.extend(line.parts().find_map(|(part, range)| {
                // Markup may cut a label's words apart.
                let is_short = line.folded.len() <= MAX_LABEL_BYTES;
                let label = &line.folded[range.start..if is_short {
                    line.folded.len()
                } else {
                    range.end
                }];
                let traits = part.traits;
                if label.len() > MAX_LABEL_BYTES || traits.is_hidden {
                    return None;
                }
                let is_cart = ADD_TO_CART.is_in(label);
                let buys = is_cart || (traits.is_control && BUY.prefix_of(label).is_some());
                (buys && !self.is_foreign(part)).then_some(Button {
                    line: index,
                    is_cart,
                    is_disabled: traits.is_disabled,
                })
            }));
        }
        buttons
    }
}

fn is_teaser_link(node: Node) -> bool {
    node.name() == "a"
        && (node.parent().is_some_and(Node::is_heading)
            || node
                .descendants()
                .any(|inner| inner.name() == "img" || inner.is_heading()))
        && node.attribute("href").is_some_and(|href| leads_away(&href))
}

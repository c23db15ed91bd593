//! Counts, for each node, the text that recurs on its site and the text that is the page's own.

use std::ops::AddAssign;

use super::blocks::{Block, Recurrence};
use super::node_set::NodeSet;
use crate::microsyntax::has_token;
use crate::tree::Node;

/// A recurring run of text of this size is a note, which may be content.
const MIN_NOTE_BYTES: u32 = 40;
/// The words that say a date is only about the page itself. Nothing else tells "Last updated on" from
/// "Takes place on", so in other languages such a line stays.
const BOOKKEEPING: [&str; 9] = [
    "updated",
    "modifi",
    "edited",
    "changed",
    "generated",
    "geändert",
    "aktualisiert",
    "actualiz",
    "更新",
];

/// What a node and its descendants have.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// The bytes that recur: in all, in links, and in blocks that only some pages have.
    pub recurring: u32,
    pub recurring_linked: u32,
    pub optional: u32,
    /// The page's own bytes: outside links or in downloads, in links to other pages, and in links within the page.
    pub own: u32,
    pub own_linked: u32,
    pub own_anchored: u32,
    pub has_note: bool,
    pub has_own_number: bool,
    pub has_date: bool,
    pub has_bookkeeping: bool,
    pub has_link: bool,
    /// True for a link to the next or the previous page.
    pub turns_page: bool,
    pub has_form: bool,
    /// True for a table of data, code and the like.
    pub has_figure: bool,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.recurring += other.recurring;
        self.recurring_linked += other.recurring_linked;
        self.optional += other.optional;
        self.own += other.own;
        self.own_linked += other.own_linked;
        self.own_anchored += other.own_anchored;
        self.has_note |= other.has_note;
        self.has_own_number |= other.has_own_number;
        self.has_date |= other.has_date;
        self.has_bookkeeping |= other.has_bookkeeping;
        self.has_link |= other.has_link;
        self.turns_page |= other.turns_page;
        self.has_form |= other.has_form;
        self.has_figure |= other.has_figure;
    }
}

/// Where the link that a node is in leads.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    NoLink,
    ThisPage,
    OtherPage,
}

impl Tally {
    pub fn size(self) -> u32 {
        self.recurring + self.own + self.own_linked + self.own_anchored
    }

    /// Returns the tally of each node, by its id.
    pub fn of_each(page: Node, kept: &NodeSet, blocks: &[(&Block, Recurrence)]) -> Vec<Self> {
        let mut targets = vec![Target::NoLink; page.span().end];
        let mut tallies = vec![Self::default(); page.span().end];
        for node in page.descendants().filter(|&node| kept.contains(node)) {
            targets[node.id] = targets[node.parent().unwrap_or(page).id];
            let tally = &mut tallies[node.id];
            tally.has_form = node.name() == "form";
            tally.has_figure = matches!(node.name(), "pre" | "th" | "dl" | "figure");
            if node.name() == "a"
                && let [Some(href), rel] = node.attributes(["href", "rel"])
            {
                targets[node.id] = if href.starts_with('#') {
                    Target::ThisPage
                } else {
                    Target::OtherPage
                };
                tally.has_link = true;
                tally.turns_page =
                    rel.is_some_and(|rel| has_token(&rel, "next") || has_token(&rel, "prev"));
            }
        }
        for &(block, recurrence) in blocks {
            tallies[block.node.id] = Self::of_block(block, recurrence, targets[block.node.id]);
        }
        // In reverse document order, each node's total is complete before it is added to its parent's.
        for node in page.descendants().rev() {
            let total = tallies[node.id];
            tallies[node.parent().unwrap_or(page).id] += total;
        }
        tallies
    }

    fn of_block(block: &Block, recurrence: Recurrence, target: Target) -> Self {
        let text = block.node.text();
        let mut tally = Self {
            has_date: block.has_date,
            ..Self::default()
        };
        match (recurrence, target) {
            (Recurrence::Own, _) if block.is_download => tally.own = block.size,
            (Recurrence::Own, Target::ThisPage) => tally.own_anchored = block.size,
            (Recurrence::Own, Target::OtherPage) => tally.own_linked = block.size,
            (Recurrence::Own, Target::NoLink) => {
                tally.own = block.size;
                tally.has_own_number =
                    !block.has_stamp && text.bytes().any(|byte| byte.is_ascii_digit());
            }
            (Recurrence::Some | Recurrence::Most, _) => {
                tally.recurring = block.size;
                tally.recurring_linked = if target == Target::NoLink {
                    0
                } else {
                    block.size
                };
                tally.optional = if recurrence == Recurrence::Some {
                    block.size
                } else {
                    0
                };
                tally.has_note = block.size >= MIN_NOTE_BYTES;
                if !tally.has_note {
                    let text = text.to_lowercase();
                    tally.has_bookkeeping = BOOKKEEPING.iter().any(|word| text.contains(word));
                }
            }
        }
        tally
    }
}

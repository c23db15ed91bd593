//! Finds how a page's lines are grouped.
//!
//! Many elements only wrap another. So the model sees *groups* instead: the distinct runs of two or
//! more lines that some element holds.

use std::ops::Range;

use foldhash::HashMap;

use super::ancestry::Ancestry;
use super::weights::Model;
use crate::content::lines::Line;
use crate::content::markup::Markup;
use crate::tree::Node;

/// The group of all lines. It is its own parent.
pub const PAGE: usize = 0;
const MIN_CARDS: u32 = 3;
const MAX_CARD_LINES: usize = 30;

pub struct Group {
    pub lines: Range<usize>,
    pub parent: usize,
    pub depth: u32,
    /// The ids of the outermost element that holds just these lines, and of its descendants.
    pub ids: Range<usize>,
    /// How many children of its parent have the same name and first class, itself included.
    pub repeats: u32,
    /// The outermost group around it, or itself, that repeats and is small: a product, a teaser or a post.
    pub card: Option<usize>,
}

/// Where a line stands.
pub struct Place {
    pub ancestry: Ancestry,
    /// The innermost group that has it.
    pub group: usize,
    /// As for a [`Group`].
    pub repeats: u32,
    /// The index of its set of kin.
    pub kin: usize,
    /// The lines from the heading before it, up to the next.
    pub section: Range<usize>,
}

pub struct Layout {
    /// A group comes after its parent.
    pub groups: Vec<Group>,
    /// The place of each line.
    pub places: Vec<Place>,
    pub kin_count: usize,
    /// The lines that each node holds, by its id.
    pub held: Vec<Range<usize>>,
}

/// An element that contains the line at which the walk has arrived.
struct Open {
    end: usize,
    ancestry: Ancestry,
    group: usize,
    /// The signature of the outermost element that has the same lines.
    outer_signature: u32,
}

impl Layout {
    pub fn of(page: Node, markup: &Markup, lines: &[Line], model: &Model) -> Self {
        let held = held_lines(page, lines);
        let mut groups = vec![Group {
            lines: 0..lines.len(),
            parent: PAGE,
            depth: 0,
            ids: page.span(),
            repeats: 1,
            card: None,
        }];
        // For each group but the page, and for each line: the group around it and its signature.
        let mut group_keys = Vec::new();
        let mut line_keys = vec![(PAGE, 0); lines.len()];
        let mut ancestries = vec![Ancestry::default(); lines.len()];
        let mut by_holder: Vec<_> = (0..lines.len()).collect();
        by_holder.sort_by_key(|&line| lines[line].holder.id);
        let mut by_holder = by_holder
            .into_iter()
            .skip_while(|&line| lines[line].holder.id == page.id)
            .peekable();

        let root = Open {
            end: page.span().end,
            ancestry: Ancestry::default(),
            group: PAGE,
            outer_signature: 0,
        };
        let mut stack: Vec<Open> = Vec::new();
        for element in page.descendants().filter(|node| !held[node.id].is_empty()) {
            while stack.pop_if(|open| open.end <= element.id).is_some() {}
            let outer = stack.last().unwrap_or(&root);
            let mut open = Open {
                end: element.span().end,
                ancestry: outer
                    .ancestry
                    .of_child(element, markup.categories[element.id], model),
                ..*outer
            };
            let own = &held[element.id];
            if *own != held[element.parent().unwrap_or(page).id] {
                open.outer_signature = open.ancestry.signature;
                if own.len() > 1 {
                    group_keys.push((outer.group, open.outer_signature));
                    open.group = groups.len();
                    groups.push(Group {
                        lines: own.clone(),
                        parent: outer.group,
                        depth: groups[outer.group].depth + 1,
                        ids: element.span(),
                        repeats: 0,
                        card: None,
                    });
                }
            }
            while let Some(line) = by_holder.next_if(|&line| lines[line].holder.id == element.id) {
                ancestries[line] = open.ancestry;
                line_keys[line] = (open.group, open.outer_signature);
            }
            stack.push(open);
        }

        for (index, repeats) in (1..).zip(repeats(&group_keys)) {
            let is_card = repeats >= MIN_CARDS && groups[index].lines.len() <= MAX_CARD_LINES;
            groups[index].card = groups[groups[index].parent]
                .card
                .or(is_card.then_some(index));
            groups[index].repeats = repeats;
        }
        let mut kin = HashMap::default();
        let mut places = Vec::with_capacity(lines.len());
        let line_repeats = repeats(&line_keys);
        let is_heading = |ancestry: &Ancestry| (1..=4).contains(&ancestry.block_kind);
        for section in ancestries.chunk_by(|_, next| !is_heading(next)) {
            let section_lines = places.len()..places.len() + section.len();
            for (line, &ancestry) in section_lines.clone().zip(section) {
                let next_index = kin.len();
                places.push(Place {
                    ancestry,
                    group: line_keys[line].0,
                    repeats: line_repeats[line],
                    kin: *kin.entry(ancestry.path).or_insert(next_index),
                    section: section_lines.clone(),
                });
            }
        }
        Self {
            groups,
            places,
            kin_count: kin.len(),
            held,
        }
    }

    /// Returns the card that a line is in, and the group that has all such cards.
    pub fn card(&self, line: usize) -> Option<[&Group; 2]> {
        let card = &self.groups[self.groups[self.places[line].group].card?];
        Some([card, &self.groups[card.parent]])
    }

    /// Returns the groups around a line, from the innermost. The page repeats without end.
    pub fn around(&self, line: usize) -> impl Iterator<Item = &Group> {
        let innermost = &self.groups[self.places[line].group];
        std::iter::successors(Some(innermost), |group| Some(&self.groups[group.parent]))
    }
}

/// Returns the lines whose holder is each node or one of its descendants, by its id.
fn held_lines(page: Node, lines: &[Line]) -> Vec<Range<usize>> {
    let mut held = vec![0..0; page.span().end];
    let extend = |range: &mut Range<usize>, other: Range<usize>| {
        *range = if Range::is_empty(range) {
            other
        } else {
            range.start.min(other.start)..range.end.max(other.end)
        };
    };
    for (index, line) in lines.iter().enumerate() {
        extend(&mut held[line.holder.id], index..index + 1);
    }
    for node in page.descendants().rev() {
        let own = held[node.id].clone();
        if !own.is_empty() {
            extend(&mut held[node.parent().unwrap_or(page).id], own);
        }
    }
    held
}

/// Returns how often each of the keys occurs among them.
pub fn repeats<K: Eq + std::hash::Hash>(keys: &[K]) -> Vec<u32> {
    let mut counts: HashMap<_, u32> = HashMap::default();
    for key in keys {
        *counts.entry(key).or_default() += 1;
    }
    keys.iter().map(|key| counts[key]).collect()
}

/// Running totals, from which the sum over any range follows at once.
pub struct Sums(Vec<f64>);

impl Sums {
    pub fn of(values: impl Iterator<Item = f32>) -> Self {
        let mut total = 0.0;
        let totals = values.map(|value| {
            total += f64::from(value);
            total
        });
        Self(std::iter::once(0.0).chain(totals).collect())
    }

    pub fn over(&self, range: &Range<usize>) -> f32 {
        (self.0[range.end] - self.0[range.start]) as f32
    }

    pub fn total(&self) -> f32 {
        self.over(&(0..self.0.len() - 1))
    }
}

/// Divides, and gives 0 for a share of nothing.
pub fn share(part: f32, whole: f32) -> f32 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

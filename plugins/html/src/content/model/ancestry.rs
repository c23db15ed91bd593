//! Gathers what the elements around a line say about it.

use super::tokens::{Hash, element_tokens};
use super::weights::Model;
use crate::content::category::Category;
use crate::tree::Node;

/// The elements, or sets of like elements, for which a line knows whether it is in one.
pub const ENCLOSING: [&[&str]; 16] = [
    &["article"],
    &["nav"],
    &["header"],
    &["footer"],
    &["aside"],
    &["form"],
    &["ul"],
    &["ol"],
    &["table"],
    &["dl"],
    &["blockquote"],
    &["figure"],
    &["details"],
    &["noscript"],
    &["button", "label"],
    &["time"],
];

/// What an element and its ancestors have in all. Each element's follows from its parent's.
#[derive(Clone, Copy, Default)]
pub struct Ancestry {
    pub depth: u32,
    /// A bit for each entry of [`ENCLOSING`].
    pub enclosing: u32,
    /// For each category, the id of the innermost element that has it, or 0.
    pub categories: [usize; Category::COUNT],
    /// The kind of the innermost block; see [`block_kind`].
    pub block_kind: u8,
    /// The hash of the element's name and first class.
    pub signature: u32,
    /// The hash of the names of all the elements. Lines that have the same are *kin*.
    pub path: u32,
    pub path_score: f32,
    /// The scores of single elements: the lowest and the highest, and a mean in which the inner ones
    /// weigh more.
    pub lowest: f32,
    pub highest: f32,
    pub nearby: f32,
    /// The id of the element with the lowest score.
    pub lowest_id: usize,
}

impl Ancestry {
    pub fn of_child(mut self, element: Node, category: Category, model: &Model) -> Self {
        self.depth += 1;
        if let Some(bit) = ENCLOSING
            .iter()
            .position(|names| names.contains(&element.name()))
        {
            self.enclosing |= 1 << bit;
        }
        self.categories[category as usize] = element.id;
        if element.is_block() {
            self.block_kind = block_kind(element);
        }
        let class = element.attribute("class").unwrap_or_default();
        let first_class = class.split_ascii_whitespace().next().unwrap_or_default();
        self.signature = Hash::START
            .with_text(element.name())
            .with_text(first_class)
            .0;
        if element.is_block() {
            self.path = Hash(self.path).with(self.signature).0;
        }

        let tokens = element_tokens(element);
        let score = model.element.score(&tokens);
        self.path_score += model.path.score(&tokens);
        if score < self.lowest {
            (self.lowest, self.lowest_id) = (score, element.id);
        }
        self.highest = self.highest.max(score);
        self.nearby = 0.7 * self.nearby + score;
        self
    }
}

/// Numbers the kinds of block so that like kinds are neighbours, and one threshold can part them.
fn block_kind(block: Node) -> u8 {
    match block.name() {
        "h1" => 1,
        "h2" => 2,
        "h3" => 3,
        "h4" | "h5" | "h6" => 4,
        "summary" | "dt" | "caption" => 5,
        "th" | "td" | "dd" => 6,
        "pre" | "blockquote" => 7,
        "p" => 8,
        "li" => 9,
        "figcaption" | "figure" => 11,
        _ => 10,
    }
}

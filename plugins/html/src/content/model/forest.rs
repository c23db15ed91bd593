//! Gradient-boosted decision trees.

use super::lexicon::sigmoid;

const DEPTH: usize = 6;
pub const LEAVES: usize = 1 << DEPTH;

/// A row has room for any feature that a byte can name, so reading one needs no check.
pub type Row = [f32; 256];

/// A complete binary tree, so that a walk has no branch for the processor to guess.
///
/// Node 1 is the root, and the children of node `n` are `2n` and `2n + 1`. Node 0 is not used.
pub struct Tree {
    pub features: [u8; LEAVES],
    /// A row goes to the second child if its feature is above this.
    pub thresholds: [f32; LEAVES],
    pub leaves: [f32; LEAVES],
}

pub struct Forest(pub Vec<Tree>);

impl Forest {
    /// Returns the probability that a line with these features is content.
    pub fn score(&self, row: &Row) -> f32 {
        sigmoid(self.0.iter().map(|tree| tree.leaf(row)).sum())
    }
}

impl Tree {
    fn leaf(&self, row: &Row) -> f32 {
        let mut node = 1;
        for _ in 0..DEPTH {
            let is_above = row[usize::from(self.features[node])] > self.thresholds[node];
            node = 2 * node + usize::from(is_above);
        }
        self.leaves[node - LEAVES]
    }
}

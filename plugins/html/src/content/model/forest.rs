//! Gradient-boosted decision trees.

use super::lexicon::sigmoid;

const DEPTH: usize = 6;
pub const LEAVES: usize = 1 << DEPTH;

/// How many lines go through a tree together. Each step of a walk waits for the one before, so the
/// processor needs several walks to keep it busy.
pub const BATCH_LINES: usize = 8;

/// For each feature, its value for each line of a batch. It has room for any feature that a byte can
/// name, so reading one needs no check.
pub type Batch = [[f32; BATCH_LINES]; 256];

/// A complete binary tree, so that a walk has no branch for the processor to guess.
///
/// Node 1 is the root, and the children of node `n` are `2n` and `2n + 1`. Node 0 is not used.
pub struct Tree {
    pub features: [u8; LEAVES],
    /// A line goes to the second child if its feature is above this.
    pub thresholds: [f32; LEAVES],
    pub leaves: [f32; LEAVES],
}

pub struct Forest(pub Vec<Tree>);

impl Forest {
    /// Returns the probability that each line of a batch is content.
    pub fn score(&self, batch: &Batch) -> [f32; BATCH_LINES] {
        let mut sums = [0.0; BATCH_LINES];
        for tree in &self.0 {
            for (sum, node) in sums.iter_mut().zip(tree.walk(batch)) {
                *sum += tree.leaves[node % LEAVES];
            }
        }
        sums.map(sigmoid)
    }
}

impl Tree {
    /// Returns the node at which each line ends. The leaves are numbered from [`LEAVES`].
    fn walk(&self, batch: &Batch) -> [usize; BATCH_LINES] {
        let mut nodes = [1; BATCH_LINES];
        for _ in 0..DEPTH {
            for (line, node) in nodes.iter_mut().enumerate() {
                let value = batch[usize::from(self.features[*node])][line];
                *node = 2 * *node + usize::from(value > self.thresholds[*node]);
            }
        }
        nodes
    }
}

//! Reads the model's weights.
//!
//! The file has three lexicons, the number of features, and a list of forests. A lexicon is a list of a token and its
//! weight, and a forest is a list of trees. A list starts with its length. Numbers are little-endian
//! and four bytes long, but for a tree's features.

use std::sync::LazyLock;

use super::forest::{Forest, LEAVES, Tree};
use super::lexicon::Lexicon;

static SHIPPED: LazyLock<Model> = LazyLock::new(|| {
    Model::parse(include_bytes!("weights.bin")).expect("a test reads the shipped weights")
});

#[derive(Default)]
pub struct Model {
    /// Scores a line by its words.
    pub(super) text: Lexicon,
    /// Scores a line by the sum over all elements around it.
    pub(super) path: Lexicon,
    /// Scores one element by its own names.
    pub(super) element: Lexicon,
    /// How many features the forests were trained on.
    pub(super) features: usize,
    pub(super) forests: Vec<Forest>,
}

impl Model {
    pub fn shipped() -> &'static Self {
        &SHIPPED
    }

    /// Returns `None` if the bytes end too early.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        Some(Self {
            text: reader.lexicon()?,
            path: reader.lexicon()?,
            element: reader.lexicon()?,
            features: reader.integer()? as usize,
            forests: reader.list(|reader| reader.list(Reader::tree).map(Forest))?,
        })
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*bytes)
    }

    fn integer(&mut self) -> Option<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn float(&mut self) -> Option<f32> {
        self.bytes().map(f32::from_le_bytes)
    }

    fn floats(&mut self) -> Option<[f32; LEAVES]> {
        let bytes: [u8; 4 * LEAVES] = self.bytes()?;
        let (floats, _) = bytes.as_chunks();
        Some(std::array::from_fn(|at| f32::from_le_bytes(floats[at])))
    }

    /// Reads a list into memory of just its size. An instance's first page waits for this, and memory
    /// that is touched for the first time is slow.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let length = self.integer()? as usize;
        let mut items = Vec::with_capacity(length.min(self.0.len()));
        for _ in 0..length {
            items.push(item(self)?);
        }
        Some(items)
    }

    fn lexicon(&mut self) -> Option<Lexicon> {
        let weights = self.list(|reader| Some((reader.integer()?, reader.float()?)))?;
        Some(Lexicon(weights.into_iter().collect()))
    }

    fn tree(&mut self) -> Option<Tree> {
        Some(Tree {
            features: self.bytes()?,
            thresholds: self.floats()?,
            leaves: self.floats()?,
        })
    }
}

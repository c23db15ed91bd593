//! Measures how much text, link text, prose and code each node contains.
//!
//! Text is counted in *letters*, which are any characters but whitespace. *Prose* is a line of text
//! that is long and has few links, or that is code.

use std::ops::AddAssign;

use super::node_set::NodeSet;
use crate::tree::Node;

/// The fewest letters outside links that make a line prose. They must also be at least half as many
/// as those inside links.
const MIN_PROSE_LETTERS: u32 = 50;

/// The letters in a node and its descendants.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// All of them.
    pub letters: u32,
    /// Those in links, except in code.
    pub linked: u32,
    /// Those in lines of prose.
    pub prose: u32,
    /// Those in a `<pre>`.
    pub code: u32,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.letters += other.letters;
        self.linked += other.linked;
        self.prose += other.prose;
        self.code += other.code;
    }
}

/// The [`Counts`] of each node, by its id.
pub struct TextStats(Vec<Counts>);

impl TextStats {
    /// Measures the nodes from `root` down that are in `kept`. All others count as empty.
    pub fn measure(root: Node, kept: &NodeSet) -> Self {
        let mut counter = Counter {
            kept,
            counts: vec![Counts::default(); root.span().end],
            line: Vec::new(),
        };
        counter.visit(root, Context::default());
        counter.end_line();

        // In reverse document order, each node's total is complete before it is added to its
        // parent's.
        let mut counts = counter.counts;
        for node in root.descendants().rev() {
            let total = counts[node.id];
            let parent = node.parent().unwrap_or(root);
            counts[parent.id] += total;
        }
        Self(counts)
    }

    pub fn of(&self, node: Node) -> Counts {
        self.0[node.id]
    }
}

/// Fills in the counts of the text nodes, line by line.
struct Counter<'a> {
    kept: &'a NodeSet,
    counts: Vec<Counts>,
    /// The ids of the text nodes in the current line.
    line: Vec<usize>,
}

/// What a node's ancestors make of its text.
#[derive(Clone, Copy, Default)]
struct Context {
    in_link: bool,
    in_code: bool,
}

impl Counter<'_> {
    fn visit(&mut self, node: Node, context: Context) {
        if node.is_text() {
            self.visit_text(node, context);
            return;
        }
        let inner = Context {
            in_link: context.in_link || (node.name() == "a" && node.attribute("href").is_some()),
            in_code: context.in_code || node.name() == "pre",
        };
        // A verse or an address is one paragraph, however short its lines.
        let has_own_line = node.is_block() && node.name() != "br";
        if has_own_line {
            self.end_line();
        }
        for child in node.children() {
            if self.kept.contains(child) {
                self.visit(child, inner);
            }
        }
        if has_own_line {
            self.end_line();
        }
    }

    fn visit_text(&mut self, node: Node, context: Context) {
        let counts = &mut self.counts[node.id];
        counts.letters = count_letters(node.text());
        if context.in_code {
            counts.code = counts.letters;
        } else if context.in_link {
            counts.linked = counts.letters;
        }
        self.line.push(node.id);
    }

    /// Decides whether the current line is prose, and starts another.
    fn end_line(&mut self) {
        let mut line = Counts::default();
        for &id in &self.line {
            line += self.counts[id];
        }
        if is_prose(line.letters, line.linked) || line.code > 0 {
            for &id in &self.line {
                self.counts[id].prose = self.counts[id].letters;
            }
        }
        self.line.clear();
    }
}

/// Whether a line that is no code is prose, given its letters and how many of them are in links.
pub fn is_prose(letters: u32, linked: u32) -> bool {
    letters - linked >= MIN_PROSE_LETTERS.max(linked / 2)
}

/// Counts the letters of a text. A Chinese, Japanese or Korean character says about as much as two
/// letters, so it counts twice.
pub fn count_letters(text: &str) -> u32 {
    const FIRST_CJK: char = '\u{2e80}';
    if text.is_ascii() {
        return text.bytes().map(|byte| u32::from(byte > b' ')).sum();
    }
    text.chars()
        .filter(|&character| character > ' ' && !character.is_whitespace())
        .map(|character| if character >= FIRST_CJK { 2 } else { 1 })
        .sum()
}

//! Measures how much text, link text and prose each node holds, among the nodes that are kept.

use std::ops::AddAssign;

use crate::tree::Node;

/// A line with this many letters outside links is prose, if links are the lesser part of it.
const PROSE_LETTERS: u32 = 50;

#[derive(Clone, Copy, Default)]
pub struct Amount {
    pub letters: u32,
    pub linked: u32,
    pub prose: u32,
    pub code: u32,
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.letters += other.letters;
        self.linked += other.linked;
        self.prose += other.prose;
        self.code += other.code;
    }
}

/// Which nodes are kept. Dropping a node drops all that it holds.
#[derive(Clone)]
pub struct Kept(Vec<bool>);

impl Kept {
    pub fn all(root: Node) -> Self {
        Self(vec![true; root.span().end])
    }

    pub fn has(&self, node: Node) -> bool {
        self.0[node.id]
    }

    pub fn drop(&mut self, node: Node) {
        if self.has(node) {
            self.0[node.span()].fill(false);
        }
    }

    pub fn without(&self, root: Node, unwanted: impl Fn(Node) -> bool) -> Self {
        let mut kept = self.clone();
        for node in root.descendants() {
            if kept.has(node) && unwanted(node) {
                kept.drop(node);
            }
        }
        kept
    }
}

pub struct Survey {
    amounts: Vec<Amount>,
    /// The text nodes of the line being read.
    line: Vec<usize>,
}

impl Survey {
    pub fn of(root: Node, kept: &Kept) -> Self {
        let mut survey = Self {
            amounts: vec![Amount::default(); root.span().end],
            line: Vec::new(),
        };
        survey.read(root, kept, false, false);
        survey.end_line();
        for node in root.descendants().rev() {
            let amount = survey.amounts[node.id];
            survey.amounts[node.parent().unwrap_or(root).id] += amount;
        }
        survey
    }

    pub fn get(&self, node: Node) -> Amount {
        self.amounts[node.id]
    }

    fn read(&mut self, node: Node, kept: &Kept, in_link: bool, in_code: bool) {
        if node.is_text() {
            let letters = letters(node.text());
            let when = |applies| if applies { letters } else { 0 };
            self.amounts[node.id] = Amount {
                letters,
                linked: when(in_link && !in_code),
                prose: 0,
                code: when(in_code),
            };
            return self.line.push(node.id);
        }
        let in_link = in_link || node.name() == "a" && node.get("href").is_some();
        let in_code = in_code || node.name() == "pre";
        // A verse or an address is one paragraph, however short its lines.
        let ends_line = node.is_block() && node.name() != "br";
        if ends_line {
            self.end_line();
        }
        node.children()
            .filter(|&child| kept.has(child))
            .for_each(|child| self.read(child, kept, in_link, in_code));
        if ends_line {
            self.end_line();
        }
    }

    fn end_line(&mut self) {
        let mut line = Amount::default();
        self.line.iter().for_each(|&id| line += self.amounts[id]);
        let is_prose =
            line.letters - line.linked >= PROSE_LETTERS.max(line.linked / 2) || line.code > 0;
        for id in self.line.drain(..).filter(|_| is_prose) {
            self.amounts[id].prose = self.amounts[id].letters;
        }
    }
}

/// A Chinese, Japanese or Korean character says about as much as two letters.
fn letters(text: &str) -> u32 {
    let weight = |character: char| if character >= '\u{2e80}' { 2 } else { 1 };
    text.chars()
        .filter(|&character| character > ' ' && !character.is_whitespace())
        .map(weight)
        .sum()
}

//! Collects a document's words, with a line for each paragraph and cell.

use crawlhost_markdown::Words;

use crate::document::{Block, Blocks, Document, Text};

pub fn words(document: &Document) -> Words {
    let mut words = Words::default();
    for blocks in [&document.body].into_iter().chain(&document.notes) {
        push_blocks(blocks, &mut words);
    }
    words
}

fn push_blocks(blocks: &Blocks, words: &mut Words) {
    for block in blocks.iter() {
        match block {
            Block::Paragraph(_, text) => push_text(text, words),
            Block::Quote(blocks) | Block::Item { blocks, .. } => push_blocks(blocks, words),
            Block::Table(table) => {
                for (_, text) in table.rows().iter().flat_map(|row| row.cells()) {
                    push_text(text, words);
                }
            }
        }
    }
}

fn push_text(text: &Text, words: &mut Words) {
    for run in text.runs().iter().filter(|run| run.note.is_none()) {
        words.push_lines(&run.shown());
    }
    words.end_line();
}

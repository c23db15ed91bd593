//! Reads plain text, and writes it as Markdown that shows just that text.
//!
//! Blank lines part a file into blocks. A block of prose becomes a paragraph, and blocks whose
//! layout matters are fenced. Both keep their lines, so a wrong guess loses little.

use std::ops::Range;

use crawlhost_markdown::{MAX_MARKDOWN_BYTES, Words, escape, is_space};
use crawlhost_sdk::Output;

pub fn handle(source: &str, out: &mut Output) {
    let mut words = Words::default();
    words.push_lines(source);
    out.set_words(words.text());
    if out.wants_content() && !source.chars().all(is_space) {
        let markdown = to_markdown(source);
        let fits = markdown.len() <= MAX_MARKDOWN_BYTES;
        out.set_content(source, fits.then_some(&markdown));
    }
}

fn to_markdown(source: &str) -> String {
    let mut markdown = String::new();
    // Neighbouring blocks share a fence, which keeps the blank lines of a program or a diff.
    let mut laid_out: Option<Range<usize>> = None;
    for block in blocks(source) {
        let text = &source[block.clone()];
        if text.lines().any(has_layout) {
            laid_out.get_or_insert(block.clone()).end = block.end;
            continue;
        }
        if let Some(range) = laid_out.take() {
            push_fenced(&source[range], &mut markdown);
        }
        push_paragraph(text, &mut markdown);
    }
    if let Some(range) = laid_out {
        push_fenced(&source[range], &mut markdown);
    }
    // Each block was followed by a blank line, which the last does not need.
    markdown.pop();
    markdown
}

/// Returns the range of each run of lines that are not blank, without its final newline.
fn blocks(source: &str) -> impl Iterator<Item = Range<usize>> {
    let mut lines = source.split('\n');
    let mut at = 0;
    std::iter::from_fn(move || {
        let mut block: Option<Range<usize>> = None;
        for line in lines.by_ref() {
            let range = at..at + line.len();
            at = range.end + 1;
            if !line.chars().all(is_space) {
                block.get_or_insert(range.clone()).end = range.end;
            } else if block.is_some() {
                break;
            }
        }
        block
    })
}

/// Whether a line looks like part of a program, a table, a drawing or a diff.
fn has_layout(line: &str) -> bool {
    let line = line.trim_end_matches(is_space);
    // Typists put two spaces after a sentence, so only elsewhere do those line up columns.
    let has_columns = line
        .match_indices("  ")
        .any(|(at, _)| !line[..at].ends_with(['.', '?', '!']) || line[at + 2..].starts_with(' '));
    let starts_as_diff = ["+", "@@", "--- ", "diff -"]
        .iter()
        .any(|start| line.starts_with(start));
    let is_box_drawing = |character| matches!(character, '\u{2500}'..='\u{257f}');
    has_columns
        || starts_as_diff
        || line.starts_with(is_space)
        || line.ends_with(['{', '}'])
        || line.ends_with(");")
        || line.contains(['\t', '|'])
        || line.contains(is_box_drawing)
}

fn push_fenced(text: &str, markdown: &mut String) {
    let fence = escape::fence(text, 3);
    markdown.extend([&fence, "\n", text, "\n", &fence, "\n\n"]);
}

fn push_paragraph(text: &str, markdown: &mut String) {
    for (index, line) in text.lines().enumerate() {
        if index > 0 {
            markdown.push_str("  \n");
        }
        let line_start = markdown.len();
        for word in line.split(is_space).filter(|word| !word.is_empty()) {
            if markdown.len() > line_start {
                markdown.push(' ');
            }
            escape::push_text(word, line_start, markdown);
        }
    }
    markdown.push_str("\n\n");
}

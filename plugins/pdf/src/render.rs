//! Writes blocks as plain text and as Markdown.

use crawlhost_markdown::escape;

use crate::blocks::{Block, Kind};
use crate::hyphens::Spelling;
use crate::line::spaces;
use crate::markers::{Marker, has_leader, list_marker};

const MAX_LIST_DEPTH: usize = 6;

#[derive(Default)]
pub struct Content {
    /// A line for each block, and for each line of code.
    pub text: String,
    pub markdown: String,
    /// The number of each heading's page, from 1.
    pub heading_pages: Vec<usize>,
}

/// A list that has not ended.
struct List {
    /// How far its markers are from the column's edge, in points.
    indent: f32,
    /// The number of its last item, if it has numbers.
    number: Option<u32>,
    /// The width of that item's marker in the Markdown.
    width: usize,
}

pub fn render(blocks: &[Block]) -> Content {
    let spelling = Spelling::of(blocks);
    let mut writer = Writer::default();
    for block in blocks {
        if block.kind == Kind::Code {
            writer.code(&code_of(block));
            continue;
        }
        let text = tidy(&spelling.join(block.lines.iter().map(|line| line.text.as_str())));
        match block.kind {
            _ if text.is_empty() => {}
            Kind::Heading(level) => writer.heading(&text, level, block.first_column.page + 1),
            Kind::Item => writer.item(&text, block),
            _ => writer.paragraph(&text),
        }
    }
    writer.content.text.pop();
    writer.content
}

/// Collapses spaces, and makes a tab of a leader.
fn tidy(text: &str) -> String {
    let mut tidy = String::with_capacity(text.len());
    let is_contents = has_leader(text);
    let mut rest = text.trim();
    while !rest.is_empty() {
        let is_filler = |c: char| c.is_whitespace() || (is_contents && c == '.');
        let (word, after) = rest.split_at(rest.find(is_filler).unwrap_or(rest.len()));
        rest = after.trim_start_matches(is_filler);
        let gap = &after[..after.len() - rest.len()];
        tidy += word;
        match gap.matches('.').count() {
            _ if gap.is_empty() => {}
            4.. if !tidy.is_empty() && !rest.is_empty() => tidy.push('\t'),
            1.. => tidy += gap,
            0 => tidy.push(if gap.contains('\t') { '\t' } else { ' ' }),
        }
    }
    tidy
}

/// Returns a block's lines with their indents, and with blank lines for its gaps.
fn code_of(block: &Block) -> String {
    let mut code = String::new();
    let steps = block.lines.windows(2).map(|pair| pair[1].y - pair[0].y);
    let leading = steps
        .filter(|&step| step > 0.8 * block.first().size)
        .fold(f32::MAX, f32::min);
    // Left and right pages have different margins.
    for part in block.lines.chunk_by(|a, b| b.y >= a.y) {
        let margin = part.iter().map(|line| line.left).fold(f32::MAX, f32::min);
        let mut last_y = part[0].y;
        for line in part {
            if line.y - last_y > 1.6 * leading {
                code.push('\n');
            }
            let width = line.size * line.pitch.unwrap_or(0.6);
            code.extend([
                &spaces((line.left - margin) / width - 0.2),
                &line.text,
                "\n",
            ]);
            last_y = line.y;
        }
    }
    code
}

#[derive(Default)]
struct Writer {
    content: Content,
    /// From the outermost inwards.
    lists: Vec<List>,
}

impl Writer {
    /// Ends any lists, and leaves a blank line.
    fn start_block(&mut self) {
        self.lists.clear();
        if !self.content.markdown.is_empty() {
            self.content.markdown.push('\n');
        }
    }

    fn line(&mut self, prefix: &str, text: &str) {
        let markdown = &mut self.content.markdown;
        markdown.push_str(prefix);
        escape::push_text(&text.replace('\t', " "), markdown.len(), markdown);
        markdown.push('\n');
    }

    fn paragraph(&mut self, text: &str) {
        self.start_block();
        self.line("", text);
        self.content.text.extend([text, "\n"]);
    }

    fn heading(&mut self, text: &str, level: usize, page: usize) {
        self.start_block();
        self.line(&format!("{} ", "#".repeat(level)), text);
        self.content.text.extend([&text.replace('\t', " "), "\n"]);
        self.content.heading_pages.push(page);
    }

    fn code(&mut self, code: &str) {
        self.start_block();
        let fence = escape::fence(code, 3);
        self.content
            .markdown
            .extend([&fence, "\n", code, &fence, "\n"]);
        self.content.text += code;
    }

    fn item(&mut self, text: &str, block: &Block) {
        let (number, rest) = match list_marker(text) {
            Some((Marker::Bullet | Marker::Dash, rest)) => (None, rest),
            Some((Marker::Number(number), rest)) => (Some(number), rest),
            _ => return self.paragraph(text),
        };
        let (indent, em) = (
            block.first().left - block.first_column.left,
            block.first().size,
        );
        let was_in_list = !self.lists.is_empty();
        let outer = self
            .lists
            .iter()
            .take_while(|list| list.indent < indent - 0.8 * em);
        let depth = outer.count().min(MAX_LIST_DEPTH - 1);
        let previous = self.lists.get(depth).map(|list| list.number);
        // A reader would renumber an item that is out of sequence.
        if let (Some(Some(previous)), Some(number)) = (previous, number)
            && number != previous + 1
        {
            return self.paragraph(text);
        }
        self.lists.truncate(depth);
        let is_sibling = previous.is_some_and(|previous| previous.is_some() == number.is_some());
        if !was_in_list {
            self.start_block();
        } else if !is_sibling && number.is_some_and(|number| number != 1) {
            self.content.markdown.push('\n');
        }
        let marker = number.map_or("- ".into(), |number| format!("{number}. "));
        let margin: usize = self.lists.iter().map(|list| list.width).sum();
        self.line(&format!("{:margin$}{marker}", ""), rest);
        self.lists.push(List {
            indent,
            number,
            width: marker.len(),
        });
        let plain = if number.is_some() { &marker } else { "" };
        self.content.text.extend([plain, rest, "\n"]);
    }
}

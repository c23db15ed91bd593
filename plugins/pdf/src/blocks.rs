//! Groups the lines of a column into paragraphs, items and code.

use crate::characters::{SOFT_HYPHEN, ends_sentence, is_right_to_left, is_unspaced};
use crate::layout::Column;
use crate::line::Line;
use crate::markers::{Marker, has_leader, is_caption, is_note, list_marker};
use crate::outline::Title;
use crate::typography::Typography;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Paragraph,
    Item,
    Code,
    /// With its level, from 1.
    Heading(usize),
}

pub struct Block<'a> {
    pub kind: Kind,
    /// Never empty.
    pub lines: Vec<&'a Line>,
    /// The columns in which it starts and ends.
    pub first_column: &'a Column,
    pub last_column: &'a Column,
    /// The furthest that its lines reach in the last column.
    pub right: f32,
}

impl<'a> Block<'a> {
    pub fn first(&self) -> &'a Line {
        self.lines[0]
    }

    pub fn last(&self) -> &'a Line {
        self.lines[self.lines.len() - 1]
    }

    pub fn is_heading(&self) -> bool {
        matches!(self.kind, Kind::Heading(_))
    }
}

/// Returns the blocks of a column. `titles` are its headings that the outline names, in order.
pub fn of<'a>(column: &'a Column, titles: &[Title], typography: &Typography) -> Vec<Block<'a>> {
    let is_code = code_lines(&column.lines, typography);
    let mut titles = titles.iter().peekable();
    let mut blocks: Vec<Block> = Vec::new();
    for (index, line) in column.lines.iter().enumerate() {
        titles.next_if(|title| title.lines.end <= index);
        let title = titles.peek().filter(|title| title.lines.contains(&index));
        let kind = match (title, list_marker(&line.text)) {
            (Some(title), _) => Kind::Heading(title.level),
            _ if is_code[index] => Kind::Code,
            (_, Some(_)) => Kind::Item,
            _ => Kind::Paragraph,
        };
        let open = blocks.last_mut().filter(|block| match title {
            Some(title) => title.lines.start < index,
            None => continues(block, line, kind, typography),
        });
        match open {
            Some(block) => {
                // A paragraph may start with a line that is all inline code.
                if block.kind == Kind::Code {
                    block.kind = kind;
                }
                block.lines.push(line);
                block.right = block.right.max(line.right);
            }
            None => blocks.push(Block {
                kind,
                lines: vec![line],
                first_column: column,
                last_column: column,
                right: line.right,
            }),
        }
    }
    blocks
}

/// Returns for each line whether it is in a font of fixed pitch.
fn code_lines(lines: &[Line], typography: &Typography) -> Vec<bool> {
    // Digits and many letters have one width in any font, so it takes a narrow or a wide one too.
    let proves_pitch = |line: &Line| {
        line.text
            .contains(|c| "fijlmrtwIMW.,:;()[]{}/\\'".contains(c))
            && line
                .text
                .contains(|c: char| c.is_ascii_alphanumeric() && !"fijlmrtwIMW".contains(c))
    };
    let same_pitch = |a: &Line, b: &Line| {
        a.pitch
            .zip(b.pitch)
            .is_some_and(|(a, b)| (a - b).abs() < 0.01)
    };
    let mut flags = Vec::with_capacity(lines.len());
    for run in lines.chunk_by(same_pitch) {
        let is_code =
            !typography.is_typewritten && run[0].pitch.is_some() && run.iter().any(proves_pitch);
        flags.extend(run.iter().map(|_| is_code));
    }
    flags
}

fn continues(block: &Block, line: &Line, kind: Kind, typography: &Typography) -> bool {
    let last = block.last();
    let drop = line.y - last.y;
    let em = last.size.max(line.size);
    if block.kind == Kind::Code && kind == Kind::Code {
        return (0.0..4.0 * em).contains(&drop);
    }
    if block.kind == Kind::Paragraph && kind != Kind::Code && is_stacked(block, line) {
        return true;
    }
    let leading = typography.leading(if last.size > line.size { last } else { line });
    let is_mid_sentence = !ends_sentence(&last.text) && line.text.starts_with(char::is_lowercase);
    let is_full = is_full(block, line);
    // A tall formula pushes its line down.
    let max_drop = leading
        * if is_mid_sentence && is_full {
            1.35
        } else {
            1.16
        };
    if block.is_heading()
        || !(0.5 * em..max_drop).contains(&drop)
        || !line.overlaps_horizontally(last)
    {
        return false;
    }
    let indent = (line.left - last.left) / em;
    let is_wide = last.right > block.last_column.right - 0.25 * block.last_column.width();
    if block.kind == Kind::Code {
        return block.lines.len() == 1 && is_wide && is_mid_sentence && indent < 0.5;
    }
    if kind == Kind::Code {
        let is_aligned = indent < 0.5 || (block.kind == Kind::Item && block.lines.len() == 1);
        return is_wide && is_full && is_aligned && !ends_sentence(&last.text);
    }
    let is_like =
        line.has_size(last.size) || (is_mid_sentence && is_full && last.size < 1.15 * line.size);
    let (was_row, is_row) = (has_cells(last), has_cells(line));
    if !is_like
        || has_leader(&last.text)
        || (was_row && is_row)
        || starts_anew(block, line, is_full)
    {
        return false;
    }
    if is_broken_word(&last.text) || (is_mid_sentence && (is_full || indent.abs() > 0.5) && !is_row)
    {
        return true;
    }

    if was_row || (is_row && !is_mid_sentence) {
        return false;
    }
    let (was_bold, is_bold) = (typography.is_bold(last), typography.is_bold(line));
    if was_bold != is_bold && (!is_wide || ends_sentence(&last.text)) {
        return false;
    }
    // The lines of a title are centred or broken by hand, so their ends say nothing.
    if last.size > 1.15 * typography.size || (was_bold && is_bold && is_centred(last, line)) {
        return true;
    }
    // Only a block's second line may differ in its indent, unless the text flows around something.
    let is_shifted =
        block.lines.len() > 1 && indent.abs() > 0.6 && !line.text.contains(is_right_to_left);
    let is_indented_again = block.lines.len() == 1
        && indent.abs() < 0.1
        && block.kind == Kind::Paragraph
        && (0.8..3.0).contains(&((line.left - block.last_column.left) / em))
        && last.right < block.last_column.right - em;
    is_full && !((is_shifted || is_indented_again) && ends_sentence(&last.text))
}

/// Whether a line is one of the parts of a formula that are set over and beside each other.
fn is_stacked(block: &Block, line: &Line) -> bool {
    let last = block.last();
    let drop = (line.y - last.y) / last.size.max(line.size);
    let is_narrow = |line: &Line| line.width() < 0.6 * block.last_column.width();
    let is_sign = |line: &Line| line.text.chars().count() <= 3;
    is_narrow(last)
        && is_narrow(line)
        && drop.abs() < 2.6
        && (drop < 0.8 || is_sign(last) && is_sign(line))
}

/// Whether a line starts an item, a note or a caption, and has not just a number that fell there.
fn starts_anew(block: &Block, line: &Line, is_full: bool) -> bool {
    let last = block.last();
    let is_at_rest = !is_full || ends_sentence(&last.text);
    match list_marker(&line.text) {
        Some((Marker::Bullet, _)) => true,
        Some(_) if block.kind == Kind::Item => {
            line.left < block.first().left + 0.6 * line.size || is_at_rest && !is_full
        }
        Some(_) => is_at_rest,
        None => is_at_rest && (is_caption(&line.text) || is_note(&line.text)),
    }
}

/// Whether the block's last line ended for want of room for the first word of `next`.
pub fn is_full(block: &Block, next: &Line) -> bool {
    let (last, column) = (block.last(), block.last_column);
    let word = next
        .text
        .chars()
        .take_while(|&c| !c.is_whitespace() && !is_unspaced(c));
    let word_width = next.width() * word.count() as f32 / next.text.chars().count() as f32;
    let room = if last.text.starts_with(is_right_to_left) {
        last.left - column.left
    } else if block.lines.len() == 1
        && last.width() < 0.6 * column.width()
        && !next.text.starts_with(char::is_lowercase)
    {
        column.right - last.right
    } else {
        // An abstract or a quotation is narrower than its column.
        let next_right = if next.y > last.y && next.overlaps_horizontally(last) {
            next.right
        } else {
            column.right
        };
        block.right.max(next_right).min(column.right) - last.right
    };
    room < 1.2 * word_width + 1.5 * last.size
}

fn has_cells(line: &Line) -> bool {
    let text = list_marker(&line.text).map_or(&*line.text, |(_, rest)| rest);
    text.contains('\t')
}

fn is_centred(a: &Line, b: &Line) -> bool {
    ((a.left + a.right) - (b.left + b.right)).abs() < a.size
}

/// Whether text ends with a hyphen after a letter.
pub fn is_broken_word(text: &str) -> bool {
    text.strip_suffix(['-', '‐', SOFT_HYPHEN])
        .is_some_and(|word| word.ends_with(char::is_alphabetic))
}

//! Passes runs of text to the writer, with emphasis only where Markdown will read it as such.

use crawlhost_markdown::{Gap, Span, Writer, escape};

use crate::document::{Document, Style, Text};

/// Headings and headers are bold anyway.
#[derive(Clone, Copy, PartialEq)]
pub enum Bold {
    Kept,
    Dropped,
}

/// Runs overlap freely and Markdown's spans do not, so each piece has just one of these.
#[derive(Clone, Copy, PartialEq)]
enum Markup {
    None,
    Delimited(&'static str),
    Code,
    /// The mark of the note with this index.
    Note(usize),
}

struct Piece {
    text: String,
    markup: Markup,
    link: Option<u32>,
}

pub fn write(document: &Document, text: &Text, bold: Bold, writer: &mut Writer) {
    let pieces = pieces(document, text, bold);
    let mut open_link = None;
    let mut follows_space = true;
    let mut follows_asterisk = false;
    for (index, piece) in pieces.iter().enumerate() {
        if writer.is_full() {
            return;
        }
        if piece.link != open_link {
            writer.close_link();
            if let Some(link) = piece.link {
                let url = &document.links()[link as usize].url;
                writer.open_span(Span::Link(escape::url(url)));
            }
            open_link = piece.link;
            follows_asterisk = false;
        }
        let touches_asterisk = std::mem::take(&mut follows_asterisk);
        let is_spaced = |piece: &Piece| !matches!(piece.markup, Markup::Note(_));
        match piece.markup {
            Markup::None => write_lines(&piece.text, writer),
            Markup::Note(index) => writer.footnote_mark(&(index + 1).to_string()),
            Markup::Code => {
                let [before, code, after] = split(&piece.text, [true; 2]);
                write_lines(before, writer);
                writer.inline_code(code);
                write_lines(after, writer);
            }
            Markup::Delimited(delimiter) => {
                let precedes_space = pieces.get(index + 1).is_none_or(|next| {
                    is_spaced(next) && next.text.starts_with(char::is_whitespace)
                });
                let [before, core, after] = split(&piece.text, [follows_space, precedes_space]);
                let is_asterisk = delimiter.starts_with('*');
                // Delimiters that touch would be read as one, so then the emphasis is dropped.
                if core.is_empty() || (is_asterisk && touches_asterisk && before.is_empty()) {
                    write_lines(&piece.text, writer);
                } else {
                    write_lines(before, writer);
                    writer.open_span(Span::Style(delimiter));
                    write_lines(core, writer);
                    writer.close_style();
                    write_lines(after, writer);
                    follows_asterisk = is_asterisk && after.is_empty();
                }
            }
        }
        follows_space = is_spaced(piece) && piece.text.ends_with(char::is_whitespace);
    }
    writer.close_link();
}

fn pieces(document: &Document, text: &Text, bold: Bold) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    for run in text.runs() {
        let note = document.note_of(run);
        let markup = note.map_or_else(|| markup(run.style, bold), Markup::Note);
        let link = run.style.link.filter(|_| note.is_none());
        let text = run.shown();
        match pieces.last_mut() {
            Some(last) if note.is_none() && (last.markup, last.link) == (markup, link) => {
                last.text.push_str(&text);
            }
            _ if text.is_empty() && note.is_none() => {}
            _ => pieces.push(Piece {
                text: text.into_owned(),
                markup,
                link,
            }),
        }
    }
    pieces
}

fn markup(style: Style, bold: Bold) -> Markup {
    match (style.bold && bold == Bold::Kept, style.italic) {
        // Only this changes what the text says.
        _ if style.struck => Markup::Delimited("~~"),
        _ if style.code => Markup::Code,
        (true, true) => Markup::Delimited("***"),
        (true, false) => Markup::Delimited("**"),
        (false, true) => Markup::Delimited("*"),
        (false, false) => Markup::None,
    }
}

/// Splits off the ends of a text that must stay outside its delimiters. A delimiter can have
/// punctuation on its inner side only if it has a space on its outer side.
fn split(text: &str, [follows_space, precedes_space]: [bool; 2]) -> [&str; 3] {
    let is_mark = |c: char| !c.is_alphanumeric() && !c.is_whitespace();
    let mut rest = text;
    if !follows_space {
        rest = rest.trim_start_matches(is_mark);
    }
    rest = rest.trim_start();
    let mut core = rest;
    if !precedes_space {
        core = core.trim_end_matches(is_mark);
    }
    core = core.trim_end();
    [&text[..text.len() - rest.len()], core, &rest[core.len()..]]
}

fn write_lines(text: &str, writer: &mut Writer) {
    for (index, line) in text.split('\n').enumerate() {
        if index > 0 {
            writer.gap(Gap::LineBreak);
        }
        writer.words(line);
    }
}

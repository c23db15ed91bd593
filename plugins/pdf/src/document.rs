//! The steps from a PDF's pages to its content.

use crate::bookmarks::Bookmark;
use crate::glyphs::Page;
use crate::render::{Content, render};
use crate::typography::{Typography, body_size};
use crate::{blocks, continuations, furniture, headings, layout, line_numbers, outline};

pub struct Document {
    pub content: Content,
    /// The running heads, feet, page numbers and line numbers, a line each.
    pub furniture: String,
}

pub fn assemble(mut pages: Vec<Page>, bookmarks: Vec<Bookmark>) -> Document {
    let size = body_size(pages.iter().flat_map(|page| &page.pieces));
    let mut furniture: Vec<_> = pages
        .iter_mut()
        .flat_map(|page| line_numbers::remove(&mut page.pieces, size))
        .collect();
    furniture.extend(furniture::remove(&mut pages, size));
    let columns = layout::columns(pages);
    let typography = Typography::of(&columns, size);
    let titles = outline::titles(&columns, bookmarks, &typography);
    let mut blocks = (columns.iter().zip(&titles))
        .flat_map(|(column, titles)| blocks::of(column, titles, &typography))
        .collect();
    headings::mark(&mut blocks, &typography);
    Document {
        content: render(&continuations::join(blocks)),
        furniture: furniture
            .iter()
            .flat_map(|line| [&line.text, "\n"])
            .collect(),
    }
}

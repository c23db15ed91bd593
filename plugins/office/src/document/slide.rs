//! A slide of a presentation.

use super::{Blocks, Document, Role, Text};

#[derive(Default)]
pub struct Slide {
    pub title: Text,
    pub body: Blocks,
    /// The speaker's notes.
    pub notes: Blocks,
}

impl Blocks {
    /// Adds a slide. One without a title is named by its number.
    pub fn push_slide(&mut self, document: &mut Document, number: usize, slide: Slide) {
        let Slide {
            mut title,
            body,
            notes,
        } = slide;
        if title.is_blank() {
            if body.is_empty() && notes.is_empty() {
                return;
            }
            title = document.plain_text(&format!("Slide {number}"));
        } else if self.is_empty() {
            // A presentation's own title is mostly that of its template.
            document.properties.title = Some(title.to_line());
        }
        self.push_paragraph(Role::Heading(2), title);
        self.append(body);
        self.push_quote(document, notes);
    }
}

//! Reads the slides of a presentation, each with its title first and its notes last.

use super::body::Reader;
use crate::document::{Blocks, Slide};
use crate::xml::Node;

impl Reader<'_> {
    pub fn slides(&mut self, presentation: Node) -> Blocks {
        let mut blocks = Blocks::default();
        for (page, number) in presentation.children_named("page").zip(1..) {
            if !self.styles.hides(page) {
                let slide = self.slide(page);
                blocks.push_slide(self.document, number, slide);
            }
        }
        blocks
    }

    fn slide(&mut self, page: Node) -> Slide {
        let mut slide = Slide::default();
        for shape in page.children() {
            match shape.attribute("class").as_deref() {
                Some("title") => slide.title.append(self.blocks(shape).flatten(), " "),
                Some("date-time" | "footer" | "header" | "page-number") => {}
                _ if shape.name() == "notes" => slide.notes = self.slide(shape).body,
                _ => self.read_block(shape, &mut slide.body),
            }
        }
        slide
    }
}

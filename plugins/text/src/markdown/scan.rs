//! Finds what a crawl needs in Markdown: the words, the title and the links.
//!
//! The words are those that the `html` plugin finds in the rendered page. That is why a block of
//! code is one line, as a `<pre>` is there.

use crawlhost_markdown::Words;
use crawlhost_sdk::{Kind, Output};
use pulldown_cmark::{Event, LinkType, Tag, TagEnd};

use super::is_block_edge;

/// One more than the host takes, so that it reports that some were left out.
const MAX_LINKS: usize = 100_001;
const MAX_HREF_BYTES: usize = 8_192;
const MAX_LINK_TEXT_BYTES: usize = 256;
const MAX_TITLE_BYTES: usize = 2_048;

struct OpenLink {
    href: String,
    /// Where its text starts in the words.
    start: usize,
    /// The description of an image in it, which stands in for text that it lacks.
    image_text: String,
}

#[derive(Default)]
pub struct Scan {
    words: Words,
    title: String,
    /// Where the open heading starts in the words.
    heading_start: Option<usize>,
    link: Option<OpenLink>,
    link_count: usize,
    /// How many images are open. Only the outermost is shown, and the rest is its description.
    image_depth: usize,
    image_href: String,
    image_text: Words,
}

impl Scan {
    pub fn visit(&mut self, event: &Event, out: &mut Output) {
        if self.image_depth > 0 {
            return self.visit_in_image(event, out);
        }
        match event {
            Event::Text(text) | Event::Code(text) | Event::FootnoteReference(text) => {
                self.words.push(text);
            }
            Event::SoftBreak => self.words.end_word(),
            Event::HardBreak => self.words.end_line(),
            Event::Start(Tag::Link {
                link_type,
                dest_url,
                ..
            }) if *link_type != LinkType::Email => {
                self.close_link(out);
                self.link = Some(OpenLink {
                    href: dest_url.as_ref().into(),
                    start: self.words.position(),
                    image_text: String::new(),
                });
            }
            Event::End(TagEnd::Link) => self.close_link(out),
            Event::Start(Tag::Image { dest_url, .. }) => {
                self.words.end_word();
                self.image_depth = 1;
                self.image_href = dest_url.as_ref().into();
            }
            _ if is_block_edge(event) => {
                self.close_link(out);
                self.close_heading();
                self.words.end_line();
                if matches!(event, Event::Start(Tag::Heading { .. })) && self.title.is_empty() {
                    self.heading_start = Some(self.words.position());
                }
            }
            _ => {}
        }
    }

    /// Sets the words and the title. A title from the front matter beats the first heading.
    pub fn finish(self, declared_title: Option<&str>, out: &mut Output) {
        out.set_words(self.words.text());
        let title = declared_title.unwrap_or(&self.title);
        out.set_title(&one_line(title, MAX_TITLE_BYTES));
    }

    fn visit_in_image(&mut self, event: &Event, out: &mut Output) {
        match event {
            Event::Text(text) | Event::Code(text) => self.image_text.push(text),
            Event::SoftBreak | Event::HardBreak => self.image_text.end_word(),
            Event::Start(Tag::Image { .. }) => self.image_depth += 1,
            Event::End(TagEnd::Image) => self.image_depth -= 1,
            _ => {}
        }
        if self.image_depth > 0 {
            return;
        }
        let text = one_line(
            std::mem::take(&mut self.image_text).text(),
            MAX_LINK_TEXT_BYTES,
        );
        let href = std::mem::take(&mut self.image_href);
        if out.wants_links(Kind::Asset) && self.admit(&href) {
            out.add_link(Kind::Asset, &href)
                .text(&text)
                .attribute("as", "image");
        }
        if let Some(link) = &mut self.link
            && link.image_text.is_empty()
        {
            link.image_text = text;
        }
    }

    fn close_link(&mut self, out: &mut Output) {
        if let Some(link) = self.link.take()
            && self.admit(&link.href)
        {
            let text = match self.words.since(link.start) {
                "" => link.image_text,
                text => one_line(text, MAX_LINK_TEXT_BYTES),
            };
            out.add_link(Kind::Page, &link.href).text(&text);
        }
    }

    fn close_heading(&mut self) {
        if let Some(start) = self.heading_start.take() {
            self.title = self.words.since(start).into();
        }
    }

    /// Counts a link, unless it leads to nothing else that could be fetched, or is one too many.
    fn admit(&mut self, href: &str) -> bool {
        let scheme = href.split_once(':').map_or("", |(scheme, _)| scheme.trim());
        let is_inline = ["data", "javascript"]
            .iter()
            .any(|inline| scheme.eq_ignore_ascii_case(inline));
        let is_admitted = (1..=MAX_HREF_BYTES).contains(&href.len())
            && !href.starts_with('#')
            && !is_inline
            && self.link_count < MAX_LINKS;
        self.link_count += usize::from(is_admitted);
        is_admitted
    }
}

fn one_line(words: &str, limit: usize) -> String {
    let kept = &words[..words.floor_char_boundary(limit)];
    kept.trim_ascii_end().replace('\n', " ")
}

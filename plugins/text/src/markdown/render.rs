//! Passes the events of a Markdown file to the writer, with their links made absolute.

use crawlhost_markdown::{Content, Gap, MAX_MARKDOWN_BYTES, Span, Words, Writer, escape};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Tag, TagEnd};

/// The greatest number that CommonMark allows a list item.
const MAX_ITEM_NUMBER: u64 = 999_999_999;

struct List {
    /// The number of the next item, if the list is ordered.
    number: Option<u64>,
    /// Whether any item has been written. An empty one is not.
    has_items: bool,
}

struct Image {
    url: Option<String>,
    description: Words,
    /// How many images are open within its description.
    inner_images: usize,
}

struct CodeBlock {
    language: String,
    code: String,
}

#[derive(Default)]
pub struct Renderer<'a> {
    base: &'a str,
    writer: Writer,
    lists: Vec<List>,
    image: Option<Image>,
    code_block: Option<CodeBlock>,
    /// The line that goes under the open table's header.
    underline: String,
    /// Whether the last event started a footnote.
    starts_footnote: bool,
    /// The length of all resolved URLs. It is limited too, since a link without words costs time
    /// but adds no Markdown.
    url_bytes: usize,
}

impl<'a> Renderer<'a> {
    pub fn new(base: &'a str) -> Self {
        Self {
            base,
            ..Self::default()
        }
    }

    /// Returns `None` if the content is empty or too large. A title from the front matter heads the
    /// Markdown, unless that has a headline of its own.
    pub fn finish(self, title: Option<&str>) -> Option<Content> {
        if self.is_full() {
            return None;
        }
        let mut content = self.writer.finish();
        if let Some(title) = title
            && !content.markdown.starts_with("# ")
        {
            let mut headline = Writer::default();
            headline.open_heading(1);
            headline.words(title);
            let gap = if content.markdown.is_empty() {
                ""
            } else {
                "\n"
            };
            content.markdown = headline.finish().markdown + gap + &content.markdown;
        }
        (!content.markdown.is_empty()).then_some(content)
    }

    fn is_full(&self) -> bool {
        self.writer.is_full() || self.url_bytes > MAX_MARKDOWN_BYTES
    }

    pub fn visit(&mut self, event: &Event) {
        if self.is_full() {
            return;
        }
        if self.image.is_some() {
            return self.visit_in_image(event);
        }
        let starts_footnote = std::mem::take(&mut self.starts_footnote);
        match event {
            Event::Start(Tag::Paragraph) if starts_footnote => self.writer.join_footnote(),
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(*tag),
            Event::Text(text) => match &mut self.code_block {
                Some(block) => block.code.push_str(text),
                None => self.writer.words(text),
            },
            Event::Code(code) => self.writer.inline_code(code),
            Event::FootnoteReference(number) => self.writer.footnote_mark(number),
            Event::SoftBreak => self.writer.gap(Gap::Space),
            Event::HardBreak => self.writer.gap(Gap::LineBreak),
            Event::Rule => self.writer.rule(),
            _ => {}
        }
    }

    fn visit_in_image(&mut self, event: &Event) {
        let Some(image) = &mut self.image else { return };
        match event {
            Event::Text(text) | Event::Code(text) => image.description.push(text),
            Event::SoftBreak | Event::HardBreak => image.description.end_word(),
            Event::Start(Tag::Image { .. }) => image.inner_images += 1,
            Event::End(TagEnd::Image) if image.inner_images > 0 => image.inner_images -= 1,
            Event::End(TagEnd::Image) => {
                match &image.url {
                    Some(url) => self.writer.image(image.description.text(), url),
                    None => self.writer.words(image.description.text()),
                }
                self.image = None;
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: &Tag) {
        match tag {
            Tag::Heading { level, .. } => self.writer.open_heading(*level as usize),
            Tag::BlockQuote(_) => {
                self.writer.end_block();
                self.writer.indent("> ".into());
            }
            Tag::CodeBlock(kind) => {
                self.code_block = Some(CodeBlock {
                    language: language(kind).into(),
                    code: String::new(),
                });
            }
            Tag::List(number) => self.lists.push(List {
                number: *number,
                has_items: false,
            }),
            Tag::Item => self.start_item(),
            Tag::FootnoteDefinition(number) => {
                self.writer.open_footnote(number);
                self.starts_footnote = true;
            }
            Tag::Table(alignments) => {
                self.underline = alignments.iter().map(underline).collect();
                self.writer.end_block();
            }
            Tag::TableHead | Tag::TableRow => self.writer.open_row(),
            Tag::TableCell => self.writer.gap(Gap::Space),
            Tag::Emphasis => self.writer.open_span(Span::Style("*")),
            Tag::Strong => self.writer.open_span(Span::Style("**")),
            Tag::Strikethrough => self.writer.open_span(Span::Style("~~")),
            Tag::Link {
                link_type,
                dest_url,
                ..
            } => {
                let is_email = *link_type == LinkType::Email;
                let scheme = if is_email { "mailto:" } else { "" };
                self.writer.close_link();
                if let Some(url) = self.resolve(&[scheme, dest_url].concat()) {
                    self.writer.open_span(Span::Link(url));
                }
            }
            Tag::Image { dest_url, .. } => {
                self.image = Some(Image {
                    url: self.resolve(dest_url),
                    description: Words::default(),
                    inner_images: 0,
                });
            }
            _ => self.writer.end_block(),
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::BlockQuote(_) | TagEnd::FootnoteDefinition => {
                self.writer.outdent();
            }
            TagEnd::CodeBlock => {
                if let Some(block) = self.code_block.take() {
                    self.writer.code_block(&block.code, &block.language);
                }
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.writer.end_block();
            }
            TagEnd::Item => {
                let was_written = self.writer.outdent();
                if let Some(list) = self.lists.last_mut() {
                    list.has_items |= was_written;
                }
            }
            TagEnd::TableHead => self.writer.close_row(Some(&self.underline)),
            TagEnd::TableRow => self.writer.close_row(None),
            TagEnd::TableCell => self.writer.close_cell(),
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough => self.writer.close_style(),
            TagEnd::Link => self.writer.close_link(),
            _ => self.writer.end_block(),
        }
    }

    fn start_item(&mut self) {
        let Some(list) = self.lists.last_mut() else {
            return;
        };
        // Only these markers can interrupt a paragraph. Any other needs a blank line before it.
        let can_interrupt = matches!(list.number, None | Some(1));
        let marker = match &mut list.number {
            Some(next) => {
                let number = MAX_ITEM_NUMBER.min(*next);
                *next += 1;
                format!("{number}. ")
            }
            None => "- ".into(),
        };
        self.writer.open_item(marker, list.has_items, can_interrupt);
    }

    /// Makes `href` absolute, and escapes it. Returns `None` for a scheme that may run or embed
    /// something, such as `javascript:` or `data:`.
    fn resolve(&mut self, href: &str) -> Option<String> {
        let url = crawlhost_href::absolute(self.base, href);
        self.url_bytes += self.base.len() + href.len();
        let scheme = url.split(':').next()?;
        matches!(scheme, "http" | "https" | "ftp" | "mailto" | "tel").then(|| escape::url(&url))
    }
}

/// Returns the name that a code block's info string starts with.
fn language<'a>(kind: &'a CodeBlockKind) -> &'a str {
    let CodeBlockKind::Fenced(info) = kind else {
        return "";
    };
    let ends_name = |c: char| !c.is_ascii_alphanumeric() && !"+#-_.".contains(c);
    info.split(ends_name).next().unwrap_or_default()
}

fn underline(alignment: &Alignment) -> &'static str {
    match alignment {
        Alignment::None => " --- |",
        Alignment::Left => " :-- |",
        Alignment::Center => " :-: |",
        Alignment::Right => " --: |",
    }
}

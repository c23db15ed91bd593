//! Reads Markdown: CommonMark with tables, footnotes, strikethrough and YAML front matter.
//!
//! The file is parsed once. `raw_html` replaces any HTML in it with what that shows. `scan` takes
//! the words, title and links from the events, and for an export `render` passes them to the writer.
//! The Markdown is written anew, so that nothing is in it that the writer did not choose to put
//! there.

mod cost;
mod footnotes;
mod front_matter;
mod raw_html;
mod render;
mod scan;

pub use cost::is_affordable;
use crawlhost_sdk::Output;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use self::raw_html::RawHtml;
use self::render::Renderer;
use self::scan::Scan;

pub const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_STRIKETHROUGH);

pub fn handle(source: &str, url: &str, out: &mut Output) {
    let (title, body) = front_matter::split(source);
    let mut scan = Scan::default();
    let mut renderer = out.wants_content().then(|| Renderer::new(url));
    read(body, &mut |event| {
        scan.visit(&event, out);
        if let Some(renderer) = &mut renderer {
            renderer.visit(&event);
        }
    });
    scan.finish(title.as_deref(), out);
    // If no content is set, the host falls back on the words.
    if let Some(content) = renderer.and_then(|renderer| renderer.finish(title.as_deref())) {
        out.set_content(&content.text, Some(&content.markdown));
    }
}

/// Calls `visit` with each event. None is HTML, and footnotes are labelled with their numbers.
///
/// HTML need not be balanced, so a link, a heading or a paragraph may lack its start or its end.
fn read(body: &str, visit: &mut dyn FnMut(Event)) {
    let mut raw_html = RawHtml::default();
    let mut numbers = footnotes::Numbers::default();
    // A block of HTML comes a line at a time, but a tag may span lines.
    let mut html_block = String::new();
    for event in Parser::new_ext(body, OPTIONS) {
        match event {
            Event::Start(Tag::HtmlBlock) => visit(Event::Start(Tag::Paragraph)),
            Event::Html(line) => html_block.push_str(&line),
            Event::End(TagEnd::HtmlBlock) => {
                raw_html.read(&std::mem::take(&mut html_block), visit);
                raw_html.end_block();
                visit(Event::End(TagEnd::Paragraph));
            }
            Event::InlineHtml(tag) => raw_html.read(&tag, visit),
            Event::Text(_) | Event::Code(_) if raw_html.is_hiding() => {}
            Event::FootnoteReference(label) => visit(Event::FootnoteReference(numbers.of(&label))),
            Event::Start(Tag::FootnoteDefinition(label)) => {
                visit(Event::Start(Tag::FootnoteDefinition(numbers.of(&label))));
            }
            event => {
                if is_block_edge(&event) {
                    raw_html.end_block();
                }
                visit(event);
            }
        }
    }
}

fn is_block_edge(event: &Event) -> bool {
    let tag = match event {
        Event::Start(tag) => tag.to_end(),
        Event::End(tag) => *tag,
        _ => return matches!(event, Event::Rule),
    };
    !matches!(
        tag,
        TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image
    )
}

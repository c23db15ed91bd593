//! Decides whether a page goes to the browser, and whether one that did not go should have.

use crawlhost_model::link::{Link, LinkKind};
use crawlhost_model::page::{ContentSize, RenderCandidate};
use crawlhost_model::response::Response;

use super::parse::{ParseResult, Parser};
use super::render_rules::RenderMode;
use super::shell;

/// Measures a page's text, and counts its links other than assets.
pub fn content_size(result: &ParseResult) -> ContentSize {
    ContentSize {
        text: result.handled.output.words().len(),
        content_text: shell::content_text(&result.page.body),
        links: count_links(result),
    }
}

/// Returns the page as the browser needs it, if it should be rendered.
pub fn candidate(link: &Link, result: &ParseResult, mode: RenderMode) -> Option<RenderCandidate> {
    if mode == RenderMode::Off || !is_renderable(result) {
        return None;
    }
    let page = &result.page;
    let (is_forced, may_be_short, template) = if mode == RenderMode::Always {
        (true, false, 0)
    } else {
        let text = result.handled.output.words().len();
        let found = shell::suspect(&page.body, text, count_links(result));
        let found = found.filter(|_| !redirects(result))?;
        // A revisit must not put an empty shell in the place of a rendered page.
        let is_forced = found.is_shell && link.previous.is_some();
        (is_forced, found.may_be_short, found.template)
    };
    Some(RenderCandidate {
        body: page.body.clone(),
        content_type: format!("{}; charset={}", page.mime, page.encoding().name()),
        plain: content_size(result),
        is_forced,
        may_be_short,
        template,
    })
}

impl Parser {
    /// Returns whether a response is a shell that was not rendered, and so lacks its content. It
    /// must have been parsed for its links or its content.
    pub fn needs_browser(&self, link: &Link, response: &Response, result: &ParseResult) -> bool {
        link.kind.is_page()
            && response.rendering.is_none()
            && is_renderable(result)
            && result.handled.handler.is_some()
            && shell::is_shell(&result.page.body, result.handled.output.words().len())
            && !redirects(result)
            && !self.config.render.rules_out(link)
    }
}

fn is_renderable(result: &ParseResult) -> bool {
    let page = &result.page;
    let is_html = matches!(page.mime.as_str(), "text/html" | "application/xhtml+xml");
    is_html && page.status == 200 && result.incomplete.is_none()
}

fn count_links(result: &ParseResult) -> usize {
    let links = result.handled.output.links.iter();
    links.filter(|(kind, _)| *kind != LinkKind::Asset).count()
}

fn redirects(result: &ParseResult) -> bool {
    let mut links = result.handled.output.links.iter();
    links.any(|(kind, _)| *kind == LinkKind::Redirect)
}

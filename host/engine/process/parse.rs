//! Decodes a response, and runs its handler and the analysers over it.

use std::sync::Arc;

use crawlhost_model::link::{Link, LinkKind};
use crawlhost_model::response::{Response, RouteLink};
use crawlhost_model::site::PageClass;
use crawlhost_model::web::{coding, headers, mime};
use crawlhost_plugin::{Evidence, HandlerResult, Invoker, Output, Page, Template, Wants};
use http::HeaderMap;

use super::content_config::ContentConfig;

/// Parses responses with plugins. Each thread needs its own.
pub struct Parser {
    pub invoker: Invoker,
    pub(super) config: ContentConfig,
}

/// A decoded response, with what the plugins extracted from it.
pub struct ParseResult {
    /// The page as the plugins saw it. Its MIME type is empty if neither the header nor a handler
    /// gave one.
    pub page: Arc<Page>,
    pub handled: HandlerResult,
    /// Whether the body had a content coding, such as gzip.
    pub was_coded: bool,
    /// Why the body is incomplete, if it is.
    pub incomplete: Option<String>,
    /// The links to hash routes that the browser found.
    pub routes: Vec<RouteLink>,
}

impl Parser {
    /// Creates a parser that has no plugins yet.
    pub fn new(config: ContentConfig) -> Self {
        Self {
            invoker: Invoker::default(),
            config,
        }
    }

    /// Parses a response. If the page was rendered, its DOM takes the place of its body.
    pub fn parse(&mut self, link: &Link, response: &Response, wants: Wants) -> ParseResult {
        self.parse_with_template(link, response, wants, None)
    }

    /// Like [`Self::parse`], and tells the handler what recurs on the page's site.
    pub fn parse_with_template(
        &mut self,
        link: &Link,
        response: &Response,
        wants: Wants,
        template: Option<Arc<Template>>,
    ) -> ParseResult {
        let max_size = self.config.max_size_of(link.kind);
        let mut decoded = coding::decode(&response.headers, response.body.clone(), max_size);
        let mut declared = mime::content_type(&response.headers);
        let mut page_headers = response.headers.clone();
        let mut routes = Vec::new();
        if let Some(rendering) = &response.rendering {
            routes.clone_from(&rendering.routes);
            decoded.body = rendering.dom.clone();
            declared = mime::ContentType {
                mime: Some("text/html".into()),
                charset: Some("utf-8".into()),
            };
            // A navigation by script is passed on as a Refresh header.
            if let Some(url) = &rendering.moves_to
                && let Ok(refresh) = format!("0; url={url}").parse()
            {
                page_headers.insert(http::header::REFRESH, refresh);
            }
        }

        let has_body = !decoded.body.is_empty();
        let sniffed = if has_body && needs_sniffing(link.kind, declared.mime.as_deref()) {
            self.invoker.sniff(link.address(), &decoded.body, link.kind)
        } else {
            None
        };
        let page = Arc::new(Page {
            url: link.url_for_handlers().into(),
            data: link.request().map(|request| request.data),
            status: response.status,
            mime: sniffed.or(declared.mime).unwrap_or_default(),
            found_as: link.kind,
            agent: self.config.agent.clone(),
            headers: page_headers,
            body: decoded.body,
            charset: declared.charset,
            template,
            last_decoding: Default::default(),
        });

        let mut handled = if has_body {
            self.invoker.handle(&page, wants)
        } else {
            HandlerResult::default()
        };
        add_header_directives(&mut handled.output, &response.headers, &self.config.agent);
        let incomplete = match response.truncation {
            Some(truncation) => Some(truncation.explain().into()),
            None => decoded.problem,
        };
        ParseResult {
            page,
            handled,
            was_coded: decoded.was_coded,
            incomplete,
            routes,
        }
    }
}

impl ParseResult {
    /// Asks the classifiers what the page is.
    pub fn classify(&mut self, invoker: &mut Invoker, evidence: &Evidence) -> Option<PageClass> {
        invoker.classify(&self.page, &mut self.handled.output, evidence)
    }
}

/// Returns whether the declared MIME type is too unreliable to choose a handler by.
fn needs_sniffing(kind: LinkKind, declared: Option<&str>) -> bool {
    matches!(kind, LinkKind::Sitemap | LinkKind::Guess | LinkKind::Feed)
        || declared.is_none_or(mime::is_generic)
}

fn add_header_directives(output: &mut Output, response_headers: &HeaderMap, agent: &str) {
    for directive in headers::robots_directives(response_headers, agent) {
        output.add_directive(directive);
    }
    let reservations = response_headers.get_all("tdm-reservation");
    if reservations.iter().any(|value| value == "1") {
        output.add_directive("tdm-reservation");
    }
}

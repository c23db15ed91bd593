//! From a response to what its handler and the analysers make of it.

use std::sync::Arc;

use crawlhost_model::link::{Link, LinkKind};
use crawlhost_model::response::{Response, Truncation};
use crawlhost_model::web::{coding, headers, mime};
use crawlhost_plugin::{HandlerResult, Invoker, Page, Wants};

use super::ContentConfig;

pub struct Parser {
    pub caller: Invoker,
    pub appetite: ContentConfig,
}

pub struct ParseResult {
    /// Its type is empty if neither the header nor a handler gave one.
    pub page: Arc<Page>,
    pub handled: HandlerResult,
    pub was_coded: bool,
    /// Why the body is not whole.
    pub incomplete: Option<String>,
}

impl Parser {
    pub fn new(appetite: ContentConfig) -> Self {
        Self {
            caller: Invoker::default(),
            appetite,
        }
    }

    pub fn read(&mut self, link: &Link, response: &Response, wants: Wants) -> ParseResult {
        let mut decoded = coding::decode(
            &response.headers,
            response.body.clone(),
            self.appetite.max_size_of(link.kind),
        );
        let (mut labelled, mut page_headers) = (
            mime::content_type(&response.headers),
            response.headers.clone(),
        );
        if let Some(rendering) = &response.rendering {
            decoded.body = rendering.dom.clone();
            labelled = mime::ContentType {
                mime: Some("text/html".into()),
                charset: Some("utf-8".into()),
            };
            let refresh = rendering
                .moves_to
                .as_ref()
                .and_then(|url| format!("0; url={url}").parse().ok());
            refresh.map(|value| page_headers.insert(http::header::REFRESH, value));
        }
        let doubtful = matches!(
            link.kind,
            LinkKind::Sitemap | LinkKind::Probe | LinkKind::Feed
        ) || labelled.mime.as_deref().is_none_or(mime::is_generic);
        let has_body = !decoded.body.is_empty();
        let sniffed = (doubtful && has_body)
            .then(|| self.caller.sniff(&link.url, &decoded.body, link.kind))
            .flatten();
        let page = Arc::new(Page {
            url: link.url.clone(),
            status: response.status,
            mime: sniffed.or(labelled.mime).unwrap_or_default(),
            found_as: link.kind,
            agent: self.appetite.agent.clone(),
            headers: page_headers,
            body: decoded.body,
            charset: labelled.charset,
            last_decoding: Default::default(),
        });
        let mut handled = if has_body {
            self.caller.handle(&page, wants)
        } else {
            HandlerResult::default()
        };
        for directive in headers::robots_directives(&response.headers, &self.appetite.agent) {
            handled.output.add_directive(directive);
        }
        if response
            .headers
            .get_all("tdm-reservation")
            .iter()
            .any(|value| value == "1")
        {
            handled.output.add_directive("tdm-reservation");
        }
        let incomplete = response
            .truncation
            .map(Truncation::explain)
            .map(String::from)
            .or(decoded.problem);
        ParseResult {
            page,
            handled,
            was_coded: decoded.was_coded,
            incomplete,
        }
    }
}

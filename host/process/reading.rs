//! From a response to what its handler and the analysers make of it.

use std::sync::Arc;

use super::Appetite;
use crate::archive::{Cut, Response};
use crate::link::{Kind, Link};
use crate::plugin::{Caller, Handled, Page, Wants};
use crate::web::{coding, headers, mime};

pub struct Reader {
    pub caller: Caller,
    pub appetite: Appetite,
}

pub struct Reading {
    /// Its type is empty if neither the header nor a handler gave one.
    pub page: Arc<Page>,
    pub handled: Handled,
    pub was_coded: bool,
    /// Why the body is not whole.
    pub incomplete: Option<String>,
}

impl Reader {
    pub fn new(appetite: Appetite) -> Self {
        Self { caller: Caller::default(), appetite }
    }

    pub fn read(&mut self, link: &Link, response: &Response, wants: Wants) -> Reading {
        let mut decoded =
            coding::decode(&response.headers, response.body.clone(), self.appetite.max_size_of(link.kind));
        let (mut labelled, mut page_headers) = (mime::content_type(&response.headers), response.headers.clone());
        if let Some(rendering) = &response.rendering {
            decoded.body = rendering.dom.clone();
            labelled = mime::ContentType { mime: Some("text/html".into()), charset: Some("utf-8".into()) };
            let refresh = rendering.moves_to.as_ref().and_then(|url| format!("0; url={url}").parse().ok());
            refresh.map(|value| page_headers.insert(http::header::REFRESH, value));
        }
        let doubtful = matches!(link.kind, Kind::Sitemap | Kind::Probe | Kind::Feed)
            || labelled.mime.as_deref().is_none_or(mime::is_generic);
        let has_body = !decoded.body.is_empty();
        let sniffed = (doubtful && has_body).then(|| self.caller.sniff(&link.url, &decoded.body, link.kind)).flatten();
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
        let mut handled = if has_body { self.caller.handle(&page, wants) } else { Handled::default() };
        for directive in headers::robots_directives(&response.headers, &self.appetite.agent) {
            handled.output.add_directive(directive);
        }
        if response.headers.get_all("tdm-reservation").iter().any(|value| value == "1") {
            handled.output.add_directive("tdm-reservation");
        }
        let incomplete = response.cut.map(Cut::explain).map(String::from).or(decoded.problem);
        Reading { page, handled, was_coded: decoded.was_coded, incomplete }
    }
}

//! Has the `login` plugin read a response of a crawl that is signed in, and notices when another
//! crawl may have to be.

use std::sync::{Arc, LazyLock};

use crawlhost_model::link::Link;
use crawlhost_model::response::Response;
use crawlhost_model::session::Reading;
use crawlhost_model::web::{coding, headers, mime};
use crawlhost_plugin::Page;
use regex::bytes::Regex;

use super::parse::Parser;

/// The type under which the plugin gets every response, whatever the site calls it.
const MIME: &str = "application/x-crawlhost-login";

/// Whether a seed has redirected to a page with a password field. This only leads to a hint, so the
/// plugin is not loaded for it.
pub fn is_seeds_login_page(link: &Link, body: &[u8]) -> bool {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i-u)<input\s[^>]*?type\s*=\s*["']?password"#).expect("a valid pattern")
    });
    link.provenance.from_seed && link.provenance.hops > 0 && FIELD.is_match(body)
}

pub fn read(parser: &mut Parser, link: &Link, response: &Response) -> Reading {
    let max_size = parser.config.max_size_of(link.kind);
    let page = Arc::new(Page {
        url: link.address().into(),
        status: response.status,
        mime: MIME.into(),
        found_as: link.kind,
        agent: parser.config.agent.clone(),
        headers: response.headers.clone(),
        body: coding::decode(&response.headers, response.body.clone(), max_size).body,
        charset: mime::content_type(&response.headers).charset,
        data: None,
        template: None,
        last_decoding: Default::default(),
    });
    let handled = parser.invoker.handle_by("login", &page);
    let fields = serde_json::from_value::<Reading>(handled.output.fields.into());
    let problem = match (&handled.handler, &fields) {
        (None, _) => Some("the login plugin is not loaded"),
        (_, Err(_)) => Some("the login plugin gave fields of the wrong form"),
        _ => None,
    };
    Reading {
        status: response.status,
        location: response.location().map(headers::location),
        base: handled.output.base,
        error: handled.error.or(problem.map(Into::into)),
        ..fields.unwrap_or_default()
    }
}

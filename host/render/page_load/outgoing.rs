//! Turns a page's request into the link by which the crawl fetches it.

use crawlhost_model::link::{Link, LinkKind, Note, PluginRequest, UrlParts};

use crate::events::PausedRequest;
use crate::messages::ResourceType;

/// The headers that the browser adds by itself. The crawl has its own, or none.
const BROWSER_HEADERS: [&str; 4] = ["accept-language", "origin", "priority", "referer"];
/// The archive needs whole replies, and is the page's only cache.
const CACHE_HEADERS: [&str; 5] = [
    "cache-control",
    "if-modified-since",
    "if-none-match",
    "pragma",
    "range",
];
/// These differ in every call, so with them no two pages would share a reply.
const TRACING_HEADERS: [&str; 5] = [
    "baggage",
    "newrelic",
    "sentry-trace",
    "traceparent",
    "tracestate",
];

/// Returns the request's `Origin` if that is another than the URL's own. A browser also sends one
/// for a POST, a module or a font from the page's own origin.
pub fn foreign_origin<'a>(request: &'a PausedRequest, url: &str) -> Option<&'a str> {
    let origin = request.header("origin")?;
    (origin != UrlParts::of(url).origin).then_some(origin)
}

/// A GET is the crawl's plain one, which is shared with links to the URL, unless the page's script
/// has set a header that may change the reply.
pub fn get(request: &PausedRequest, url: &str) -> Result<Link, String> {
    let is_call = matches!(
        request.resource_type,
        ResourceType::Xhr | ResourceType::Fetch
    );
    let has_own_headers = request.header("authorization").is_some()
        || script_headers(request).any(|(name, value)| name != "accept" || !value.contains("*/*"));
    if is_call && has_own_headers {
        return with_headers(request, url, &[]);
    }
    let mut link = Link::new(url.into(), LinkKind::Subresource);
    if let Some(origin) = foreign_origin(request, url) {
        link.add_note(Note::Origin, origin);
    }
    Ok(link)
}

/// Keeps the headers that the page's script has set, since they often hold the API's public key.
pub fn with_headers(request: &PausedRequest, url: &str, body: &[u8]) -> Result<Link, String> {
    let sent = PluginRequest {
        method: request.method.clone(),
        headers: script_headers(request).cloned().collect(),
        body: body.into(),
        data: String::new(),
    };
    let mut link = Link::new(url.into(), LinkKind::Subresource);
    link.set_request(&sent.checked()?);
    for (note, name) in [
        (Note::Origin, "origin"),
        (Note::Authorization, "authorization"),
    ] {
        if let Some(value) = request.header(name) {
            link.add_note(note, value);
        }
    }
    Ok(link)
}

/// The headers that the page's script has set, and that may be both sent and stored.
fn script_headers(request: &PausedRequest) -> impl Iterator<Item = &(String, String)> {
    request.headers.iter().filter(|(name, value)| {
        let left_out = [&BROWSER_HEADERS[..], &CACHE_HEADERS, &TRACING_HEADERS];
        !left_out.iter().any(|names| names.contains(&name.as_str()))
            && !name.starts_with("sec-")
            && PluginRequest::may_have_header(name, value)
    })
}

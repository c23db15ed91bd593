//! Turns a page's request into the link by which the crawl fetches it.

use crawlhost_model::link::{Link, LinkKind, Note, PluginRequest, UrlParts};

use crate::events::PausedRequest;

/// The headers that the browser adds by itself. The crawl has its own, or none.
const BROWSER_HEADERS: [&str; 4] = ["accept-language", "origin", "priority", "referer"];

/// Returns the request's `Origin` if that is another than the URL's own. A browser also sends one
/// for a POST, a module or a font from the page's own origin.
pub fn foreign_origin<'a>(request: &'a PausedRequest, url: &str) -> Option<&'a str> {
    let origin = request.header("origin")?;
    (origin != UrlParts::of(url).origin).then_some(origin)
}

/// A GET is sent with the crawl's own headers alone, so that every page can share the response.
pub fn get(request: &PausedRequest, url: &str) -> Link {
    let mut link = Link::new(url.into(), LinkKind::Subresource);
    if let Some(origin) = foreign_origin(request, url) {
        link.add_note(Note::Origin, origin);
    }
    link
}

/// A read by POST keeps the headers that the page's script has set, since they often hold the
/// API's public key.
pub fn post(request: &PausedRequest, url: &str, body: &[u8]) -> Result<Link, String> {
    let is_from_script = |(name, value): &&(String, String)| {
        !BROWSER_HEADERS.contains(&name.as_str())
            && !name.starts_with("sec-")
            && PluginRequest::may_have_header(name, value)
    };
    let headers = request.headers.iter().filter(is_from_script);
    let sent = PluginRequest {
        method: request.method.clone(),
        headers: headers.cloned().collect(),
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

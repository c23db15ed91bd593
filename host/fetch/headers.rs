//! Builds a request's headers, and the copies of both heads that go to the archive.

use crawlhost_model::link::{Link, Note, PluginRequest, with_parents};
use crawlhost_model::request::PreparedRequest;
use crawlhost_model::response::NOT_STORED;
use crawlhost_model::web::coding;
use crawlhost_model::web::headers::{cookie_pairs, may_be_credential};
use http::header::{
    ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, COOKIE,
    IF_MODIFIED_SINCE, IF_NONE_MATCH, ORIGIN, REFERER, USER_AGENT,
};
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::config::ClientConfig;

const ACCEPT_PAGE: &str = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8";

/// Returns the headers to send with a request, apart from `Host` and those for a proxy.
pub fn request_headers(config: &ClientConfig, request: &PreparedRequest) -> HeaderMap {
    let link = &request.request.link;
    let accept = if link.kind.is_page() {
        ACCEPT_PAGE
    } else {
        "*/*"
    };

    let mut headers = HeaderMap::with_capacity(6);
    headers.insert(USER_AGENT, config.user_agent.clone());
    headers.insert(ACCEPT, HeaderValue::from_static(accept));
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static(coding::ACCEPTED));
    insert_if_valid(&mut headers, REFERER, link.referer_header());
    insert_if_valid(&mut headers, ORIGIN, link.note(Note::Origin));
    if let Some(previous) = &link.previous {
        insert_if_valid(&mut headers, IF_NONE_MATCH, previous.etag.as_deref());
        insert_if_valid(
            &mut headers,
            IF_MODIFIED_SINCE,
            previous.last_modified.as_deref(),
        );
    }

    if request.form.is_some() {
        let form_type = HeaderValue::from_static("application/x-www-form-urlencoded");
        headers.insert(CONTENT_TYPE, form_type);
    }

    // The user's headers follow, and so replace a plugin's.
    if let Some(asked) = link.request() {
        headers.extend(plugin_headers(&asked));
    }

    if let Some(Ok(mut value)) = link.note(Note::Authorization).map(HeaderValue::from_str) {
        value.set_sensitive(true);
        headers.insert(AUTHORIZATION, value);
    }

    if request.is_trusted {
        if !config.basic_auth.is_empty()
            && let Some(value) = config.basic_auth.get(link.parts().host)
        {
            headers.insert(AUTHORIZATION, value.clone());
        }
        headers.extend(config.headers.clone());
    }
    if !request.is_downgrade {
        // The host's own headers come last, so that they replace those of its parent domains.
        let domains: Vec<_> = with_parents(link.parts().host).collect();
        for domain in domains.into_iter().rev() {
            if let Some(domain_headers) = config.host_headers.get(domain) {
                headers.extend(domain_headers.clone());
            }
        }
    }
    if let Some(crawl_cookies) = &request.cookie
        && let Some(cookies) = merge_cookies(&headers, crawl_cookies)
    {
        headers.insert(COOKIE, cookies);
    }
    headers
}

fn plugin_headers(request: &PluginRequest) -> HeaderMap {
    let parse = |(name, value): &(String, String)| {
        Some((name.parse::<HeaderName>().ok()?, value.parse().ok()?))
    };
    let mut headers: HeaderMap = request.headers.iter().filter_map(parse).collect();
    // hyper would add this after the head is archived, and not at all for an empty body.
    if request.method != "GET" {
        headers.insert(CONTENT_LENGTH, request.body.len().into());
    }
    headers
}

fn insert_if_valid(headers: &mut HeaderMap, name: HeaderName, value: Option<&str>) {
    if let Some(value) = value
        && let Ok(value) = value.parse()
    {
        headers.insert(name, value);
    }
}

/// Builds a `Cookie` header: the user's cookies that the site has not renewed, then the crawl's.
fn merge_cookies(user_headers: &HeaderMap, crawl_cookies: &str) -> Option<HeaderValue> {
    let crawl_cookies: Vec<_> = cookie_pairs(crawl_cookies.as_bytes()).collect();
    let pairs: Vec<_> = user_headers
        .get_all(COOKIE)
        .into_iter()
        .flat_map(|value| cookie_pairs(value.as_bytes()))
        .filter(|(name, _)| crawl_cookies.iter().all(|(renewed, _)| renewed != name))
        .chain(crawl_cookies.iter().copied())
        .map(|(_, pair)| pair)
        .collect();
    let mut header = HeaderValue::from_bytes(&pairs.join(b"; ".as_slice())).ok()?;
    header.set_sensitive(true);
    Some(header)
}

/// Serialises a request's head for the archive, without the values of cookies and of the user's
/// own headers.
pub fn archived_request_head(link: &Link, headers: &HeaderMap) -> Vec<u8> {
    let parts = link.parts();
    let method = link.request().map(|request| request.method);
    let mut head = Vec::with_capacity(256 + parts.target.len());
    head.extend_from_slice(method.as_deref().unwrap_or("GET").as_bytes());
    head.push(b' ');
    head.extend_from_slice(parts.target.as_bytes());
    head.extend_from_slice(b" HTTP/1.1\r\nhost: ");
    head.extend_from_slice(parts.authority().as_bytes());
    head.extend_from_slice(b"\r\n");
    for (name, value) in headers {
        let value = if value.is_sensitive() {
            NOT_STORED
        } else {
            value.as_bytes()
        };
        head.extend_from_slice(name.as_str().as_bytes());
        head.extend_from_slice(b": ");
        head.extend_from_slice(value);
        head.extend_from_slice(b"\r\n");
    }
    head.extend_from_slice(b"\r\n");
    head
}

/// Copies a response's headers, and marks as sensitive those that may echo a secret of the request.
///
/// The originals are slices of the connection's read buffer, and would keep all of it alive.
pub fn copy_response_headers(headers: &HeaderMap, request_headers: &HeaderMap) -> HeaderMap {
    let copy = |(name, value): (&HeaderName, &HeaderValue)| {
        let mut value = HeaderValue::from_bytes(value.as_bytes()).ok()?;
        // Some sites repeat a token, or renew it, under the name that it was sent by.
        let was_secret = request_headers
            .get(name)
            .is_some_and(HeaderValue::is_sensitive);
        value.set_sensitive(was_secret && may_be_credential(name.as_str()));
        Some((name.clone(), value))
    };
    headers.iter().filter_map(copy).collect()
}

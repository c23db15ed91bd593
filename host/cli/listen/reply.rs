//! Makes responses, each with the headers that keep a crawled page's markup from running.

use crawlhost_serve::GUARD_HEADERS;
use http::{Response, StatusCode};

pub fn text(status: StatusCode, text: &str) -> Response<String> {
    reply(status, "text/plain; charset=utf-8", format!("{text}\n"))
}

pub fn json(value: &serde_json::Value) -> Response<String> {
    reply(StatusCode::OK, "application/json", value.to_string())
}

pub fn reply(status: StatusCode, mime: &'static str, body: String) -> Response<String> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    for (name, value) in GUARD_HEADERS.into_iter().chain([("content-type", mime)]) {
        response
            .headers_mut()
            .insert(name, http::HeaderValue::from_static(value));
    }
    response
}

//! Makes responses, each with the headers that keep a crawled page's markup from running.

use http::{Response, StatusCode};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub fn text(status: StatusCode, text: &str) -> Response<String> {
    reply(status, "text/plain; charset=utf-8", format!("{text}\n"))
}

pub fn json(value: &serde_json::Value) -> Response<String> {
    reply(StatusCode::OK, "application/json", value.to_string())
}

pub fn reply(status: StatusCode, mime: &'static str, body: String) -> Response<String> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    for (name, value) in [
        ("content-type", mime),
        ("content-security-policy", POLICY),
        ("x-content-type-options", "nosniff"),
        ("referrer-policy", "no-referrer"),
        ("cache-control", "no-store"),
    ] {
        response
            .headers_mut()
            .insert(name, http::HeaderValue::from_static(value));
    }
    response
}

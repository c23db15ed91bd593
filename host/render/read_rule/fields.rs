//! Reads the fields of a request, from its query or from its body.

use crawlhost_model::web::multipart;
use serde_json::{Deserializer, Map, Value};

/// The top-level fields of one call to an API.
pub type Fields = Map<String, Value>;

pub fn of_query(query: &str) -> Fields {
    url::form_urlencoded::parse(query.as_bytes())
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

/// Returns the fields of each call in a body. There is at least one, which has no fields if the
/// body cannot be read.
pub fn of_body(content_type: &str, body: &[u8]) -> Vec<Fields> {
    // Some clients send JSON under another type, to be spared a preflight.
    if let Some(calls) = of_json(body).filter(|calls| !calls.is_empty()) {
        return calls;
    }
    let text = String::from_utf8_lossy(body);
    let fields = if content_type.starts_with("application/graphql") {
        Fields::from_iter([("query".into(), text.into())])
    } else if let Some((_, boundary)) = content_type.split_once("boundary=") {
        of_multipart(&text, boundary.trim_matches('"'))
    } else if content_type.starts_with("application/x-www-form-urlencoded") {
        of_query(&text)
    } else {
        Fields::new()
    };
    vec![fields]
}

/// Reads an object, a list of objects, or an object on each line.
fn of_json(body: &[u8]) -> Option<Vec<Fields>> {
    let mut calls = Vec::new();
    for value in Deserializer::from_slice(body).into_iter() {
        match value.ok()? {
            Value::Array(items) => calls.extend(items.into_iter().map(fields_of)),
            other => calls.push(fields_of(other)),
        }
    }
    Some(calls)
}

fn fields_of(value: Value) -> Fields {
    match value {
        Value::Object(fields) => fields,
        _ => Fields::new(),
    }
}

fn of_multipart(body: &str, boundary: &str) -> Fields {
    let parts = multipart::fields(body, boundary).into_iter();
    parts
        .map(|(name, value)| (name.into(), value.trim_end().into()))
        .collect()
}

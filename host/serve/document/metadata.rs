//! A document's `metadata`, under the names that Firecrawl's clients read.

use crawlhost_engine::export::Row;
use crawlhost_model::response::Response;
use http::StatusCode;
use serde_json::{Map, Value};

/// The `<meta>` elements that also have a name of their own. Each has one value.
const ALIASES: [(&str, &str); 20] = [
    ("og:title", "ogTitle"),
    ("og:description", "ogDescription"),
    ("og:url", "ogUrl"),
    ("og:image", "ogImage"),
    ("og:audio", "ogAudio"),
    ("og:determiner", "ogDeterminer"),
    ("og:locale", "ogLocale"),
    ("og:site_name", "ogSiteName"),
    ("og:video", "ogVideo"),
    ("dcterms.created", "dcTermsCreated"),
    ("dc.date.created", "dcDateCreated"),
    ("dc.date", "dcDate"),
    ("dcterms.type", "dcTermsType"),
    ("dc.type", "dcType"),
    ("dcterms.audience", "dcTermsAudience"),
    ("dcterms.subject", "dcTermsSubject"),
    ("dc.subject", "dcSubject"),
    ("dc.description", "dcDescription"),
    ("article:tag", "articleTag"),
    ("article:section", "articleSection"),
];
/// The row's fields that are passed on, and their names in the metadata.
const FIELDS: [(&str, &str); 6] = [
    ("description", "description"),
    ("language", "language"),
    ("author", "author"),
    ("favicon", "favicon"),
    ("published", "publishedTime"),
    ("modified", "modifiedTime"),
];

pub fn of(row: &Row, response: &Response) -> Map<String, Value> {
    let mut metadata = Map::new();
    if let Some(Value::Object(elements)) = row.fields.get("meta") {
        add_meta_elements(elements, &mut metadata);
    }
    let mut set = |name: &str, value: Value| metadata.insert(name.into(), value);
    for (field, name) in FIELDS {
        if let Some(value) = row.fields.get(field) {
            set(name, value.clone());
        }
    }
    if let Some(title) = row.title.as_deref() {
        set("title", title.into());
    }
    set("url", row.url.clone().into());
    set("statusCode", response.status.into());
    if let Some(Ok(content_type)) = response
        .headers
        .get("content-type")
        .map(|value| value.to_str())
    {
        set("contentType", content_type.into());
    }
    if let Some(error) = error_of(row) {
        set("error", error.into());
    }
    metadata
}

/// Why what came is not the page.
fn error_of(row: &Row) -> Option<String> {
    match row.wall {
        Some(wall) => Some(wall.as_error()),
        None if row.is_success() => None,
        None => {
            let status = StatusCode::from_u16(row.status?).ok()?;
            Some(status.canonical_reason().unwrap_or(status.as_str()).into())
        }
    }
}

fn add_meta_elements(elements: &Map<String, Value>, metadata: &mut Map<String, Value>) {
    for (name, value) in elements.iter().filter(|(name, _)| !is_reserved(name)) {
        let value = match name.as_str() {
            "title" | "description" | "language" | "robots" | "favicon" => first_of(value),
            _ => value,
        };
        metadata.insert(name.clone(), value.clone());
    }
    for (name, alias) in ALIASES {
        if let Some(value) = elements.get(name) {
            metadata.insert(alias.into(), first_of(value).clone());
        }
    }
    if let Some(locales) = elements.get("og:locale:alternate") {
        let list = locales
            .as_array()
            .cloned()
            .unwrap_or_else(|| vec![locales.clone()]);
        metadata.insert("ogLocaleAlternate".into(), list.into());
    }
}

/// Whether a page could use this name to pass itself off as the server. Python's client reads
/// `status_code` as it does `statusCode`, and fails on a value of the wrong type.
fn is_reserved(name: &str) -> bool {
    const STARTS: [&str; 10] = [
        "source_",
        "status_",
        "scrape_",
        "content_type",
        "cache",
        "credits_",
        "proxy_",
        "concurrency_",
        "num_pages",
        "total_pages",
    ];
    ["error", "url"].contains(&name) || STARTS.iter().any(|start| name.starts_with(start))
}

fn first_of(value: &Value) -> &Value {
    value.get(0).unwrap_or(value)
}

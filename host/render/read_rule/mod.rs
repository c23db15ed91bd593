//! The rule for which of a page's requests are sent: only those that read.
//!
//! A GET reads, by the rules of HTTP. A POST may do anything, so it is refused unless something in
//! it shows that it reads, and nothing shows otherwise. A wrong refusal leaves a gap that the row
//! reports. A wrong acceptance could change somebody's site.

mod fields;
mod graphql;
#[cfg(test)]
mod tests;
mod words;

use std::fmt;

use crawlhost_model::link::UrlParts;
use regex::RegexSet;
use serde_json::Value;

use self::fields::Fields;
use self::graphql::Document;
use crate::events::PausedRequest;
use crate::messages::ResourceType;

/// The fields that say which operation of an API is meant.
const OPERATION_FIELDS: [&str; 9] = [
    "_method",
    "action",
    "cmd",
    "command",
    "do",
    "method",
    "op",
    "operation",
    "operationName",
];
/// The extensions of files, which no request changes.
const FILE_EXTENSIONS: [&str; 15] = [
    "avif", "css", "gif", "ico", "jpeg", "jpg", "js", "mjs", "mp4", "png", "svg", "ttf", "webp",
    "woff", "woff2",
];
/// A name with more words than this is the title of an article, and not an action.
const MAX_ACTION_WORDS: usize = 3;

/// Why a request is not sent.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    Form,
    Beacon,
    Method(String),
    Mutation,
    /// A GraphQL operation is given only by its hash, and its name does not show that it reads.
    OnlyAHash,
    /// A POST has this word, which is one for changing or reporting something.
    PostSays(String),
    /// The same for a GET that follows a press.
    GetSays(String),
    NotShownToRead,
    Other(String),
}

/// Whether a page is whole although a request failed for this reason, which is one of its notes:
/// the request only reported something, or the live page did not get it either.
pub fn is_harmless_failure(reason: &str) -> bool {
    let refusals = [Refusal::Form, Refusal::Beacon, Refusal::OnlyAHash];
    matches!(reason, "status 404" | "status 410")
        || refusals.iter().any(|refusal| refusal.to_string() == reason)
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const ADVICE: &str = "if it only reads, give --allow-post";
        match self {
            Self::Form => write!(f, "it submits a form"),
            Self::Beacon => write!(f, "it is a beacon"),
            Self::Method(method) => write!(f, "it is a {method} request, and a crawl only reads"),
            Self::Mutation => write!(f, "it is a GraphQL mutation or subscription"),
            Self::OnlyAHash => write!(
                f,
                "it is a POST with only the hash of a GraphQL operation, so the page was asked for its text"
            ),
            Self::PostSays(word) => write!(f, "it is a POST that says '{word}'; {ADVICE}"),
            Self::GetSays(word) => {
                write!(f, "it says '{word}', and came after a button was pressed")
            }
            Self::NotShownToRead => write!(f, "it is a POST that may change something; {ADVICE}"),
            Self::Other(reason) => f.write_str(reason),
        }
    }
}

/// Checks a GET. Some sites change things by GET all the same, so once a button has been pressed,
/// one that is named like a change is refused.
pub fn check_get(url: &str, is_after_press: bool) -> Result<(), Refusal> {
    let url = UrlParts::of(url);
    let in_url = fields::of_query(url.query.unwrap_or_default());
    if document_in(&in_url) == Some(Document::Writes) {
        return Err(Refusal::Mutation);
    }
    let is_file = url
        .extension()
        .is_some_and(|extension| FILE_EXTENSIONS.contains(&extension));
    if !is_after_press || is_file {
        return Ok(());
    }
    let name = Some(endpoint_name(&url)).filter(|name| words::of(name).len() <= MAX_ACTION_WORDS);
    let mut names = name.into_iter().chain(operation_names(&in_url));
    match names.find_map(words::changing_word) {
        Some(word) => Err(Refusal::GetSays(word)),
        None => Ok(()),
    }
}

/// Checks a request with any other method, and returns its body. `allowed` has the user's patterns
/// for URLs that only read.
pub fn check_post<'a>(
    request: &'a PausedRequest,
    url: &str,
    allowed: &RegexSet,
) -> Result<&'a [u8], Refusal> {
    let overrides = [
        "x-http-method",
        "x-http-method-override",
        "x-method-override",
    ];
    let stated_method = overrides.iter().find_map(|name| request.header(name));
    if let Some(method) = stated_method.filter(|method| !method.eq_ignore_ascii_case("GET")) {
        return Err(Refusal::Method(method.into()));
    }
    if !matches!(request.method.as_str(), "POST" | "QUERY") {
        return Err(Refusal::Method(request.method.clone()));
    }
    if !matches!(
        request.resource_type,
        ResourceType::Fetch | ResourceType::Xhr
    ) {
        return Err(Refusal::Beacon);
    }
    let Some(body) = &request.body else {
        let reason = "it is a POST with a file, or with over 32 KiB";
        return Err(Refusal::Other(reason.into()));
    };

    let parts = UrlParts::of(url);
    let in_url = fields::of_query(parts.query.unwrap_or_default());
    let calls = fields::of_body(request.header("content-type").unwrap_or_default(), body);
    let writes = |fields| document_in(fields) == Some(Document::Writes);
    if writes(&in_url) || calls.iter().any(writes) {
        return Err(Refusal::Mutation);
    }
    if request.method == "POST" && !allowed.is_match(url) {
        for call in &calls {
            check_call(&parts, &in_url, call)?;
        }
    }
    Ok(body)
}

/// Checks one call. A batch has several in one body.
fn check_call(url: &UrlParts, in_url: &Fields, in_body: &Fields) -> Result<(), Refusal> {
    let endpoint = endpoint_name(url);
    if document_in(in_body) == Some(Document::Reads) {
        return refuse_if_any_says_so([endpoint]);
    }

    let operations: Vec<_> = operation_names(in_url)
        .chain(operation_names(in_body))
        .collect();
    let names_a_read = operations.iter().copied().any(words::has_reading_word);
    let extensions = in_body.get("extensions");
    if extensions.is_some_and(|extensions| extensions.get("persistedQuery").is_some()) {
        let is_read = names_a_read && refuse_if_any_says_so(operations).is_ok();
        return is_read.then_some(()).ok_or(Refusal::OnlyAHash);
    }

    refuse_if_any_says_so(url.path.split('/').chain(operations))?;
    if let Some(field) = in_body.keys().find(|name| words::names_a_report(name)) {
        return Err(Refusal::PostSays(field.clone()));
    }
    let statement = in_body.get("query").or(in_body.get("sql"));
    if let Some(verb) = statement
        .and_then(Value::as_str)
        .and_then(words::sql_change)
    {
        return Err(Refusal::PostSays(verb));
    }
    if names_a_read || words::has_reading_word(endpoint) || words::asks_for_a_page(in_body.keys()) {
        Ok(())
    } else {
        Err(Refusal::NotShownToRead)
    }
}

fn refuse_if_any_says_so<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<(), Refusal> {
    let alarming_word = |name| words::changing_word(name).or_else(|| words::tracking_word(name));
    match names.into_iter().find_map(alarming_word) {
        Some(word) => Err(Refusal::PostSays(word)),
        None => Ok(()),
    }
}

fn document_in(fields: &Fields) -> Option<Document> {
    graphql::classify(fields.get("query")?.as_str()?)
}

fn operation_names(fields: &Fields) -> impl Iterator<Item = &str> {
    OPERATION_FIELDS
        .iter()
        .filter_map(|name| fields.get(*name)?.as_str())
}

/// Returns the last segment of the path that is not a number, a version or an ID.
fn endpoint_name<'a>(url: &UrlParts<'a>) -> &'a str {
    let is_name = |segment: &&str| {
        let digits = segment.bytes().filter(u8::is_ascii_digit).count();
        3 * digits < segment.len()
    };
    url.path.rsplit('/').find(is_name).unwrap_or_default()
}

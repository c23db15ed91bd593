//! Checks the key, and passes each call to its route.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crawlhost_util::format::clip;
use http::{Request, StatusCode};
use hyper::body::Incoming;
use serde_json::json;

use super::reply::{self, Reply};
use super::request::Call;
use super::services::Services;
use super::{dashboard, job_routes};
use crate::api::{MapRequest, ScrapeRequest};
use crate::error::{ApiError, ApiResult};
use crate::jobs::JobKind;
use crate::limits::DEFAULT_TIMEOUT;
use crate::visits;

/// A map stops looking this long before its time is up, so that it can answer with what it has.
const MAP_MARGIN: Duration = Duration::from_secs(2);

pub async fn respond(request: Request<Incoming>, services: Arc<Services>) -> Reply {
    let (head, body) = request.into_parts();
    let mut call = Call { head, body };
    let reply = route(&mut call, services)
        .await
        .unwrap_or_else(reply::of_error);
    tracing::debug!(
        "{} {}: {}",
        call.head.method,
        clip(call.head.uri.path(), 200),
        reply.status()
    );
    call.discard_body();
    reply
}

async fn route(call: &mut Call, services: Arc<Services>) -> ApiResult<Reply> {
    let (method, uri) = (call.head.method.clone(), call.head.uri.clone());
    let method = if method == "HEAD" {
        "GET"
    } else {
        method.as_str()
    };
    let segments: Vec<_> = uri
        .path()
        .split('/')
        .filter(|segment| !segment.is_empty())
        .collect();
    if method == "GET" {
        if segments == ["health"] {
            return reply::of_json(&json!({ "state": "running" }));
        }
        if let Some(file) = dashboard::file(uri.path()) {
            return Ok(file);
        }
    }
    check_key(call, &services)?;
    match (method, segments.as_slice()) {
        ("POST", ["v2", "scrape"]) => scrape(call, &services).await,
        ("POST", ["v2", "map"]) => map(call, &services).await,
        ("POST", ["v2", "crawl"]) => job_routes::start(JobKind::Crawl, call, services).await,
        ("POST", ["v2", "batch", "scrape"]) => {
            job_routes::start(JobKind::BatchScrape, call, services).await
        }
        ("GET", ["v2", "crawl", "active" | "ongoing"]) => job_routes::active(&services),
        (_, ["v2", "extract" | "agent", ..] | ["v2", "crawl", "params-preview"]) => {
            Err(unsupported(uri.path(), "it needs a language model"))
        }
        (_, ["v2", "search", ..]) => Err(unsupported(uri.path(), "crawlhost has no search engine")),
        (_, ["v2", "crawl", id, rest @ ..] | ["v2", "batch", "scrape", id, rest @ ..]) => {
            job_routes::of_job(method, id, rest, call, services).await
        }
        ("GET", ["dashboard", "jobs"]) => dashboard::jobs(&services),
        (_, ["v2", "scrape" | "map" | "crawl"] | ["v2", "batch", "scrape"]) => {
            let message = format!("{} takes a POST with a JSON body", uri.path());
            Err(ApiError::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "BAD_REQUEST",
                message,
            ))
        }
        (_, ["v0" | "v1", ..]) => Err(unsupported(
            uri.path(),
            "only version 2 is served, so upgrade the client",
        )),
        _ => Err(unsupported(
            uri.path(),
            "the routes are /v2/scrape, /v2/batch/scrape, /v2/map and /v2/crawl",
        )),
    }
}

fn unsupported(path: &str, reason: &str) -> ApiError {
    ApiError::not_found(format!("{} is not supported: {reason}", clip(path, 200)))
}

fn check_key(call: &Call, services: &Services) -> ApiResult<()> {
    let problem = match call.bearer_token() {
        Some(token) if services.keys.accepts(token) => return Ok(()),
        Some(_) => "the API key is wrong",
        None => "the call has no API key",
    };
    let message = format!("{problem}; send the server's key as 'Authorization: Bearer KEY'");
    Err(ApiError::new(
        StatusCode::UNAUTHORIZED,
        "UNAUTHORIZED",
        message,
    ))
}

async fn scrape(call: &mut Call, services: &Services) -> ApiResult<Reply> {
    let request = ScrapeRequest::read(call.fields().await?)?;
    let url = request.url.clone();
    let timeout = request.page.timeout.unwrap_or(DEFAULT_TIMEOUT) + request.page.wait;
    let answer = services.visits.run(&url, timeout, move |visitor| {
        reply::of_json(&json!({ "success": true, "data": visits::scrape(&request, visitor)? }))
    });
    answer.await
}

async fn map(call: &mut Call, services: &Services) -> ApiResult<Reply> {
    let request = MapRequest::read(call.fields().await?)?;
    let (url, timeout) = (request.url.clone(), request.timeout);
    let deadline = Instant::now() + timeout - MAP_MARGIN.min(timeout / 4);
    let answer = services.visits.run(&url, timeout, move |visitor| {
        reply::of_json(&visits::map(&request, deadline, visitor)?)
    });
    answer.await
}

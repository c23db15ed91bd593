//! The routes of crawls and batches.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use crawlhost_util::clock::timestamp;
use crawlhost_util::format::{clip, span};
use serde_json::json;

use super::reply::{self, JSON, Part, Reply};
use super::request::Call;
use super::services::Services;
use crate::api::JobRequest;
use crate::error::{ApiError, ApiResult, blocking};
use crate::jobs::{self, Job, JobKind, Results, Start, Status};

const MAX_IDEMPOTENCY_KEY_BYTES: usize = 256;
/// How long the answer to a cancellation waits for the job's last documents.
const CANCEL_WAIT: Duration = Duration::from_secs(5);

fn url_of(job: &Job, call: &Call) -> String {
    let route = match job.read(|state| state.kind) {
        JobKind::Crawl => "crawl",
        JobKind::BatchScrape => "batch/scrape",
    };
    format!("{}/v2/{route}/{}", call.origin(), job.id)
}

pub async fn start(kind: JobKind, call: &mut Call, services: Arc<Services>) -> ApiResult<Reply> {
    let fields = call.fields().await?;
    let idempotency_key = call.header("x-idempotency-key").map(String::from);
    if idempotency_key
        .as_ref()
        .is_some_and(|key| key.len() > MAX_IDEMPOTENCY_KEY_BYTES)
    {
        return Err(ApiError::bad_request(
            "x-idempotency-key is over 256 bytes; send a UUID",
        ));
    }
    let (job, invalid_urls) = blocking(move || {
        let request = match kind {
            JobKind::Crawl => JobRequest::read_crawl(fields)?,
            JobKind::BatchScrape => JobRequest::read_batch(fields)?,
        };
        services.jobs.submit(request, idempotency_key)
    })
    .await?;
    let mut answer = json!({ "success": true, "id": job.id, "url": url_of(&job, call) });
    if kind == JobKind::BatchScrape {
        answer["invalidURLs"] = invalid_urls.into();
    }
    reply::of_json(&answer)
}

pub fn active(services: &Services) -> ApiResult<Reply> {
    let mut crawls = Vec::new();
    for job in services.jobs.all() {
        let state = job.state();
        if state.kind == JobKind::Crawl && state.status == Status::Scraping {
            let created_at = timestamp(state.created_at.into());
            crawls.push(json!({ "id": job.id, "teamId": "crawlhost", "url": state.url, "created_at": created_at }));
        }
    }
    reply::of_json(&json!({ "success": true, "crawls": crawls }))
}

pub async fn of_job(
    method: &str,
    id: &str,
    rest: &[&str],
    call: &mut Call,
    services: Arc<Services>,
) -> ApiResult<Reply> {
    let job = services.jobs.get(id).ok_or_else(|| {
        let keep = span(services.jobs.keep());
        ApiError::not_found(format!(
            "there is no job {}; a job expires {keep} after its end",
            clip(id, 100)
        ))
    })?;
    match (method, rest) {
        ("GET", []) => status(job, call, &services).await,
        ("DELETE", []) => cancel(job, services).await,
        ("GET", ["errors"]) => errors(job).await,
        ("GET", ["warc"]) => warc(job).await,
        ("GET", ["wacz"]) => wacz(job, services).await,
        _ => Err(ApiError::not_found(
            "a job takes GET and DELETE, and has /errors, /warc and /wacz",
        )),
    }
}

async fn status(job: Arc<Job>, call: &mut Call, services: &Services) -> ApiResult<Reply> {
    let start = match call.parameter("after")? {
        Some(position) => Start::AfterPosition(position),
        None => Start::Number(call.parameter("skip")?.unwrap_or(0)),
    };
    let limit: Option<usize> = call.parameter("limit")?.filter(|limit| *limit > 0);
    job.refresh_results().await;
    // The documents are written before the state says so. In this order, a job that shows as
    // completed therefore has its last ones.
    let state = job.state();
    let path = job.results_path();
    let results = blocking(move || Ok(Results::open(&path)?)).await?;

    let documents = results.as_ref().map_or(0, Results::count) as u64;
    let completed = state.completed.max(documents);
    let mut head = json!({
        "success": true,
        "status": state.status,
        "completed": completed,
        "total": state.total.max(completed),
        "creditsUsed": 0,
        "expiresAt": timestamp(services.jobs.expiry_of(&state).into()),
    });
    if let Some(warning) = state.warning() {
        head["warning"] = warning.into();
    }
    if state.status == Status::Failed {
        head["error"] = state.notice.into();
    }
    let mut data = None;
    if let Some(results) = results {
        let page = results.page(start, limit.unwrap_or(usize::MAX));
        if page.end < results.count() {
            let limit = limit
                .map(|limit| format!("&limit={limit}"))
                .unwrap_or_default();
            let last = results.position_of(page.end - 1);
            head["next"] = format!("{}?after={last}{limit}", url_of(&job, call)).into();
        }
        let bytes = results.bytes_of(page);
        data = Some(Part::File(Arc::new(results.file), bytes));
    }
    let mut opening = head.to_string();
    opening.pop();
    opening += ",\"data\":[";
    let parts = [
        Some(Part::Bytes(opening.into())),
        data,
        Some(Part::Bytes("]}".into())),
    ];
    Ok(reply::of_parts(JSON, parts.into_iter().flatten().collect()))
}

async fn cancel(job: Arc<Job>, services: Arc<Services>) -> ApiResult<Reply> {
    let mut changes = job.subscribe();
    blocking(move || services.jobs.cancel(&job)).await?;
    let ended = async {
        changes
            .wait_for(|state| state.ended_at.is_some())
            .await
            .is_ok()
    };
    let _ = tokio::time::timeout(CANCEL_WAIT, ended).await;
    reply::of_json(&json!({ "success": true, "status": Status::Cancelled }))
}

async fn errors(job: Arc<Job>) -> ApiResult<Reply> {
    job.refresh_results().await;
    blocking(move || match File::open(job.failures_path()) {
        Ok(file) => Ok(reply::of_parts(JSON, vec![Part::whole(file)?])),
        Err(_) => reply::of_json(&json!({ "errors": [], "robotsBlocked": [] })),
    })
    .await
}

fn check_has_archive(job: &Job) -> ApiResult<()> {
    let state = job.state();
    if state.ended_at.is_none() {
        Err(ApiError::conflict(
            "the job is still running; wait for its end, or cancel it",
        ))
    } else if !state.has_started {
        Err(ApiError::conflict(
            "the job has no archive, since it never started",
        ))
    } else {
        Ok(())
    }
}

async fn warc(job: Arc<Job>) -> ApiResult<Reply> {
    check_has_archive(&job)?;
    blocking(move || {
        let (files, extension) = jobs::warc_files(&job)?;
        reply::of_download(
            "application/warc",
            &format!("{}.{extension}", job.id),
            files,
        )
    })
    .await
}

async fn wacz(job: Arc<Job>, services: Arc<Services>) -> ApiResult<Reply> {
    check_has_archive(&job)?;
    let turn = services.packagers.clone().acquire_owned().await;
    blocking(move || {
        let _turn = turn;
        let file = jobs::wacz(&job, &services.launcher, &services.dir.scratch())?;
        reply::of_download("application/wacz", &format!("{}.wacz", job.id), vec![file])
    })
    .await
}

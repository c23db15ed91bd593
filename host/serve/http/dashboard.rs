//! The page that lists jobs. Its files need no key, and its data does.

use crawlhost_util::clock::timestamp;
use serde_json::json;

use super::reply::{self, Reply};
use super::services::Services;
use crate::error::ApiResult;

/// Besides all that have not ended.
const ENDED_JOBS_SHOWN: usize = 200;

pub fn file(path: &str) -> Option<Reply> {
    let (mime, text) = match path {
        "/" => (
            "text/html; charset=utf-8",
            include_str!("../dashboard/index.html"),
        ),
        "/dashboard/style.css" => ("text/css", include_str!("../dashboard/style.css")),
        "/dashboard/jobs.js" => ("text/javascript", include_str!("../dashboard/jobs.js")),
        _ => return None,
    };
    Some(reply::of_bytes(mime, text))
}

/// This is the page's own route, and may change with it.
pub fn jobs(services: &Services) -> ApiResult<Reply> {
    let all = services.jobs.all();
    let (open, ended): (Vec<_>, Vec<_>) = all
        .iter()
        .partition(|job| job.read(|state| state.ended_at.is_none()));
    let shown = open
        .into_iter()
        .chain(ended.into_iter().take(ENDED_JOBS_SHOWN));
    let rows: Vec<_> = shown
        .map(|job| {
            let state = job.state();
            json!({
                "id": job.id,
                "kind": state.kind,
                "url": state.url,
                "status": state.status,
                "hasStarted": state.has_started,
                "hasEnded": state.ended_at.is_some(),
                "createdAt": timestamp(state.created_at.into()),
                "completed": state.completed,
                "total": state.total,
                "errors": state.errors,
                "warning": state.warning(),
            })
        })
        .collect();
    reply::of_json(&json!({ "jobs": rows, "count": all.len() }))
}

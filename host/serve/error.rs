//! The answer to a call that fails.

use std::fmt::Display;

use crawlhost_model::link::UrlParts;
use http::StatusCode;

/// No error has status 502, since Firecrawl's clients send such a call again by themselves.
#[derive(Debug)]
pub struct ApiError {
    pub status: StatusCode,
    /// A name for programs to go by.
    pub code: &'static str,
    pub message: String,
}

pub type ApiResult<T> = Result<T, ApiError>;

impl ApiError {
    pub fn new(status: StatusCode, code: &'static str, message: impl Display) -> Self {
        Self {
            status,
            code,
            message: message.to_string(),
        }
    }

    pub fn bad_request(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "BAD_REQUEST", message)
    }

    /// For an option that we lack, and that would change the result.
    pub fn unsupported(name: impl Display, reason: &str) -> Self {
        let message = format!("{name} is not supported: {reason}; leave it out");
        Self::new(StatusCode::BAD_REQUEST, "UNSUPPORTED_OPTION", message)
    }

    pub fn forbidden(message: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, "URL_REFUSED", message)
    }

    pub fn not_found(message: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, "NOT_FOUND", message)
    }

    pub fn conflict(message: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, "CONFLICT", message)
    }

    pub fn too_many(message: impl Display) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, "LIMIT_REACHED", message)
    }

    pub fn timeout(message: impl Display) -> Self {
        Self::new(StatusCode::REQUEST_TIMEOUT, "SCRAPE_TIMEOUT", message)
    }

    pub fn site_failed(message: impl Display) -> Self {
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "SCRAPE_SITE_ERROR",
            message,
        )
    }
}

/// A failure of the server's own, such as a full disk. The operator hears of it too.
impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> Self {
        tracing::warn!("{error:#}");
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "SERVER_ERROR",
            format!("{error:#}"),
        )
    }
}

/// Words why a URL gave no page. The crawl's `causes` may start with that URL, or with its host.
pub fn cannot_fetch(url: &str, causes: &str) -> String {
    let rest = [url, UrlParts::of(url).host]
        .into_iter()
        .find_map(|name| causes.strip_prefix(name)?.strip_prefix(": "));
    let rest = rest.unwrap_or(causes);
    format!(
        "cannot fetch {url}: {}",
        rest.strip_prefix("cannot fetch ").unwrap_or(rest)
    )
}

/// Runs work that reads the disk or calls a plugin, on a thread that may wait.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> ApiResult<T> + Send + 'static,
) -> ApiResult<T> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(_) => Err(anyhow::anyhow!("a call hit a bug in crawlhost").into()),
    }
}

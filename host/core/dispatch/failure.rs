//! What counts as a failed request.

use std::time::Duration;

use crawlhost_model::request::{ActiveRequest, FetchError, FetchErrorKind, Purpose, ResponseMeta};

/// How long to wait after a failure that was not the host's fault.
pub const EXCUSED_WAIT: Duration = Duration::from_millis(300);

/// A request or a look-up that has to be made again, or given up.
pub struct FailedAttempt {
    /// `None` if the server did respond, but with an error or only in part.
    pub kind: Option<FetchErrorKind>,
    pub message: String,
    /// True if the failure says nothing about the host: we were out of sockets or off the
    /// network, for example.
    pub is_excused: bool,
}

impl FailedAttempt {
    /// The failure that a response amounts to, if another try might get a better one.
    pub fn of_response(request: &ActiveRequest, response: &ResponseMeta) -> Option<Self> {
        let status = response.status;
        // RFC 9309 treats any server error for a robots.txt as "unreachable".
        let is_robots_error = status >= 500 && matches!(request.purpose, Purpose::Robots(_));
        let message = match response.retry_after {
            Some(wait) if is_transient(status) => {
                let seconds = wait.as_secs();
                format!("status {status}, with a request to wait {seconds} s")
            }
            _ if is_transient(status) || is_robots_error => format!("status {status}"),
            _ => response.cut_short?.to_owned(),
        };
        Some(Self {
            kind: None,
            message,
            is_excused: false,
        })
    }

    /// Whether trying again soon is of no use.
    pub fn is_permanent(&self) -> bool {
        self.kind.is_some_and(FetchErrorKind::is_lasting)
    }
}

/// Whether the status says that the same request may succeed later.
pub fn is_transient(status: u16) -> bool {
    matches!(status, 408 | 425 | 429 | 500 | 502..=504 | 506..)
}

/// Whether the host says that it is overloaded, or that we are too fast.
pub fn asks_to_slow_down(response: &ResponseMeta) -> bool {
    let asks_to_wait = response.retry_after.is_some() && is_transient(response.status);
    asks_to_wait || matches!(response.status, 429 | 503)
}

/// The name under which `status` and the metrics count a failure.
pub fn error_name(result: &Result<ResponseMeta, FetchError>) -> String {
    let name = match result.as_ref().map_err(|error| error.kind) {
        Ok(response) if response.status >= 400 => return format!("http-{}", response.status),
        Ok(_) => "cut-off",
        Err(FetchErrorKind::Exhausted) => "out-of-sockets",
        Err(FetchErrorKind::Withdrawn) => "lease-ended",
        Err(FetchErrorKind::NoNetwork) => "no-network",
        Err(FetchErrorKind::Unreachable) => "connection",
        Err(FetchErrorKind::Rejected) => "certificate",
        Err(FetchErrorKind::ProxyLogin) => "proxy-login",
        Err(FetchErrorKind::IdleClosed) => "idle-closed",
        Err(FetchErrorKind::AwaitsIssuer) => "missing-issuer",
        Err(FetchErrorKind::Unanswered) => "no-reply",
    };
    name.into()
}

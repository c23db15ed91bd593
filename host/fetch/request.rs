//! Makes one request, within its limits of time and size.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use crawlhost_model::request::{FetchError, FetchErrorKind, PreparedRequest, ResponseMeta};
use crawlhost_model::response::{Exchange, Response, Truncation};
use crawlhost_model::web::headers;
use crawlhost_util::memory::COPY_OFFSET;
use http::{HeaderMap, response};
use hyper::ext::ReasonPhrase;
use tokio::time::{Instant, timeout_at};

use crate::bandwidth::Bandwidth;
use crate::body::Body;
use crate::budget::Reservation;
use crate::client::Client;
use crate::error;
use crate::headers::{archived_request_head, copy_response_headers, request_headers};

/// Sends a request and downloads the response. Returns a summary for the core, and the whole
/// exchange for the archive.
///
/// `body_limit` is given the response's headers. It returns the most bytes to download, or `None`
/// to skip the body.
pub async fn fetch(
    client: &Client,
    request: &PreparedRequest,
    reservation: &mut Reservation,
    body_limit: impl FnOnce(&HeaderMap) -> Option<usize>,
) -> Result<(ResponseMeta, Exchange), FetchError> {
    let crowd = client.connector.crowd();
    let _member = crowd.join();
    let started = SystemTime::now();
    let sent_at = Instant::now();
    let deadline = sent_at + client.config.timeout;
    let parts = request.request.link.parts();
    let request_headers = request_headers(&client.config, request);
    let request_head = archived_request_head(&request.request.link, &request_headers);

    let result = timeout_at(deadline, client.request(request, &request_headers))
        .await
        .unwrap_or_else(|_| Err(timeout_error(client.config.timeout)));
    if result.is_err() {
        client.pool.evict(parts.origin);
    }
    let (head, mut download) = result?.into_parts();
    let latency = sent_at.elapsed();
    if client.connector.forward_proxy_headers(&parts).is_some()
        && let Some(error) = error::from_proxy_response(head.status, &head.headers)
    {
        return Err(error);
    }

    let status = head.status.as_u16();
    let version = head.version;
    let reason = reason_phrase(&head).to_vec();
    let headers = copy_response_headers(&head.headers, &request_headers);
    // The head keeps the connection's read buffer alive.
    drop(head);

    let peer = download.peer;
    let bandwidth = client.bandwidth.as_deref();
    let (body, truncation) = match body_limit(&headers) {
        Some(limit) => read_body(&mut download, limit, deadline, reservation, bandwidth).await,
        None => (Bytes::new(), Some(Truncation::Unwanted)),
    };
    reservation.complete();
    if truncation.is_some_and(|truncation| truncation.is_transient()) {
        client.pool.evict(parts.origin);
    } else if crowd.may_reuse_connection(version, body.len()) {
        download.finish(&client.pool, parts.origin);
    }

    let response = Response {
        status,
        headers,
        body,
        truncation,
        rendering: None,
    };
    let meta = summarise(&response, latency);
    let exchange = Exchange {
        started,
        request_head,
        version,
        reason,
        peer,
        response,
    };
    Ok((meta, exchange))
}

fn timeout_error(timeout: Duration) -> FetchError {
    let message = format!("no reply within {timeout:?} (see --timeout)");
    FetchError::new(FetchErrorKind::Unanswered, message)
}

/// Returns the server's own reason phrase, or else the standard one for the status.
fn reason_phrase(head: &response::Parts) -> &[u8] {
    match head.extensions.get::<ReasonPhrase>() {
        Some(reason) => reason.as_bytes(),
        None => head
            .status
            .canonical_reason()
            .unwrap_or_default()
            .as_bytes(),
    }
}

fn summarise(response: &Response, latency: Duration) -> ResponseMeta {
    let cookies = response.headers.get_all("set-cookie").into_iter();
    let cut_short = match response.truncation {
        Some(truncation) if truncation.is_transient() && response.is_success() => {
            Some(truncation.explain())
        }
        _ => None,
    };
    ResponseMeta {
        status: response.status,
        latency,
        retry_after: headers::retry_after(&response.headers, SystemTime::now()),
        set_cookies: cookies
            .map(|cookie| String::from_utf8_lossy(cookie.as_bytes()).into_owned())
            .collect(),
        location: response.location().map(headers::location),
        cut_short,
        is_cached: false,
    }
}

/// Downloads at most `limit` bytes of a body. Returns what arrived, and why if that is not all.
async fn read_body(
    download: &mut Body,
    limit: usize,
    deadline: Instant,
    reservation: &mut Reservation,
    bandwidth: Option<&Bandwidth>,
) -> (Bytes, Option<Truncation>) {
    let mut buffer = vec![0; COPY_OFFSET];
    let max_len = limit.saturating_add(COPY_OFFSET);
    let result = fill_buffer(
        download,
        &mut buffer,
        max_len,
        deadline,
        reservation,
        bandwidth,
    )
    .await;
    (Bytes::from(buffer).slice(COPY_OFFSET..), result.err())
}

/// Appends a body to `buffer`, which holds [`COPY_OFFSET`] bytes of padding and may grow to
/// `max_len`.
async fn fill_buffer(
    download: &mut Body,
    buffer: &mut Vec<u8>,
    max_len: usize,
    mut deadline: Instant,
    reservation: &mut Reservation,
    bandwidth: Option<&Bandwidth>,
) -> Result<(), Truncation> {
    let content_length = download.content_length.unwrap_or(0);
    let expected_len = content_length
        .saturating_add(COPY_OFFSET as u64)
        .min(max_len as u64) as usize;
    loop {
        let available = with_deadline(deadline, download.next_size()).await?;
        if available == 0 {
            return Ok(());
        }
        let allowed = max_len - buffer.len();
        if allowed == 0 {
            return Err(Truncation::TooLong);
        }
        let additional = available.min(allowed);
        let waited = reservation
            .make_room(buffer, additional, expected_len, max_len)
            .await;
        deadline += waited;
        let max_bytes = allowed.min(buffer.capacity() - buffer.len());
        let max_bytes = bandwidth.map_or(max_bytes, |shared| max_bytes.min(shared.max_read()));
        let len_before = buffer.len();
        with_deadline(deadline, download.append_to(buffer, max_bytes)).await?;
        if let Some(bandwidth) = bandwidth {
            deadline += bandwidth.pay_for(buffer.len() - len_before).await;
        }
    }
}

/// Awaits a read of the body, and converts a timeout or an error into a reason for truncation.
async fn with_deadline<T>(
    deadline: Instant,
    read: impl Future<Output = std::io::Result<T>>,
) -> Result<T, Truncation> {
    match timeout_at(deadline, read).await {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(_)) => Err(Truncation::Disconnected),
        Err(_) => Err(Truncation::TimedOut),
    }
}

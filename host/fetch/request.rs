//! One request, within its limits of time and size.

use std::time::SystemTime;

use bytes::Bytes;
use crawlhost_model::link::{Note, UrlParts, with_parents};
use crawlhost_model::request::{FetchError, FetchErrorKind, PreparedRequest, ResponseMeta};
use crawlhost_model::response::{Exchange, NOT_STORED, Response, Truncation};
use crawlhost_model::web::{coding, headers};
use crawlhost_util::memory::SKEW;
use http::header::{
    ACCEPT, ACCEPT_ENCODING, COOKIE, IF_MODIFIED_SINCE, IF_NONE_MATCH, ORIGIN, REFERER, USER_AGENT,
};
use http::{HeaderMap, HeaderValue};
use tokio::time::{Instant, timeout_at};

use crate::body::Body;
use crate::{Client, Reservation, error};

const PAGES: &str = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8";

/// `body_limit` gives the most to download for these headers, or `None` to leave the body alone.
pub async fn fetch(
    client: &Client,
    order: &PreparedRequest,
    charge: &mut Reservation,
    body_limit: impl FnOnce(&HeaderMap) -> Option<usize>,
) -> Result<(ResponseMeta, Exchange), FetchError> {
    let (started, asked) = (SystemTime::now(), Instant::now());
    let (access, link) = (&client.access, &order.ticket.link);
    let (deadline, parts) = (asked + access.timeout, link.parts());
    let request_headers = request_headers(client, order);
    let request_head = request_head(&parts, &request_headers);
    let late = |_| {
        let message = format!("no reply within {:?} (see --timeout)", access.timeout);
        Err(FetchError::new(FetchErrorKind::Unanswered, message))
    };
    let answer = timeout_at(deadline, client.get(order, &request_headers)).await;
    let answer = answer
        .unwrap_or_else(late)
        .inspect_err(|_| client.pool.forget(parts.origin))?;

    let (latency, (head, mut download)) = (asked.elapsed(), answer.into_parts());
    let (status, version, peer) = (head.status, head.version, download.peer);
    if client.connector.forwarding(&parts).is_some()
        && let Some(failure) = error::of_proxy(status, &head.headers)
    {
        return Err(failure);
    }
    let reason = head
        .extensions
        .get::<hyper::ext::ReasonPhrase>()
        .map(|reason| reason.as_bytes());
    let reason = reason
        .or(status.canonical_reason().map(str::as_bytes))
        .unwrap_or_default()
        .to_vec();
    // The originals are slices of the connection's read buffer, all of which they would keep alive.
    let own = |(name, value): (&http::HeaderName, &HeaderValue)| {
        let mut value = HeaderValue::from_bytes(value.as_bytes()).ok()?;
        // Some sites repeat a token, or renew it, under the name that it was sent by.
        let was_secret = request_headers
            .get(name)
            .is_some_and(HeaderValue::is_sensitive);
        value.set_sensitive(was_secret && headers::may_be_credential(name.as_str()));
        Some((name.clone(), value))
    };
    let headers: HeaderMap = head.headers.iter().filter_map(own).collect();
    drop(head);
    let (body, truncation) = match body_limit(&headers) {
        Some(limit) => read_body(&mut download, limit, deadline, charge).await,
        None => (Bytes::new(), Some(Truncation::Unwanted)),
    };
    charge.complete();
    match truncation {
        Some(truncation) if truncation.is_accident() => client.pool.forget(parts.origin),
        _ => download.finish(&client.pool, parts.origin),
    }
    let response = Response {
        status: status.as_u16(),
        headers,
        body,
        truncation,
        rendering: None,
    };
    let cookies = response.headers.get_all("set-cookie").into_iter();
    let reply = ResponseMeta {
        status: response.status,
        latency,
        retry_after: headers::retry_after(&response.headers, SystemTime::now()),
        set_cookies: cookies
            .map(|cookie| String::from_utf8_lossy(cookie.as_bytes()).into_owned())
            .collect(),
        location: response.location().map(headers::location),
        cut_short: truncation
            .filter(|truncation| truncation.is_accident() && status.is_success())
            .map(Truncation::explain),
    };
    Ok((
        reply,
        Exchange {
            started,
            request_head,
            version,
            reason,
            peer,
            response,
        },
    ))
}

fn request_headers(client: &Client, order: &PreparedRequest) -> HeaderMap {
    let mut headers = HeaderMap::with_capacity(6);
    let is_page = order.ticket.link.kind.is_page();
    headers.insert(USER_AGENT, client.access.user_agent.clone());
    headers.insert(
        ACCEPT,
        HeaderValue::from_static(if is_page { PAGES } else { "*/*" }),
    );
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static(coding::ACCEPTED));
    let link = &order.ticket.link;
    for (name, value) in [
        (REFERER, link.referer_header()),
        (ORIGIN, link.note(Note::Origin)),
    ] {
        if let Some(value) = value.and_then(|value| value.parse().ok()) {
            headers.insert(name, value);
        }
    }
    if let Some(previous) = &link.previous {
        for (name, validator) in [
            (IF_NONE_MATCH, &previous.etag),
            (IF_MODIFIED_SINCE, &previous.last_modified),
        ] {
            headers.extend(
                validator
                    .as_ref()
                    .and_then(|value| Some((name, value.parse().ok()?))),
            );
        }
    }
    if order.is_trusted {
        headers.extend(client.access.headers.clone());
    }
    let names: Vec<_> = with_parents(link.parts().host)
        .filter(|_| !order.is_downgrade)
        .collect();
    for own in names
        .into_iter()
        .rev()
        .filter_map(|name| client.access.host_headers.get(name))
    {
        headers.extend(own.clone());
    }
    if let Some(cookies) = order
        .cookie
        .as_ref()
        .and_then(|kept| cookie_header(&headers, kept))
    {
        headers.insert(COOKIE, cookies);
    }
    headers
}

/// The crawl's cookies, after those of the user's that the site has not renewed.
fn cookie_header(given: &HeaderMap, kept: &str) -> Option<HeaderValue> {
    let kept: Vec<_> = headers::cookie_pairs(kept.as_bytes()).collect();
    let given = given
        .get_all(COOKIE)
        .into_iter()
        .flat_map(|value| headers::cookie_pairs(value.as_bytes()));
    let current = given.filter(|(name, _)| kept.iter().all(|(renewed, _)| renewed != name));
    let pairs: Vec<_> = current
        .chain(kept.iter().copied())
        .map(|(_, pair)| pair)
        .collect();
    let mut header = HeaderValue::from_bytes(&pairs.join(b"; ".as_slice())).ok()?;
    header.set_sensitive(true);
    Some(header)
}

/// For the archive, and so without the values of cookies and of the user's own headers.
fn request_head(parts: &UrlParts, headers: &HeaderMap) -> Vec<u8> {
    let mut head = Vec::with_capacity(256 + parts.target.len());
    let start = [
        "GET ",
        parts.target,
        " HTTP/1.1\r\nhost: ",
        parts.authority(),
        "\r\n",
    ];
    start
        .iter()
        .for_each(|part| head.extend_from_slice(part.as_bytes()));
    for (name, value) in headers {
        let value = if value.is_sensitive() {
            NOT_STORED
        } else {
            value.as_bytes()
        };
        [name.as_str().as_bytes(), b": ", value, b"\r\n"]
            .iter()
            .for_each(|part| head.extend_from_slice(part));
    }
    head.extend_from_slice(b"\r\n");
    head
}

async fn read_body(
    download: &mut Body,
    limit: usize,
    deadline: Instant,
    charge: &mut Reservation,
) -> (Bytes, Option<Truncation>) {
    let (mut body, mut deadline, limit) = (vec![0; SKEW], deadline, limit.saturating_add(SKEW));
    let stated = download
        .stated_length
        .unwrap_or(0)
        .saturating_add(SKEW as u64)
        .min(limit as u64) as usize;
    let read = async {
        while let more @ 1.. = within(deadline, download.next_size()).await? {
            let allowed = Some(limit - body.len())
                .filter(|allowed| *allowed > 0)
                .ok_or(Truncation::TooLong)?;
            deadline += charge
                .make_room(&mut body, more.min(allowed), stated, limit)
                .await;
            let room = allowed.min(body.capacity() - body.len());
            within(deadline, download.append_to(&mut body, room)).await?;
        }
        Ok(())
    };
    let truncation = read.await.err();
    (Bytes::from(body).slice(SKEW..), truncation)
}

async fn within<T>(
    deadline: Instant,
    step: impl Future<Output = std::io::Result<T>>,
) -> Result<T, Truncation> {
    timeout_at(deadline, step)
        .await
        .map_err(|_| Truncation::TimedOut)?
        .map_err(|_| Truncation::Disconnected)
}

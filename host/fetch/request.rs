//! One request, within its limits of time and size.

use std::time::SystemTime;

use bytes::Bytes;
use http::header::{ACCEPT, ACCEPT_ENCODING, COOKIE, IF_MODIFIED_SINCE, IF_NONE_MATCH, USER_AGENT};
use http::{HeaderMap, HeaderValue};
use tokio::time::{Instant, timeout_at};

use super::budget::SMALL_BODY;
use super::{Charge, Client, failure};
use crate::archive::{Cut, Exchange, Response};
use crate::core::{Failure, Fetch, Reply, Trouble};
use crate::link::{Kind, Parts, with_parents};
use crate::web::{coding, headers};

const PAGES: &str = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8";

/// `body_limit` gives the most to download for these headers, or `None` to leave the body alone.
pub async fn fetch(
    client: &Client,
    order: &mut Fetch,
    charge: &mut Charge,
    body_limit: impl FnOnce(&HeaderMap) -> Option<usize>,
) -> Result<(Reply, Exchange), Failure> {
    let (started, asked) = (SystemTime::now(), Instant::now());
    let (access, link) = (&client.access, &order.ticket.link);
    let (deadline, parts) = (asked + access.timeout, link.parts());
    let _pin = parts.address().is_none().then(|| client.pin(parts.host, std::mem::take(&mut order.addresses)));
    let request_headers = request_headers(client, order);
    let request_head = request_head(&parts, &request_headers);
    let sent = client.for_host(order.ticket.id.host).get(&link.url).headers(request_headers).send();
    let late = || Failure {
        trouble: Trouble::Unanswered,
        message: format!("no reply within {:?} (see --timeout)", access.timeout),
    };
    let head = timeout_at(deadline, sent).await.map_err(|_| late())?;
    let mut head = head.map_err(|error| failure::explain(&error, access.proxy.is_some()))?;

    let (latency, status, version) = (asked.elapsed(), head.status(), head.version());
    let peer = head.remote_addr().map(|peer| peer.ip()).filter(|_| access.proxy.is_none());
    let reason = head.extensions().get::<hyper::ext::ReasonPhrase>().map(|reason| reason.as_bytes());
    let reason = reason.or(status.canonical_reason().map(str::as_bytes)).unwrap_or_default().to_vec();
    let (body, cut) = match body_limit(head.headers()) {
        Some(limit) => read_body(&mut head, limit, deadline, charge).await,
        None => (Bytes::new(), Some(Cut::Unwanted)),
    };
    // The connection goes back to the pool in tasks of its own. A next request that came first would open another.
    for _ in 0..2 {
        tokio::task::yield_now().await;
    }
    // The originals are slices of the connection's read buffer, which they would keep from being reused.
    let own = |(name, value): (&http::HeaderName, &HeaderValue)| {
        Some((name.clone(), HeaderValue::from_bytes(value.as_bytes()).ok()?))
    };
    let response =
        Response { status: status.as_u16(), headers: head.headers().iter().filter_map(own).collect(), body, cut };
    let cookies = response.headers.get_all("set-cookie").into_iter();
    let reply = Reply {
        status: response.status,
        latency,
        retry_after: headers::retry_after(&response.headers, SystemTime::now()),
        set_cookies: cookies.map(|cookie| String::from_utf8_lossy(cookie.as_bytes()).into_owned()).collect(),
        location: response.location().map(headers::location),
        broken: cut.filter(|cut| cut.is_accident() && status.is_success()).map(Cut::explain),
    };
    Ok((reply, Exchange { started, request_head, version, reason, peer, response }))
}

fn request_headers(client: &Client, order: &Fetch) -> HeaderMap {
    let mut headers = HeaderMap::with_capacity(4);
    let is_page = matches!(order.ticket.link.kind, Kind::Seed | Kind::Page | Kind::Canonical | Kind::Redirect);
    headers.insert(USER_AGENT, client.access.user_agent.clone());
    headers.insert(ACCEPT, HeaderValue::from_static(if is_page { PAGES } else { "*/*" }));
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static(coding::ACCEPTED));
    if let Some(earlier) = &order.ticket.link.earlier {
        for (name, validator) in [(IF_NONE_MATCH, &earlier.etag), (IF_MODIFIED_SINCE, &earlier.last_modified)] {
            headers.extend(validator.as_ref().and_then(|value| Some((name, value.parse().ok()?))));
        }
    }
    if order.trusted {
        headers.extend(client.access.headers.clone());
    }
    let names: Vec<_> = with_parents(order.ticket.link.parts().host).collect();
    for own in names.into_iter().rev().filter_map(|name| client.access.host_headers.get(name)) {
        headers.extend(own.clone());
    }
    if let Some(cookies) = &order.cookie {
        let given = headers.get(COOKIE).map(|given| [given.as_bytes(), b"; "].concat());
        if let Ok(mut value) =
            HeaderValue::from_bytes(&[given.as_deref().unwrap_or_default(), cookies.as_bytes()].concat())
        {
            value.set_sensitive(given.is_some());
            headers.insert(COOKIE, value);
        }
    }
    headers
}

/// For the archive, and so without the values of the user's own headers.
fn request_head(parts: &Parts, headers: &HeaderMap) -> Vec<u8> {
    let authority = parts.origin.rsplit('/').next().unwrap_or_default();
    let mut head = format!("GET {} HTTP/1.1\r\nhost: {authority}\r\n", parts.target).into_bytes();
    for (name, value) in headers {
        let value = if value.is_sensitive() { b"(not stored)" } else { value.as_bytes() };
        [name.as_str().as_bytes(), b": ", value, b"\r\n"].iter().for_each(|part| head.extend_from_slice(part));
    }
    head.extend_from_slice(b"\r\n");
    head
}

async fn read_body(
    head: &mut reqwest::Response,
    limit: usize,
    deadline: Instant,
    charge: &mut Charge,
) -> (Bytes, Option<Cut>) {
    let stated = head.content_length().and_then(|length| usize::try_from(length).ok());
    let ends_by_closing =
        stated.is_none() && head.version() < http::Version::HTTP_2 && !head.headers().contains_key("transfer-encoding");
    let (mut body, mut deadline) = (Vec::new(), deadline);
    let cut = loop {
        let chunk = match timeout_at(deadline, head.chunk()).await {
            Ok(Ok(Some(chunk))) => chunk,
            Ok(Ok(None)) => break None,
            // Many servers close without ending TLS first, and browsers accept that.
            Ok(Err(error)) if ends_by_closing && failure::is_abrupt_close(&error) => break None,
            Ok(Err(_)) => break Some(Cut::Disconnected),
            Err(_) => break Some(Cut::TimedOut),
        };
        // A body that has to wait does so before it takes its room.
        deadline += charge.grow(chunk.len()).await;
        if body.capacity() - body.len() < chunk.len() && body.len() + chunk.len() > SMALL_BODY {
            body.reserve(stated.unwrap_or(0).min(limit).min(1 << 20).saturating_sub(body.len()));
        }
        let room = limit - body.len();
        body.extend_from_slice(&chunk[..chunk.len().min(room)]);
        if chunk.len() > room {
            break Some(Cut::TooLong);
        }
    };
    (body.into(), cut)
}

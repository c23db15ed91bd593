//! Gets the certificates that servers leave out of their chains.
//!
//! Each is requested like a subresource: it passes the filters, robots.txt and the address guard,
//! takes its turn on its host, and is archived.

use std::time::Duration;

use anyhow::Result;
use crawlhost_fetch::Issuers;
use crawlhost_model::link::{HostId, Link, LinkKind};
use crawlhost_model::request::{FetchError, FetchErrorKind};
use crawlhost_model::response::Response;
use crawlhost_model::web::coding;
use crawlhost_util::clock::Time;
use foldhash::HashMap;

use super::message::Requester;
use super::workers::Workers;

/// How long a server's failures are excused while its issuer is being fetched.
const MAX_WAIT: Duration = Duration::from_mins(2);
/// After this long, a URL that gave no certificate may be asked again.
const RETRY_AFTER: Duration = Duration::from_mins(4);
/// A server could name another URL in each handshake.
const MAX_PER_HOST: usize = 4;
const MAX_REQUESTS: usize = 1024;
const MAX_FILE_BYTES: usize = 64 << 10;

struct IssuerRequest {
    /// The host whose handshake needs the certificate.
    host: HostId,
    started: Time,
    /// Why the URL gave no certificate, once that is known.
    problem: Option<String>,
}

/// The recent requests, by URL.
#[derive(Default)]
pub struct IssuerRequests(HashMap<String, IssuerRequest>);

impl IssuerRequests {
    /// Call for each request that fails. While a certificate that may help is on its way, this
    /// changes the error to `AwaitsIssuer`, which does not count against the host or the URL.
    pub fn on_failure(
        &mut self,
        host: HostId,
        error: &mut FetchError,
        workers: &Workers,
        now: Time,
    ) {
        let Some(url) = &error.missing_issuer else {
            return;
        };
        self.0
            .retain(|_, request| now - request.started < RETRY_AFTER);
        if !self.0.contains_key(url) && self.has_room_for(host) {
            let request = IssuerRequest {
                host,
                started: now,
                problem: None,
            };
            self.0.insert(url.clone(), request);
            workers.filter(
                Requester::Handshake(host),
                Link::new(url.clone(), LinkKind::Subresource),
            );
        }
        let Some(request) = self.0.get(url) else {
            return;
        };
        if let Some(problem) = &request.problem {
            error.message +=
                &format!(" (its issuer's certificate is not to be had from {url}: {problem})");
        } else if now - request.started < MAX_WAIT {
            error.kind = FetchErrorKind::AwaitsIssuer;
        }
    }

    fn has_room_for(&self, host: HostId) -> bool {
        let for_host = self.0.values().filter(|request| request.host == host);
        self.0.len() < MAX_REQUESTS && for_host.count() < MAX_PER_HOST
    }

    pub fn is_wanted(&self, url: &str) -> bool {
        self.0.contains_key(url)
    }

    pub fn on_problem(&mut self, url: &str, problem: String) {
        if let Some(request) = self.0.get_mut(url) {
            request.problem = Some(problem);
        }
    }

    /// Handles the archived response for a certificate's URL. `may_be_unshipped` says that another
    /// node may have fetched it, and not yet put it in the store.
    pub fn on_read(
        &mut self,
        url: &str,
        response: Result<Response>,
        may_be_unshipped: bool,
        issuers: &Issuers,
    ) {
        match response {
            Ok(response) => {
                let file = coding::decode(&response.headers, response.body, MAX_FILE_BYTES).body;
                if !issuers.add(url, &file) {
                    let status = response.status;
                    self.on_problem(
                        url,
                        format!("it answers with status {status} and no certificate"),
                    );
                }
            }
            // The server's next failure asks again.
            Err(_) if may_be_unshipped => {
                self.0.remove(url);
            }
            Err(error) => self.on_problem(url, format!("{error:#}")),
        }
    }
}

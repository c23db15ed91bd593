//! Gets the certificates that servers leave out of their chains. Each is a request like those of a rendered page: it
//! passes the filters, robots.txt and the address guard, takes its turn on its host, and is archived.

use std::time::Duration;

use anyhow::Result;
use crawlhost_archive::read_capture;
use crawlhost_model::link::{CaptureLocation, HostId, Link, LinkKind};
use crawlhost_model::request::{ActiveRequest, FetchError, FetchErrorKind};
use crawlhost_model::verdict::Verdict;
use crawlhost_model::web::coding;
use crawlhost_util::clock::Time;
use foldhash::HashMap;

use super::Driver;
use super::pool::Asker;

/// How long a server's failures are excused while its issuer is being fetched.
const PATIENCE: Duration = Duration::from_mins(2);
/// After this, a URL that gave no certificate may be asked again.
const MEMORY: Duration = Duration::from_mins(4);
/// A server could name another URL in each handshake.
const MAX_PER_HOST: usize = 4;
const MAX_REQUESTS: usize = 1024;
const MAX_FILE_BYTES: usize = 64 << 10;

struct IssuerRequest {
    asker: HostId,
    at: Time,
    /// Why it gave no certificate, once that is known.
    problem: Option<String>,
}

/// The recent ones, by URL.
#[derive(Default)]
pub struct IssuerRequests(HashMap<String, IssuerRequest>);

impl Driver {
    /// Call for each request that fails. While a certificate that may help is on its way, the failure is excused.
    pub(super) fn seek_issuer(
        &mut self,
        ticket: &ActiveRequest,
        failure: &mut FetchError,
        now: Time,
    ) {
        let Some(url) = &failure.missing_issuer else {
            return;
        };
        let requests = &mut self.issuer_requests.0;
        requests.retain(|_, request| now - request.at < MEMORY);
        let asker = ticket.id.host;
        let has_room = requests.len() < MAX_REQUESTS
            && requests
                .values()
                .filter(|request| request.asker == asker)
                .count()
                < MAX_PER_HOST;
        if has_room && !requests.contains_key(url) {
            requests.insert(
                url.clone(),
                IssuerRequest {
                    asker,
                    at: now,
                    problem: None,
                },
            );
            self.threads.vet(
                Asker::Handshake(asker),
                Link::new(url.clone(), LinkKind::Resource),
                self.lineup.clone(),
            );
        }
        match requests.get(url) {
            Some(IssuerRequest {
                problem: Some(problem),
                ..
            }) => {
                failure.message +=
                    &format!(" (its issuer's certificate is not to be had from {url}: {problem})");
            }
            Some(request) if now - request.at < PATIENCE => {
                failure.kind = FetchErrorKind::AwaitsIssuer
            }
            _ => {}
        }
    }

    pub(super) fn issuer_vetted(
        &mut self,
        asker: HostId,
        link: Link,
        judgement: Verdict,
        now: Time,
    ) -> Result<()> {
        match super::pool::refusal(judgement) {
            Some(why) => self.issuer_loaded(&link.url, &Err(why)),
            None => self.core.load(link, asker, false, now)?,
        }
        Ok(())
    }

    /// Call for the end of every load.
    pub(super) fn issuer_loaded(&mut self, url: &str, answer: &Result<CaptureLocation, String>) {
        let (Some(request), Some(network)) = (self.issuer_requests.0.get_mut(url), &self.network)
        else {
            return;
        };
        let archive = self.folder.archive().with_patience(Duration::ZERO);
        let response = match answer.clone().map(|place| read_capture(&archive, place)) {
            Ok(Ok(capture)) => capture.response,
            // Another node has yet to ship it. The server's next failure asks again.
            Ok(Err(_)) if archive.has_shelf() => return drop(self.issuer_requests.0.remove(url)),
            Ok(Err(error)) => return request.problem = Some(format!("{error:#}")),
            Err(why) => return request.problem = Some(why),
        };
        let file = coding::decode(&response.headers, response.body, MAX_FILE_BYTES).body;
        if !network.issuers().add(url, &file) {
            request.problem = Some(format!(
                "it answers with status {} and no certificate",
                response.status
            ));
        }
    }
}

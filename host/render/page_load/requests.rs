//! What a page asks for: each request is answered with the page itself, passed on to the crawl, or refused.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use bytes::Bytes;
use chromiumoxide_cdp::cdp::browser_protocol::fetch::{
    FailRequestParams, FulfillRequestParams, HeaderEntry, RequestId,
};
use chromiumoxide_cdp::cdp::browser_protocol::network::{ErrorReason, ResourceType};
use crawlhost_archive::{read_capture, request_header};
use crawlhost_model::link::{CaptureLocation, MAX_URL_BYTES, UrlParts, fetchable};
use crawlhost_model::response::Rendering;
use crawlhost_model::web::coding;
use crawlhost_util::format::clip;
use foldhash::HashMap;
use http::HeaderMap;

use crate::protocol::PausedRequest;
use crate::tab::Tab;
use crate::{PageJob, Shared, SubresourceRequest, SubresourceResult, TabEvent};

const MAX_REQUESTS: usize = 256;
const MAX_NOTES: usize = 20;
/// What another node of a cluster has fetched can be read only after that node's next checkpoint.
const SHIPPING_TIME: Duration = Duration::from_secs(60);
/// Besides those for CORS. The others describe a transfer that is over, or would have the browser do more.
const HEADERS: [&str; 4] = ["content-type", "location", "set-cookie", "link"];

/// The requests for one URL that the crawl has yet to answer.
#[derive(Default)]
struct Waiting {
    requests: Vec<RequestId>,
    origin: Option<String>,
    was_reloaded: bool,
}

pub struct Interceptor<'a> {
    shared: &'a Shared,
    tab: &'a Tab,
    page: &'a PageJob,
    has_document: bool,
    /// By URL.
    out: HashMap<String, Waiting>,
    taken: usize,
    pub answered: u64,
    rendering: Rendering,
}

/// Unlike any other failure, it leaves a page that tried to navigate as it was.
pub fn abort(tab: &Tab, request: RequestId) {
    tab.send(&FailRequestParams::new(request, ErrorReason::Aborted));
}

impl<'a> Interceptor<'a> {
    pub fn new(shared: &'a Shared, tab: &'a Tab, page: &'a PageJob) -> Self {
        let (has_document, out, taken, answered, rendering) = Default::default();
        Self {
            shared,
            tab,
            page,
            has_document,
            out,
            taken,
            answered,
            rendering,
        }
    }

    pub fn are_out(&self) -> bool {
        !self.out.is_empty()
    }

    pub fn take(&mut self, request: PausedRequest) {
        let Some(url) = request.url.parse().ok().and_then(fetchable) else {
            return abort(self.tab, request.id);
        };
        let is_navigation =
            request.kind == ResourceType::Document && request.frame == self.tab.frame;
        if is_navigation && self.has_document {
            let leads_on =
                request.method == "GET" && url != self.page.url && url.len() <= MAX_URL_BYTES;
            self.rendering.moves_to = self.rendering.moves_to.take().or(leads_on.then_some(url));
            return abort(self.tab, request.id);
        }
        self.has_document |= is_navigation;
        let is_needed = self.has_document && self.is_needed(&request);
        self.taken += usize::from(is_needed);
        match request.method.as_str() {
            _ if is_navigation => self.fulfil(request.id, 200, &self.page.headers, &self.page.body),
            _ if !is_needed => self.refuse(request.id),
            _ if self.taken > MAX_REQUESTS => {
                self.fail(&url, vec![request.id], "the page made too many requests")
            }
            _ if url.len() > MAX_URL_BYTES => {
                self.fail(&url, vec![request.id], "the URL is too long")
            }
            // The request that follows is sent as a GET with its `Origin`, to which the server's rules apply.
            "OPTIONS" => {
                let anything = |name: &str| Some((name.parse().ok()?, "*".parse().ok()?));
                let names = [
                    "access-control-allow-origin",
                    "access-control-allow-headers",
                ];
                self.fulfil(
                    request.id,
                    204,
                    &names.into_iter().filter_map(anything).collect(),
                    b"",
                );
            }
            "GET" if url == self.page.url => {
                self.fulfil(request.id, 200, &self.page.headers, &self.page.body)
            }
            "GET" => {
                // A browser also sends its origin for a module or a font of the page's own.
                let origin = request
                    .origin
                    .filter(|origin| origin != UrlParts::of(&url).origin);
                if !self.out.contains_key(&url) {
                    self.ask(&url, origin.clone(), false);
                }
                let waiting = self.out.entry(url).or_default();
                waiting.requests.push(request.id);
                waiting.origin = waiting.origin.take().or(origin);
            }
            method => self.fail(
                &url,
                vec![request.id],
                &format!("it is a {method} request, and only GET is sent"),
            ),
        }
    }

    /// Frames are not part of the DOM that is kept, and the crawl follows them as links.
    fn is_needed(&self, request: &PausedRequest) -> bool {
        use ResourceType::{
            Fetch, Font, Image, Media, Other, Preflight, Script, Stylesheet, TextTrack, Xhr,
        };
        match request.kind {
            Script | Stylesheet | Xhr | Fetch | Preflight => true,
            Image | Font | Media | TextTrack => self.shared.setup.assets,
            // A worker's script, but not an icon.
            Other => request.accepts_anything,
            _ => false,
        }
    }

    fn ask(&self, url: &str, origin: Option<String>, is_reload: bool) {
        (self.shared.tell)(
            self.page.number,
            TabEvent::Wants(SubresourceRequest {
                url: url.into(),
                origin,
                is_reload,
            }),
        );
    }

    pub fn answer(&mut self, (url, place): SubresourceResult) {
        let Some(waiting) = self.out.remove(&url) else {
            return;
        };
        self.answered += 1;
        let read = place.and_then(|place| {
            Ok((
                place,
                self.read(place).map_err(|error| format!("{error:#}"))?,
            ))
        });
        let (place, (status, headers, body)) = match read {
            Ok(response) => response,
            Err(why) => return self.fail(&url, waiting.requests, &why),
        };
        let allowed = headers.get("access-control-allow-origin");
        let refused = waiting
            .origin
            .as_ref()
            .filter(|origin| !allowed.is_some_and(|it| it == "*" || it == *origin));
        if let Some(origin) = refused
            && !waiting.was_reloaded
            && request_header(&self.shared.archive, place, "origin").as_ref() != Some(origin)
        {
            self.ask(&url, Some(origin.clone()), true);
            self.out.insert(
                url,
                Waiting {
                    was_reloaded: true,
                    ..waiting
                },
            );
            return;
        }
        if status >= 400 {
            self.note(&url, &format!("status {status}"));
        } else if refused.is_some() {
            self.note(&url, "its server does not let this page read it (CORS)");
        }
        waiting
            .requests
            .into_iter()
            .for_each(|request| self.fulfil(request, status, &headers, &body));
    }

    fn read(&self, place: CaptureLocation) -> Result<(u16, HeaderMap, Bytes)> {
        let (archive, start) = (&self.shared.archive, Instant::now());
        while archive.has_shelf() && !archive.reaches(place) && start.elapsed() < SHIPPING_TIME {
            std::thread::sleep(Duration::from_millis(250));
        }
        let response = read_capture(archive, place)?.response;
        let decoded = coding::decode(&response.headers, response.body, self.shared.setup.max_size);
        if let Some(problem) = response
            .cut
            .map(|cut| cut.explain().into())
            .or(decoded.problem)
        {
            bail!(problem);
        }
        Ok((response.status, response.headers, decoded.body))
    }

    fn fulfil(&self, request: RequestId, status: u16, headers: &HeaderMap, body: &[u8]) {
        let passed = headers
            .iter()
            .map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())));
        let passed = passed
            .filter(|(name, _)| HEADERS.contains(name) || name.starts_with("access-control-"));
        self.tab.send(&FulfillRequestParams {
            response_headers: Some(
                passed
                    .map(|(name, value)| HeaderEntry::new(name, value))
                    .collect(),
            ),
            body: Some(data_encoding::BASE64.encode(body).into()),
            // It refuses a status that it has no phrase for.
            response_phrase: Some("-".into()),
            ..FulfillRequestParams::new(request, status)
        });
    }

    fn refuse(&self, request: RequestId) {
        self.tab.send(&FailRequestParams::new(
            request,
            ErrorReason::BlockedByClient,
        ));
    }

    fn fail(&mut self, url: &str, requests: Vec<RequestId>, why: &str) {
        self.note(url, why);
        requests
            .into_iter()
            .for_each(|request| self.refuse(request));
    }

    fn note(&mut self, url: &str, why: &str) {
        let (notes, note) = (
            &mut self.rendering.not_loaded,
            format!("{}: {}", clip(url, 200), clip(why, 200)),
        );
        if notes.len() < MAX_NOTES && !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub fn finish(mut self, dom: Bytes) -> Rendering {
        for (url, Waiting { requests, .. }) in std::mem::take(&mut self.out) {
            self.fail(&url, requests, "it had not come by the deadline");
        }
        Rendering {
            dom,
            ..self.rendering
        }
    }
}

//! Intercepts a page's requests. Each is answered with the page itself, passed on to the crawl, or
//! refused.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use bytes::Bytes;
use crawlhost_archive::{read_capture, request_header};
use crawlhost_model::link::{CaptureLocation, MAX_URL_BYTES, UrlParts, fetchable};
use crawlhost_model::response::Rendering;
use crawlhost_model::web::coding;
use crawlhost_util::format::clip;
use foldhash::HashMap;
use http::header::{ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_ORIGIN};
use http::{HeaderMap, HeaderValue};

use crate::connection::PausedRequest;
use crate::job::{PageJob, SubresourceResult, TabEvent, TabRequest};
use crate::messages::{
    ErrorReason, FailRequest, FulfillRequest, HeaderEntry, RequestId, ResourceType,
};
use crate::shared::Shared;
use crate::tab::Tab;

/// The most subresource requests that one page may make.
const MAX_REQUESTS: usize = 256;
/// The most failed requests that are recorded for one page.
const MAX_RECORDED_FAILURES: usize = 20;
/// How long to wait for a capture to reach the remote store. What another node of a cluster has
/// fetched can be read only after that node's next checkpoint.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(60);
/// The response headers that the browser gets, besides those for CORS. The others describe a
/// transfer that is over, or would make the browser do more.
const FORWARDED_HEADERS: [&str; 4] = ["content-type", "location", "set-cookie", "link"];

/// The paused requests for one URL whose result the crawl has not yet sent.
#[derive(Default)]
struct PendingRequests {
    ids: Vec<RequestId>,
    /// The origin of the first of them that is cross-origin.
    origin: Option<String>,
    /// Whether the crawl has been asked to fetch the URL again, with that origin.
    was_reloaded: bool,
}

/// A response from the archive, with its content coding removed.
struct ArchivedResponse {
    location: CaptureLocation,
    status: u16,
    headers: HeaderMap,
    body: Bytes,
}

impl ArchivedResponse {
    /// Whether CORS lets a page from `origin` read it.
    fn allows_origin(&self, origin: &str) -> bool {
        self.headers
            .get(ACCESS_CONTROL_ALLOW_ORIGIN)
            .is_some_and(|allowed| allowed == "*" || allowed == origin)
    }
}

/// Answers the requests of one page.
pub struct Interceptor<'a> {
    shared: &'a Shared,
    tab: &'a Tab,
    page: &'a PageJob,
    /// Whether the browser has been given the page itself.
    has_document: bool,
    /// The requests that wait for the crawl, by URL.
    pending: HashMap<String, PendingRequests>,
    /// How many requests count towards [`MAX_REQUESTS`].
    request_count: usize,
    /// How many results the crawl has sent for pending URLs.
    pub results_received: u64,
    /// The page's result so far, which lacks only the DOM.
    pub rendering: Rendering,
}

/// Aborts a request. Unlike any other failure, this leaves a page that tried to navigate as it was.
pub fn abort(tab: &Tab, request_id: RequestId) {
    tab.send(&FailRequest {
        request_id,
        error_reason: ErrorReason::Aborted,
    });
}

impl<'a> Interceptor<'a> {
    pub fn new(shared: &'a Shared, tab: &'a Tab, page: &'a PageJob) -> Self {
        Self {
            shared,
            tab,
            page,
            has_document: false,
            pending: HashMap::default(),
            request_count: 0,
            results_received: 0,
            rendering: Rendering::default(),
        }
    }

    /// Whether any request waits for the crawl.
    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Handles a request that the browser has paused.
    pub fn on_request(&mut self, request: PausedRequest) {
        let Some(url) = request.url.parse().ok().and_then(fetchable) else {
            abort(self.tab, request.id);
            return;
        };
        let is_navigation = request.resource_type == ResourceType::Document
            && request.frame_id == self.tab.main_frame_id;
        if is_navigation {
            self.on_navigation(request, url);
        } else if self.has_document && self.is_needed(&request) {
            self.on_subresource_request(request, url);
        } else {
            self.block(request.id);
        }
    }

    /// Answers the first navigation with the page. Later ones are aborted, and the first of them
    /// that the crawl could follow is recorded.
    fn on_navigation(&mut self, request: PausedRequest, url: String) {
        if !self.has_document {
            self.has_document = true;
            self.fulfil_with_page(request.id);
            return;
        }
        let can_follow =
            request.method == "GET" && url != self.page.url && url.len() <= MAX_URL_BYTES;
        if can_follow && self.rendering.moves_to.is_none() {
            self.rendering.moves_to = Some(url);
        }
        abort(self.tab, request.id);
    }

    /// Whether a subresource is of a type that is loaded. Frames are not: they are no part of the
    /// DOM that is kept, and the crawl follows them as links.
    fn is_needed(&self, request: &PausedRequest) -> bool {
        use ResourceType::*;
        match request.resource_type {
            Script | Stylesheet | Xhr | Fetch | Preflight => true,
            Image | Font => self.shared.config.loads_images(),
            Media | TextTrack => self.shared.config.assets,
            // This lets a worker's script through, but not an icon.
            Other => request.accepts_anything,
            Document | Unsupported => false,
        }
    }

    fn on_subresource_request(&mut self, request: PausedRequest, url: String) {
        self.request_count += 1;
        if self.request_count > MAX_REQUESTS {
            self.fail(&url, [request.id], "the page made too many requests");
            return;
        }
        if url.len() > MAX_URL_BYTES {
            self.fail(&url, [request.id], "the URL is too long");
            return;
        }
        match request.method.as_str() {
            "OPTIONS" => self.allow_preflight(request.id),
            "GET" if url == self.page.url => self.fulfil_with_page(request.id),
            "GET" => self.add_pending(request, url),
            method => {
                let reason = format!("it is a {method} request, and only GET is sent");
                self.fail(&url, [request.id], &reason);
            }
        }
    }

    /// Answers a CORS preflight by allowing everything. The request that follows is sent as a GET
    /// with its `Origin`, so the server's rules still apply.
    fn allow_preflight(&self, request_id: RequestId) {
        let mut headers = HeaderMap::new();
        headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
        headers.insert(ACCESS_CONTROL_ALLOW_HEADERS, HeaderValue::from_static("*"));
        self.fulfil(request_id, 204, &headers, b"");
    }

    /// Makes a request wait for the crawl, which is asked for the URL unless it already has been.
    fn add_pending(&mut self, request: PausedRequest, url: String) {
        // A browser also sends `Origin` for a module or a font from the page's own origin.
        let origin = request
            .origin
            .filter(|origin| origin != UrlParts::of(&url).origin);
        if !self.pending.contains_key(&url) {
            self.ask_crawl(TabRequest {
                url: url.clone(),
                origin: origin.clone(),
                is_reload: false,
            });
        }
        let pending = self.pending.entry(url).or_default();
        pending.ids.push(request.id);
        if pending.origin.is_none() {
            pending.origin = origin;
        }
    }

    fn ask_crawl(&self, request: TabRequest) {
        (self.shared.on_event)(self.page.id, TabEvent::NeedsSubresource(request));
    }

    /// Answers the requests that wait for a URL with the crawl's result for it.
    pub fn on_result(&mut self, (url, location): SubresourceResult) {
        let Some(mut pending) = self.pending.remove(&url) else {
            return;
        };
        self.results_received += 1;
        let response = location.and_then(|location| {
            self.read_response(location)
                .map_err(|error| format!("{error:#}"))
        });
        let response = match response {
            Ok(response) => response,
            Err(reason) => {
                self.fail(&url, pending.ids, &reason);
                return;
            }
        };

        let refused_origin = pending
            .origin
            .as_deref()
            .filter(|origin| !response.allows_origin(origin));
        // A server may allow only the origin that a request names, so it gets one more request.
        if let Some(origin) = refused_origin
            && !pending.was_reloaded
            && !self.was_requested_with_origin(response.location, origin)
        {
            self.ask_crawl(TabRequest {
                url: url.clone(),
                origin: Some(origin.into()),
                is_reload: true,
            });
            pending.was_reloaded = true;
            self.pending.insert(url, pending);
            return;
        }

        if response.status >= 400 {
            self.record_failure(&url, &format!("status {}", response.status));
        } else if refused_origin.is_some() {
            self.record_failure(&url, "its server does not let this page read it (CORS)");
        }
        for request_id in pending.ids {
            self.fulfil(
                request_id,
                response.status,
                &response.headers,
                &response.body,
            );
        }
    }

    fn was_requested_with_origin(&self, location: CaptureLocation, origin: &str) -> bool {
        request_header(&self.shared.archive, location, "origin").as_deref() == Some(origin)
    }

    /// Reads a response from the archive. Fails if its body is truncated or cannot be decoded.
    fn read_response(&self, location: CaptureLocation) -> Result<ArchivedResponse> {
        self.wait_for_upload(location);
        let response = read_capture(&self.shared.archive, location)?.response;
        let decoded = coding::decode(
            &response.headers,
            response.body,
            self.shared.config.max_size,
        );
        if let Some(truncation) = response.truncation {
            bail!("{}", truncation.explain());
        }
        if let Some(problem) = decoded.problem {
            bail!(problem);
        }
        Ok(ArchivedResponse {
            location,
            status: response.status,
            headers: response.headers,
            body: decoded.body,
        })
    }

    /// Waits, for at most [`UPLOAD_TIMEOUT`], until a capture can be read.
    fn wait_for_upload(&self, location: CaptureLocation) {
        let archive = &self.shared.archive;
        let start = Instant::now();
        while archive.has_remote() && !archive.reaches(location) && start.elapsed() < UPLOAD_TIMEOUT
        {
            std::thread::sleep(Duration::from_millis(250));
        }
    }

    fn fulfil_with_page(&self, request_id: RequestId) {
        self.fulfil(request_id, 200, &self.page.headers, &self.page.body);
    }

    fn fulfil(&self, request_id: RequestId, status: u16, headers: &HeaderMap, body: &[u8]) {
        let response_headers = headers
            .iter()
            .filter(|(name, _)| is_forwarded(name.as_str()))
            .map(|(name, value)| HeaderEntry {
                name: name.as_str(),
                value: String::from_utf8_lossy(value.as_bytes()).into_owned(),
            })
            .collect();
        self.tab.send(&FulfillRequest {
            request_id,
            response_code: status,
            // Without a phrase, the browser refuses a status that it does not know.
            response_phrase: "-",
            response_headers,
            body: data_encoding::BASE64.encode(body),
        });
    }

    fn block(&self, request_id: RequestId) {
        self.tab.send(&FailRequest {
            request_id,
            error_reason: ErrorReason::BlockedByClient,
        });
    }

    /// Blocks the requests for a URL, and records why.
    fn fail(&mut self, url: &str, request_ids: impl IntoIterator<Item = RequestId>, reason: &str) {
        self.record_failure(url, reason);
        for request_id in request_ids {
            self.block(request_id);
        }
    }

    fn record_failure(&mut self, url: &str, reason: &str) {
        let failure = format!("{}: {}", clip(url, 200), clip(reason, 200));
        let failures = &mut self.rendering.not_loaded;
        if failures.len() < MAX_RECORDED_FAILURES && !failures.contains(&failure) {
            failures.push(failure);
        }
    }

    /// Fails the requests that are still pending, and returns the page's result.
    pub fn finish(mut self, dom: Bytes) -> Rendering {
        for (url, pending) in std::mem::take(&mut self.pending) {
            self.fail(&url, pending.ids, "it had not come by the deadline");
        }
        Rendering {
            dom,
            ..self.rendering
        }
    }
}

fn is_forwarded(header_name: &str) -> bool {
    FORWARDED_HEADERS.contains(&header_name) || header_name.starts_with("access-control-")
}

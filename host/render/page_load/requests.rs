//! Intercepts a page's requests. Each is answered with the page itself, passed on to the crawl, or
//! refused.

use crawlhost_archive::request_header;
use crawlhost_model::link::{
    Link, MAX_URL_BYTES, Note, UrlParts, domain_of, fetchable, request_tag, route,
};
use crawlhost_model::response::Rendering;
use crawlhost_util::format::clip;
use foldhash::HashMap;
use http::header::{
    ACCESS_CONTROL_ALLOW_CREDENTIALS, ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS,
    ACCESS_CONTROL_ALLOW_ORIGIN, CACHE_CONTROL, CONTENT_TYPE,
};
use http::{HeaderMap, HeaderValue};

use super::archived::ArchivedResponse;
use super::outgoing;
use crate::events::PausedRequest;
use crate::job::{PageJob, SubresourceResult, TabEvent};
use crate::messages::{
    ErrorReason, FailRequest, FulfillRequest, HeaderEntry, RequestId, ResourceType,
};
use crate::read_rule::{self, Refusal};
use crate::shared::Shared;
use crate::tab::Tab;

/// The most requests that one page may make for scripts, styles, frames and data.
const MAX_REQUESTS: usize = 512;
/// The same for images, fonts and media. They have their own, so that they never cost a page its text.
const MAX_MEDIA_REQUESTS: usize = 1024;
const MAX_FRAMES: usize = 16;
/// The most failed requests that are recorded for one page.
const MAX_RECORDED_FAILURES: usize = 20;
/// The response headers that the browser gets, besides those for CORS. The others describe a
/// transfer that is over, or would make the browser do more.
const FORWARDED_HEADERS: [&str; 4] = ["content-type", "location", "set-cookie", "link"];
/// The reply that makes a GraphQL client send the text of a query in place of its hash.
const UNKNOWN_QUERY_HASH: &str = r#"{"errors":[{"message":"PersistedQueryNotFound","extensions":{"code":"PERSISTED_QUERY_NOT_FOUND"}}]}"#;

/// The paused requests for one link, whose result the crawl has not yet sent.
struct PendingRequests {
    link: Link,
    ids: Vec<(RequestId, ResourceType)>,
    /// The origin of the first of them that is cross-origin.
    origin: Option<String>,
}

/// Answers the requests of one page.
pub struct Interceptor<'a> {
    shared: &'a Shared,
    tab: &'a Tab,
    page: &'a PageJob,
    /// Whether the browser has been given the page itself.
    has_document: bool,
    /// The requests that wait for the crawl, by their link's URL.
    pending: HashMap<String, PendingRequests>,
    request_count: usize,
    media_request_count: usize,
    frame_count: usize,
    /// The ids of the frames from other origins of the site, each after its parent.
    pub foreign_frames: Vec<String>,
    /// Where the page last tried to submit a form to.
    form_target: Option<String>,
    /// Whether an attempt to go to another URL means that the page has moved there.
    pub follows_navigation: bool,
    /// Whether a behaviour has pressed a button, which any later request may be due to.
    pub is_after_press: bool,
    /// How many results the crawl has sent for pending URLs.
    pub results_received: u64,
    /// What has been noted about the page so far.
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
            media_request_count: 0,
            frame_count: 0,
            foreign_frames: Vec::new(),
            form_target: None,
            follows_navigation: true,
            is_after_press: false,
            results_received: 0,
            rendering: Rendering::default(),
        }
    }

    /// Whether any request waits for the crawl.
    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    pub fn is_out_of_requests(&self) -> bool {
        self.request_count >= MAX_REQUESTS
    }

    fn is_own_address(&self, url: &str) -> bool {
        url == route::address(&self.page.url)
    }

    /// Handles a request that the browser has paused.
    pub fn on_request(&mut self, request: PausedRequest) {
        let Some(url) = request.url.parse().ok().and_then(fetchable) else {
            return abort(self.tab, request.id);
        };
        let is_navigation = request.resource_type == ResourceType::Document
            && request.frame_id == self.tab.main_frame_id;
        if is_navigation {
            self.on_navigation(request, url);
        } else if !self.has_document || !self.is_needed(&request) {
            self.block(request.id, request.resource_type);
        } else if request.method == "OPTIONS" {
            self.allow_preflight(request);
        } else {
            self.on_subresource_request(request, &url);
        }
    }

    /// Notes that the page's next navigation to `url` is the submission of a form.
    pub fn on_form_submission(&mut self, url: &str) {
        let url = url.parse().ok().and_then(fetchable);
        if let Some(url) = url.as_ref().filter(|_| self.has_document) {
            // The browser may report the request first.
            self.rendering.moves_to.take_if(|target| target == url);
            self.record_failure(url, &Refusal::Form.to_string());
        }
        self.form_target = url;
    }

    fn submits_form(&self, request: &PausedRequest, url: &str) -> bool {
        request.method != "GET" || self.form_target.as_deref() == Some(url)
    }

    /// Answers the first navigation with the page. Later ones are aborted, and the first of them
    /// that the crawl could follow is recorded.
    fn on_navigation(&mut self, request: PausedRequest, url: String) {
        if !self.has_document {
            // The tab's previous page may still try to go somewhere.
            self.has_document = request.method == "GET";
            if self.has_document {
                return self.fulfil_with_page(request.id);
            }
        }
        let can_follow = self.follows_navigation
            && !self.submits_form(&request, &url)
            && !self.is_own_address(&url)
            && url.len() <= MAX_URL_BYTES;
        if can_follow && self.rendering.moves_to.is_none() {
            self.rendering.moves_to = Some(url);
        }
        abort(self.tab, request.id);
    }

    /// Whether a request could matter to what is kept. The others are refused without a note.
    fn is_needed(&self, request: &PausedRequest) -> bool {
        use ResourceType::*;
        match request.resource_type {
            Document | Script | Stylesheet | Xhr | Fetch | Preflight | Ping | EventSource => true,
            Image | Font => self.shared.config.loads_images(),
            Media | TextTrack => self.shared.config.assets,
            // This lets a worker's script through, but not an icon.
            Other => request.header("accept").is_none_or(|types| types == "*/*"),
            Unsupported => false,
        }
    }

    fn on_subresource_request(&mut self, request: PausedRequest, url: &str) {
        match self.link_for(&request, url) {
            Ok(link) if self.is_own_address(&link.url) => self.fulfil_with_page(request.id),
            Ok(link) => self.add_pending(request, link),
            Err(refusal) => {
                self.record_failure(url, &refusal.to_string());
                if refusal == Refusal::OnlyAHash {
                    let mut headers = permissive_cors_headers(&request);
                    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
                    self.fulfil(request.id, 200, &headers, UNKNOWN_QUERY_HASH.as_bytes());
                } else {
                    self.block(request.id, request.resource_type);
                }
            }
        }
    }

    /// Returns the link that the crawl is to fetch for a request, or why there is none.
    fn link_for(&mut self, request: &PausedRequest, url: &str) -> Result<Link, Refusal> {
        if url.len() > MAX_URL_BYTES {
            return Err(Refusal::Other("the URL is too long".into()));
        }
        match request.resource_type {
            ResourceType::Ping => return Err(Refusal::Beacon),
            ResourceType::EventSource => {
                return Err(Refusal::Other("it is an event stream".into()));
            }
            ResourceType::Document => self.admit_frame(request, url)?,
            _ => {}
        }
        let link = if request.method == "GET" {
            read_rule::check_get(url, self.is_after_press)?;
            outgoing::get(request, url).map_err(Refusal::Other)?
        } else {
            let body = read_rule::check_post(request, url, &self.shared.config.allowed_posts)?;
            outgoing::with_headers(request, url, body).map_err(Refusal::Other)?
        };
        let (count, limit) = match request.resource_type {
            ResourceType::Image
            | ResourceType::Font
            | ResourceType::Media
            | ResourceType::TextTrack => (&mut self.media_request_count, MAX_MEDIA_REQUESTS),
            _ => (&mut self.request_count, MAX_REQUESTS),
        };
        *count += 1;
        if *count > limit {
            return Err(Refusal::Other("the page made too many requests".into()));
        }
        Ok(link)
    }

    fn admit_frame(&mut self, request: &PausedRequest, url: &str) -> Result<(), Refusal> {
        if self.submits_form(request, url) {
            return Err(Refusal::Form);
        }
        // The browser would put another site in another process, out of this tab's reach.
        let (frame, page) = (UrlParts::of(url), UrlParts::of(&self.page.url));
        if frame.https != page.https || domain_of(frame.host) != domain_of(page.host) {
            return Err(Refusal::Other("it is a frame from another site".into()));
        }
        self.frame_count += 1;
        if self.frame_count > MAX_FRAMES || self.is_own_address(url) {
            return Err(Refusal::Other("the page has too many frames".into()));
        }
        if frame.origin != page.origin && !self.foreign_frames.contains(&request.frame_id) {
            self.foreign_frames.push(request.frame_id.clone());
        }
        Ok(())
    }

    /// Answers a CORS preflight by allowing everything. The request that follows is sent only if it
    /// reads, and with its `Origin`, so the server still decides whether the page sees the reply.
    fn allow_preflight(&self, request: PausedRequest) {
        let headers = permissive_cors_headers(&request);
        self.fulfil(request.id, 204, &headers, b"");
    }

    /// Makes a request wait for the crawl, which is asked for the link unless it already has been.
    fn add_pending(&mut self, request: PausedRequest, link: Link) {
        if !self.pending.contains_key(&link.url) {
            self.ask_crawl(link.clone());
        }
        let origin = outgoing::foreign_origin(&request, &link.url).map(String::from);
        let entry = self.pending.entry(link.url.clone());
        let pending = entry.or_insert(PendingRequests {
            link,
            ids: Vec::new(),
            origin: None,
        });
        pending.ids.push((request.id, request.resource_type));
        pending.origin = pending.origin.take().or(origin);
    }

    fn ask_crawl(&self, link: Link) {
        (self.shared.on_event)(self.page.id, TabEvent::NeedsSubresource(Box::new(link)));
    }

    /// Answers the requests that wait for a URL with the crawl's result for it.
    pub fn on_result(&mut self, (url, location): SubresourceResult) {
        let Some(mut pending) = self.pending.remove(&url) else {
            return;
        };
        self.results_received += 1;
        let Shared {
            archive, config, ..
        } = self.shared;
        let response = location.and_then(|location| {
            ArchivedResponse::read(archive, location, config.max_size)
                .map_err(|error| format!("{error:#}"))
        });
        let response = match response {
            Ok(response) => response,
            Err(reason) => return self.fail(pending, &reason),
        };

        let refused_origin = pending
            .origin
            .as_deref()
            .filter(|origin| !response.allows_origin(origin));
        // A server may allow only the origin that a request names, so it gets one more request.
        if let Some(origin) = refused_origin
            && pending.link.note(Note::Reload).is_none()
            && request_header(archive, response.location, "origin").as_deref() != Some(origin)
        {
            if pending.link.note(Note::Origin).is_none() {
                pending.link.add_note(Note::Origin, origin);
            }
            pending.link.add_note(Note::Reload, "");
            self.ask_crawl(pending.link.clone());
            self.pending.insert(url, pending);
            return;
        }

        if response.status >= 400 {
            self.record_failure(&url, &format!("status {}", response.status));
        } else if refused_origin.is_some() {
            self.record_failure(&url, "its server does not let this page read it (CORS)");
        }
        for (request_id, resource_type) in pending.ids {
            self.fulfil_from_archive(request_id, resource_type, &response);
        }
    }

    fn fulfil_from_archive(
        &self,
        request_id: RequestId,
        resource_type: ResourceType,
        response: &ArchivedResponse,
    ) {
        if resource_type == ResourceType::Document && !response.suits_a_frame() {
            return abort(self.tab, request_id);
        }
        let mut headers = forwarded_headers(&response.headers);
        // The tab's next pages then take the file from its memory, already parsed.
        let is_code = matches!(
            resource_type,
            ResourceType::Script | ResourceType::Stylesheet | ResourceType::Font
        );
        if is_code && response.status == 200 {
            headers.insert(CACHE_CONTROL, HeaderValue::from_static("max-age=60"));
        }
        self.fulfil(request_id, response.status, &headers, &response.body);
    }

    fn fulfil_with_page(&self, request_id: RequestId) {
        let headers = forwarded_headers(&self.page.headers);
        self.fulfil(request_id, 200, &headers, &self.page.body);
    }

    fn fulfil(&self, request_id: RequestId, status: u16, headers: &HeaderMap, body: &[u8]) {
        let response_headers = headers
            .iter()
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

    fn block(&self, request_id: RequestId, resource_type: ResourceType) {
        // A frame then stays empty, and does not show the browser's error page.
        if resource_type == ResourceType::Document {
            return abort(self.tab, request_id);
        }
        self.tab.send(&FailRequest {
            request_id,
            error_reason: ErrorReason::BlockedByClient,
        });
    }

    /// Blocks the requests for a link, and records why.
    fn fail(&mut self, pending: PendingRequests, reason: &str) {
        self.record_failure(&pending.link.url, reason);
        for (request_id, resource_type) in pending.ids {
            self.block(request_id, resource_type);
        }
    }

    fn record_failure(&mut self, url: &str, reason: &str) {
        let url = request_tag::address(url);
        let without_query = url.split('?').next().unwrap_or_default();
        let reason = clip(reason, 200);
        let failures = &mut self.rendering.not_loaded;
        // Trackers send one report after another, which must not crowd out what matters.
        let is_repeat = failures.iter().any(|failure| {
            let rest = failure.strip_prefix(clip(without_query, 200));
            rest.is_some_and(|rest| rest.starts_with(['?', ':']) && rest.ends_with(reason))
        });
        if failures.len() < MAX_RECORDED_FAILURES && !is_repeat {
            failures.push(format!("{}: {reason}", clip(url, 200)));
        }
    }

    /// Fails the requests that are still pending, and returns what has been noted about the page.
    pub fn finish(mut self) -> Rendering {
        for pending in std::mem::take(&mut self.pending).into_values() {
            self.fail(pending, "it had not come by the deadline");
        }
        self.rendering
    }
}

fn forwarded_headers(headers: &HeaderMap) -> HeaderMap {
    let forwarded = headers.iter().filter(|(name, _)| {
        FORWARDED_HEADERS.contains(&name.as_str()) || name.as_str().starts_with("access-control-")
    });
    forwarded
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// Returns the CORS headers that allow all that a request asks for. A `*` would not do for one that
/// has credentials.
fn permissive_cors_headers(request: &PausedRequest) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (answer, question) in [
        (ACCESS_CONTROL_ALLOW_ORIGIN, "origin"),
        (
            ACCESS_CONTROL_ALLOW_HEADERS,
            "access-control-request-headers",
        ),
        (
            ACCESS_CONTROL_ALLOW_METHODS,
            "access-control-request-method",
        ),
    ] {
        if let Some(Ok(value)) = request.header(question).map(str::parse) {
            headers.insert(answer, value);
        }
    }
    headers.insert(
        ACCESS_CONTROL_ALLOW_CREDENTIALS,
        HeaderValue::from_static("true"),
    );
    headers
}

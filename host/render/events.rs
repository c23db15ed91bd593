//! The browser's events, cut down to what we use. Whatever a page controls is clipped, so that
//! queued events take bounded memory.

use crawlhost_model::link::MAX_URL_BYTES;
use crawlhost_util::format::clip;

use crate::messages::{
    CONTEXTS_CLEARED, DIALOG_OPENING, DialogOpening, EXCEPTION_THROWN, ExceptionThrown,
    NAVIGATION_REQUESTED, NavigationRequested, NetworkRequest, REQUEST_PAUSED, RequestId,
    RequestPaused, ResourceType, TARGET_CRASHED,
};

/// The crawl sends no longer body.
const MAX_BODY_BYTES: usize = 32 << 10;
const MAX_HEADER_BYTES: usize = 8 << 10;

/// An event in a tab.
pub enum CdpEvent {
    Request(Box<PausedRequest>),
    /// A frame is about to submit a form.
    FormSubmission {
        url: String,
    },
    /// The page waits for the answer to an `alert`, a `confirm` or the like.
    Dialog {
        asks_to_leave: bool,
    },
    /// An error that no script has caught, with the place where it was thrown.
    ScriptError(String),
    /// The tab has left its page for another.
    NewDocument,
    Crash,
}

impl CdpEvent {
    /// Returns `None` for an event that is malformed or of no use to us.
    pub fn parse(method: &str, params: &str) -> Option<Self> {
        match method {
            REQUEST_PAUSED => {
                let event: RequestPaused = serde_json::from_str(params).ok()?;
                Some(Self::Request(Box::new(event.into())))
            }
            NAVIGATION_REQUESTED => {
                let event: NavigationRequested = serde_json::from_str(params).ok()?;
                let url = clip(&event.url, 2 * MAX_URL_BYTES).into();
                let is_form = event.reason.starts_with("formSubmission");
                is_form.then_some(Self::FormSubmission { url })
            }
            DIALOG_OPENING => {
                let event: DialogOpening = serde_json::from_str(params).ok()?;
                let asks_to_leave = event.r#type == "beforeunload";
                Some(Self::Dialog { asks_to_leave })
            }
            EXCEPTION_THROWN => {
                let event: ExceptionThrown = serde_json::from_str(params).ok()?;
                let details = event.exception_details;
                let mut error = details.message();
                if let Some(url) = details.url.filter(|url| !url.is_empty()) {
                    let line = details.line_number + 1;
                    error += &format!(" (at {}:{line})", clip(&url, 200));
                }
                Some(Self::ScriptError(error))
            }
            CONTEXTS_CLEARED => Some(Self::NewDocument),
            TARGET_CRASHED => Some(Self::Crash),
            _ => None,
        }
    }
}

/// A page's request, which waits in the browser until we answer it.
pub struct PausedRequest {
    pub id: RequestId,
    pub frame_id: String,
    pub resource_type: ResourceType,
    pub method: String,
    pub url: String,
    /// The names are in lower case.
    pub headers: Vec<(String, String)>,
    /// `None` if the body is too long, or is a file or a stream.
    pub body: Option<Vec<u8>>,
}

impl PausedRequest {
    pub fn header(&self, name: &str) -> Option<&str> {
        let (_, value) = self.headers.iter().find(|(other, _)| other == name)?;
        Some(value)
    }
}

impl From<RequestPaused> for PausedRequest {
    fn from(event: RequestPaused) -> Self {
        let request = event.request;
        let mut headers = Vec::new();
        let mut header_bytes = 0;
        for (name, value) in &request.headers {
            let value = value.as_str().unwrap_or_default();
            let size = size_of::<(String, String)>() + name.len() + value.len();
            if header_bytes + size <= MAX_HEADER_BYTES {
                header_bytes += size;
                headers.push((name.to_ascii_lowercase(), value.into()));
            }
        }
        Self {
            id: event.request_id,
            frame_id: event.frame_id,
            resource_type: event.resource_type,
            method: clip(&request.method, 16).into(),
            url: clip(&request.url, 2 * MAX_URL_BYTES).into(),
            headers,
            body: body_of(&request),
        }
    }
}

fn body_of(request: &NetworkRequest) -> Option<Vec<u8>> {
    if request.has_post_data && request.post_data_entries.is_empty() {
        return None;
    }
    let mut body = Vec::new();
    for entry in &request.post_data_entries {
        let base64 = entry.bytes.as_ref()?.as_bytes();
        body.extend(data_encoding::BASE64.decode(base64).ok()?);
    }
    (body.len() <= MAX_BODY_BYTES).then_some(body)
}

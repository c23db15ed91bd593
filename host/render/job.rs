//! The values that pass between the driver and the tabs.

use bytes::Bytes;
use crawlhost_model::link::CaptureLocation;
use crawlhost_model::response::Rendering;
use crossbeam_channel::Receiver;
use http::HeaderMap;

/// A fetched page to render.
pub struct PageJob {
    /// Identifies the page in the [`TabEvent`]s about it.
    pub id: u64,
    pub url: String,
    pub headers: HeaderMap,
    /// The body, with its content coding removed.
    pub body: Bytes,
    /// The result of each [`TabRequest`]. Dropping the sender cancels the page.
    pub subresources: Receiver<SubresourceResult>,
}

/// A page's request for a script, a style sheet or the like.
pub struct TabRequest {
    pub url: String,
    /// The request's `Origin` header, which it has if CORS applies to it.
    pub origin: Option<String>,
    /// Whether to fetch the URL again, because the archived response was not requested with
    /// this origin.
    pub is_reload: bool,
}

/// A subresource's URL, and where its response is archived or why there is none.
pub type SubresourceResult = (String, Result<CaptureLocation, String>);

/// What a tab reports about its page.
pub enum TabEvent {
    /// The page waits for a subresource.
    NeedsSubresource(TabRequest),
    /// The page is rendered, or has failed. This is its last event.
    Done(Result<Rendering, String>),
}

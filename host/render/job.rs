//! The values that pass between the driver and the tabs.

use bytes::Bytes;
use crawlhost_model::link::{CaptureLocation, Link};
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
    /// Whether the page has been fetched before, and so needs its subresources fresh.
    pub is_revisit: bool,
    /// The result of each [`TabEvent::NeedsSubresource`]. Dropping the sender cancels the page.
    pub subresources: Receiver<SubresourceResult>,
}

/// A subresource's URL, and where its response is archived or why there is none.
pub type SubresourceResult = (String, Result<CaptureLocation, String>);

/// What a tab reports about its page.
pub enum TabEvent {
    /// The page waits for a subresource.
    NeedsSubresource(Box<Link>),
    /// The page is rendered, or has failed. This is its last event.
    Done(Result<Box<Rendering>, String>),
}

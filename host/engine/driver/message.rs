//! The messages that other threads send to the driver's thread.

use anyhow::Result;
use crawlhost_archive::{EncodedCapture, StoredRequest};
use crawlhost_core::{DedupEntry, DedupKey, Event};
use crawlhost_fetch::Reservation;
use crawlhost_model::link::{CaptureLocation, HostId, Link};
use crawlhost_model::page::{ParsedPage, RenderCandidate};
use crawlhost_model::request::{ActiveRequest, FetchError, ResponseMeta};
use crawlhost_model::response::{Exchange, Response};
use crawlhost_model::session::Reading;
use crawlhost_plugin::PluginEvent;
use crawlhost_render::TabEvent;

use super::request::HandleRequest;

pub enum Message {
    /// An answer that goes straight to the core.
    Core(Box<Event>),
    Fetched(Box<Fetched>),
    /// The `login` plugin has read a response.
    SessionRead(Box<Received>, Box<Reading>),
    /// A response is ready to be archived.
    Processed(Box<Processed>),
    /// A response's fingerprints have been looked up on other nodes, which had these entries.
    LookedUp {
        processed: Box<Processed>,
        found: Vec<(DedupKey, DedupEntry)>,
    },
    /// Sent in place of `Processed`, if the page may need the browser.
    NeedsRender(Box<RenderJob>),
    /// An event from the tab that renders the page with this id.
    Tab(u64, TabEvent),
    /// The filters' answer on a URL that is in no queue. `refusal` is `None` if they accept it.
    Filtered {
        requester: Requester,
        link: Box<Link>,
        refusal: Option<String>,
    },
    /// The request records that a response had to wait for have been read from the store.
    OriginalsRead {
        processed: Box<Processed>,
        read: OriginalsRead,
    },
    /// The response for a certificate's URL has been read from the archive.
    IssuerRead {
        url: String,
        response: Box<Result<Response>>,
    },
    Committed(Result<()>),
    Plugins(Vec<PluginEvent>),
    Request(Box<HandleRequest>),
    Interrupt,
    /// Another thread has failed, so the run must end.
    Failed(anyhow::Error),
}

impl From<Event> for Message {
    fn from(event: Event) -> Self {
        Self::Core(Box::new(event))
    }
}

/// Who needs a URL that is in no queue.
#[derive(Clone, Copy)]
pub enum Requester {
    /// The page in the browser that has this id.
    Page(u64),
    /// A TLS handshake with this host, which lacks a certificate.
    Handshake(HostId),
}

pub type FetchResult = Result<(ResponseMeta, Exchange), FetchError>;

pub struct Fetched {
    pub request: ActiveRequest,
    pub result: FetchResult,
    pub memory: Reservation,
}

/// A response on its way to a worker.
pub struct Received {
    pub request: ActiveRequest,
    pub exchange: Exchange,
    pub memory: Reservation,
    /// False if the page is back from the render queue.
    pub may_render: bool,
}

/// A response that has been parsed and compressed.
pub struct Processed {
    pub request: ActiveRequest,
    pub encoded: EncodedCapture,
    pub page: ParsedPage,
    /// In a cluster, the keys that no node had an entry for. Pages on other nodes wait while this
    /// one has a claim on them.
    pub claims: Vec<DedupKey>,
    /// Keeps the body counted against the memory budget until it is archived.
    pub _memory: Reservation,
}

/// The request records of the captures that a response refers to, on their way from the store.
pub struct OriginalsRead {
    /// A record is `None` until it has been read, and if it cannot be.
    pub requests: Vec<(CaptureLocation, Option<StoredRequest>)>,
    /// How often a prune had begun or ended when they were asked for.
    pub prune_count: u64,
}

/// A page on its way through the browser.
pub struct RenderJob {
    pub request: ActiveRequest,
    pub exchange: Exchange,
    pub candidate: RenderCandidate,
}

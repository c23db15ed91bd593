//! What other threads tell the driver's own.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;
use crawlhost_archive::EncodedCapture;
use crawlhost_core::{Reparse, Revisit};
use crawlhost_fetch::Reservation;
use crawlhost_model::link::{HostId, Link};
use crawlhost_model::page::ParsedPage;
use crawlhost_model::request::{ActiveRequest, FetchError, ResponseMeta};
use crawlhost_model::response::Exchange;
use crawlhost_model::verdict::Verdict;
use crawlhost_plugin::PluginEvent;
use crawlhost_render::TabEvent;

use super::handle::HandleRequest;
use super::pool::Asker;
use super::render_queue::RenderJob;

pub type FetchResult = Result<(ResponseMeta, Exchange), FetchError>;

pub enum Message {
    Resolved(HostId, Result<(Vec<IpAddr>, Duration), FetchError>),
    Fetched(Box<(ActiveRequest, FetchResult, Reservation)>),
    Processed(Box<Processed>),
    Reread(Reparse, Option<Box<(Link, ParsedPage)>>),
    Recalled(Vec<Option<Revisit>>),
    Judged(Vec<Verdict>),
    /// In place of `Processed`.
    Shell(Box<RenderJob>),
    /// About the page in the browser that has this number.
    Tab(u64, TabEvent),
    Vetted(Asker, Box<Link>, Verdict),
    Committed(Result<()>),
    Plugins(Vec<PluginEvent>),
    Call(HandleRequest),
    Stop,
    Failed(anyhow::Error),
}

pub struct Processed {
    pub ticket: ActiveRequest,
    pub packed: EncodedCapture,
    pub findings: ParsedPage,
    pub _charge: Reservation,
}

pub struct Received {
    pub ticket: ActiveRequest,
    pub exchange: Exchange,
    pub charge: Reservation,
    /// False if it is back from the browser.
    pub may_render: bool,
}

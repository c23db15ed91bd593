//! What other threads tell the driver's own.

use super::remote::Call;
use super::studio::Sitter;
use super::threads::Asker;
use crate::archive::{Exchange, Packed};
use crate::core::{Failure, Recalled, Reply, Reread, Ticket};
use crate::fetch::Charge;
use crate::link::{HostId, Link};
use crate::plugin::{Change, Judgement};
use crate::process::Findings;
use crate::render::News;
use anyhow::Result;
use std::net::IpAddr;
use std::time::Duration;

pub type Outcome = Result<(Reply, Exchange), Failure>;

pub enum Message {
    Resolved(HostId, Result<(Vec<IpAddr>, Duration), Failure>),
    Fetched(Box<(Ticket, Outcome, Charge)>),
    Processed(Box<Processed>),
    Reread(Reread, Option<Box<(Link, Findings)>>),
    Recalled(Vec<Option<Recalled>>),
    Judged(Vec<Judgement>),
    /// In place of `Processed`.
    Shell(Box<Sitter>),
    /// About the page in the browser that has this number.
    Tab(u64, News),
    Vetted(Asker, Box<Link>, Judgement),
    Committed(Result<()>),
    Plugins(Vec<Change>),
    Call(Call),
    Stop,
    Failed(anyhow::Error),
}

pub struct Processed {
    pub ticket: Ticket,
    pub packed: Packed,
    pub findings: Findings,
    pub _charge: Charge,
}

pub struct Received {
    pub ticket: Ticket,
    pub exchange: Exchange,
    pub charge: Charge,
    /// False if it is back from the browser.
    pub may_render: bool,
}

//! What the driver tells the core.

use std::net::IpAddr;
use std::time::Duration;

use crawlhost_model::journal::{Action, JournalEvent};
use crawlhost_model::link::{HostId, Link};
use crawlhost_model::page::ParsedPage;
use crawlhost_model::request::{ActiveRequest, FetchError};
use crawlhost_model::site::Wall;
use crawlhost_model::verdict::Verdict;

use crate::capture::recorder::{CaptureInfo, ParsedCapture};
use crate::command::{Reparse, Revisit};
use crate::config::{CoreConfig, PluginHashes};
use crate::router::{HostMessage, SubresourceRequest};

pub enum Event {
    // From the user.
    /// New seeds, which the core journals.
    Seeds(Vec<String>),
    /// A `ctl` command, which the core journals.
    Control(Action),
    /// New settings. Only the delays, the limits on concurrent requests and the page limits are
    /// applied.
    Reconfigured(Box<CoreConfig>),
    /// What a prune is about to do, as `Pruned` and `Queued` events, which the core journals.
    Pruning(Vec<JournalEvent>),
    /// The plugins in use. Send this at the start and after every swap.
    PluginsChanged(PluginHashes),

    // Answers to commands.
    /// A host's addresses, and for how long they are valid.
    Resolved {
        host: HostId,
        answer: Result<(Vec<IpAddr>, Duration), FetchError>,
    },
    /// A response that `Core::finish_request` asked to keep is now in the archive.
    Captured {
        request: ActiveRequest,
        info: CaptureInfo,
        page: ParsedPage,
    },
    /// A response that the core asked to keep will not be archived after all, so its URL is due
    /// again.
    Discarded(ActiveRequest),
    /// A revisit's response is not archived, since it is a wall and the URL has a good capture.
    Walled(ActiveRequest, Wall),
    /// A 304 cannot be archived, since the capture that it confirms is gone. Its URL is due again,
    /// for the whole page.
    ConfirmedCaptureLost(ActiveRequest),
    /// One verdict for each link of the oldest batch that is being scored.
    Scored(Vec<Verdict>),
    /// `result` is `None` if the capture could not be read.
    Reparsed {
        job: Reparse,
        result: Option<(Link, ParsedPage)>,
    },
    /// One result for each capture that was asked for, with `None` if it could not be read.
    RevisitsLoaded(Vec<Option<Revisit>>),

    // From the browser.
    /// A page wants a subresource. This always ends in `Command::ServeSubresource`.
    SubresourceWanted(SubresourceRequest),
    /// While too many pages wait for the browser, no new page starts. A `host` of `None` means all
    /// hosts.
    RenderBacklog {
        host: Option<HostId>,
        is_full: bool,
    },

    // From the journal and the archive.
    /// The next journal event of the pass that `Core::start_recheck` began.
    Recheck(JournalEvent),
    RecheckEnded,
    /// A journal event that the state may not reflect yet. `offset` is where its frame starts.
    ReplayEvent {
        event: JournalEvent,
        offset: u64,
    },
    /// A capture that the state does not reflect yet.
    ReplayCapture(ParsedCapture),
    /// The state has caught up with the journal and the archive.
    ReplayEnded,

    /// Messages from other nodes of a cluster.
    Messages(Vec<HostMessage>),
}

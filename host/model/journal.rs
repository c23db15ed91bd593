//! The events in the journal. Their JSON names and fields are a stable interface.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::link::{CaptureLocation, Link};
use crate::robots::terms::Term;
use crate::site::Wall;

/// The rule that keeps a URL from being fetched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RefusalCause {
    /// The URL is longer than [`MAX_URL_BYTES`](crate::link::MAX_URL_BYTES).
    TooLong,
    Scope,
    Nofollow,
    Depth,
    Redirects,
    RepeatingPath,
    /// The pages that led to the URL had nothing new.
    Stale,
    QueueFull,
    Filter,
    /// A filter failed to answer.
    Unjudged,
    Robots,
    /// The host has a private address.
    Private,
    /// The host was blocked with `ctl block`.
    Blocked,
    /// Samples have shown that URLs of this shape are only views of other pages.
    View,
    /// A plugin asked for the request after the run had sent `--max-requests` of them.
    Requests,
}

impl RefusalCause {
    /// The causes that hold a URL on a guess, which `--release` overrules.
    pub const RELEASABLE: [RefusalCause; 4] = [
        RefusalCause::RepeatingPath,
        RefusalCause::Stale,
        RefusalCause::QueueFull,
        RefusalCause::View,
    ];
}

/// What an operator did with `ctl`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Pause,
    Resume,
    Stop,
    Block(String),
    Unblock(String),
    /// Releases the URLs that trap rules hold on this domain, or with `None` on all domains.
    Release(Option<String>),
    /// Changes settings, for one host or for all. Each is `KEY=VALUE`.
    Set {
        host: Option<String>,
        settings: Vec<String>,
    },
    Load {
        plugin: PathBuf,
        settings: Vec<String>,
    },
    Unload(String),
}

/// Something that happened in a crawl and that the WARC files do not record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum JournalEvent {
    Seed(String),
    /// A URL was refused. The event is not repeated when the URL is found again and refused for the
    /// same cause.
    Refused {
        link: Link,
        cause: RefusalCause,
        detail: String,
    },
    /// A request failed and will be retried.
    Retry {
        url: String,
        error: String,
    },
    /// No response came, and the retries have run out.
    Failed {
        link: Link,
        error: String,
    },
    /// A later result for this URL supersedes the capture at `place`, or if that is `None`, a
    /// failure.
    Replaced {
        url: String,
        place: Option<CaptureLocation>,
    },
    /// A shorter path to a fetched page was found, which lowers its depth.
    Lowered {
        url: String,
        place: CaptureLocation,
        depth: u16,
    },
    /// The page is archived, but no handler has extracted its links.
    Unread {
        url: String,
        /// The page's type, if its body is archived and no handler in use takes that type.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mime: Option<String>,
    },
    /// The URL's latest capture was removed from the archive.
    Pruned {
        link: Link,
        place: CaptureLocation,
    },
    /// The link is queued, and the page that it was found on is about to be pruned.
    Queued {
        link: Link,
    },
    /// A `--refresh` began. The captures from this archive file on belong to it.
    Refresh {
        first_file: u32,
    },
    /// The refresh that began with this archive file has finished.
    Refreshed {
        first_file: u32,
    },
    /// The host asked, by `Retry-After`, for no requests until then.
    Closed {
        host: String,
        until: String,
    },
    /// A robots.txt or tdmrep.json gave these terms for its site's pages. They hold from the time
    /// of its fetch, `since`.
    Terms {
        url: String,
        since: String,
        terms: Vec<Term>,
    },
    /// The host was parked.
    Parked {
        host: String,
        cause: String,
    },
    /// The host answers 200 to a path that does not exist.
    CatchAll {
        host: String,
    },
    /// From now on the host's URLs of this shape are held as views, or are no longer.
    Shape {
        host: String,
        shape: String,
        is_view: bool,
        /// The URLs of the latest samples.
        samples: Vec<String>,
    },
    /// A revisit met a wall, which was not archived.
    Walled {
        url: String,
        wall: Wall,
        /// True if the wall says that the page has been deleted.
        is_gone: bool,
    },
    /// The latest wall at this URL showed no deletion after all, since the whole site was out of order.
    Outage {
        url: String,
    },
    /// The set of plugins changed.
    Plugin {
        action: String,
        name: String,
        hash: String,
        file: Option<PathBuf>,
    },
    Control(Action),
    /// An import of this file began.
    Import {
        file: String,
    },
}

/// One line of the journal.
#[derive(Serialize, Deserialize)]
pub struct JournalEntry {
    /// The time, in RFC 3339.
    pub at: String,
    #[serde(flatten)]
    pub event: JournalEvent,
}

impl RefusalCause {
    /// Describes the cause, as a phrase that can follow "it is" or a count.
    pub fn explain(self, detail: &str) -> String {
        let location = if detail.is_empty() {
            "other places"
        } else {
            detail
        };
        let trap = |what: &str| format!("held as a trap at {location}: {what} (see --release)");
        match self {
            RefusalCause::TooLong => "longer than 2,048 bytes".into(),
            RefusalCause::Scope => "outside the scope (see --scope)".into(),
            RefusalCause::Nofollow => {
                "marked nofollow (on a site of your own, see --ignore-nofollow)".into()
            }
            RefusalCause::Depth => "beyond --max-depth".into(),
            RefusalCause::Redirects => "behind more than 10 redirects".into(),
            RefusalCause::RepeatingPath => trap("the path repeats itself"),
            RefusalCause::Stale => trap("the pages before it had nothing new"),
            RefusalCause::QueueFull => trap("its queue is at --max-queue"),
            RefusalCause::View => {
                format!(
                    "held as a view at {location}: its samples had nothing of their own (see --release)"
                )
            }
            RefusalCause::Filter if detail.is_empty() => "refused by a filter".into(),
            RefusalCause::Filter => format!("refused by {detail}"),
            RefusalCause::Unjudged => format!("held until the filter {detail} answers"),
            RefusalCause::Requests => "asked for by a plugin, beyond --max-requests".into(),
            RefusalCause::Robots => "forbidden by robots.txt".into(),
            RefusalCause::Private => "at a private address (see --allow-private)".into(),
            RefusalCause::Blocked => {
                format!("on a host that is blocked as {detail}")
            }
        }
    }
}

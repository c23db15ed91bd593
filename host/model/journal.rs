//! The journal's lines. Their names and fields are a promise to users.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::link::{CaptureLocation, Link};
use crate::robots::terms::Term;

/// The rule that keeps a URL from being fetched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RefusalCause {
    TooLong,
    Scope,
    Nofollow,
    Depth,
    Redirects,
    RepeatingPath,
    Stale,
    QueueFull,
    Filter,
    /// A filter failed to answer.
    Unjudged,
    Robots,
    Private,
    /// By `ctl block`.
    Blocked,
}

impl RefusalCause {
    pub const TRAPS: [RefusalCause; 3] = [
        RefusalCause::RepeatingPath,
        RefusalCause::Stale,
        RefusalCause::QueueFull,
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
    /// What trap rules hold on this domain, or anywhere.
    Release(Option<String>),
    /// Each setting is `KEY=VALUE`.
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum JournalEvent {
    Seed(String),
    /// Not repeated when the URL is met again and refused for the same cause.
    Refused {
        link: Link,
        cause: RefusalCause,
        detail: String,
    },
    /// A try that failed and will be repeated.
    Retry {
        url: String,
        error: String,
    },
    /// No reply came, and the retries have run out.
    Failed {
        link: Link,
        error: String,
    },
    /// A later result for this URL takes the place of a capture, or without one, of a failure.
    Replaced {
        url: String,
        place: Option<CaptureLocation>,
    },
    /// A shorter way to a fetched page was found.
    Lowered {
        url: String,
        place: CaptureLocation,
        depth: u16,
    },
    /// The page is archived, but no handler has given its links.
    Unread {
        url: String,
        /// Given if its body is there, and no handler in use takes the type.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mime: Option<String>,
    },
    /// The URL's latest capture was removed from the archive.
    Pruned {
        link: Link,
        place: CaptureLocation,
    },
    /// It is queued, and the page that it was found on is about to be pruned.
    Queued {
        link: Link,
    },
    /// A `--refresh` was asked for. Captures from this archive file on are its work.
    Refresh {
        first_file: u32,
    },
    /// That refresh has come to its end.
    Refreshed {
        first_file: u32,
    },
    /// The host asked, by `Retry-After`, to be left alone until then.
    Closed {
        host: String,
        until: String,
    },
    /// What this robots.txt or tdmrep.json says of the use of its site's pages, from the time of a fetch on.
    Terms {
        url: String,
        since: String,
        terms: Vec<Term>,
    },
    Parked {
        host: String,
        cause: String,
    },
    /// The host answers 200 to a path that does not exist.
    CatchAll {
        host: String,
    },
    Plugin {
        action: String,
        name: String,
        hash: String,
        file: Option<PathBuf>,
    },
    Control(Action),
}

#[derive(Serialize, Deserialize)]
pub struct JournalEntry {
    pub at: String,
    #[serde(flatten)]
    pub event: JournalEvent,
}

impl RefusalCause {
    /// It reads after "it is" or after a count.
    pub fn explain(self, detail: &str) -> String {
        let place = if detail.is_empty() {
            "other places"
        } else {
            detail
        };
        let trap = |what: &str| format!("held as a trap at {place}: {what} (see --release)");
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
            RefusalCause::Filter if detail.is_empty() => "refused by a filter".into(),
            RefusalCause::Filter => format!("refused by {detail}"),
            RefusalCause::Unjudged => format!("held until the filter {detail} answers"),
            RefusalCause::Robots => "forbidden by robots.txt".into(),
            RefusalCause::Private => "at a private address (see --allow-private)".into(),
            RefusalCause::Blocked => {
                format!("on a blocked host (see crawlhost ctl unblock {detail})")
            }
        }
    }

    /// For a URL on this host and at this depth.
    pub fn remedy(self, detail: &str, host: &str, depth: u16) -> String {
        const AS_SEED: &str = "add it as a seed with crawlhost ctl add";
        let plugin = detail.split(':').next().unwrap_or_default();
        match self {
            RefusalCause::TooLong => "no flag raises this limit".into(),
            RefusalCause::Scope => {
                format!("resume with a wider --scope (prefix, host, domain, all), or {AS_SEED}")
            }
            RefusalCause::Nofollow => {
                format!("if the site is your own, resume with --ignore-nofollow; or {AS_SEED}")
            }
            RefusalCause::Redirects => AS_SEED.into(),
            RefusalCause::Depth => format!("resume with --max-depth {depth}"),
            RefusalCause::RepeatingPath | RefusalCause::Stale => {
                format!("crawlhost ctl release {host}")
            }
            RefusalCause::QueueFull => "resume with a higher --max-queue".into(),
            RefusalCause::Filter if detail.starts_with("filter: media") => {
                format!(
                    "resume with --types pdf or --types image, or a handler for its type, or {AS_SEED}"
                )
            }
            // These flags are its settings, and it cannot be disabled while they are given.
            RefusalCause::Filter if plugin == "filter" => {
                format!("resume with another --include, --exclude or --blocklist, or {AS_SEED}")
            }
            RefusalCause::Filter => {
                format!(
                    "resume with other settings for {plugin}, or with --disable {plugin}, or {AS_SEED}"
                )
            }
            RefusalCause::Unjudged => format!(
                "mend {plugin} or raise --plugin-timeout, or run crawlhost ctl unload {plugin}"
            ),
            RefusalCause::Robots => {
                "no flag overrides robots.txt; its group is picked by --user-agent".into()
            }
            RefusalCause::Private => "resume with --allow-private".into(),
            RefusalCause::Blocked => format!("crawlhost ctl unblock {detail}"),
        }
    }
}

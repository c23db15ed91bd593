//! The journal's lines. Their names and fields are a promise to users.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::link::{Link, Place};
use crate::robots::terms::Term;

/// The rule that keeps a URL from being fetched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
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

impl Cause {
    pub const TRAPS: [Cause; 3] = [Cause::RepeatingPath, Cause::Stale, Cause::QueueFull];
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
pub enum Event {
    Seed(String),
    /// Not repeated when the URL is met again and refused for the same cause.
    Refused {
        link: Link,
        cause: Cause,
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
        place: Option<Place>,
    },
    /// A shorter way to a fetched page was found.
    Lowered {
        url: String,
        place: Place,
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
        place: Place,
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
pub struct Entry {
    pub at: String,
    #[serde(flatten)]
    pub event: Event,
}

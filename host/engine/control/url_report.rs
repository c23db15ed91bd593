//! What `why` tells of a URL. The names of the fields are a stable interface.

use std::sync::Arc;

use crawlhost_archive::Capture;
use crawlhost_core::HostView;
use crawlhost_model::journal::{JournalEntry, JournalEvent};
use crawlhost_model::web::headers;
use serde::{Deserialize, Serialize};

/// Where a URL was found and what became of it. It serialises to what `crawlhost why --json`
/// prints.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UrlReport {
    /// The URL that was asked about.
    pub url: String,
    /// The form in which URLs are compared. Spellings with one key are one page.
    pub key: String,
    /// `fetched`, `redirected`, `failed`, `queued`, `held` or `unknown`.
    pub state: String,
    /// The answer in a sentence or two.
    pub summary: String,
    /// The spelling that the crawl met.
    pub found_url: Option<String>,
    /// The kind of link, as plugins name it.
    pub found_as: Option<String>,
    /// The page that the URL was found on.
    pub referrer: Option<Arc<str>>,
    /// The text of the link there.
    pub link_text: Option<String>,
    /// The pages from a seed to the referrer.
    pub path: Vec<String>,
    /// The number of links from a seed.
    pub depth: Option<u16>,
    /// What the prioritizers gave the URL, from 0 to 1.
    pub priority: Option<f64>,
    /// The requests for the URL, oldest first.
    pub attempts: Vec<Attempt>,
    /// What keeps the URL from being fetched, or would if a page linked to it.
    pub stopped_by: Option<Blocker>,
    /// Whether the page is empty without a browser, and was not rendered.
    pub needs_browser: bool,
    /// The URL's host.
    pub host: HostView,
}

/// One request for a URL.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// The time, in RFC 3339.
    pub at: String,
    /// The status, if the response was archived.
    pub status: Option<u16>,
    /// What came of it, in words.
    pub outcome: String,
}

/// What keeps a URL from being fetched.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Blocker {
    /// The name of a cause of refusal, or of what the host waits for.
    pub cause: String,
    /// The cause in words. It reads after "it is".
    pub explanation: String,
    /// What to do to have the URL fetched.
    pub remedy: String,
    /// For a URL that is held as a view, the samples of its shape that had nothing of their own.
    pub samples: Vec<String>,
}

impl Attempt {
    #[doc(hidden)]
    pub fn of_capture(capture: &Capture) -> Self {
        let Capture {
            response,
            annotations,
            ..
        } = capture;
        let mut notes = vec![format!("status {}", response.status)];
        if let Some(target) = response.location() {
            notes.push(format!("to {}", headers::location(target)));
        }
        if let Some(url) = &capture.duplicate_of {
            notes.push(format!("the same bytes as {url}"));
        }
        if let Some(url) = &annotations.near_duplicate_of {
            notes.push(format!("nearly the same as {url}"));
        }
        if let Some(history) = &annotations.history {
            let verdict = if history.latest().changed {
                "changed"
            } else {
                "unchanged"
            };
            notes.push(verdict.into());
        }
        if let Some(truncation) = response.truncation {
            notes.push(truncation.explain().into());
        }
        if let Some(error) = &annotations.error {
            notes.push(error.clone());
        }
        if let Some(rendering) = &response.rendering {
            notes.push(match rendering.not_loaded.as_slice() {
                [] => "rendered".into(),
                missing => format!("rendered without {}", missing.join("; ")),
            });
            let errors = rendering.script_errors.iter();
            notes.extend(errors.map(|error| format!("a script threw {error}")));
            notes.extend_from_slice(&rendering.warnings);
        }
        if let Some(error) = &annotations.unrendered {
            notes.push(format!("not rendered: {error}"));
        }
        Self {
            at: capture.date.clone(),
            status: Some(response.status),
            outcome: notes.join(", "),
        }
    }

    /// The failed try that a journal entry tells of, if it does.
    pub(super) fn of_entry(entry: &JournalEntry) -> Option<Self> {
        let outcome = match &entry.event {
            JournalEvent::Retry { error, .. } | JournalEvent::Failed { error, .. } => error.clone(),
            JournalEvent::Walled { wall, .. } => {
                format!("{}, so the earlier capture stays", wall.as_error())
            }
            _ => return None,
        };
        Some(Self {
            at: entry.at.clone(),
            status: None,
            outcome,
        })
    }
}

//! What a job did not get, and why. This is stored as the answer of the route `errors`.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use crawlhost_archive::journal;
use crawlhost_model::journal::{JournalEvent, RefusalCause};
use crawlhost_model::link::{Key, UrlParts};
use serde::Serialize;

use crate::limits::MAX_LISTED_FAILURES;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Failures {
    errors: Vec<Failure>,
    robots_blocked: Vec<String>,
    /// How many errors there are, with those that are not listed.
    #[serde(skip)]
    pub count: u64,
}

#[derive(Serialize)]
struct Failure {
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    timestamp: Option<String>,
    url: String,
    error: String,
}

impl Failures {
    pub fn add(&mut self, url: String, error: String, timestamp: Option<String>) {
        self.count += 1;
        if self.errors.len() < MAX_LISTED_FAILURES {
            let id = self.count.to_string();
            self.errors.push(Failure {
                id,
                timestamp,
                url,
                error,
            });
        }
    }

    pub fn add_refusal(&mut self, url: String, cause: RefusalCause, detail: &str) {
        if cause != RefusalCause::Robots {
            self.add(url, format!("it is {}", cause.explain(detail)), None);
        } else if self.robots_blocked.len() < MAX_LISTED_FAILURES {
            self.robots_blocked.push(url);
        }
    }
}

/// What the journal says of URLs that were never asked for.
#[derive(Default)]
pub struct Unfetched {
    /// In the order in which they were met. A URL that is merely not wanted is not among them.
    pub refusals: Vec<(String, RefusalCause, String)>,
    positions: HashMap<Key, usize>,
    /// The hosts that were given up, each with the cause.
    pub parked: HashMap<String, String>,
}

impl Unfetched {
    /// With `wants_all`, every refusal counts, since every URL was asked for.
    pub fn read(journal: &Path, wants_all: bool) -> Result<Self> {
        let mut unfetched = Self::default();
        journal::any_of_kind(journal, "refused", |event| {
            if let JournalEvent::Refused {
                link,
                cause,
                detail,
            } = event
                && link.kind.is_page()
                && (wants_all
                    || matches!(
                        cause,
                        RefusalCause::Robots | RefusalCause::Private | RefusalCause::Redirects
                    ))
            {
                let next = unfetched.refusals.len();
                if *unfetched
                    .positions
                    .entry(Key::of_url(&link.url))
                    .or_insert(next)
                    == next
                {
                    unfetched.refusals.push((link.url, cause, detail));
                }
            }
            unfetched.refusals.len() >= 2 * MAX_LISTED_FAILURES
        })?;
        journal::any_of_kind(journal, "parked", |event| {
            if let JournalEvent::Parked { host, cause } = event {
                unfetched.parked.insert(host, cause);
            }
            unfetched.parked.len() >= MAX_LISTED_FAILURES
        })?;
        Ok(unfetched)
    }

    /// Records why `url` was not fetched, under the name `source`. Returns whether that is known.
    pub fn explain(&self, url: &str, source: &str, failures: &mut Failures) -> bool {
        if let Some(&position) = self.positions.get(&Key::of_url(url)) {
            let (_, cause, detail) = &self.refusals[position];
            failures.add_refusal(source.into(), *cause, detail);
        } else if let Some(cause) = self.parked.get(UrlParts::of(url).host) {
            failures.add(source.into(), cause.clone(), None);
        } else {
            return false;
        }
        true
    }
}

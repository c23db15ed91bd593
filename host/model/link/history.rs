//! What a revisit carries of the visits before it.

use std::fmt;
use std::time::Duration;

use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use super::CaptureLocation;

const MAX_VISITS: usize = 16;
/// In milliseconds. A later time cannot be written as a date.
const YEAR_9999: u64 = 253_370_764_800_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    pub at: Time,
    /// Since the visit before.
    pub changed: bool,
}

/// A revisit's capture holds the whole of it, so the archive alone can rebuild a schedule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct History {
    pub first_at: Time,
    /// When today's content was first seen.
    pub changed_at: Time,
    /// The latest few, oldest first, and never none.
    visits: Vec<Visit>,
}

impl History {
    pub fn begin(at: Time) -> Self {
        Self {
            first_at: at,
            changed_at: at,
            visits: vec![Visit { at, changed: false }],
        }
    }

    pub fn then(&self, at: Time, changed: bool) -> Self {
        let kept = &self.visits[self.visits.len().saturating_sub(MAX_VISITS - 1)..];
        let changed_at = if changed { at } else { self.changed_at };
        Self {
            changed_at,
            visits: [kept, &[Visit { at, changed }]].concat(),
            ..*self
        }
    }

    pub fn visits(&self) -> &[Visit] {
        &self.visits
    }

    pub fn latest(&self) -> Visit {
        self.visits.last().copied().unwrap_or(Visit {
            at: self.changed_at,
            changed: false,
        })
    }

    pub fn last_interval(&self) -> Option<Duration> {
        self.visits
            .last_chunk()
            .map(|[before, latest]| latest.at - before.at)
    }

    pub fn parse(text: &str) -> Option<Self> {
        let time = |millis: &str| {
            millis
                .parse()
                .ok()
                .filter(|millis| *millis < YEAR_9999)
                .map(|it: u64| Time(1000 * it))
        };
        let mut words = text.split(' ');
        let (first_at, changed_at) = (time(words.next()?)?, time(words.next()?)?);
        let visit = |word: &str| {
            Some(Visit {
                at: time(word.trim_end_matches('*'))?,
                changed: word.ends_with('*'),
            })
        };
        let visits: Vec<_> = words.take(MAX_VISITS).map(visit).collect::<Option<_>>()?;
        (!visits.is_empty()).then_some(Self {
            first_at,
            changed_at,
            visits,
        })
    }
}

/// Milliseconds since 1970: the first visit, the last change, then each visit, with `*` if it found a change.
impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.first_at.0 / 1000, self.changed_at.0 / 1000)?;
        self.visits.iter().try_for_each(|it| {
            write!(
                f,
                " {}{}",
                it.at.0 / 1000,
                if it.changed { "*" } else { "" }
            )
        })
    }
}

/// The version of a page that a revisit asks about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PreviousCapture {
    /// Its latest capture that was not a 304.
    #[serde(rename = "place")]
    pub location: CaptureLocation,
    pub digest: String,
    pub etag: Option<String>,
    pub last_modified: Option<String>,
    pub history: History,
    /// The URL's count of results when it was queued. Another count makes this entry a stale hint.
    pub stamp: u8,
    /// A sitemap or a feed said that it has changed.
    pub prompted: bool,
}

impl PreviousCapture {
    pub fn is_conditional(&self) -> bool {
        self.etag.is_some() || self.last_modified.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_history_keeps_its_ends_and_reads_back() {
        let second = |n: u64| Time(n * 1_000_000);
        let history = (2..40).fold(History::begin(second(1)), |so_far, n| {
            so_far.then(second(n), n == 3)
        });
        assert_eq!(
            (history.first_at, history.changed_at, history.visits().len()),
            (second(1), second(3), 16)
        );
        assert_eq!(history.last_interval(), Some(Duration::from_secs(1)));
        let history = history.then(second(50), true);
        assert_eq!(History::parse(&history.to_string()), Some(history));
        for bad in ["", "1 2", "1 2 x", "1 2 99999999999999999"] {
            assert_eq!(History::parse(bad), None, "{bad}");
        }
    }
}

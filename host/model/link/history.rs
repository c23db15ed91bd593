//! What a revisit knows of the earlier visits to its URL.

use std::fmt;
use std::time::Duration;

use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use super::location::CaptureLocation;

const MAX_VISITS: usize = 16;
/// The start of that year, in milliseconds since 1970. A later time cannot be written as a date.
const YEAR_9999: u64 = 253_370_764_800_000;

/// One fetch of a URL.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    pub at: Time,
    /// True if the content differed from that of the visit before.
    pub changed: bool,
}

/// A URL's visits and changes. Each revisit's capture holds all of it, so the schedule can be
/// rebuilt from the archive alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// When the URL was first visited.
    pub first_at: Time,
    /// When the current content was first seen.
    pub changed_at: Time,
    /// The latest few visits, oldest first. It is never empty.
    visits: Vec<Visit>,
}

impl History {
    /// Starts a history with a URL's first visit.
    pub fn begin(at: Time) -> Self {
        Self {
            first_at: at,
            changed_at: at,
            visits: vec![Visit { at, changed: false }],
        }
    }

    /// Returns the history with one more visit.
    pub fn with_visit(&self, at: Time, changed: bool) -> Self {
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

    /// Returns the time between the last two visits.
    pub fn last_interval(&self) -> Option<Duration> {
        self.visits
            .last_chunk()
            .map(|[before, latest]| latest.at - before.at)
    }

    /// Parses the text that a history is displayed as.
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        let first_at = parse_millis(words.next()?)?;
        let changed_at = parse_millis(words.next()?)?;
        let mut visits = Vec::new();
        for word in words.take(MAX_VISITS) {
            visits.push(Visit {
                at: parse_millis(word.trim_end_matches('*'))?,
                changed: word.ends_with('*'),
            });
        }
        if visits.is_empty() {
            return None;
        }
        Some(Self {
            first_at,
            changed_at,
            visits,
        })
    }
}

fn parse_millis(text: &str) -> Option<Time> {
    let millis: u64 = text.parse().ok()?;
    if millis >= YEAR_9999 {
        return None;
    }
    Some(Time(1000 * millis))
}

/// Writes times in milliseconds since 1970: the first visit, the last change, and then each visit,
/// with `*` if it found a change.
impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.first_at.0 / 1000, self.changed_at.0 / 1000)?;
        for visit in &self.visits {
            let mark = if visit.changed { "*" } else { "" };
            write!(f, " {}{mark}", visit.at.0 / 1000)?;
        }
        Ok(())
    }
}

/// The version of a page that a revisit asks about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PreviousCapture {
    /// The URL's latest capture that was not a 304.
    #[serde(rename = "place")]
    pub location: CaptureLocation,
    pub digest: String,
    pub etag: Option<String>,
    pub last_modified: Option<String>,
    pub history: History,
    /// The URL's count of results when this link was queued. If the count has changed since, the
    /// queue entry is out of date.
    #[serde(rename = "stamp")]
    pub generation: u8,
    /// True if a sitemap or a feed said that the page has changed.
    pub prompted: bool,
}

impl PreviousCapture {
    /// Whether there is a validator with which to make a conditional request.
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
        let mut history = History::begin(second(1));
        for n in 2..40 {
            history = history.with_visit(second(n), n == 3);
        }
        assert_eq!(history.first_at, second(1));
        assert_eq!(history.changed_at, second(3));
        assert_eq!(history.visits().len(), 16);
        assert_eq!(history.last_interval(), Some(Duration::from_secs(1)));
        let history = history.with_visit(second(50), true);
        assert_eq!(History::parse(&history.to_string()), Some(history));
        for bad in ["", "1 2", "1 2 x", "1 2 99999999999999999"] {
            assert_eq!(History::parse(bad), None, "{bad}");
        }
    }
}

//! Which rows an export leaves out.

use super::Row;
use crate::archive::Capture;
use crate::clock::{Time, parse_w3c};

const LOW_QUALITY: f32 = 0.5;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Skip {
    /// Pages that ask not to be indexed
    Noindex,
    /// Pages that ask not to be used for AI
    Noai,
    /// Pages that reserve their rights against text and data mining
    Tdm,
    /// Exact copies of an earlier page
    Duplicates,
    /// Exact copies, and pages that are nearly so
    NearDuplicates,
    /// Any status but 2xx, pages with an error, and soft 404s
    Errors,
    /// Pages with a quality under 0.5
    LowQuality,
}

impl Skip {
    fn matches(self, row: &Row) -> bool {
        let says = |word: &str| row.directives.iter().any(|directive| directive == word);
        match self {
            Skip::Noindex => says("noindex") || says("none"),
            Skip::Noai => {
                says("noai") || says("noimageai") && row.mime.as_ref().is_some_and(|it| it.starts_with("image/"))
            }
            Skip::Tdm => says("tdm-reservation"),
            Skip::Duplicates => row.duplicate_of.is_some(),
            Skip::NearDuplicates => row.duplicate_of.is_some() || row.near_duplicate_of.is_some(),
            Skip::Errors => !row.is_success() || row.error.is_some() || row.soft_404,
            Skip::LowQuality => row.quality.is_some_and(|quality| quality < LOW_QUALITY),
        }
    }
}

pub struct Selection {
    pub since: Option<Time>,
    pub skip: Vec<Skip>,
}

impl Selection {
    pub fn is_everything(&self) -> bool {
        self.since.is_none() && self.skip.is_empty()
    }

    /// What can be told before a handler runs.
    pub(super) fn may_take(&self, capture: &Capture) -> bool {
        self.since.is_none_or(|since| capture.history().changed_at >= since)
    }

    pub(super) fn apply(&self, mut row: Row) -> Option<Row> {
        if let Some(since) = self.since {
            row.change = Some(match parse_w3c(&row.changed_at)? {
                at if at < since => return None,
                // Even if it first came after `since`, an export in between may have had it.
                at if at > row.first_at && row.is_missing() => "gone",
                _ if row.first_at >= since => "new",
                _ => "changed",
            });
        }
        (!self.skip.iter().any(|skip| skip.matches(&row))).then_some(row)
    }
}

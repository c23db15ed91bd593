//! Which rows an export leaves out.

use crawlhost_archive::Capture;
use crawlhost_util::clock::{Time, parse_w3c};

use super::{Row, SiteTerms};

const LOW_QUALITY: f32 = 0.5;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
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
    fn is_by_directive(self) -> bool {
        matches!(self, Skip::Noindex | Skip::Noai | Skip::Tdm)
    }

    fn matches(self, row: &Row) -> bool {
        let says = |word: &str| row.directives.iter().any(|directive| directive == word);
        match self {
            Skip::Noindex => says("noindex") || says("none"),
            Skip::Noai => {
                says("noai")
                    || says("noimageai")
                        && row.mime.as_ref().is_some_and(|it| it.starts_with("image/"))
            }
            Skip::Tdm => says("tdm-reservation"),
            Skip::Duplicates => row.duplicate_of.is_some(),
            Skip::NearDuplicates => row.duplicate_of.is_some() || row.near_duplicate_of.is_some(),
            Skip::Errors => !row.is_success() || row.error.is_some() || row.soft_404,
            Skip::LowQuality => row.quality.is_some_and(|quality| quality < LOW_QUALITY),
        }
    }
}

pub struct RowFilter {
    pub since: Option<Time>,
    pub skip: Vec<Skip>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RowVerdict {
    Wanted,
    /// By `--skip`.
    Skipped,
    /// Left out by `--since` alone.
    Unchanged,
}

impl RowFilter {
    pub fn is_everything(&self) -> bool {
        self.since.is_none() && self.skip.is_empty()
    }

    pub fn skips_by_directive(&self) -> bool {
        self.skip.iter().any(|skip| skip.is_by_directive())
    }

    pub(super) fn refuses_directives_of(&self, row: &Row) -> bool {
        self.skip
            .iter()
            .any(|skip| skip.is_by_directive() && skip.matches(row))
    }

    pub(super) fn skips(&self, row: &Row) -> bool {
        self.skip.iter().any(|skip| skip.matches(row))
    }

    fn skips_duplicates(&self) -> bool {
        self.skip
            .iter()
            .any(|skip| matches!(skip, Skip::Duplicates | Skip::NearDuplicates))
    }

    /// What can be told before a handler runs.
    pub(super) fn may_take(&self, capture: &Capture, terms: &SiteTerms) -> bool {
        let Some(since) = self.since else { return true };
        // A 304 does not say whether the version that it confirms is a duplicate.
        let may_be_duplicate = capture.duplicate_of.is_some()
            || capture.annotations.near_duplicate_of.is_some()
            || capture.is_unmodified();
        capture.history().changed_at >= since
            || terms.have_changed(&capture.link.url)
            || may_be_duplicate && self.skips_duplicates()
    }

    /// Also sets the row's `change`.
    pub(super) fn judge(&self, row: &mut Row, terms: &SiteTerms) -> RowVerdict {
        if let Some(since) = self.since {
            let changed_at = parse_w3c(&row.changed_at).unwrap_or_default();
            let is_no_longer_skipped =
                self.skips_duplicates() && row.original_changed_at >= Some(since);
            row.change = match changed_at {
                at if at < since => {
                    (is_no_longer_skipped || terms.have_changed(&row.url)).then_some("changed")
                }
                // Even if it first came after `since`, an export in between may have had it.
                at if at > row.first_at && row.is_missing() => Some("gone"),
                _ if row.first_at >= since => Some("new"),
                _ => Some("changed"),
            };
        }
        if self.skips(row) {
            RowVerdict::Skipped
        } else if self.since.is_some() && row.change.is_none() {
            RowVerdict::Unchanged
        } else {
            RowVerdict::Wanted
        }
    }
}

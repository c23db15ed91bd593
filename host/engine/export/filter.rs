//! Decides which rows an export leaves out: `--since`, `--skip`, `--include`, `--exclude` and
//! `--language`.

use crawlhost_archive::Capture;
use crawlhost_util::clock::{Time, parse_w3c};

use super::language::Language;
use super::row::Row;
use super::terms::SiteTerms;
use super::url_patterns::UrlPatterns;

const LOW_QUALITY: f32 = 0.5;

/// The values of `--skip`.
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
    /// Other views of a page, such as its history or its source, and the site's tools
    Views,
    /// Any status but 2xx, pages with an error, and walls such as soft 404s
    Errors,
    /// Pages with a quality under 0.5
    LowQuality,
}

impl Skip {
    fn is_by_directive(self) -> bool {
        matches!(self, Skip::Noindex | Skip::Noai | Skip::Tdm)
    }

    fn matches(self, row: &Row) -> bool {
        match self {
            Skip::Noindex => row.has_directive("noindex") || row.has_directive("none"),
            Skip::Noai => {
                let is_image = row
                    .mime
                    .as_ref()
                    .is_some_and(|mime| mime.starts_with("image/"));
                row.has_directive("noai") || (is_image && row.has_directive("noimageai"))
            }
            Skip::Tdm => row.has_directive("tdm-reservation"),
            Skip::Duplicates => row.duplicate_of.is_some(),
            Skip::NearDuplicates => row.duplicate_of.is_some() || row.near_duplicate_of.is_some(),
            Skip::Views => row.view_of.is_some(),
            Skip::Errors => !row.is_success() || row.error.is_some(),
            Skip::LowQuality => row.quality.is_some_and(|quality| quality < LOW_QUALITY),
        }
    }
}

/// The options that select an export's rows.
#[derive(Default)]
pub struct RowFilter {
    pub since: Option<Time>,
    pub skip: Vec<Skip>,
    pub urls: UrlPatterns,
    /// The languages to keep, or none for all.
    pub languages: Vec<Language>,
}

/// What a [`RowFilter`] makes of a row.
#[derive(Clone, Copy, PartialEq)]
pub enum RowVerdict {
    Wanted,
    /// Left out for its URL, its language or by `--skip`.
    Skipped,
    /// Left out by `--since` alone.
    Unchanged,
}

impl RowFilter {
    /// Returns whether the filter lets every row through.
    pub fn keeps_everything(&self) -> bool {
        self.since.is_none() && self.urls.is_empty() && !self.looks_at_content()
    }

    /// Returns whether the filter needs more of a row than its URL and its times.
    pub(super) fn looks_at_content(&self) -> bool {
        !self.skip.is_empty() || !self.languages.is_empty()
    }

    /// Returns whether `--skip` names a directive.
    pub(super) fn skips_any_directive(&self) -> bool {
        self.skip.iter().any(|skip| skip.is_by_directive())
    }

    /// Returns whether `--skip` leaves this row out because of a directive.
    pub(super) fn skips_for_directive(&self, row: &Row) -> bool {
        self.skip
            .iter()
            .any(|skip| skip.is_by_directive() && skip.matches(row))
    }

    /// Returns whether this row is left out, whenever it changed.
    pub(super) fn skips(&self, row: &Row) -> bool {
        self.skip.iter().any(|skip| skip.matches(row))
            || !self.urls.admit(&row.url)
            || !self.admits_language_of(row)
    }

    fn admits_language_of(&self, row: &Row) -> bool {
        // The language of a "not found" says nothing of the page that an earlier export had.
        if self.languages.is_empty() || row.change == Some("gone") {
            return true;
        }
        // A page with too little text to tell is taken at its word.
        let declared = || row.fields.get("language")?.as_str();
        let tag = row.detected_language().or_else(declared);
        tag.and_then(Language::from_tag)
            .is_some_and(|language| self.languages.contains(&language))
    }

    fn skips_duplicates(&self) -> bool {
        self.skip
            .iter()
            .any(|skip| matches!(skip, Skip::Duplicates | Skip::NearDuplicates))
    }

    /// Returns false for a capture that is ruled out before its handler has run.
    pub(super) fn may_want(&self, capture: &Capture, terms: &SiteTerms) -> bool {
        if !self.urls.admit(&capture.link.url) {
            return false;
        }
        let Some(since) = self.since else { return true };
        // A 304 does not say whether the version that it confirms is a duplicate.
        let may_be_duplicate = capture.duplicate_of.is_some()
            || capture.annotations.near_duplicate_of.is_some()
            || capture.is_unmodified();
        capture.history().changed_at >= since
            || terms.have_changed(&capture.link.url)
            || (may_be_duplicate && self.skips_duplicates())
    }

    /// Sets the row's `change`, and returns whether the row is wanted.
    pub(super) fn apply(&self, row: &mut Row, terms: &SiteTerms) -> RowVerdict {
        if let Some(since) = self.since {
            row.change = self.change_since(since, row, terms);
        }
        if self.skips(row) {
            RowVerdict::Skipped
        } else if self.since.is_some() && row.change.is_none() {
            RowVerdict::Unchanged
        } else {
            RowVerdict::Wanted
        }
    }

    fn change_since(&self, since: Time, row: &Row, terms: &SiteTerms) -> Option<&'static str> {
        let changed_at = parse_w3c(&row.changed_at).unwrap_or_default();
        if changed_at < since || row.has_only_outside_edits {
            let is_no_longer_skipped =
                self.skips_duplicates() && row.original_changed_at >= Some(since);
            if is_no_longer_skipped || terms.have_changed(&row.url) {
                Some("changed")
            } else {
                None
            }
        } else if changed_at > row.first_at && row.is_missing() {
            // Even if the page first appeared after `since`, an export in between may have had it.
            Some("gone")
        } else if row.first_at >= since {
            Some("new")
        } else {
            Some("changed")
        }
    }
}

//! What became of the records of an import.

use std::collections::BTreeMap;
use std::fmt::Display;

use crawlhost_model::link::Link;
use crawlhost_util::format::printable;

/// After this many warnings about single records, the rest are only counted.
const MAX_WARNINGS: u32 = 20;

/// Why a record was not imported.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Omission {
    Known,
    NotHttp,
    NotCapture,
    NotGet,
    Partial,
    NoOriginal,
    Damaged,
}

impl Omission {
    /// A phrase that can follow a count.
    pub fn explain(self) -> &'static str {
        match self {
            Self::Known => "in the crawl already",
            Self::NotHttp => "not about an HTTP URL, such as dns: and urn: records",
            Self::NotCapture => "metadata, conversion and other records that hold no response",
            Self::NotGet => "answers to POST or another method than GET",
            Self::Partial => "ranges of a body (status 206)",
            Self::NoOriginal => {
                "revisits whose original is missing; import them again with the file that has it"
            }
            Self::Damaged => "damaged",
        }
    }
}

#[derive(Clone, Default)]
pub struct ImportCounts {
    pub captures: u64,
    /// Of the captures, those that a later or better one of their URL hides.
    pub superseded: u64,
    /// Of the captures, those whose body was cut at `--max-size`.
    pub cut: u64,
    pub omitted: BTreeMap<Omission, u64>,
    /// The origin of the first page, and how many pages have it.
    first_site: Option<(String, u64)>,
    pages: u64,
    warnings: u32,
}

impl ImportCounts {
    /// The origin of nearly all pages, if there is one.
    pub fn main_site(&self) -> Option<&str> {
        let (origin, pages) = self.first_site.as_ref()?;
        (10 * pages >= 9 * self.pages).then_some(origin)
    }

    pub(super) fn add_page(&mut self, link: &Link) {
        let url = link.parts();
        let (origin, pages) = self
            .first_site
            .get_or_insert_with(|| (url.origin.into(), 0));
        *pages += u64::from(origin == url.origin);
        self.pages += 1;
    }

    pub(super) fn omit(&mut self, why: Omission) {
        *self.omitted.entry(why).or_default() += 1;
    }

    pub(super) fn omit_and_warn(&mut self, why: Omission, warning: impl Display) {
        self.omit(why);
        if self.warnings < MAX_WARNINGS {
            tracing::warn!("{}", printable(&warning.to_string()));
        } else if self.warnings == MAX_WARNINGS {
            tracing::warn!("more records cannot be imported, and are only counted");
        }
        self.warnings = self.warnings.saturating_add(1);
    }
}

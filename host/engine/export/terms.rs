//! The directives that a page gets from its site's robots.txt and tdmrep.json, as the journal
//! records them.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use crawlhost_archive::journal;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{TDMREP_PATH, UrlParts};
use crawlhost_model::robots::terms::{self, Term};
use crawlhost_util::clock::{Time, parse_w3c};
use crawlhost_util::sync::lock;
use foldhash::HashMap;

/// The terms in one robots.txt or tdmrep.json.
struct FileTerms {
    valid_from: Time,
    terms: Vec<Term>,
}

/// The terms of all sites at one point in time.
#[derive(Default)]
struct Snapshot {
    by_file_url: HashMap<String, FileTerms>,
}

impl Snapshot {
    /// Records a file's terms, unless newer ones are known. A repair may journal old terms again.
    fn update(&mut self, url: String, valid_from: Time, terms: Vec<Term>) {
        let known = self.by_file_url.get(&url);
        if known.is_none_or(|known| known.valid_from <= valid_from) {
            self.by_file_url
                .insert(url, FileTerms { valid_from, terms });
        }
    }

    fn directives(&self, url: &str) -> BTreeSet<&'static str> {
        let mut directives = BTreeSet::new();
        if self.by_file_url.is_empty() {
            return directives;
        }
        let page = UrlParts::of(url);
        for path in ["/robots.txt", TDMREP_PATH] {
            if let Some(file) = self.by_file_url.get(&format!("{}{path}", page.origin)) {
                directives.extend(terms::directives(&file.terms, page.target));
            }
        }
        directives
    }
}

/// The terms of use of every site in a crawl.
pub struct SiteTerms {
    latest: Mutex<Snapshot>,
    /// The terms as they were at the time of `--since`.
    baseline: Snapshot,
}

impl SiteTerms {
    /// Reads the terms from a journal. `baseline_time` is the time of `--since`.
    pub fn read(journal: &Path, baseline_time: Option<Time>) -> Result<Self> {
        let mut latest = Snapshot::default();
        let mut baseline = Snapshot::default();
        journal::any_of_kind(journal, "terms", |event| {
            if let JournalEvent::Terms { url, since, terms } = event {
                let valid_from = parse_w3c(&since).unwrap_or_default();
                if baseline_time.is_some_and(|time| valid_from < time) {
                    baseline.update(url.clone(), valid_from, terms.clone());
                }
                latest.update(url, valid_from, terms);
            }
            // Never reporting a match makes the search visit every event.
            false
        })?;
        let latest = Mutex::new(latest);
        Ok(Self { latest, baseline })
    }

    /// Adds terms that were journalled after the rest had been read.
    pub(super) fn update(&self, url: String, since: &str, terms: Vec<Term>) {
        lock(&self.latest).update(url, parse_w3c(since).unwrap_or_default(), terms);
    }

    /// Returns the directives that now apply to a page.
    pub fn directives(&self, url: &str) -> BTreeSet<&'static str> {
        lock(&self.latest).directives(url)
    }

    /// Returns whether a page's directives have changed since the time of `--since`.
    pub fn have_changed(&self, url: &str) -> bool {
        self.directives(url) != self.baseline.directives(url)
    }
}

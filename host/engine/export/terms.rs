//! The directives that a page gets from its site's robots.txt and tdmrep.json, as the journal has them.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use crawlhost_archive::journal;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{TDMREP_PATH, UrlParts};
use crawlhost_model::robots::terms;
use crawlhost_model::robots::terms::Term;
use crawlhost_util::clock::{Time, parse_w3c};
use foldhash::HashMap;

/// By the URL of each file: its terms, and the time from which they hold.
#[derive(Default)]
struct Files(HashMap<String, (Time, Vec<Term>)>);

impl Files {
    /// A repair may journal older terms again.
    fn offer(&mut self, url: String, since: Time, terms: Vec<Term>) {
        if self.0.get(&url).is_none_or(|(latest, _)| *latest <= since) {
            self.0.insert(url, (since, terms));
        }
    }

    fn directives(&self, url: &str) -> BTreeSet<&'static str> {
        if self.0.is_empty() {
            return BTreeSet::new();
        }
        let page = UrlParts::of(url);
        let files =
            ["/robots.txt", TDMREP_PATH].map(|path| self.0.get(&format!("{}{path}", page.origin)));
        files
            .into_iter()
            .flatten()
            .flat_map(|(_, terms)| terms::directives(terms, page.target))
            .collect()
    }
}

pub struct SiteTerms {
    latest: Files,
    /// As they were at the time of `--since`.
    earlier: Files,
}

impl SiteTerms {
    pub fn read(journal: &Path, as_of: Option<Time>) -> Result<Self> {
        let mut all = Self {
            latest: Files::default(),
            earlier: Files::default(),
        };
        journal::any_of_kind(journal, "terms", |event| {
            if let JournalEvent::Terms { url, since, terms } = event {
                let since = parse_w3c(&since).unwrap_or_default();
                if as_of.is_some_and(|as_of| since < as_of) {
                    all.earlier.offer(url.clone(), since, terms.clone());
                }
                all.latest.offer(url, since, terms);
            }
            false
        })?;
        Ok(all)
    }

    pub fn directives(&self, url: &str) -> BTreeSet<&'static str> {
        self.latest.directives(url)
    }

    /// Whether the page's directives have changed since the time of `--since`.
    pub fn have_changed(&self, url: &str) -> bool {
        self.latest.directives(url) != self.earlier.directives(url)
    }
}

//! Follows what each page loads, through style sheets, scripts, frames and redirects.

use std::collections::VecDeque;
use std::rc::Rc;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::entry::{Defect, Entry};
use super::inventory::Inventory;
use super::outcomes::{Outcome, Outcomes};

/// The most lacks that are told of one page.
const MAX_LACKS: usize = 1000;
/// The most URLs that are followed from one thing that a page loads.
const MAX_FOLLOWED: usize = 10_000;
/// The cache is emptied once its URLs and their lacks are this many.
const MAX_CACHED: usize = 100_000;

/// A page with what it lacks. The names of the fields are a stable interface.
#[derive(Serialize)]
pub struct IncompletePage {
    pub url: String,
    pub lacks: Vec<Lack>,
}

#[derive(Clone, Serialize)]
pub struct Lack {
    /// What is lacking. For a fault of the page itself, the page's URL.
    pub url: String,
    pub cause: Cause,
    /// The cause in words.
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    NotFetched,
    NeedsBrowser,
    /// The page asked for it in the crawl's browser, in vain.
    NotLoaded,
    /// A rule of the crawl holds it.
    Refused,
    /// It gave no reply, or an error that a reader might not have got.
    Failed,
    Truncated,
    /// It was pruned or damaged.
    Lost,
}

pub struct LackFinder {
    inventory: Inventory,
    outcomes: Outcomes,
    /// A site's pages load the same few files, whose lacks are kept here by URL.
    cache: HashMap<String, Rc<[Lack]>>,
    cache_size: usize,
}

impl LackFinder {
    pub fn new(inventory: Inventory, outcomes: Outcomes) -> Self {
        Self {
            inventory,
            outcomes,
            cache: HashMap::default(),
            cache_size: 0,
        }
    }

    /// Passes each page that lacks something to `report`, and returns the number of pages in all.
    pub fn check_pages(
        mut self,
        mut report: impl FnMut(IncompletePage) -> Result<()>,
    ) -> Result<u64> {
        let mut pages = 0;
        for place in self.inventory.page_places()? {
            let Some(page) = self.inventory.page_at(place?)? else {
                continue;
            };
            pages += 1;
            let lacks = self.lacks_of_page(&page)?;
            if !lacks.is_empty() {
                let url = page.url;
                report(IncompletePage { url, lacks })?;
            }
        }
        Ok(pages)
    }

    fn lacks_of_page(&mut self, page: &Entry) -> Result<Vec<Lack>> {
        let mut lacks = Vec::from_iter(lack_in(page));
        let mut told = HashSet::default();
        for need in &page.needs {
            let found = match &need.not_loaded {
                // A later page, or `--assets`, may have fetched it after all.
                Some(reason) if self.inventory.find(&need.url)?.is_none() => {
                    Rc::from([lack(&need.url, Cause::NotLoaded, reason.clone())])
                }
                _ => self.lacks_behind(&need.url)?,
            };
            for lack in found.iter() {
                if lacks.len() < MAX_LACKS && told.insert(lack.url.clone()) {
                    lacks.push(lack.clone());
                }
            }
        }
        Ok(lacks)
    }

    /// Returns what is lacking of a URL and of all that it loads.
    fn lacks_behind(&mut self, url: &str) -> Result<Rc<[Lack]>> {
        if let Some(lacks) = self.cache.get(url) {
            return Ok(lacks.clone());
        }
        let mut lacks = Vec::new();
        let mut met = HashSet::from_iter([url.to_owned()]);
        let mut waiting = VecDeque::from([url.to_owned()]);
        while lacks.len() < MAX_LACKS
            && let Some(next) = waiting.pop_front()
        {
            let Some(entry) = self.inventory.find(&next)? else {
                lacks.push(self.absence_of(&next)?);
                continue;
            };
            lacks.extend(lack_in(&entry));
            for need in entry.needs {
                if met.len() < MAX_FOLLOWED && met.insert(need.url.clone()) {
                    waiting.push_back(need.url);
                }
            }
        }
        self.cache_size += 1 + lacks.len();
        if self.cache_size > MAX_CACHED {
            self.cache.clear();
            self.cache_size = 0;
        }
        let lacks = Rc::<[Lack]>::from(lacks);
        self.cache.insert(url.into(), lacks.clone());
        Ok(lacks)
    }

    fn absence_of(&mut self, url: &str) -> Result<Lack> {
        let (cause, reason) = match self.outcomes.of(url)? {
            None => (Cause::NotFetched, "not in the archive".into()),
            Some(Outcome::Refused(cause)) => (Cause::Refused, cause.explain("")),
            Some(Outcome::Failed) => (Cause::Failed, "it gave no reply".into()),
            Some(Outcome::Pruned) => (Cause::Lost, "it was pruned".into()),
        };
        Ok(lack(url, cause, reason))
    }
}

fn lack_in(entry: &Entry) -> Option<Lack> {
    let (cause, reason) = match entry.defect? {
        Defect::Status(status) => (Cause::Failed, format!("it was answered with {status}")),
        Defect::Truncated => (Cause::Truncated, "its end is missing".into()),
        Defect::Lost => (Cause::Lost, "its body is lost".into()),
        Defect::NeedsBrowser => (
            Cause::NeedsBrowser,
            "it was not rendered, so what its scripts ask for may be missing".into(),
        ),
    };
    Some(lack(&entry.url, cause, reason))
}

fn lack(url: &str, cause: Cause, reason: String) -> Lack {
    Lack {
        url: url.into(),
        cause,
        reason,
    }
}

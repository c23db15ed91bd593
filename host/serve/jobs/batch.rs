//! Follows each URL of a batch through its redirects, so that each gets one document or one error.

use std::collections::HashMap;

use crawlhost_model::link::Key;

use crate::api::Target;

/// More than a crawl follows.
const MAX_HOPS: usize = 32;

/// Results come in the order of the archive, so a redirect may lead to a page that came before it.
pub struct BatchTracker<T> {
    /// The sources that have led to each URL which has no result yet.
    waiting: HashMap<Key, (String, Vec<String>)>,
    redirects: HashMap<Key, String>,
    results: HashMap<Key, T>,
}

impl<T: Clone> BatchTracker<T> {
    pub fn new(targets: &[Target]) -> Self {
        let mut tracker = Self {
            waiting: HashMap::new(),
            redirects: HashMap::new(),
            results: HashMap::new(),
        };
        for Target { source, url } in targets {
            tracker.wait_for(url, vec![source.clone()]);
        }
        tracker
    }

    fn wait_for(&mut self, url: &str, sources: Vec<String>) {
        let entry = self.waiting.entry(Key::of_url(url));
        entry
            .or_insert_with(|| (url.into(), Vec::new()))
            .1
            .extend(sources);
    }

    /// Returns the sources that end at this URL.
    pub fn take_sources(&mut self, url: &str) -> Vec<String> {
        self.waiting.remove(&Key::of_url(url)).unwrap_or_default().1
    }

    /// Keeps a URL's result, for the redirects to it that are still to come.
    pub fn set_result(&mut self, url: &str, result: T) {
        self.results.insert(Key::of_url(url), result);
    }

    /// Passes a URL's sources on to its target. If that has its result already, returns them with it.
    pub fn redirect(&mut self, url: &str, to: String) -> Option<(Vec<String>, T)> {
        let sources = self.take_sources(url);
        self.redirects.insert(Key::of_url(url), to.clone());
        let hops = std::iter::successors(Some(&to), |url| self.redirects.get(&Key::of_url(url)));
        let end = hops.take(MAX_HOPS).last()?.clone();
        match self.results.get(&Key::of_url(&end)) {
            Some(result) => Some((sources, result.clone())),
            None => {
                self.wait_for(&end, sources);
                None
            }
        }
    }

    pub fn is_redirect(&self, url: &str) -> bool {
        self.redirects.contains_key(&Key::of_url(url))
    }

    /// Each source that has no result, with the URL at which it stands.
    pub fn unanswered(&self) -> Vec<(&str, &str)> {
        let waiting = self.waiting.values();
        let mut all: Vec<_> = waiting
            .flat_map(|(url, sources)| {
                sources
                    .iter()
                    .map(move |source| (source.as_str(), url.as_str()))
            })
            .collect();
        all.sort();
        all
    }
}

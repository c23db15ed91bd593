//! The latest answers for robots.txt, so that a run of short crawls does not ask for it each time.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crawlhost_core::is_transient;
use crawlhost_model::request::ResponseMeta;
use crawlhost_model::response::Exchange;
use crawlhost_util::sync::lock;
use foldhash::HashMap;

const TTL: Duration = Duration::from_mins(10);
const MAX_BYTES: usize = 16 << 20;
/// What an entry is taken to cost besides its body and its headers.
const ENTRY_BYTES: usize = 2048;

type Answer = (ResponseMeta, Exchange);

#[derive(Default)]
pub struct RobotsCache(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// By URL. Each has the time at which it came.
    answers: HashMap<String, (Instant, Answer)>,
    /// The size of all that was added since the cache was last emptied.
    bytes: usize,
}

impl RobotsCache {
    pub fn get(&self, url: &str) -> Option<Answer> {
        let entries = lock(&self.0);
        let (at, answer) = entries.answers.get(url)?;
        (at.elapsed() < TTL).then(|| answer.clone())
    }

    pub fn put(&self, url: &str, (meta, exchange): &Answer) {
        if is_transient(meta.status) || meta.status >= 500 || meta.cut_short.is_some() {
            return;
        }
        // A cookie belongs to the crawl that was given it.
        let meta = ResponseMeta {
            set_cookies: Vec::new(),
            is_cached: true,
            ..meta.clone()
        };
        let mut exchange = exchange.clone();
        let response = &mut exchange.response;
        response.headers.remove(http::header::SET_COOKIE);
        let header_bytes: usize = response.headers.values().map(|value| value.len()).sum();

        let mut entries = lock(&self.0);
        if entries.bytes > MAX_BYTES {
            *entries = Entries::default();
        }
        entries.bytes += ENTRY_BYTES + header_bytes + response.body.len();
        let entry = (Instant::now(), (meta, exchange));
        entries.answers.insert(url.into(), entry);
    }
}

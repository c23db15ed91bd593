//! Sends a job's events to its webhook: in order, signed, and each at least once.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::Result;
use crawlhost_engine::shared_network::{PostError, SharedNetwork};
use crawlhost_model::link::{UrlParts, fetchable};
use crawlhost_util::format::variant_name;
use http::HeaderMap;
use serde_json::json;
use serde_json::value::RawValue;
use url::Url;

use super::job::Job;
use super::publish::id_of;
use super::results::{Results, Start};
use super::state::{Delivery, Status};
use crate::api::{Event, Webhook};
use crate::keys::Keys;

const TIMEOUT: Duration = Duration::from_secs(10);
/// The seconds to wait before each further try.
const RETRY_WAITS: [u64; 7] = [1, 2, 5, 15, 60, 300, 900];
const MAX_REDIRECTS: usize = 5;
/// A running job's pages are sent only once it has this many, which show their site's template.
const DOCUMENTS_TO_LEARN: u64 = 20;
const SAVE_INTERVAL: Duration = Duration::from_secs(1);

enum SendError {
    /// Trying again cannot help.
    Refused(String),
    Failed(String),
}

/// Returns once the job has ended and its last event has been sent or given up.
pub async fn deliver(job: Arc<Job>, keys: Arc<Keys>, network: Arc<SharedNetwork>) {
    let result = async {
        let Some(webhook) = job.secrets(&keys)?.webhook else {
            return Ok(());
        };
        let mut sender = Sender {
            job: job.clone(),
            keys,
            network,
            webhook,
            is_down: false,
            has_lost_event: false,
            saved_at: Instant::now(),
        };
        let mut changes = job.subscribe();
        let cancelled = async {
            changes
                .wait_for(|state| state.status == Status::Cancelled)
                .await
                .is_ok()
        };
        tokio::select! {
            biased;
            _ = cancelled => Ok(()),
            result = sender.send_all() => result,
        }
    };
    let result: Result<()> = result.await;
    update(&job, |delivery| {
        delivery.is_done = true;
        if let Err(error) = result {
            delivery.error = Some(format!("{error:#}"));
        }
    });
    save(job).await;
}

fn update(job: &Job, change: impl FnOnce(&mut Delivery)) {
    job.update(|state| change(state.delivery.get_or_insert_default()));
}

async fn save(job: Arc<Job>) {
    let _ = tokio::task::spawn_blocking(move || job.save_or_warn()).await;
}

struct Sender {
    job: Arc<Job>,
    keys: Arc<Keys>,
    network: Arc<SharedNetwork>,
    webhook: Webhook,
    /// True if the last event was given up. Until one arrives, a page then gets one try, or a
    /// receiver that is gone would keep a large job for months.
    is_down: bool,
    has_lost_event: bool,
    saved_at: Instant,
}

impl Sender {
    async fn send_all(&mut self) -> Result<()> {
        let mut changes = self.job.subscribe();
        if !self.delivery().has_sent_start {
            self.send(Event::Started, "started", None).await?;
            update(&self.job, |delivery| delivery.has_sent_start = true);
            save(self.job.clone()).await;
        }
        let wants_pages = self.webhook.wants(Event::Page);
        let mut documents_seen = 0;
        loop {
            let state = changes.borrow_and_update().clone();
            let has_ended = state.ended_at.is_some();
            let has_news =
                state.documents != documents_seen && state.documents >= DOCUMENTS_TO_LEARN;
            if wants_pages && (has_ended || has_news) {
                documents_seen = state.documents;
                self.send_pages().await?;
            }
            match state.status {
                Status::Cancelled => return Ok(()),
                Status::Completed => return self.send(Event::Completed, "end", None).await,
                Status::Failed => return self.send(Event::Failed, "end", None).await,
                Status::Scraping => {}
            }
            if wants_pages {
                self.job.is_watched.store(true, Relaxed);
            }
            changes.changed().await?;
        }
    }

    fn delivery(&self) -> Delivery {
        self.job
            .read(|state| state.delivery.clone().unwrap_or_default())
    }

    async fn send_pages(&mut self) -> Result<()> {
        let path = self.job.results_path();
        let Some(results) = tokio::task::spawn_blocking(move || Results::open(&path)).await??
        else {
            return Ok(());
        };
        let results = Arc::new(results);
        let start = self
            .delivery()
            .sent_up_to
            .map_or(Start::Number(0), Start::AfterPosition);
        for number in results.number_at(start)..results.count() {
            let position = results.position_of(number);
            let results = results.clone();
            let json = tokio::task::spawn_blocking(move || results.json_of(number)).await??;
            self.send(
                Event::Page,
                &position.to_string(),
                Some(RawValue::from_string(json)?),
            )
            .await?;
            update(&self.job, |delivery| delivery.sent_up_to = Some(position));
            if self.saved_at.elapsed() >= SAVE_INTERVAL {
                save(self.job.clone()).await;
                self.saved_at = Instant::now();
            }
        }
        Ok(())
    }

    /// Fails only if no later event can arrive either. `name` tells the event from the job's others.
    async fn send(
        &mut self,
        event: Event,
        name: &str,
        document: Option<Box<RawValue>>,
    ) -> Result<()> {
        if !self.webhook.wants(event) {
            return Ok(());
        }
        let body = self.body(event, name, document);
        let mut waits = RETRY_WAITS
            .iter()
            .filter(|_| !self.is_down || event != Event::Page);
        let has_arrived = loop {
            match self.post(&body).await {
                Ok(()) => break true,
                Err(SendError::Refused(reason)) => anyhow::bail!(reason),
                Err(SendError::Failed(reason)) => {
                    update(&self.job, |delivery| delivery.error = Some(reason))
                }
            }
            match waits.next() {
                Some(seconds) => tokio::time::sleep(Duration::from_secs(*seconds)).await,
                None => break false,
            }
        };
        self.is_down = !has_arrived;
        self.has_lost_event |= !has_arrived;
        if !self.has_lost_event {
            update(&self.job, |delivery| delivery.error = None);
        }
        Ok(())
    }

    fn body(&self, event: Event, name: &str, document: Option<Box<RawValue>>) -> String {
        let state = self.job.state();
        let mut body = json!({
            "success": event != Event::Failed,
            "type": format!("{}.{}", variant_name(state.kind), variant_name(event)),
            "id": self.job.id,
            "webhookId": id_of(&self.job.id, name),
            "data": Vec::from_iter(document),
            "metadata": self.webhook.metadata,
        });
        if event == Event::Failed {
            body["error"] = state.notice.into();
        }
        body.to_string()
    }

    /// Each step of a redirect passes the address guard. The caller's headers stay on its origin.
    async fn post(&self, body: &str) -> Result<(), SendError> {
        let mut url = self.webhook.url.clone();
        let signature = self.keys.signature(body);
        for _ in 0..=MAX_REDIRECTS {
            let is_own_origin = UrlParts::of(&url).origin == UrlParts::of(&self.webhook.url).origin;
            let given = self.webhook.headers.iter().filter(|_| is_own_origin);
            let given = given.map(|(name, value)| (name.as_str(), value.as_str()));
            let ours = [
                ("content-type", "application/json"),
                ("x-firecrawl-signature", &signature),
            ];
            let mut headers = HeaderMap::new();
            for (name, value) in given.chain(ours) {
                if let (Ok(name), Ok(value)) = (name.parse::<http::HeaderName>(), value.parse()) {
                    headers.insert(name, value);
                }
            }
            let response = match self.network.post(&url, headers, body.into(), TIMEOUT).await {
                Ok(response) => response,
                Err(PostError::Failed(error)) => return Err(SendError::Failed(error.message)),
                Err(PostError::Private) => {
                    let host = UrlParts::of(&url).host;
                    return Err(SendError::Refused(format!(
                        "{host} is a private address (see --allow-private)"
                    )));
                }
            };
            if (200..300).contains(&response.status) {
                return Ok(());
            }
            let target = response
                .location
                .and_then(|location| fetchable(Url::parse(&url).ok()?.join(&location).ok()?));
            url = target.ok_or_else(|| SendError::Failed(format!("status {}", response.status)))?;
        }
        Err(SendError::Refused(format!(
            "it redirects more than {MAX_REDIRECTS} times"
        )))
    }
}

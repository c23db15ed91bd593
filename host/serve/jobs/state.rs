//! How far a job has come. This is stored as `state.json`.

use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobKind {
    #[default]
    Crawl,
    BatchScrape,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Scraping,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JobState {
    pub kind: JobKind,
    /// The first URL.
    pub url: String,
    pub idempotency_key: Option<String>,
    pub status: Status,
    pub created_at: Time,
    /// `None` until the last documents have been written, even if the job was cancelled.
    pub ended_at: Option<Time>,
    /// True once the crawl's journal has the seeds.
    pub has_started: bool,
    pub completed: u64,
    pub total: u64,
    pub errors: u64,
    /// How many documents can be read now.
    pub documents: u64,
    /// Why the job failed, or else why it may lack pages.
    pub notice: Option<String>,
    /// The size of the job's folder.
    pub bytes: u64,
    /// `None` if the job has no webhook.
    pub delivery: Option<Delivery>,
}

/// Which of its events a webhook has been sent.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Delivery {
    pub has_sent_start: bool,
    /// The position of the last document that was sent.
    pub sent_up_to: Option<u64>,
    pub is_done: bool,
    /// Why the latest try failed, unless all events so far have arrived.
    pub error: Option<String>,
}

impl JobState {
    pub fn awaits_delivery(&self) -> bool {
        self.delivery
            .as_ref()
            .is_some_and(|delivery| !delivery.is_done)
    }

    /// All that the caller should know besides the counts.
    pub fn warning(&self) -> Option<String> {
        let webhook = self
            .delivery
            .as_ref()
            .and_then(|delivery| delivery.error.as_ref());
        let webhook = webhook.map(|error| format!("the webhook failed: {error}"));
        let parts: Vec<_> = self.notice.clone().into_iter().chain(webhook).collect();
        (!parts.is_empty()).then(|| parts.join("; "))
    }
}

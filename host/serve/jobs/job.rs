//! One job: its folder, and its state in memory.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_util::disk;
use crawlhost_util::sync::lock;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::state::JobState;
use crate::api::{Headers, JobSpec, Webhook};
use crate::crawls::Canceller;
use crate::keys::Keys;

const SPEC: &str = "request.json";
const SECRETS: &str = "secrets";
/// This is written last, so a folder without it holds no job that a caller was told of.
const STATE: &str = "state.json";

/// A caller who asks again within this time is polling, and will see the next export anyway.
const POLLING_INTERVAL: Duration = Duration::from_secs(10);
const EXPORT_WAIT: Duration = Duration::from_secs(3);

pub struct Job {
    pub id: String,
    pub folder: PathBuf,
    pub canceller: Canceller,
    /// True if someone has asked for the documents since they were last written.
    pub is_watched: AtomicBool,
    last_asked: Mutex<Option<Instant>>,
    state: watch::Sender<JobState>,
    /// Keeps two threads from writing the state's file at once.
    saving: Mutex<()>,
}

/// What a job needs after a restart, and that is stored only under the API key's seal.
#[derive(Default, Serialize, Deserialize)]
pub struct Secrets {
    pub headers: Headers,
    pub webhook: Option<Webhook>,
}

impl Job {
    fn new(folder: PathBuf, state: JobState) -> Self {
        Self {
            id: folder
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
            folder,
            canceller: Canceller::default(),
            is_watched: AtomicBool::new(false),
            last_asked: Mutex::default(),
            state: watch::Sender::new(state),
            saving: Mutex::default(),
        }
    }

    /// Returns once the job would survive a kill.
    pub fn create(
        folder: PathBuf,
        state: JobState,
        spec: &JobSpec,
        secrets: &Secrets,
        keys: &Keys,
    ) -> Result<Self> {
        std::fs::create_dir(&folder)
            .with_context(|| format!("cannot make {}", folder.display()))?;
        let job = Self::new(folder, state);
        let write = || {
            disk::replace(&job.folder.join(SPEC), &serde_json::to_vec(spec)?)?;
            if !secrets.headers.is_empty() || secrets.webhook.is_some() {
                disk::replace(
                    &job.folder.join(SECRETS),
                    &keys.seal(serde_json::to_vec(secrets)?)?,
                )?;
            }
            job.save()
        };
        if let Err(error) = write() {
            let _ = std::fs::remove_dir_all(&job.folder);
            return Err(error);
        }
        Ok(job)
    }

    /// Returns `None` for what a kill left of a job that was being made or removed.
    pub fn load(folder: &Path) -> Result<Option<Self>> {
        if !folder.join(STATE).exists() {
            return Ok(None);
        }
        Ok(Some(Self::new(
            folder.into(),
            read_json(&folder.join(STATE))?,
        )))
    }

    pub fn remove(&self) -> Result<()> {
        std::fs::remove_file(self.folder.join(STATE))
            .and_then(|()| std::fs::remove_dir_all(&self.folder))
            .with_context(|| format!("cannot remove {}", self.folder.display()))
    }

    /// The result has no headers. They are among the [`Self::secrets`].
    pub fn spec(&self) -> Result<JobSpec> {
        read_json(&self.folder.join(SPEC))
    }

    pub fn secrets(&self, keys: &Keys) -> Result<Secrets> {
        let Some(sealed) = disk::read_if_exists(&self.folder.join(SECRETS))? else {
            return Ok(Secrets::default());
        };
        let json = keys.unseal(sealed).context(
            "its headers and its webhook were encrypted with another API key; start the job again",
        )?;
        Ok(serde_json::from_slice(&json)?)
    }

    pub fn crawl_dir(&self) -> CrawlDir {
        CrawlDir::new(Some(&self.folder.join("crawl")))
    }

    pub fn results_path(&self) -> PathBuf {
        self.folder.join("documents")
    }

    pub fn failures_path(&self) -> PathBuf {
        self.folder.join("errors.json")
    }

    pub fn state(&self) -> JobState {
        self.state.borrow().clone()
    }

    /// Reads a part of the state, without copying the rest.
    pub fn read<T>(&self, part: impl FnOnce(&JobState) -> T) -> T {
        part(&self.state.borrow())
    }

    pub fn subscribe(&self) -> watch::Receiver<JobState> {
        self.state.subscribe()
    }

    /// Asks for the results of a running job to be written again. Unless the caller is polling,
    /// waits a moment for that.
    pub async fn refresh_results(&self) {
        self.is_watched.store(true, Relaxed);
        let last_asked = lock(&self.last_asked).replace(Instant::now());
        let is_polling = last_asked.is_some_and(|at| at.elapsed() < POLLING_INTERVAL);
        let before = self.state();
        if !is_polling && before.completed > before.documents {
            let mut changes = self.subscribe();
            let has_news =
                |state: &JobState| state.documents != before.documents || state.ended_at.is_some();
            let written = async { changes.wait_for(has_news).await.is_ok() };
            let _ = tokio::time::timeout(EXPORT_WAIT, written).await;
        }
    }

    /// Changes the state in memory.
    pub fn update(&self, change: impl FnOnce(&mut JobState)) {
        self.state.send_modify(change);
    }

    /// Writes the state. The secrets go as soon as nothing needs them.
    pub fn save(&self) -> Result<()> {
        let _saving = lock(&self.saving);
        let state = self.state();
        disk::replace(&self.folder.join(STATE), &serde_json::to_vec(&state)?)?;
        if state.ended_at.is_some() && !state.awaits_delivery() {
            let _ = std::fs::remove_file(self.folder.join(SECRETS));
        }
        Ok(())
    }

    /// Like [`Self::save`], where a failure only means that a restart repeats some work.
    pub fn save_or_warn(&self) {
        if let Err(error) = self.save() {
            tracing::warn!("{error:#}");
        }
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

//! All jobs of a server: takes them in, runs a few at a time, and removes those that have expired.

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use crawlhost_engine::thread;
use crawlhost_model::link::UrlParts;
use crawlhost_util::clock::Time;
use crawlhost_util::disk;
use crawlhost_util::format::{count, number, size, variant_name};
use crawlhost_util::sync::lock;
use tokio::runtime::Handle;

use super::delivery::deliver;
use super::job::{Job, Secrets};
use super::runner::Runner;
use super::state::{Delivery, JobKind, JobState, Status};
use crate::api::{JobRequest, Work};
use crate::config::ServerConfig;
use crate::crawls::{Launcher, Plan};
use crate::error::{ApiError, ApiResult};
use crate::keys::{Keys, random_bytes};
use crate::limits::{MAX_KEPT_JOBS, MAX_UNFINISHED_JOBS};

pub struct Jobs {
    folder: PathBuf,
    launcher: Arc<Launcher>,
    keys: Arc<Keys>,
    runtime: Handle,
    max_running: usize,
    keep: Duration,
    max_stored: u64,
    is_quiet: bool,
    table: Mutex<Table>,
    /// Held while a job is taken in, so that two calls with one idempotency key make one job.
    submitting: Mutex<()>,
}

#[derive(Default)]
struct Table {
    all: HashMap<String, Arc<Job>>,
    queue: VecDeque<Arc<Job>>,
    running: usize,
    is_closing: bool,
}

fn now() -> Time {
    SystemTime::now().into()
}

impl Jobs {
    /// Reads the jobs in a folder, and goes on with those that have not ended.
    pub fn open(
        folder: PathBuf,
        config: &ServerConfig,
        launcher: Arc<Launcher>,
        keys: Arc<Keys>,
        runtime: Handle,
    ) -> Result<Arc<Self>> {
        let mut stored = Vec::new();
        for entry in folder
            .read_dir()
            .with_context(|| format!("cannot read {}", folder.display()))?
        {
            let path = entry?.path();
            match Job::load(&path) {
                Ok(Some(job)) => stored.push(Arc::new(job)),
                Ok(None) if is_job_folder(&path) => drop(std::fs::remove_dir_all(&path)),
                Ok(None) => {}
                Err(error) => tracing::warn!("{error:#}; that job is left as it is"),
            }
        }
        stored.sort_by_key(|job| job.read(|state| state.created_at));
        let jobs = Arc::new(Self {
            folder,
            launcher,
            keys,
            runtime,
            max_running: config.running_jobs,
            keep: config.keep,
            max_stored: config.max_stored,
            is_quiet: config.defaults.quiet,
            table: Mutex::default(),
            submitting: Mutex::default(),
        });
        for job in stored {
            jobs.add(job);
        }
        Ok(jobs)
    }

    pub fn get(&self, id: &str) -> Option<Arc<Job>> {
        let job = lock(&self.table).all.get(id).cloned();
        job.filter(|job| job.read(|state| self.expiry_of(state)) > now())
    }

    /// The newest come first.
    pub fn all(&self) -> Vec<Arc<Job>> {
        let mut all: Vec<_> = lock(&self.table).all.values().cloned().collect();
        all.sort_by_cached_key(|job| std::cmp::Reverse(job.read(|state| state.created_at)));
        all
    }

    pub fn keep(&self) -> Duration {
        self.keep
    }

    /// A job that has not ended expires no sooner than this.
    pub fn expiry_of(&self, state: &JobState) -> Time {
        state.ended_at.unwrap_or_else(now) + self.keep
    }

    /// Checks a job and stores it. Returns it with the URLs that it leaves out.
    pub fn submit(
        self: &Arc<Self>,
        mut request: JobRequest,
        idempotency_key: Option<String>,
    ) -> ApiResult<(Arc<Job>, Vec<String>)> {
        self.check(&mut request)?;
        let JobRequest {
            spec,
            webhook,
            invalid_urls,
            ..
        } = request;
        let _submitting = lock(&self.submitting);
        let is_same = |job: &Arc<Job>| job.read(|state| state.idempotency_key == idempotency_key);
        if idempotency_key.is_some()
            && let Some(earlier) = self.all().into_iter().find(is_same)
        {
            return Ok((earlier, invalid_urls));
        }
        self.check_room()?;

        let seeds = spec.work.seeds();
        let state = JobState {
            kind: match spec.work {
                Work::Crawl(_) => JobKind::Crawl,
                Work::Batch(_) => JobKind::BatchScrape,
            },
            url: seeds[0].clone(),
            total: seeds.len() as u64,
            created_at: now(),
            delivery: webhook.is_some().then(Delivery::default),
            idempotency_key,
            ..JobState::default()
        };
        let secrets = Secrets {
            headers: spec.page.headers.clone(),
            webhook,
        };
        let id = uuid::Builder::from_random_bytes(random_bytes()?).into_uuid();
        let job = Arc::new(Job::create(
            self.folder.join(id.to_string()),
            state,
            &spec,
            &secrets,
            &self.keys,
        )?);
        self.add(job.clone());
        Ok((job, invalid_urls))
    }

    /// Refuses what cannot work, and takes the URLs that may not be fetched out of a batch.
    fn check(&self, request: &mut JobRequest) -> ApiResult<()> {
        let launcher = &self.launcher;
        let spec = &mut request.spec;
        launcher.check(&spec.page, &Plan::of_job(&launcher.defaults, spec))?;
        if request
            .webhook
            .as_ref()
            .is_some_and(|webhook| launcher.network.is_plainly_private(&webhook.url))
        {
            return Err(ApiError::forbidden(
                "webhook: it is at a private address (see --allow-private)",
            ));
        }
        let seeds = spec.work.seeds();
        let refusals = launcher.refusals(&seeds)?;
        if let Some(first) = refusals.iter().position(Option::is_some)
            && (request.needs_all_urls || refusals.iter().all(Option::is_some))
        {
            return launcher.check_url(&seeds[first]);
        }
        if let Work::Batch(targets) = &mut spec.work {
            let mut refusals = refusals.iter();
            let refused = targets.extract_if(.., |_| refusals.next().is_some_and(Option::is_some));
            request
                .invalid_urls
                .extend(refused.map(|target| target.source));
        }
        Ok(())
    }

    fn check_room(&self) -> ApiResult<()> {
        let table = lock(&self.table);
        if table.queue.len() + table.running >= MAX_UNFINISHED_JOBS {
            let jobs = number(MAX_UNFINISHED_JOBS as u64);
            return Err(ApiError::too_many(format!(
                "{jobs} jobs are unfinished; wait for some, or cancel them"
            )));
        }
        let stored: u64 = table
            .all
            .values()
            .map(|job| job.read(|state| state.bytes))
            .sum();
        if stored >= self.max_stored || table.all.len() >= MAX_KEPT_JOBS {
            return Err(ApiError::too_many(format!(
                "the server is full, with {} in {}; wait for some to expire (see --keep and --max-stored)",
                size(stored),
                count(table.all.len() as u64, "job")
            )));
        }
        Ok(())
    }

    fn add(self: &Arc<Self>, job: Arc<Job>) {
        let state = job.state();
        if state.status == Status::Cancelled {
            job.canceller.cancel();
        }
        if state.awaits_delivery() {
            self.runtime.spawn(deliver(
                job.clone(),
                self.keys.clone(),
                self.launcher.network.clone(),
            ));
        }
        let mut table = lock(&self.table);
        table.all.insert(job.id.clone(), job.clone());
        if state.ended_at.is_none() {
            table.queue.push_back(job);
            self.start_due(&mut table);
        }
    }

    fn start_due(self: &Arc<Self>, table: &mut Table) {
        while !table.is_closing
            && table.running < self.max_running
            && let Some(job) = table.queue.pop_front()
        {
            let (jobs, own_job) = (self.clone(), job.clone());
            match thread::builder("job").spawn(move || jobs.run(&own_job)) {
                Ok(_) => table.running += 1,
                Err(error) => self.end(
                    &job,
                    Status::Failed,
                    Some(format!("cannot start it: {error}")),
                ),
            }
        }
    }

    fn run(self: Arc<Self>, job: &Job) {
        // Every thread that the job starts inherits this, so that scrapes go first.
        crawlhost_util::os::lower_thread_priority();
        let result = catch_unwind(AssertUnwindSafe(|| {
            Runner::new(job, &self.launcher, &self.keys)?.run()
        }));
        match result.unwrap_or_else(|_| Err(anyhow!("it hit a bug in crawlhost"))) {
            Ok(Some((status, notice))) => self.end(job, status, notice),
            Ok(None) => {}
            Err(error) => self.end(job, Status::Failed, Some(format!("{error:#}"))),
        }
        let mut table = lock(&self.table);
        table.running -= 1;
        self.start_due(&mut table);
    }

    fn end(&self, job: &Job, status: Status, notice: Option<String>) {
        let bytes = disk::folder_size(&job.folder);
        job.update(|state| {
            if state.status != Status::Cancelled {
                state.status = status;
            }
            state.ended_at = Some(now());
            state.completed = state.documents;
            if state.kind == JobKind::Crawl {
                state.total = state.documents;
            }
            state.notice = notice;
            state.bytes = bytes;
        });
        job.save_or_warn();
        if !self.is_quiet {
            let state = job.state();
            let documents = count(state.documents, "document");
            // A URL's query may hold a token.
            tracing::info!(
                "Job {} for {} {} with {documents}",
                job.id,
                UrlParts::of(&state.url).origin,
                variant_name(state.status)
            );
        }
    }

    /// Fails if the job has ended in another way. It keeps the pages that it has got.
    pub fn cancel(&self, job: &Arc<Job>) -> ApiResult<()> {
        job.update(|state| {
            if state.status == Status::Scraping {
                state.status = Status::Cancelled;
            }
        });
        let status = job.read(|state| state.status);
        if status != Status::Cancelled {
            return Err(ApiError::conflict(format!(
                "the job has {} already",
                variant_name(status)
            )));
        }
        job.canceller.cancel();
        job.save()?;
        let mut table = lock(&self.table);
        if !job.read(|state| state.has_started)
            && let Some(position) = table.queue.iter().position(|other| other.id == job.id)
        {
            table.queue.remove(position);
            drop(table);
            self.end(job, Status::Cancelled, None);
        }
        Ok(())
    }

    pub fn remove_expired(&self) {
        let has_expired = |job: &Arc<Job>| {
            job.read(|state| state.ended_at.is_some() && self.expiry_of(state) <= now())
        };
        let expired: Vec<_> = lock(&self.table)
            .all
            .extract_if(|_, job| has_expired(job))
            .collect();
        for (_, job) in expired {
            if let Err(error) = job.remove() {
                tracing::warn!("{error:#}");
            }
        }
    }

    /// Stops the jobs that are running, for the next start to go on with.
    pub async fn close(&self) {
        lock(&self.table).is_closing = true;
        for job in self.all() {
            job.canceller.cancel();
        }
        while lock(&self.table).running > 0 {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

fn is_job_folder(path: &std::path::Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    name.is_some_and(|name| uuid::Uuid::try_parse(name).is_ok())
}

//! Limits how many visits run at once, and ends each when its time is up or its caller has gone.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use anyhow::anyhow;
use crawlhost_model::link::UrlParts;
use crawlhost_util::format::span;
use crawlhost_util::sync::lock;
use tokio::sync::{Semaphore, oneshot};

use super::visit::Visitor;
use crate::crawls::{Canceller, Launcher};
use crate::error::{ApiError, ApiResult};
use crate::limits::MAX_OPEN_VISITS;

/// Each takes a few threads, and about as many megabytes.
const MAX_RUNNING: usize = 64;
/// This many more than `--per-host` may run for one host. The rest would only wait for their turn
/// there, in places that visits to other hosts could use.
const SPARE_PER_HOST: usize = 3;

pub struct Visits {
    launcher: Arc<Launcher>,
    scratch: PathBuf,
    open: Semaphore,
    running: Arc<Semaphore>,
    by_host: Mutex<HashMap<String, Weak<Semaphore>>>,
    per_host: usize,
    cancellers: Mutex<Vec<Weak<Canceller>>>,
}

struct CancelOnDrop(Arc<Canceller>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Visits {
    pub fn new(launcher: Arc<Launcher>, scratch: PathBuf) -> Self {
        let per_host = launcher
            .defaults
            .per_host
            .map_or(1, |count| count.get() as usize);
        Self {
            launcher,
            scratch,
            open: Semaphore::new(MAX_OPEN_VISITS),
            running: Arc::new(Semaphore::new(MAX_RUNNING)),
            by_host: Mutex::default(),
            per_host: per_host + SPARE_PER_HOST,
            cancellers: Mutex::default(),
        }
    }

    /// Runs `work` on a thread once there is room for it. Dropping the future ends its crawl.
    pub async fn run<T: Send + 'static>(
        &self,
        url: &str,
        timeout: Duration,
        work: impl FnOnce(&mut Visitor) -> ApiResult<T> + Send + 'static,
    ) -> ApiResult<T> {
        let Ok(_open) = self.open.try_acquire() else {
            return Err(ApiError::too_many(format!(
                "{MAX_OPEN_VISITS} scrapes and maps are open; send fewer at once, or use a batch"
            )));
        };
        let host = UrlParts::of(url).host;
        let closed_for = self.launcher.network.closed_for(host);
        if closed_for > timeout {
            return Err(ApiError::too_many(format!(
                "{host} has asked for no requests for another {}; try again then",
                span(closed_for)
            )));
        }
        let result = tokio::time::timeout(timeout, self.run_in_turn(host, work)).await;
        result.unwrap_or_else(|_| {
            Err(ApiError::timeout(format!(
                "{url} gave no page within {} ms, which includes the server's --delay before each request to its host, also for a rendered page's scripts; give a longer timeout",
                timeout.as_millis()
            )))
        })
    }

    async fn run_in_turn<T: Send + 'static>(
        &self,
        host: &str,
        work: impl FnOnce(&mut Visitor) -> ApiResult<T> + Send + 'static,
    ) -> ApiResult<T> {
        let host_slot = self.slots_of(host).acquire_owned().await;
        let slot = self.running.clone().acquire_owned().await;
        let canceller = CancelOnDrop(self.new_canceller());
        let mut visitor = Visitor::new(
            self.launcher.clone(),
            self.scratch.clone(),
            canceller.0.clone(),
        );
        let (sender, result) = oneshot::channel();
        tokio::task::spawn_blocking(move || {
            let _ = sender.send(work(&mut visitor));
            // The caller need not wait for the threads to end and the folder to go.
            drop(visitor);
            drop((slot, host_slot));
        });
        result
            .await
            .map_err(|_| anyhow!("a call hit a bug in crawlhost"))?
    }

    fn slots_of(&self, host: &str) -> Arc<Semaphore> {
        let mut by_host = lock(&self.by_host);
        by_host.retain(|_, slots| slots.strong_count() > 0);
        by_host
            .get(host)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| {
                let slots = Arc::new(Semaphore::new(self.per_host));
                by_host.insert(host.into(), Arc::downgrade(&slots));
                slots
            })
    }

    fn new_canceller(&self) -> Arc<Canceller> {
        let canceller = Arc::default();
        let mut all = lock(&self.cancellers);
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&canceller));
        canceller
    }

    /// Ends the visits that are running, and so their browsers. No other starts.
    pub async fn close(&self) {
        let everything = self.running.acquire_many(MAX_RUNNING as u32);
        let cancel_all = async {
            for canceller in lock(&self.cancellers).iter().filter_map(Weak::upgrade) {
                canceller.cancel();
            }
        };
        // This joins the line first, so that no visit that is cancelled makes room for a new one.
        if let (Ok(all), ()) = tokio::join!(biased; everything, cancel_all) {
            all.forget();
        }
    }
}

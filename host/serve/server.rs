//! Starts a server from its settings, and closes it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crawlhost_engine::resources::Resources;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::config::ServerConfig;
use crate::crawls::Launcher;
use crate::folder::ServerDir;
use crate::http::{self, Services};
use crate::jobs::Jobs;
use crate::keys::{Keys, stored_key};
use crate::visits::Visits;

/// How often plugins' files and jobs' ages are looked at.
const UPKEEP_INTERVAL: Duration = Duration::from_millis(500);
/// A kill loses nothing, so closing does not wait long.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);
const PACKAGERS: usize = 2;

pub struct Server {
    services: Arc<Services>,
    resources: Arc<Resources>,
}

impl Server {
    /// Checks the settings, loads the plugins, and goes on with the folder's unfinished jobs.
    pub fn open(config: ServerConfig, resources: Arc<Resources>) -> Result<Self> {
        config.check()?;
        let dir = ServerDir::open(&config.dir)?;
        let launcher = Arc::new(Launcher::new(
            config.defaults.clone(),
            &dir,
            resources.clone(),
        )?);
        if let Some(cause) = launcher
            .lack_of_browser()
            .filter(|_| config.defaults.render.is_none())
        {
            tracing::warn!("pages will not be rendered: {cause}");
        }
        let api_key = match &config.api_key {
            Some(key) => key.clone(),
            None => stored_key(&dir.api_key())?,
        };
        let keys = Arc::new(Keys::new(&api_key, config.webhook_secret.as_deref())?);
        let runtime = resources.runtime().clone();
        let services = Services {
            jobs: Jobs::open(dir.jobs(), &config, launcher.clone(), keys.clone(), runtime)?,
            visits: Visits::new(launcher.clone(), dir.scratch()),
            packagers: Arc::new(Semaphore::new(PACKAGERS)),
            dir,
            keys,
            launcher,
        };
        Ok(Self {
            services: Arc::new(services),
            resources,
        })
    }

    /// Serves until `stop` is ready. Unfinished jobs go on at the next start.
    pub async fn run(self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let services = self.services;
        // Half of the sockets are left for the crawls.
        let sockets = self.resources.sockets().div_ceil(2);
        tokio::select! {
            () = http::accept(listener, services.clone(), sockets) => {}
            () = keep_up(services.clone()) => {}
            () = stop => {}
        }
        let close = async { tokio::join!(services.visits.close(), services.jobs.close()) };
        let _ = tokio::time::timeout(CLOSE_TIMEOUT, close).await;
    }
}

async fn keep_up(services: Arc<Services>) {
    let mut last_error = String::new();
    loop {
        tokio::time::sleep(UPKEEP_INTERVAL).await;
        let services = services.clone();
        let upkeep = tokio::task::spawn_blocking(move || {
            services.jobs.remove_expired();
            services.launcher.plugins.poll()
        });
        if let Ok(Err(error)) = upkeep.await
            && format!("{error:#}") != last_error
        {
            last_error = format!("{error:#}");
            tracing::warn!("{last_error}");
        }
    }
}

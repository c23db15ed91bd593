//! The steps of a launch that one machine and a cluster's node have in common.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use crawlhost_plugin::{Registry, Runtime};

use crate::config::{Options, ResolvedConfig};
use crate::control::{self, Controller, SocketGuard};
use crate::crawl_dir::CrawlDir;
use crate::driver::{Driver, DriverConfig, DriverRole, FetchPermit, Network};
use crate::resources::Resources;
use crate::uploader::Uploader;

/// Checks all settings and loads the plugins, for a run that fetches. This writes nothing.
pub fn driver_config(
    dir: CrawlDir,
    settings: ResolvedConfig,
    remembered: &Options,
    permit: Arc<FetchPermit>,
    resources: &Arc<Resources>,
) -> Result<DriverConfig> {
    settings.check_intervals()?;
    let network = Network::new(&settings, permit, resources.clone())?;
    let sandbox = Runtime::new(settings.plugin_limits, false)?;
    let mut selection = settings.plugin_selection()?;
    selection.disabled_before = remembered.disable.clone();
    Ok(DriverConfig {
        network: Some(network),
        browser: settings.render_config()?,
        registry: Arc::new(Registry::load(sandbox, selection, &dir.plugins())?),
        earlier_journal_len: 0,
        stays_when_idle: false,
        role: DriverRole::Standalone,
        settings,
        dir,
    })
}

/// A driver that has yet to be run, with the means to reach it from this process and from others.
pub struct Service {
    pub driver: Driver,
    pub controller: Arc<Controller>,
    /// `None` if the folder cannot hold a socket.
    pub socket: Option<SocketGuard>,
}

impl Service {
    pub fn start(
        config: DriverConfig,
        uploader: Option<Arc<Mutex<Uploader>>>,
        resources: &Resources,
    ) -> Result<Self> {
        let dir = config.dir.clone();
        let settings = config.settings.clone();
        let registry = config.registry.clone();
        if !settings.quiet
            && let Some(notice) = settings.proxy_notice()
        {
            tracing::info!("{notice}");
        }
        let driver = Driver::start(config)?;
        let controller = Controller::new(
            driver.handle(),
            dir,
            settings,
            registry,
            uploader,
            resources.sockets(),
        );
        let controller = Arc::new(controller);
        let socket = control::serve(controller.clone(), resources.runtime());
        if let Err(error) = &socket {
            tracing::warn!(
                "cannot make a socket in {}: {error:#}; why, get and ctl will not reach this run",
                controller.dir().root.display()
            );
        }
        Ok(Self {
            driver,
            controller,
            socket: socket.ok(),
        })
    }
}

//! Starts or resumes a crawl. Everything that can be wrong with the call is found before a request is sent.

use std::sync::Arc;

use anyhow::{Result, ensure};
use tokio::runtime::Runtime;

use super::seeds::Seeds;
use super::{Stop, demo};
use crate::archive::journal;
use crate::control::{self, Desk};
use crate::driver::{self, Driver, Ending, Network, Plan};
use crate::folder::{Folder, Lock};
use crate::listen::Listener;
use crate::plugin::{self, Registry, Selection};
use crate::settings::Options;
use crate::terminal::{count, say};

pub fn run(given: Options) -> Result<Ending, Stop> {
    let runtime = super::runtime()?;
    let listener = given.listen.as_ref().map(|listen| Listener::bind(&runtime, listen, &given.listen_name));
    let listener = listener.transpose().map_err(Stop::Usage)?;
    let (plan, options, seeds, _lock) = prepare(given, &runtime).map_err(Stop::Usage)?;
    plan.folder.remember(&options)?;
    let added = seeds.journal(&plan.folder)?;
    let root = plan.folder.root.display();
    match (plan.journal_before, added) {
        _ if plan.quiet => {}
        (0, _) => {
            say!("Crawling from {} into {root}. Ctrl-C stops, and the same command resumes.", count(added, "seed"))
        }
        _ => say!("Resuming the crawl in {root}."),
    }
    let (folder, registry, quiet) = (plan.folder.clone(), plan.registry.clone(), plan.quiet);
    let driver = Driver::start(plan, &runtime)?;
    let desk = Arc::new(Desk::new(driver.remote(), folder.clone(), options, registry));
    let _serving = control::serve(&folder, desk.clone()).inspect_err(|error| {
        tracing::warn!(
            "cannot make a socket in {}: {error:#}; why, get and ctl will not reach this run",
            folder.root.display()
        );
    });
    if let Some(listener) = listener {
        (!quiet).then(|| say!("The dashboard is at http://{}/", listener.address));
        listener.serve(&runtime, desk);
    }
    let ending = driver.run();
    runtime.shutdown_background();
    Ok(ending?)
}

fn prepare(given: Options, runtime: &Runtime) -> Result<(Plan, Options, Seeds, Lock)> {
    let folder = Folder::new(given.dir.as_deref());
    let mut seeds = Seeds::open(&given.urls, &given.seeds)?;
    let lock = folder.exists()?.then(|| folder.lock()).transpose()?;
    ensure!(
        !seeds.is_empty() || given.demo || lock.is_some() && folder.journal_len() > 0,
        "there is no crawl in {} to resume. Start one with 'crawlhost https://example.com/', or try 'crawlhost --demo'",
        folder.root.display()
    );
    let before =
        if lock.is_some() { folder.remembered()? } else { folder.check_unused().map(|()| Options::default())? };
    let mut options = given.resuming(&before)?;

    options.check_intervals()?;
    let sockets = driver::socket_budget();
    let network = Network::new(runtime.handle(), options.access()?, options.appetite(), sockets)?;
    let sandbox = plugin::Runtime::new(options.plugin_limits(), false)?;
    let selection = Selection { disabled_before: before.disable.clone(), ..options.selection()? };
    let registry = Arc::new(Registry::load(sandbox, selection, &folder.plugins())?);
    if options.demo || options.demo_port.is_some() {
        let port = demo::serve(runtime, options.demo_port)?;
        seeds.ready.extend(options.demo_port.replace(port).is_none().then(|| format!("http://127.0.0.1:{port}/")));
    }
    let wider = |options: &Options| options.assets == Some(true) || options.types.iter().any(|name| name == "image");
    if lock.is_some() && wider(&options) && !wider(&before) {
        tracing::warn!(
            "pages that are already fetched give up their assets only after: crawlhost repair{}",
            folder.flag()
        );
    }

    let lock = lock.map_or_else(|| folder.lock(), Ok)?;
    journal::mend(&folder.journal())?;
    let plan = Plan {
        policy: options.policy(sockets),
        appetite: options.appetite(),
        codec: options.compression.unwrap_or_default(),
        network: Some(network),
        journal_before: folder.journal_len(),
        release: options.release,
        refresh: options.refresh,
        quiet: options.quiet,
        stays: false,
        registry,
        folder,
    };
    Ok((plan, options, seeds, lock))
}

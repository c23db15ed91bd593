//! Starts or resumes a crawl. Everything that can be wrong with the call is found before a request is sent.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use crawlhost_archive::journal;
use crawlhost_engine::config::Options;
use crawlhost_engine::control::{Controller, SocketGuard};
use crawlhost_engine::crawl_dir::{CrawlDir, Lock};
use crawlhost_engine::driver::{Driver, FetchPermit, Network, NoPage, Plan, StopReason, Uploader};
use crawlhost_engine::{control, driver};
use crawlhost_plugin::{Registry, Selection};
use crawlhost_util::format::count;
use tokio::runtime::Runtime;

use super::listen::Listener;
use super::seeds::Seeds;
use super::{CliError, demo, node};

pub fn run(given: Options) -> Result<StopReason, CliError> {
    let runtime = super::runtime()?;
    let listener = given
        .listen
        .as_ref()
        .map(|listen| Listener::bind(&runtime, listen, &given.listen_name));
    let listener = listener.transpose().map_err(CliError::Usage)?;
    let call = Invocation::new(given).map_err(CliError::Usage)?;
    let ending = match call.given.cluster.as_deref().or(call.before.cluster()) {
        None | Some("") => run_alone(call, listener, &runtime),
        Some(_) => node::run(call, listener, &runtime),
    };
    runtime.shutdown_background();
    ending
}

/// What was asked for, and what the folder remembers.
pub(super) struct Invocation {
    pub given: Options,
    pub before: Options,
    pub seeds: Seeds,
    pub folder: CrawlDir,
    /// `None` until the folder is made.
    pub lock: Option<Lock>,
}

impl Invocation {
    fn new(given: Options) -> Result<Self> {
        let folder = CrawlDir::new(given.dir.as_deref());
        let seeds = Seeds::open(&given.urls, &given.seeds)?;
        let lock = folder.exists()?.then(|| folder.lock()).transpose()?;
        let before = if lock.is_some() {
            folder.remembered()?
        } else {
            folder.check_unused().map(|()| Options::default())?
        };
        Ok(Self {
            given,
            before,
            seeds,
            folder,
            lock,
        })
    }
}

fn run_alone(
    call: Invocation,
    listener: Option<Listener>,
    runtime: &Runtime,
) -> Result<StopReason, CliError> {
    let gate = Arc::new(FetchPermit::open());
    let (plan, options, seeds, _lock) =
        prepare(call, gate.clone(), runtime).map_err(CliError::Usage)?;
    seeds.note_as_unread(&plan.folder)?;
    plan.folder.remember(&options)?;
    let added = seeds.journal(&plan.folder)?;
    let root = plan.folder.root.display();
    match (plan.journal_before, added) {
        _ if plan.quiet => {}
        (0, _) => {
            tracing::info!(
                "Crawling from {} into {root}. Ctrl-C stops, and the same command resumes.",
                count(added, "seed")
            )
        }
        (_, 0) => tracing::info!("Resuming the crawl in {root}."),
        _ => tracing::info!(
            "Resuming the crawl in {root}. Of the {} given, any new one joins it.",
            count(added, "seed")
        ),
    }
    let shipper = Uploader::new(&plan.folder, options.cache_bytes())?;
    let (driver, _, _serving) = start(plan, options, listener, runtime)?;
    let shipping = shipper
        .map(|shipper| shipper.start(driver.remote(), gate))
        .transpose()?;
    let ending = driver.run();
    let shipper = shipping.map(|thread| {
        thread
            .join()
            .map_err(|_| anyhow!("shipping hit a bug in crawlhost"))
    });
    // After a failure the last file may be torn, and the next run mends that before it ships.
    if ending
        .as_ref()
        .err()
        .is_none_or(|error| error.is::<NoPage>())
    {
        shipper
            .transpose()?
            .iter_mut()
            .try_for_each(Uploader::finish)?;
    }
    Ok(ending?)
}

/// Also lets others ask about the crawl, for as long as the last of the results is kept.
pub(super) fn start(
    plan: Plan,
    options: Options,
    listener: Option<Listener>,
    runtime: &Runtime,
) -> Result<(Driver, Arc<Controller>, Option<SocketGuard>)> {
    let (folder, registry, quiet) = (plan.folder.clone(), plan.registry.clone(), plan.quiet);
    if let Some(notice) = options.proxy_notice().filter(|_| !quiet) {
        tracing::info!("{notice}");
    }
    let driver = Driver::start(plan, runtime)?;
    let desk = Arc::new(Controller::new(
        driver.remote(),
        folder.clone(),
        options,
        registry,
    ));
    let serving = control::serve(&folder, desk.clone()).inspect_err(|error| {
        tracing::warn!(
            "cannot make a socket in {}: {error:#}; why, get and ctl will not reach this run",
            folder.root.display()
        );
    });
    if let Some(listener) = listener {
        (!quiet).then(|| tracing::info!("The dashboard is at http://{}/", listener.address));
        listener.serve(runtime, desk.clone());
    }
    Ok((driver, desk, serving.ok()))
}

/// Checks all settings and plugins, and writes nothing.
pub(super) fn plan(
    folder: CrawlDir,
    options: &Options,
    before: &Options,
    gate: Arc<FetchPermit>,
    runtime: &Runtime,
) -> Result<Plan> {
    options.check_intervals()?;
    let sockets = driver::socket_budget();
    let network = Network::new(
        runtime.handle(),
        options.access()?,
        options.appetite(),
        sockets,
        gate,
    )?;
    let sandbox = crawlhost_plugin::Runtime::new(options.plugin_limits(), false)?;
    let selection = Selection {
        disabled_before: before.disable.clone(),
        ..options.selection()?
    };
    Ok(Plan {
        policy: options.policy(sockets),
        appetite: options.appetite(),
        codec: options.compression.unwrap_or_default(),
        network: Some(network),
        browser: options.browser()?,
        journal_before: 0,
        release: options.release,
        refresh: options.refresh,
        quiet: options.quiet,
        stays: false,
        first_file: None,
        registry: Arc::new(Registry::load(sandbox, selection, &folder.plugins())?),
        folder,
    })
}

fn prepare(
    call: Invocation,
    gate: Arc<FetchPermit>,
    runtime: &Runtime,
) -> Result<(Plan, Options, Seeds, Lock)> {
    let Invocation {
        given,
        mut before,
        mut seeds,
        folder,
        mut lock,
    } = call;
    let root = folder.root.display().to_string();
    ensure!(
        before.cluster().is_none(),
        "{root} is the folder of a cluster's node; give another --dir"
    );
    ensure!(
        given.region.is_none() && given.region_rule.is_empty(),
        "regions are for the nodes of a cluster; give --cluster"
    );
    ensure!(
        given.store.as_deref() != Some("") || before.store.is_none(),
        "this crawl's archive is in its store, so it cannot go on without; give the store's URL"
    );
    let has_new_seeds = !seeds.is_empty() || given.demo && before.demo_port.is_none();
    if given.dir.is_none()
        && has_new_seeds
        && folder.journal_len() > 0
        && let Some(earlier) = seeds.are_foreign_to(&folder)?
    {
        bail!(
            "the folder {root} holds a crawl of another site, which began at {earlier}; \
             for a new crawl give a new folder with --dir, or to add to that crawl give --dir {root}"
        );
    }
    seeds.add_unread(&folder)?;
    let folder = folder.with_store(&given.over(&before)?)?;
    let is_in_store = folder
        .depot
        .as_ref()
        .map(|depot| depot.writer())
        .transpose()?
        .flatten()
        .is_some();
    if is_in_store && folder.journal_len() == 0 {
        lock = Some(lock.map_or_else(|| folder.lock(), Ok)?);
        Uploader::attach(&folder)?;
        before = folder.remembered()?;
    }
    ensure!(
        !seeds.is_empty() || given.demo || lock.is_some() && folder.journal_len() > 0,
        "there is no crawl in {root} to resume. Start one with 'crawlhost https://example.com/', or try 'crawlhost --demo'"
    );
    let mut options = given.resuming(&before)?;
    let plan = plan(folder, &options, &before, gate, runtime)?;
    if options.demo || options.demo_port.is_some() {
        let port = demo::serve(runtime, options.demo_port)?;
        seeds.ready.extend(
            options
                .demo_port
                .replace(port)
                .is_none()
                .then(|| format!("http://127.0.0.1:{port}/")),
        );
    }
    if lock.is_some() {
        warn_of_earlier_pages(&options, &before, &plan.folder.flag());
    }

    let lock = lock.map_or_else(|| plan.folder.lock(), Ok)?;
    journal::mend(&plan.folder.journal())?;
    Uploader::attach(&plan.folder)?;
    Ok((
        Plan {
            journal_before: plan.folder.journal_len(),
            ..plan
        },
        options,
        seeds,
        lock,
    ))
}

/// Most changed settings reach the whole crawl. These do not.
fn warn_of_earlier_pages(options: &Options, before: &Options, flag: &str) {
    let wider = |options: &Options| {
        options.assets == Some(true) || options.types.iter().any(|name| name == "image")
    };
    if wider(options) && !wider(before) {
        tracing::warn!(
            "pages that are already fetched give up their assets only after: crawlhost repair{flag}"
        );
    }
    if options
        .appetite()
        .render
        .reach_beyond(&before.appetite().render)
        && !options.refresh
    {
        tracing::warn!(
            "pages that are already fetched are rendered only by: crawlhost{flag} --refresh"
        );
    }
}

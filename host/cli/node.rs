//! Runs a crawl as one node of a cluster.

use std::os::unix::process::CommandExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use crawlhost_cluster::{Nats, Node, NodeExit, SettingsChanged, SharedSettings};
use crawlhost_engine::config::Options;
use crawlhost_engine::crawl_dir::Lock;
use crawlhost_engine::driver::{FetchPermit, Plan, StopReason, summary};
use tokio::runtime::Runtime;

use super::crawl::Invocation;
use super::listen::Listener;
use super::{CliError, crawl};

/// Set for a node that was given up for dead and has started itself afresh, to the crawl's count of halts before.
const REJOINING: &str = "CRAWLHOST_REJOINING";
const REJOIN_INTERVAL: Duration = Duration::from_secs(5);

struct Joined {
    node: Node,
    plan: Plan,
    options: Options,
    _lock: Lock,
}

pub fn run(
    mut call: Invocation,
    listener: Option<Listener>,
    runtime: &Runtime,
) -> Result<StopReason, CliError> {
    let gate = Arc::new(FetchPermit::shut());
    let rejoining = std::env::var(REJOINING)
        .ok()
        .and_then(|halts| halts.parse::<u64>().ok());
    let joined = loop {
        match join(&mut call, rejoining, &gate, runtime) {
            // Its settings were good before, so it is NATS or the store that is away.
            Err(error) if rejoining.is_some() => {
                tracing::warn!("{error:#}; this node waits, and tries again")
            }
            joined => break joined.map_err(CliError::Usage)?,
        }
        std::thread::sleep(REJOIN_INTERVAL);
    };
    let Some(Joined {
        node,
        plan,
        options,
        _lock,
    }) = joined
    else {
        return Ok(StopReason::Finished);
    };
    let (folder, quiet) = (plan.folder.clone(), plan.quiet);
    folder.remember(&options)?;
    call.seeds.journal(&folder)?;
    (!quiet).then(|| {
        tracing::info!(
            "Joined the crawl as {}. Ctrl-C hands its hosts to the others.",
            node.describe()
        )
    });
    let (driver, desk, serving) = crawl::start(plan, options, listener, runtime)?;
    let rounds = node.start(desk, call.given.plugins)?;
    let result = driver.run_as_node();
    let node = rounds
        .join()
        .map_err(|_| anyhow!("the cluster's thread hit a bug in crawlhost"))?;
    let was_told_to_end = result.is_ok();
    let ending = result
        .as_ref()
        .map_or(StopReason::Interrupted, |(ending, _)| *ending);
    match node.leave(result.map(|(_, sealed)| sealed))? {
        NodeExit::Left(totals, counts, at_limit) => {
            (!quiet)
                .then(|| summary::print_for_cluster(&totals, counts, at_limit, ending, &folder));
            if ending == StopReason::Finished {
                summary::check_seeds(&totals, counts, at_limit)?;
            }
            Ok(ending)
        }
        NodeExit::Evicted(_) if was_told_to_end => Ok(ending),
        NodeExit::Evicted(halts) => {
            tracing::warn!(
                "the other nodes gave this one up for dead, and have its hosts; it joins again"
            );
            drop(serving);
            // A new process is the one sure way to be rid of all that this one believed.
            let mut command =
                std::process::Command::new(std::env::current_exe().map_err(anyhow::Error::from)?);
            let error = command
                .args(std::env::args_os().skip(1))
                .env(REJOINING, halts.to_string())
                .exec();
            Err(anyhow!("cannot start crawlhost again: {error}").into())
        }
    }
}

/// `None` if the crawl ended while this node was away.
fn join(
    call: &mut Invocation,
    rejoining: Option<u64>,
    gate: &Arc<FetchPermit>,
    runtime: &Runtime,
) -> Result<Option<Joined>> {
    let Invocation {
        given,
        before,
        seeds,
        folder,
        lock,
    } = call;
    let root = folder.root.display();
    ensure!(
        before.cluster().is_some() || folder.journal_len() == 0,
        "{root} holds one machine's crawl, which cannot join a cluster; give another --dir"
    );
    ensure!(
        !given.demo,
        "--demo serves one machine only; for a cluster, try examples/cluster"
    );
    let mut given = given.over(&before.only_own()?)?;
    (given.release, given.refresh) = (
        given.release && rejoining.is_none(),
        given.refresh && rejoining.is_none(),
    );
    let folder = folder.clone().with_store(&given)?;
    let depot = folder
        .depot
        .as_ref()
        .context("--cluster needs a --store that all nodes can reach, such as s3://bucket/crawl")?;
    let nats = Nats::open(&given, Some(&depot.bucket.url), true)?;
    let lock = lock.take().map_or_else(|| folder.lock(), Ok)?;
    folder.remember(&given.only_own()?)?;
    folder.clear()?;
    for _ in 0..10 {
        let agreement =
            SharedSettings::reach(nats.clone(), &folder, given.clone(), rejoining.is_none())?;
        let (halts, has_begun) = agreement.history()?;
        ensure!(
            has_begun || !seeds.is_empty(),
            "this crawl has not begun; check --store, or give its first node a URL"
        );
        if rejoining.is_some_and(|before| halts > before) {
            return Ok(None);
        }
        let options = agreement.options.clone();
        let plan = crawl::plan(folder.clone(), &options, &options, gate.clone(), runtime)?;
        match Node::join(agreement, gate.clone()) {
            Err(error) if error.is::<SettingsChanged>() => {}
            joined => {
                let node = joined?;
                let plan = Plan {
                    first_file: Some(node.first_file()?),
                    stays: true,
                    release: false,
                    refresh: false,
                    ..plan
                };
                return Ok(Some(Joined {
                    node,
                    plan,
                    options,
                    _lock: lock,
                }));
            }
        }
    }
    Err(SettingsChanged.into())
}

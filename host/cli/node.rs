//! `crawlhost --cluster`: runs a crawl as one node of a cluster.

use std::os::unix::process::CommandExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use crawlhost::{Error, StopReason};
use crawlhost_cluster::{ClusterSummary, JoinedNode, NodeExit, Unavailable};
use crawlhost_engine::launch::{Invocation, Service};
use crawlhost_engine::resources::Resources;

use super::error::{CliError, with_advice};
use super::listen::Listener;
use super::process::Interrupts;
use super::progress::CrawlProgress;
use super::summary;

/// Set for a node that was evicted and has started itself afresh. The value is how often the crawl
/// had ended when the node first joined.
const REJOINING: &str = "CRAWLHOST_REJOINING";
const REJOIN_INTERVAL: Duration = Duration::from_secs(5);

pub fn run(
    mut call: Invocation,
    listener: Option<Listener>,
    resources: &Arc<Resources>,
) -> Result<StopReason, CliError> {
    let Some(JoinedNode {
        mut node,
        driver_config,
    }) = join(&mut call, resources).map_err(classify)?
    else {
        return Ok(StopReason::Finished);
    };
    let _lock = call.take_lock()?;
    let dir = driver_config.dir.clone();
    let quiet = driver_config.settings.quiet;
    driver_config.settings.options().save(&dir)?;
    if !quiet {
        tracing::info!(
            "Joined the crawl as {}. Ctrl-C hands its hosts to the others.",
            node.describe()
        );
    }
    node.store_seeds(call.seeds)?;

    let interrupts = Interrupts::catch(resources)?;
    let service =
        Service::start(driver_config, None, resources).map_err(|error| with_advice(error, &dir))?;
    let Service {
        mut driver,
        controller,
        socket,
    } = service;
    interrupts.forward_to(controller.driver());
    let _server = listener
        .map(|listener| listener.serve_crawl(&controller, quiet))
        .transpose()?;
    let rounds = node.start(controller, call.given.plugins)?;
    let progress = CrawlProgress::start(driver.handle(), quiet)?;
    let result = driver.run();
    drop(progress);
    let (own, last_snapshot) = match result {
        Ok(summary) => (Some(summary), driver.last_snapshot()),
        Err(error) => (None, Err(with_advice(error, &dir))),
    };
    let reason = own.as_ref().map(|summary| summary.reason);
    // The process is about to end, and freeing the state would delay the handover.
    std::mem::forget(driver);

    let node = rounds
        .join()
        .map_err(|_| anyhow!("the cluster's thread hit a bug in crawlhost"))?;
    match (node.leave(last_snapshot)?, reason) {
        (NodeExit::Left(summary), reason) => {
            let reason = reason.unwrap_or(StopReason::Interrupted);
            if !quiet {
                summary::print_cluster(&summary, own.as_ref(), reason, &dir);
            }
            for list in &summary.unread_seeds {
                tracing::warn!(
                    "a node died while it read its seeds from {list}; give that list again, with --seeds"
                );
            }
            if reason == StopReason::Finished {
                check_has_pages(&summary)?;
            }
            Ok(reason)
        }
        // The node was told to end in any case.
        (NodeExit::Evicted { .. }, Some(reason)) => Ok(reason),
        (NodeExit::Evicted { reason, halts }, None) => {
            tracing::warn!("{reason}; it joins again");
            drop(socket);
            Err(restart(halts).into())
        }
    }
}

/// Whether this process is a node that has started itself afresh.
pub fn is_rejoining() -> bool {
    std::env::var_os(REJOINING).is_some()
}

/// A join that NATS did not answer in time was not called wrongly.
fn classify(error: anyhow::Error) -> CliError {
    if error.is::<Unavailable>() {
        CliError::Failure(anyhow!(
            "{error:#}; check that most of its servers are up, and start this node again"
        ))
    } else {
        CliError::Usage(error)
    }
}

/// Returns `None` if the crawl ended while this node was away.
fn join(call: &mut Invocation, resources: &Arc<Resources>) -> Result<Option<JoinedNode>> {
    let earlier_halts = std::env::var(REJOINING)
        .ok()
        .and_then(|halts| halts.parse().ok());
    loop {
        match crawlhost_cluster::join(call, earlier_halts, resources) {
            // Its settings were good before, so NATS or the store must be unreachable.
            Err(error) if earlier_halts.is_some() => {
                tracing::warn!("{error:#}; this node waits, and tries again")
            }
            result => return result,
        }
        std::thread::sleep(REJOIN_INTERVAL);
    }
}

/// Replaces this process with a new one, which is the one sure way to discard all of its state in
/// memory. This returns only if that fails.
fn restart(halts: u64) -> anyhow::Error {
    let error = match std::env::current_exe() {
        Ok(program) => std::process::Command::new(program)
            .args(std::env::args_os().skip(1))
            .env(REJOINING, halts.to_string())
            .exec(),
        Err(error) => error,
    };
    anyhow!("cannot start crawlhost again: {error}")
}

/// Nodes do not tell each other which pages were seeds, so a cluster has failed only if it has no
/// page at all.
fn check_has_pages(summary: &ClusterSummary) -> Result<()> {
    let ClusterSummary { totals, counts, .. } = summary;
    if totals.has_pages() || summary.at_page_limit {
        return Ok(());
    }
    let mut causes = Vec::new();
    for (count, what) in [
        (totals.error_statuses, "answered with an error status"),
        (counts.failed, "gave no reply"),
        (counts.held, "held by a rule, such as robots.txt"),
        (counts.parked, "host(s) parked"),
    ] {
        if count > 0 {
            causes.push(format!("{count} {what}"));
        }
    }
    causes.extend(totals.example_failures.iter().cloned());
    causes.push("give the seeds again to retry them".into());
    Err(Error::NoPage(causes.join("; ")).into())
}

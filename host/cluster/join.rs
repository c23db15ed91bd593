//! From what a user asked for to a node that has joined its cluster.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use crawlhost_engine::config::Options;
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_engine::driver::{DriverConfig, FetchPermit};
use crawlhost_engine::launch::{Invocation, driver_config};
use crawlhost_engine::resources::Resources;

use crate::lease::Lease;
use crate::mail::log::store_seeds;
use crate::member::{Member, SeedList};
use crate::nats::{Nats, PATIENCE, retry_while_unavailable};
use crate::node::{Node, SavedValuesSync, Session};
use crate::recovery;
use crate::roster::Roster;
use crate::settings::{SettingsChanged, SharedSettings};

/// How often to start over because another node changed the settings meanwhile.
const MAX_TRIES: usize = 10;

pub struct JoinedNode {
    pub node: Node,
    pub driver_config: DriverConfig,
}

/// Repeats a step while NATS is unavailable, as it is during an election.
fn patiently<T>(step: impl FnMut() -> Result<T>) -> Result<T> {
    retry_while_unavailable(PATIENCE, step)
}

/// Joins the cluster that `call` names, and locks and empties the node's folder. This takes the
/// seeds that are in no list. [`Node::store_seeds`] takes the rest.
///
/// A node that was evicted and is starting afresh gives `earlier_halts`, which is how often the
/// crawl had ended when it first joined. It gets `None` if the crawl has ended since.
pub fn join(
    call: &mut Invocation,
    earlier_halts: Option<u64>,
    resources: &Arc<Resources>,
) -> Result<Option<JoinedNode>> {
    let is_rejoining = earlier_halts.is_some();
    let given = node_options(call, is_rejoining)?;
    let (roster, dir) = open(call, &given)?;

    for _ in 0..MAX_TRIES {
        let shared =
            patiently(|| SharedSettings::agree(&roster, &dir, given.clone(), !is_rejoining))?;
        let state = patiently(|| roster.current())?;
        ensure!(
            state.has_begun() || !call.seeds.is_empty(),
            "this crawl has not begun; check --store, or give its first node a URL"
        );
        if earlier_halts.is_some_and(|earlier| state.halt_count() > earlier) {
            return Ok(None);
        }
        let saved_values = patiently(|| SavedValuesSync::start(&roster, &dir))?;
        let permit = Arc::new(FetchPermit::expired());
        let settings = shared.settings();
        let mut config = driver_config(
            dir.clone(),
            settings.clone(),
            settings.options(),
            permit.clone(),
            resources,
        )?;

        shared.upload()?;
        let seeds = store_seeds(&roster.store.bucket, call.seeds.urls().to_vec())?;
        let lease = patiently(|| Lease::acquire(&roster.nats, permit.clone()))?;
        let newcomer = newcomer(call, settings.options(), &lease);
        let state = match patiently(|| shared.add_member(&newcomer, &seeds)) {
            Err(error) if error.is::<SettingsChanged>() => continue,
            state => state?,
        };
        call.seeds.forget_urls();
        let session = Session::new(roster, dir, lease, permit, state)?;
        let node = Node::new(session, saved_values, &mut config)?;
        config.stays_when_idle = true;
        // In a cluster, a release and a refresh happen as partitions are taken over, and not when
        // the driver starts.
        config.settings.release = false;
        config.settings.refresh = false;
        return Ok(Some(JoinedNode {
            node,
            driver_config: config,
        }));
    }
    Err(SettingsChanged.into())
}

/// Returns the options that the node was given, over its own from an earlier run.
fn node_options(call: &Invocation, is_rejoining: bool) -> Result<Options> {
    ensure!(
        call.remembered.cluster_urls().is_some() || call.dir.journal_len() == 0,
        "{} holds one machine's crawl, which cannot join a cluster; give another --dir",
        call.dir.root.display()
    );
    ensure!(
        !call.given.demo,
        "--demo serves one machine only; for a cluster, try examples/cluster"
    );
    ensure!(
        call.given.max_bytes.is_none(),
        "--max-bytes is for one machine, since no node knows the size of a cluster's archive; give --max-pages or --max-time"
    );
    ensure!(
        !call.given.refresh_unrendered,
        "--refresh-unrendered is for one machine; give --render auto --refresh"
    );
    let mut given = call.given.merged_over(&call.remembered.per_node()?)?;
    if is_rejoining {
        // The node acted on these flags when it first started, and must not repeat them.
        given.release = false;
        given.refresh = false;
    }
    Ok(given)
}

/// Connects to NATS and the store, and makes sure that they agree.
fn open(call: &mut Invocation, given: &Options) -> Result<(Roster, CrawlDir)> {
    let dir = call
        .dir
        .clone()
        .with_store(given.store_url(), given.ca_path())?;
    let store = dir.store.clone();
    let store = store
        .context("--cluster needs a --store that all nodes can reach, such as s3://bucket/crawl")?;
    let nats = Nats::open(given, Some(&store.bucket.url), true)?;
    call.lock()?;
    given.per_node()?.save(&dir)?;
    dir.clear()?;
    patiently(|| recovery::prepare(&nats, &store, &dir.scratch()?))?;
    Ok((Roster::open(nats, store)?, dir))
}

fn newcomer(call: &Invocation, options: &Options, lease: &Lease) -> Member {
    let name = hostname::get().unwrap_or_default();
    let name = name.to_string_lossy().into_owned();
    let lists = call.seeds.list_paths().into_iter().map(|path| SeedList {
        machine: name.clone(),
        bytes: path.metadata().ok().map(|metadata| metadata.len()),
        path: path.to_string_lossy().as_ref().into(),
    });
    Member {
        lease_id: lease.id,
        region: options.region.clone().filter(|region| !region.is_empty()),
        unread_seeds: lists.collect(),
        name,
        ..Member::default()
    }
}

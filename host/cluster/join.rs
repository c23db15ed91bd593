//! From what a user asked for to a node that has joined its cluster.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_engine::driver::{DriverConfig, DriverRole, FetchPermit};
use crawlhost_engine::launch::{Invocation, driver_config};
use crawlhost_engine::resources::Resources;

use crate::nats::Nats;
use crate::node::Node;
use crate::settings::{SettingsChanged, SharedSettings};

/// How often to start over because another node changed the settings meanwhile.
const MAX_TRIES: usize = 10;

pub struct JoinedNode {
    pub node: Node,
    pub driver_config: DriverConfig,
}

/// Joins the cluster that `call` names, and locks and empties the node's folder.
///
/// A node that was evicted and is starting afresh gives `earlier_halts`, which is how often the
/// crawl had ended when it first joined. It gets `None` if the crawl has ended since.
pub fn join(
    call: &mut Invocation,
    earlier_halts: Option<u64>,
    resources: &Arc<Resources>,
) -> Result<Option<JoinedNode>> {
    ensure!(
        call.remembered.cluster_urls().is_some() || call.dir.journal_len() == 0,
        "{} holds one machine's crawl, which cannot join a cluster; give another --dir",
        call.dir.root.display()
    );
    ensure!(
        !call.given.demo,
        "--demo serves one machine only; for a cluster, try examples/cluster"
    );
    let is_rejoining = earlier_halts.is_some();
    let mut given = call.given.merged_over(&call.remembered.per_node()?)?;
    if is_rejoining {
        // The node acted on these flags when it first started, and must not repeat them.
        given.release = false;
        given.refresh = false;
    }
    let dir: CrawlDir = call.dir.clone().with_store(given.store_url())?;
    let store = dir.store.as_ref();
    let store = store
        .context("--cluster needs a --store that all nodes can reach, such as s3://bucket/crawl")?;
    let nats = Nats::open(&given, Some(&store.bucket.url), true)?;
    call.lock()?;
    given.per_node()?.save(&dir)?;
    dir.clear()?;

    for _ in 0..MAX_TRIES {
        let shared = SharedSettings::agree(nats.clone(), &dir, given.clone(), !is_rejoining)?;
        let (state, _) = nats.read_state()?;
        ensure!(
            !state.settings.is_empty() || !call.seeds.is_empty(),
            "this crawl has not begun; check --store, or give its first node a URL"
        );
        if earlier_halts.is_some_and(|earlier| state.halt_count() > earlier) {
            return Ok(None);
        }
        let permit = Arc::new(FetchPermit::expired());
        let settings = shared.settings();
        let mut config = driver_config(
            dir.clone(),
            settings.clone(),
            settings.options(),
            permit.clone(),
            resources,
        )?;
        let node = match Node::join(shared, permit) {
            Err(error) if error.is::<SettingsChanged>() => continue,
            node => node?,
        };
        config.role = DriverRole::Node {
            first_file: node.first_file()?,
        };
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

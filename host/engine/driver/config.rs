//! What a driver is started with.

use std::sync::Arc;

use crawlhost_model::link::rank::Ranks;
use crawlhost_plugin::Registry;
use crawlhost_render::RenderConfig;

use super::fetcher::Network;
use super::shared_dedup::SharedDedup;
use crate::config::ResolvedConfig;
use crate::crawl_dir::CrawlDir;
use crate::resources::cores;

pub struct DriverConfig {
    /// The caller holds this folder's lock.
    pub dir: CrawlDir,
    pub settings: ResolvedConfig,
    pub registry: Arc<Registry>,
    /// With `None`, the driver brings the state up to date and fetches nothing.
    pub network: Option<Network>,
    pub browser: Option<RenderConfig>,
    /// The journal's length before this run added its seeds.
    pub earlier_journal_len: u64,
    /// True if the driver goes on when it has nothing to do, to answer its handle.
    pub stays_when_idle: bool,
    pub role: DriverRole,
}

pub enum DriverRole {
    Standalone,
    /// A crawl of a few pages that nobody resumes. Its state stays in memory, and it never waits
    /// for the disk.
    Temporary,
    /// A node of a cluster.
    Node {
        /// The cluster hands out the numbers of archive files.
        first_file: u32,
        /// The cluster saves and loads the ranks, as partitions move.
        ranks: Arc<Ranks>,
        dedup: SharedDedup,
    },
}

impl DriverRole {
    pub(super) fn worker_count(&self) -> usize {
        match self {
            Self::Temporary => 1,
            Self::Standalone | Self::Node { .. } => cores(),
        }
    }
}

//! What the crawls of one process share: the threads that serve sockets, and the file descriptors.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use rustix::process::{Resource, getrlimit};
use tokio::runtime::{Handle, Runtime};

/// Descriptors that are left for the archive, the state and the runtime, besides two for each core.
const RESERVED_DESCRIPTORS: usize = 32;
/// The state keeps each of its runs open. With a billion URLs it has about fifty.
const MAX_STATE_FILES: usize = 256;
const MAX_DESCRIPTORS: u64 = 1 << 20;

pub struct Resources {
    handle: Handle,
    /// `None` only while this is being dropped.
    runtime: Option<Runtime>,
    sockets: usize,
    fetching_crawls: AtomicUsize,
}

impl Resources {
    pub fn new() -> Result<Arc<Self>> {
        // Sockets need far less processor time than the workers do.
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(cores().div_ceil(3))
            .thread_name("network")
            .thread_stack_size(crawlhost_plugin::STACK_BYTES)
            .enable_all()
            .build()?;
        Ok(Arc::new(Self {
            handle: runtime.handle().clone(),
            runtime: Some(runtime),
            sockets: socket_budget(),
            fetching_crawls: AtomicUsize::new(0),
        }))
    }

    pub fn runtime(&self) -> &Handle {
        &self.handle
    }

    /// How many requests the whole process may have in flight.
    pub fn sockets(&self) -> usize {
        self.sockets
    }
}

impl Drop for Resources {
    fn drop(&mut self) {
        // An ordinary drop would block, which panics inside the caller's own async code.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// One crawl's claim on the process's sockets. The crawls that are running get equal shares.
pub struct SocketShare(Arc<Resources>);

impl SocketShare {
    pub fn new(resources: Arc<Resources>) -> Self {
        resources.fetching_crawls.fetch_add(1, Relaxed);
        Self(resources)
    }

    /// How many requests this crawl may have in flight now.
    pub fn size(&self) -> usize {
        (self.0.sockets / self.0.fetching_crawls.load(Relaxed)).max(1)
    }
}

impl Drop for SocketShare {
    fn drop(&mut self) {
        self.0.fetching_crawls.fetch_sub(1, Relaxed);
    }
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Half of the spare descriptors are for requests, and the other half for idle connections.
fn socket_budget() -> usize {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let descriptors = limit.min(MAX_DESCRIPTORS) as usize;
    let for_state = (descriptors / 8).min(MAX_STATE_FILES);
    let spare = descriptors.saturating_sub(RESERVED_DESCRIPTORS + 2 * cores() + for_state);
    (spare / 2).max(1)
}

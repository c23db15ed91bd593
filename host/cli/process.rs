//! The process's signals and limits.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crawlhost_engine::driver::DriverHandle;
use crawlhost_engine::resources::Resources;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{Signal, SignalKind, signal};

/// Some systems call their maximum of open files unlimited, and still refuse more than this.
const FALLBACK_OPEN_FILES: u64 = 10_240;

/// Takes all the file descriptors that the system allows.
pub fn raise_open_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    for wanted in [limit.maximum, Some(FALLBACK_OPEN_FILES)] {
        let raised = Rlimit {
            current: wanted,
            ..limit
        };
        if wanted > limit.current && setrlimit(Resource::Nofile, raised).is_ok() {
            return;
        }
    }
}

/// Makes a limit on file size an error like a full disk, in place of a sudden death by SIGXFSZ.
pub fn survive_file_size_limit() {
    // This fails only if the process has no descriptors left, which the command itself then
    // reports.
    let Ok(runtime) = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()
    else {
        return;
    };
    let _context = runtime.enter();
    // The handler stays for the life of the process, even after the runtime is gone.
    let _ = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()));
}

/// Gives freed memory back to the system every few seconds. The allocator does that only in the
/// course of allocating, so an idle process would keep all that its busiest moment took.
pub async fn release_memory_regularly() {
    loop {
        // SAFETY: the function has no preconditions, and any thread may call it.
        unsafe { libmimalloc_sys::mi_collect(true) };
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
}

/// Catches SIGINT and SIGTERM. Until this is made, they end the process at once, which is safe.
pub struct Interrupts {
    signals: [Signal; 2],
    resources: Arc<Resources>,
}

impl Interrupts {
    pub fn catch(resources: &Arc<Resources>) -> Result<Self> {
        let _context = resources.runtime().enter();
        Ok(Self {
            signals: [
                signal(SignalKind::interrupt())?,
                signal(SignalKind::terminate())?,
            ],
            resources: resources.clone(),
        })
    }

    /// Waits for the first signal.
    pub async fn first(self) {
        let [mut interrupt, mut terminate] = self.signals;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }

    /// Passes each signal on for the rest of the process's life, including any that has come
    /// already.
    pub fn forward_to(self, driver: &DriverHandle) {
        for mut signal in self.signals {
            let driver = driver.clone();
            let resources = self.resources.clone();
            self.resources.runtime().spawn(async move {
                // The task keeps its own runtime alive.
                let _resources = resources;
                while signal.recv().await.is_some() {
                    driver.interrupt();
                }
            });
        }
    }
}

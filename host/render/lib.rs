//! Runs pages in headless Chromium: `--render`. Only this folder knows the DevTools protocol.
//!
//! The browser can reach nothing. A tab tells the driver of each URL that its page wants, and answers from the archive.

mod browser;
mod launch;
mod page_load;
mod protocol;
mod sandbox;
mod tab;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Result;
use browser::Supervisor;
pub use browser::check_sandbox;
use bytes::Bytes;
use crawlhost_archive::Archive;
use crawlhost_model::link::CaptureLocation;
use crawlhost_model::response::Rendering;
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use http::HeaderMap;
pub use launch::find;
use tab::Tab;

/// A page's scripts run for as long as it is open, so a tab with no next page is soon closed.
const IDLE_TIME: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct RenderConfig {
    pub program: PathBuf,
    pub has_sandbox: bool,
    pub tabs: usize,
    /// For a page, not counting its waits for what it loads.
    pub time: Duration,
    pub user_agent: String,
    pub assets: bool,
    pub max_size: usize,
}

/// Where a URL's response is, or why there is none.
pub type SubresourceResult = (String, Result<CaptureLocation, String>);

pub struct PageJob {
    pub number: u64,
    pub url: String,
    pub headers: HeaderMap,
    /// Without its content coding.
    pub body: Bytes,
    /// Dropping its sender calls the page off.
    pub answers: Receiver<SubresourceResult>,
}

/// Something that a page asks for.
pub struct SubresourceRequest {
    pub url: String,
    /// The request's `Origin`, which it has if CORS applies to it.
    pub origin: Option<String>,
    /// The archived response will not do, since it was not asked for with that origin.
    pub is_reload: bool,
}

/// About the page with a number.
pub enum TabEvent {
    Wants(SubresourceRequest),
    Done(Result<Rendering, String>),
}

/// What all tabs have in common.
struct Shared {
    setup: RenderConfig,
    keeper: Supervisor,
    archive: Archive,
    is_held: AtomicBool,
    tell: Box<dyn Fn(u64, TabEvent) + Send + Sync>,
}

/// The browser starts with the first page, and ends when this is dropped.
pub struct TabPool {
    pages: Sender<PageJob>,
    shared: Arc<Shared>,
}

impl TabPool {
    /// The browser's files go in `profile`, which is emptied.
    pub fn new(
        setup: RenderConfig,
        profile: PathBuf,
        archive: Archive,
        tell: impl Fn(u64, TabEvent) + Send + Sync + 'static,
    ) -> Result<Self> {
        let (pages, queue) = crossbeam_channel::unbounded();
        let (keeper, tell) = (
            Supervisor::new(sandbox::profile(&setup, &profile)?),
            Box::new(tell),
        );
        let shared = Arc::new(Shared {
            setup,
            keeper,
            archive,
            is_held: false.into(),
            tell,
        });
        for _ in 0..shared.setup.tabs {
            let (shared, queue) = (shared.clone(), queue.clone());
            std::thread::Builder::new()
                .name("tab".into())
                .spawn(move || shared.serve(&queue))?;
        }
        Ok(Self { pages, shared })
    }

    pub fn count(&self) -> usize {
        self.shared.setup.tabs
    }

    /// Each page ends in [`TabEvent::Done`].
    pub fn open(&self, page: PageJob) {
        let _ = self.pages.send(page);
    }

    /// While the crawl makes no requests, waiting for one does not count against a page.
    pub fn set_held(&self, is_held: bool) {
        self.shared.is_held.store(is_held, Relaxed);
    }
}

impl Drop for TabPool {
    fn drop(&mut self) {
        self.shared.keeper.close();
    }
}

impl Shared {
    fn serve(&self, queue: &Receiver<PageJob>) {
        let mut tab = None;
        loop {
            match queue.recv_timeout(IDLE_TIME) {
                Ok(page) => {
                    let render = std::panic::AssertUnwindSafe(|| self.render(&mut tab, &page));
                    let result = std::panic::catch_unwind(render)
                        .unwrap_or(Err("it hit a bug in crawlhost".into()));
                    (self.tell)(page.number, TabEvent::Done(result));
                }
                Err(RecvTimeoutError::Timeout) => tab = None,
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    /// A failure may be the doing of the tab's last page, or of one in another tab. It then gets a second try.
    fn render(&self, kept: &mut Option<Tab>, page: &PageJob) -> Result<Rendering, String> {
        let mut is_second_try = false;
        loop {
            let used = kept.take().filter(|tab| tab.suits(&page.url));
            let was_used = used.is_some();
            let mut tab = match used {
                Some(tab) => tab,
                None => Tab::open(self.keeper.browser(&self.setup)?, &page.url)
                    .map_err(|error| format!("{error:#}"))?,
            };
            match page_load::render(self, &mut tab, page) {
                Ok(rendering) => {
                    *kept = Some(tab);
                    return Ok(rendering);
                }
                Err(_) if (was_used || !tab.browser.link.is_open()) && !is_second_try => {
                    is_second_try = true
                }
                Err(error) => return Err(format!("{error:#}")),
            }
        }
    }
}

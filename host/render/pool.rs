//! The pool of tabs. Each tab has a thread, which takes pages from a common queue.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use anyhow::Result;
use crawlhost_archive::Archive;
use crawlhost_model::response::Rendering;
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use crate::config::RenderConfig;
use crate::job::{PageJob, TabEvent};
use crate::page_load::{self, Outcome, Restraint};
use crate::sandbox;
use crate::shared::Shared;
use crate::supervisor::Supervisor;
use crate::tab::Tab;

/// How long a tab stays open with no next page. It is short, because the last page's scripts run
/// for as long as the tab is open.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

/// A browser, and a fixed number of tabs that render pages in it.
///
/// Threads, files and the browser come only with the first page. Dropping the pool stops the browser and removes its
/// files. The pool's threads then fail the pages that are left, and exit. They are not joined,
/// since one may be reading from a remote store.
pub struct TabPool {
    pages: Sender<PageJob>,
    queue: Receiver<PageJob>,
    /// How many threads have been started.
    threads: AtomicUsize,
    shared: Arc<Shared>,
}

impl TabPool {
    /// Makes a pool, whose threads call `on_event` with the id of a page and an event about it.
    ///
    /// The browser's files go in `profile`, which is emptied.
    pub fn new(
        config: RenderConfig,
        profile: PathBuf,
        archive: Archive,
        on_event: impl Fn(u64, TabEvent) + Send + Sync + 'static,
    ) -> Result<Self> {
        let supervisor = Supervisor::new(sandbox::profile_dir(&config, &profile)?);
        let shared = Arc::new(Shared {
            config,
            supervisor,
            archive,
            is_paused: AtomicBool::new(false),
            unfinished_pages: AtomicUsize::new(0),
            on_event: Box::new(on_event),
        });
        let (pages, queue) = crossbeam_channel::unbounded();
        Ok(Self {
            pages,
            queue,
            threads: AtomicUsize::new(0),
            shared,
        })
    }

    /// Returns how many pages can be rendered at once.
    pub fn tab_count(&self) -> usize {
        self.shared.config.tabs
    }

    /// Queues a page for the next free tab. Every page ends with a [`TabEvent::Done`].
    pub fn submit(&self, page: PageJob) {
        let unfinished = self.shared.unfinished_pages.fetch_add(1, Relaxed) + 1;
        let threads = self.threads.load(Relaxed);
        if threads < unfinished.min(self.tab_count())
            && let Err(error) = self.start_thread()
            && threads == 0
        {
            let reason = format!("no thread can be started for it: {error}");
            return finish(&self.shared, &page, Err(reason));
        }
        let _ = self.pages.send(page);
    }

    fn start_thread(&self) -> std::io::Result<()> {
        let shared = self.shared.clone();
        let queue = self.queue.clone();
        std::thread::Builder::new()
            .name("tab".into())
            .spawn(move || run_tab(&shared, &queue))?;
        self.threads.fetch_add(1, Relaxed);
        Ok(())
    }

    /// Tells the tabs whether the crawl has stopped making requests. While it has, waiting for a
    /// subresource does not count against a page.
    pub fn set_paused(&self, is_paused: bool) {
        self.shared.is_paused.store(is_paused, Relaxed);
    }
}

impl Drop for TabPool {
    fn drop(&mut self) {
        self.shared.supervisor.close();
    }
}

/// Renders pages from the queue until the pool is dropped.
fn run_tab(shared: &Shared, queue: &Receiver<PageJob>) {
    let mut idle_tab = None;
    loop {
        match queue.recv_timeout(IDLE_TIMEOUT) {
            Ok(page) => {
                let render = AssertUnwindSafe(|| render_with_retry(shared, &mut idle_tab, &page));
                let result = catch_unwind(render)
                    .unwrap_or_else(|_| Err("it hit a bug in crawlhost".into()));
                finish(shared, &page, result);
            }
            Err(RecvTimeoutError::Timeout) => {
                idle_tab = None;
                shared.supervisor.stop_if_idle();
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

fn finish(shared: &Shared, page: &PageJob, result: Result<Box<Rendering>, String>) {
    shared.unfinished_pages.fetch_sub(1, Relaxed);
    (shared.on_event)(page.id, TabEvent::Done(result));
}

/// Renders a page, in `idle_tab` if that can be reused. After a success the tab is left there.
///
/// A failure may have been caused by the tab's previous page, or by a page in another tab that
/// crashed the browser. In those cases the page gets a second try, in a new tab.
fn render_with_retry(
    shared: &Shared,
    idle_tab: &mut Option<Tab>,
    page: &PageJob,
) -> Result<Box<Rendering>, String> {
    let mut is_retry = false;
    let mut restraint = Restraint::default();
    loop {
        let reusable = idle_tab
            .take()
            .filter(|tab| tab.can_reuse_for(page) && !shared.supervisor.must_give_way());
        let is_reused = reusable.is_some();
        let mut tab = match reusable {
            Some(tab) => tab,
            None => {
                let browser = shared.supervisor.browser(&shared.config)?;
                Tab::open(browser, &page.url, shared.config.viewport)
                    .map_err(|error| format!("{error:#}"))?
            }
        };
        match page_load::render(shared, &mut tab, page, &mut restraint) {
            Ok(Outcome::Spoilt) => {}
            Ok(Outcome::Rendered(rendering)) => {
                *idle_tab = Some(tab);
                return Ok(rendering);
            }
            Err(error) => {
                let may_have_other_cause = is_reused || !tab.connection().is_open();
                if is_retry || !may_have_other_cause {
                    return Err(format!("{error:#}"));
                }
                is_retry = true;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::{BrowserSlots, find_browser};

    /// Makes a pool, and gives it one page. Returns the channel for that page's events too.
    fn pool_with_page(
        folder: &Path,
        slots: &Arc<BrowserSlots>,
    ) -> (
        TabPool,
        Receiver<TabEvent>,
        Sender<crate::SubresourceResult>,
    ) {
        let config = RenderConfig {
            program: find_browser(None).unwrap(),
            has_sandbox: true,
            tabs: 2,
            timeout: Duration::from_secs(60),
            user_agent: "test".into(),
            assets: false,
            max_size: 1 << 20,
            has_behaviours: true,
            allowed_posts: Default::default(),
            screenshots: Default::default(),
            viewport: Default::default(),
            wait_for: None,
            render_wait: Duration::ZERO,
            browser_slots: Some(slots.clone()),
        };
        let (sender, events) = crossbeam_channel::unbounded();
        let on_event = move |_, event| drop(sender.send(event));
        let archive = Archive::new(folder, None);
        let pool = TabPool::new(config, folder.join("browser"), archive, on_event).unwrap();
        let (results, subresources) = crossbeam_channel::unbounded();
        pool.submit(PageJob {
            id: 1,
            url: "http://a.test/".into(),
            headers: Default::default(),
            body: "<html><a href=/>Home</a><script src=/a.js></script>".into(),
            is_revisit: false,
            subresources,
        });
        (pool, events, results)
    }

    #[test]
    #[ignore = "needs chromium"]
    fn pools_take_turns_at_one_slot_and_one_that_is_dropped_stops_waiting() {
        let slots = BrowserSlots::new(1);
        let folders = [(); 3].map(|()| tempfile::tempdir().unwrap());
        let next =
            |events: &Receiver<TabEvent>| events.recv_timeout(Duration::from_secs(60)).unwrap();
        let (_first, first_events, first_results) = pool_with_page(folders[0].path(), &slots);
        assert!(matches!(next(&first_events), TabEvent::NeedsSubresource(_)));

        let (_second, second_events, _second_results) = pool_with_page(folders[1].path(), &slots);
        let (dropped, dropped_events, _dropped_results) = pool_with_page(folders[2].path(), &slots);
        assert!(second_events.recv_timeout(Duration::from_secs(2)).is_err());
        drop(dropped);
        assert!(matches!(next(&dropped_events), TabEvent::Done(Err(_))));

        // The first pool stays, but has no more pages.
        first_results
            .send(("http://a.test/a.js".into(), Err("refused".into())))
            .unwrap();
        assert!(matches!(next(&first_events), TabEvent::Done(Ok(_))));
        assert!(matches!(
            next(&second_events),
            TabEvent::NeedsSubresource(_)
        ));
    }
}

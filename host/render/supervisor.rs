//! Decides when a pool's browser starts and stops.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crawlhost_util::sync::lock;

use crate::browser::Browser;
use crate::config::RenderConfig;
use crate::slots::Slot;

/// The time between a failed start and the next attempt. Meanwhile pages fail at once.
const RESTART_DELAY: Duration = Duration::from_secs(60);
/// How long a browser without tabs keeps a slot that nobody waits for.
const IDLE_TIME: Duration = Duration::from_secs(3);
const CLOSED: &str = "the crawl has ended";

enum State {
    NotRunning,
    Running {
        /// Each tab holds a clone.
        browser: Arc<Browser>,
        /// Since when it has been seen to have no tabs.
        idle_since: Option<Instant>,
    },
    FailedToStart {
        at: Instant,
        reason: String,
    },
}

/// Runs one browser at a time, and starts another if that one dies.
pub struct Supervisor {
    profile: PathBuf,
    /// Locked for as long as a start takes, with its wait for a slot.
    state: Mutex<State>,
    /// The running browser's slot, if browsers are limited.
    slot: Mutex<Option<Slot>>,
    is_closed: AtomicBool,
}

impl Supervisor {
    pub fn new(profile: PathBuf) -> Self {
        Self {
            profile,
            state: Mutex::new(State::NotRunning),
            slot: Mutex::new(None),
            is_closed: AtomicBool::new(false),
        }
    }

    /// Returns the running browser, after starting one if there is none. The caller must have no
    /// tab open.
    pub fn browser(&self, config: &RenderConfig) -> Result<Arc<Browser>, String> {
        let mut state = lock(&self.state);
        match &mut *state {
            State::Running {
                browser,
                idle_since,
            } if browser.connection.is_open() => {
                *idle_since = None;
                if !self.must_give_way() {
                    return Ok(browser.clone());
                }
                // The pages that are open may finish.
                while has_tabs(browser) && !self.is_closed() {
                    std::thread::sleep(Duration::from_millis(20));
                }
            }
            State::FailedToStart { at, reason } if at.elapsed() < RESTART_DELAY => {
                return Err(reason.clone());
            }
            _ => {}
        }
        self.stop(&mut state);
        self.start(config, &mut state)
    }

    fn start(&self, config: &RenderConfig, state: &mut State) -> Result<Arc<Browser>, String> {
        let slot = match &config.browser_slots {
            Some(slots) => slots.take(|| self.is_closed()),
            None => None,
        };
        if self.is_closed() {
            return Err(CLOSED.into());
        }
        match Browser::start(config, &self.profile) {
            Ok(browser) => {
                let browser = Arc::new(browser);
                *lock(&self.slot) = slot;
                *state = State::Running {
                    browser: browser.clone(),
                    idle_since: None,
                };
                Ok(browser)
            }
            Err(error) => {
                let reason = format!("{} does not start: {error:#}", config.program.display());
                tracing::warn!(
                    "{reason}; pages are stored as they came, and --refresh renders them once that is mended"
                );
                *state = State::FailedToStart {
                    at: Instant::now(),
                    reason: reason.clone(),
                };
                Err(reason)
            }
        }
    }

    fn stop(&self, state: &mut State) {
        if let State::Running { browser, .. } = std::mem::replace(state, State::NotRunning) {
            browser.stop();
        }
        *lock(&self.slot) = None;
    }

    /// Whether the browser must take no more pages, so that a crawl which waits gets its slot.
    pub fn must_give_way(&self) -> bool {
        let slot = lock(&self.slot);
        slot.as_ref()
            .is_some_and(|slot| slot.has_had_its_turn() && slot.is_wanted())
    }

    /// Frees the slot of a browser that has no tabs, if it is wanted or has been idle for a while.
    /// Call this now and then, with no tab open. A browser that needs no slot keeps running.
    pub fn stop_if_idle(&self) {
        let mut state = lock(&self.state);
        let Some(is_wanted) = lock(&self.slot).as_ref().map(Slot::is_wanted) else {
            return;
        };
        if let State::Running {
            browser,
            idle_since,
        } = &mut *state
            && !has_tabs(browser)
            && (is_wanted || idle_since.get_or_insert_with(Instant::now).elapsed() >= IDLE_TIME)
        {
            self.stop(&mut state);
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed.load(SeqCst)
    }

    /// Stops the browser for good, and removes its profile.
    pub fn close(&self) {
        self.is_closed.store(true, SeqCst);
        self.stop(&mut lock(&self.state));
        let _ = std::fs::remove_dir_all(&self.profile);
    }
}

fn has_tabs(browser: &Arc<Browser>) -> bool {
    Arc::strong_count(browser) > 1
}

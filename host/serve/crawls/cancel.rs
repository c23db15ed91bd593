//! Ends a crawl from another thread, even one that has yet to start.

use std::sync::Mutex;

use crawlhost_engine::driver::DriverHandle;
use crawlhost_util::sync::lock;

#[derive(Default)]
pub struct Canceller(Mutex<State>);

#[derive(Default)]
struct State {
    is_cancelled: bool,
    driver: Option<DriverHandle>,
}

impl Canceller {
    /// Names the crawl that is running now, or with `None` says that it has ended.
    pub fn attach(&self, driver: Option<DriverHandle>) {
        let mut state = lock(&self.0);
        state.driver = driver;
        state.apply();
    }

    pub fn cancel(&self) {
        let mut state = lock(&self.0);
        state.is_cancelled = true;
        state.apply();
    }

    pub fn is_cancelled(&self) -> bool {
        lock(&self.0).is_cancelled
    }
}

impl State {
    fn apply(&self) {
        if let Some(driver) = self.driver.as_ref().filter(|_| self.is_cancelled) {
            driver.abort();
        }
    }
}

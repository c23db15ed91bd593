//! A limit on how many browsers the crawls of one process run at once.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crawlhost_util::sync::lock;

/// How often a waiter checks whether it still wants a slot.
const CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// How long a browser may keep its slot while others wait. Starting one takes about a second.
const TURN: Duration = Duration::from_secs(10);

/// The right to run a browser, for a fixed number of crawls at once. Those that wait are served in
/// the order in which they came.
pub struct BrowserSlots {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    free: usize,
    /// The tickets of those who wait, the oldest first.
    waiting: VecDeque<u64>,
    next_ticket: u64,
}

impl BrowserSlots {
    /// Allows `count` browsers at once, and at least one.
    pub fn new(count: usize) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::new(State {
                free: count.max(1),
                waiting: VecDeque::new(),
                next_ticket: 0,
            }),
            changed: Condvar::new(),
        })
    }

    /// Waits for a slot. Returns `None` as soon as `gives_up` returns true.
    pub(crate) fn take(self: &Arc<Self>, gives_up: impl Fn() -> bool) -> Option<Slot> {
        let mut state = lock(&self.state);
        let ticket = state.next_ticket;
        state.next_ticket += 1;
        state.waiting.push_back(ticket);
        let slot = loop {
            if gives_up() {
                break None;
            }
            if state.free > 0 && state.waiting.front() == Some(&ticket) {
                state.free -= 1;
                break Some(Slot {
                    slots: self.clone(),
                    taken_at: Instant::now(),
                });
            }
            let woken = self.changed.wait_timeout(state, CHECK_INTERVAL);
            (state, _) = woken.unwrap_or_else(PoisonError::into_inner);
        };
        state.waiting.retain(|other| *other != ticket);
        self.changed.notify_all();
        slot
    }
}

/// One browser's slot. Dropping it frees it.
pub(crate) struct Slot {
    slots: Arc<BrowserSlots>,
    taken_at: Instant,
}

impl Slot {
    /// Whether another crawl waits for a slot.
    pub fn is_wanted(&self) -> bool {
        let state = lock(&self.slots.state);
        state.waiting.len() > state.free
    }

    pub fn has_had_its_turn(&self) -> bool {
        self.taken_at.elapsed() >= TURN
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        lock(&self.slots.state).free += 1;
        self.slots.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn a_waiter_gets_a_slot_once_it_is_freed_and_one_that_gives_up_is_forgotten() {
        let slots = BrowserSlots::new(1);
        let first = slots.take(|| false).unwrap();
        let has_waited = Cell::new(false);
        assert!(slots.take(|| has_waited.replace(true)).is_none());
        assert!(!first.is_wanted());

        std::thread::scope(|scope| {
            let second = scope.spawn(|| slots.take(|| false));
            while !first.is_wanted() {
                std::thread::yield_now();
            }
            assert!(!second.is_finished());
            drop(first);
            assert!(second.join().unwrap().is_some());
        });
    }
}

//! Shares `--max-rate` among all the requests of a crawl.
//!
//! Bytes are paid for in time, just after they have been read. A body that waits is left in its
//! socket, so that TCP slows its sender down.

use std::sync::Mutex;
use std::time::Duration;

use crawlhost_util::sync::lock;
use tokio::time::{Instant, sleep_until};

/// Unused time is saved up to this much, which makes up for timers that fire late.
const MAX_CREDIT: Duration = Duration::from_millis(50);
/// No request starts while more than this is owed. With thousands of them under way, each would get
/// so little that its server would hang up.
const MAX_DEBT: Duration = Duration::from_millis(500);
/// Roughly the heads of a request and its response.
const REQUEST_BYTES: usize = 1000;
/// One read takes at most a second's bytes divided by this, so that bodies take short turns.
const READS_PER_SECOND: u64 = 20;

pub struct Bandwidth {
    bytes_per_second: u64,
    account: Mutex<Account>,
}

struct Account {
    /// When all bytes so far will have been paid for.
    paid_at: Instant,
    total: Duration,
}

impl Bandwidth {
    pub(crate) fn new(bytes_per_second: u64) -> Self {
        Self {
            bytes_per_second: bytes_per_second.max(1),
            account: Mutex::new(Account {
                paid_at: Instant::now(),
                total: Duration::ZERO,
            }),
        }
    }

    /// How many more requests may start now.
    pub fn room(&self) -> usize {
        self.room_at(Instant::now())
    }

    /// Call as a request starts, so that the next [`Self::room`] counts it.
    pub fn charge_request(&self) {
        self.charge(REQUEST_BYTES, Instant::now());
    }

    /// How long all bytes so far take at the full rate.
    pub fn time_used(&self) -> Duration {
        lock(&self.account).total
    }

    pub(crate) fn max_read(&self) -> usize {
        usize::try_from(self.bytes_per_second.div_ceil(READS_PER_SECOND)).unwrap_or(usize::MAX)
    }

    /// Waits until these bytes are paid for, and returns how long that took.
    pub(crate) async fn pay_for(&self, bytes: usize) -> Duration {
        let now = Instant::now();
        let paid_at = self.charge(bytes, now);
        if paid_at <= now {
            return Duration::ZERO;
        }
        sleep_until(paid_at).await;
        now.elapsed()
    }

    fn room_at(&self, now: Instant) -> usize {
        let debt = lock(&self.account).paid_at.saturating_duration_since(now);
        let spare = MAX_DEBT.saturating_sub(debt);
        spare.div_duration_f64(self.time_for(REQUEST_BYTES)).ceil() as usize
    }

    fn time_for(&self, bytes: usize) -> Duration {
        Duration::from_secs_f64(bytes as f64 / self.bytes_per_second as f64)
    }

    /// Returns when the bytes will have been paid for.
    fn charge(&self, bytes: usize, now: Instant) -> Instant {
        let time = self.time_for(bytes);
        let earliest = now.checked_sub(MAX_CREDIT).unwrap_or(now);
        let mut account = lock(&self.account);
        account.paid_at = account.paid_at.max(earliest) + time;
        account.total += time;
        account.paid_at
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rest_saves_little_and_a_debt_holds_requests_back() {
        let bandwidth = Bandwidth::new(10_000);
        let second = Duration::from_secs(1);
        let now = Instant::now() + 60 * second;
        assert_eq!(bandwidth.room_at(now), 5);
        assert_eq!(bandwidth.charge(10_000, now), now + second - MAX_CREDIT);
        assert_eq!(bandwidth.charge(10_000, now), now + 2 * second - MAX_CREDIT);
        assert_eq!(bandwidth.room_at(now + second), 0);
        assert_eq!(bandwidth.room_at(now + 2 * second), 5);
    }
}

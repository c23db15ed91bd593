//! The permission to fetch, for a crawl that depends on a store or a cluster.
//!
//! Each limit runs out by itself unless it is renewed, so a thread that hangs cannot leave the
//! crawl fetching.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Poll;
use std::time::Duration;

use crawlhost_util::clock::uptime;

const UNLIMITED: u64 = u64::MAX;

/// Times are milliseconds of [`uptime`].
pub struct FetchPermit {
    /// After this time other nodes may have our hosts, so no request goes on past it.
    lease_ends: AtomicU64,
    /// No request starts after this time.
    starts_until: AtomicU64,
    /// No request starts once the archive has grown to this many bytes.
    archive_limit: AtomicU64,
}

fn millis(time: Duration) -> u64 {
    time.as_millis() as u64
}

impl FetchPermit {
    pub fn unlimited() -> Self {
        Self {
            lease_ends: UNLIMITED.into(),
            starts_until: UNLIMITED.into(),
            archive_limit: UNLIMITED.into(),
        }
    }

    /// A permit that allows nothing until it is renewed.
    pub fn expired() -> Self {
        Self {
            lease_ends: 0.into(),
            starts_until: 0.into(),
            archive_limit: UNLIMITED.into(),
        }
    }

    pub fn lease_until(&self, end: Duration) {
        self.lease_ends.store(millis(end), SeqCst);
    }

    pub fn allow_starts_for(&self, span: Duration) {
        self.starts_until.store(millis(uptime() + span), SeqCst);
    }

    pub fn set_archive_limit(&self, bytes: u64) {
        self.archive_limit.store(bytes, SeqCst);
    }

    pub fn set_archive_limit_if_none(&self, bytes: u64) {
        let _ = self
            .archive_limit
            .compare_exchange(UNLIMITED, bytes, SeqCst, SeqCst);
    }

    pub(super) fn allows_start(&self, archive_bytes: u64) -> bool {
        let until = self
            .starts_until
            .load(SeqCst)
            .min(self.lease_ends.load(SeqCst));
        let is_in_time = until == UNLIMITED || millis(uptime()) < until;
        is_in_time && archive_bytes < self.archive_limit.load(SeqCst)
    }

    /// Runs a request, and returns `None` if the lease ends first. The clock is read before every
    /// step, so a process that was frozen sends nothing when it wakes.
    pub(super) async fn within_lease<T>(&self, request: impl Future<Output = T>) -> Option<T> {
        let mut request = pin!(request);
        if self.lease_ends.load(SeqCst) == UNLIMITED {
            return Some(request.await);
        }
        let mut alarm = pin!(tokio::time::sleep(Duration::ZERO));
        poll_fn(|context| {
            loop {
                let left = self
                    .lease_ends
                    .load(SeqCst)
                    .saturating_sub(millis(uptime()));
                if left == 0 {
                    return Poll::Ready(None);
                }
                if alarm.as_mut().poll(context).is_pending() {
                    return request.as_mut().poll(context).map(Some);
                }
                // The lease has been renewed since the alarm was set.
                let end = tokio::time::Instant::now() + Duration::from_millis(left);
                alarm.as_mut().reset(end);
            }
        })
        .await
    }
}

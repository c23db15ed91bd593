//! What lets a crawl fetch when it depends on a store or a cluster. It shuts by itself unless it is kept open.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Poll;
use std::time::Duration;

use crawlhost_util::clock::uptime;

const NEVER: u64 = u64::MAX;

/// Times are milliseconds of [`uptime`].
pub struct FetchPermit {
    /// After this, other nodes may have our hosts. No request goes on past it.
    lease_ends: AtomicU64,
    /// No request starts after this,
    starts_until: AtomicU64,
    /// nor once the archive has grown to this.
    archive_limit: AtomicU64,
}

fn millis(time: Duration) -> u64 {
    time.as_millis() as u64
}

impl FetchPermit {
    pub fn open() -> Self {
        Self {
            lease_ends: NEVER.into(),
            starts_until: NEVER.into(),
            archive_limit: NEVER.into(),
        }
    }

    pub fn shut() -> Self {
        Self {
            lease_ends: 0.into(),
            starts_until: 0.into(),
            ..Self::open()
        }
    }

    pub fn lease_until(&self, end: Duration) {
        self.lease_ends.store(millis(end), SeqCst);
    }

    pub fn allow_starts_for(&self, span: Duration) {
        self.starts_until.store(millis(uptime() + span), SeqCst);
    }

    pub fn allow_archive(&self, bytes: u64) {
        self.archive_limit.store(bytes, SeqCst);
    }

    /// Sets the archive's limit only if there is none yet.
    pub fn begin_counting(&self, bytes: u64) {
        let _ = self
            .archive_limit
            .compare_exchange(NEVER, bytes, SeqCst, SeqCst);
    }

    pub(super) fn lets_start(&self, archive_bytes: u64) -> bool {
        let until = self
            .starts_until
            .load(SeqCst)
            .min(self.lease_ends.load(SeqCst));
        archive_bytes < self.archive_limit.load(SeqCst)
            && (until == NEVER || millis(uptime()) < until)
    }

    /// `None` if the lease ended first. The clock is read before every step, so a process that was frozen sends nothing.
    pub(super) async fn within_lease<T>(&self, request: impl Future<Output = T>) -> Option<T> {
        let mut request = pin!(request);
        if self.lease_ends.load(SeqCst) == NEVER {
            return Some(request.await);
        }
        let mut alarm = pin!(tokio::time::sleep(Duration::ZERO));
        poll_fn(|context| {
            loop {
                let Some(left @ 1..) = self.lease_ends.load(SeqCst).checked_sub(millis(uptime()))
                else {
                    return Poll::Ready(None);
                };
                if alarm.as_mut().poll(context).is_pending() {
                    return request.as_mut().poll(context).map(Some);
                }
                alarm
                    .as_mut()
                    .reset(tokio::time::Instant::now() + Duration::from_millis(left));
            }
        })
        .await
    }
}

//! SHA-1, which WARC readers expect as a payload's digest.
//!
//! With the processor's SHA instructions, a payload is hashed as it is compressed, at little cost.
//! Without them that takes as long as the compression, so the payloads that wait for a worker are
//! hashed several at once, in vector lanes.

#[cfg(target_arch = "x86_64")]
mod lanes;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use bytes::Bytes;
use crawlhost_util::sync::lock;
use sha1::{Digest as _, Sha1};

pub type Digest = [u8; 20];

/// Hashes the payloads that it gains by, and returns `None` for the others.
type DigestAll = fn(&[&[u8]]) -> Vec<Option<Digest>>;

/// Payloads differ in length, so it takes more of them than there are lanes to keep those busy.
const BATCH_SIZE: usize = 16;

pub(crate) fn digest(payload: &[u8]) -> Digest {
    Sha1::digest(payload).into()
}

/// The payloads that wait for a worker, oldest first.
pub struct DigestQueue {
    digest_all: DigestAll,
    /// A payload whose job was dropped is freed at once, and skipped here.
    waiting: Mutex<VecDeque<Weak<Payload>>>,
}

struct Payload {
    bytes: Bytes,
    digest: OnceLock<Digest>,
}

impl DigestQueue {
    /// Returns `None` if this processor gains nothing from one.
    pub fn new() -> Option<Arc<Self>> {
        #[cfg(target_arch = "x86_64")]
        if cfg!(feature = "portable-sha") || !is_x86_feature_detected!("sha") {
            return lanes::if_supported().map(Self::with);
        }
        None
    }

    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    fn with(digest_all: DigestAll) -> Arc<Self> {
        Arc::new(Self {
            digest_all,
            waiting: Mutex::default(),
        })
    }

    pub fn push(self: &Arc<Self>, bytes: Bytes) -> PendingDigest {
        let payload = Arc::new(Payload {
            bytes,
            digest: OnceLock::new(),
        });
        lock(&self.waiting).push_back(Arc::downgrade(&payload));
        PendingDigest {
            queue: self.clone(),
            payload,
        }
    }

    fn hash_oldest(&self) {
        let mut waiting = lock(&self.waiting);
        let batch: Vec<_> = std::iter::from_fn(|| waiting.pop_front())
            .filter_map(|payload| payload.upgrade())
            .take(BATCH_SIZE)
            .collect();
        drop(waiting);
        let bytes: Vec<_> = batch.iter().map(|payload| &payload.bytes[..]).collect();
        for (payload, digest) in batch.iter().zip((self.digest_all)(&bytes)) {
            if let Some(digest) = digest {
                payload.digest.get_or_init(|| digest);
            }
        }
    }
}

/// A payload's place in a [`DigestQueue`].
pub struct PendingDigest {
    queue: Arc<DigestQueue>,
    payload: Arc<Payload>,
}

impl PendingDigest {
    /// Returns the digest, for which it may hash a batch. It never waits, so it returns `None` if
    /// the payload had no company, or another thread is still hashing it.
    pub fn take(self) -> Option<Digest> {
        if self.payload.digest.get().is_none() {
            self.queue.hash_oldest();
        }
        self.payload.digest.get().copied()
    }
}

#[cfg(target_arch = "x86_64")]
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn payloads_of_any_lengths_get_the_digests_that_they_would_alone() {
        let Some(queue) = lanes::if_supported().map(DigestQueue::with) else {
            return eprintln!("left out: this processor has no AVX2");
        };
        let mut rng = fastrand::Rng::with_seed(1);
        let bytes: Bytes = (0..5000).map(|_| rng.u8(..)).collect();
        for _ in 0..100 {
            let longest = rng.usize(1..=4000);
            let mut pending: Vec<_> = (0..rng.usize(..40))
                .map(|_| {
                    bytes
                        .slice(rng.usize(..1000)..)
                        .slice(..rng.usize(..longest))
                })
                .map(|payload| (digest(&payload), queue.push(payload)))
                .collect();
            pending.retain(|_| rng.u8(..10) > 0);
            let count = pending.len();
            for (number, (expected, pending)) in pending.into_iter().enumerate() {
                let is_alone = number + 1 == count && number % BATCH_SIZE == 0;
                assert_eq!(pending.take(), (!is_alone).then_some(expected));
            }
        }
    }
}

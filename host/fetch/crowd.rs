//! Counts the requests in flight, and lets each take in less unread data when there are very many.
//!
//! A body that waits for the memory budget goes on arriving until its window is full. Ten thousand
//! windows of the usual size hold over a gigabyte. The kernel then drops packets of every socket,
//! servers back off for many seconds, and requests time out.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use http::Version;

/// With Linux's default receive buffer, this many sockets hold 128 MiB.
pub const LARGE_ABOVE: usize = 1024;
/// The receive buffer with which a socket starts in a large crowd. It has room for the ten packets
/// that a server sends first.
pub const RECEIVE_BUFFER_BYTES: u16 = 32 << 10;
/// The window of each stream of an HTTP/2 connection that is opened in a large crowd.
pub const STREAM_WINDOW_BYTES: u32 = 64 << 10;
/// A body of more than this may have made its socket's window grow well beyond the default.
const GROWS_WINDOW_ABOVE: usize = 256 << 10;

/// The requests that a client has in flight.
#[derive(Default)]
pub struct Crowd(AtomicUsize);

/// A request, which is counted until this is dropped.
pub struct Member<'a>(&'a Crowd);

impl Crowd {
    pub fn join(&self) -> Member<'_> {
        self.0.fetch_add(1, Relaxed);
        Member(self)
    }

    pub fn is_large(&self) -> bool {
        self.0.load(Relaxed) > LARGE_ABOVE
    }

    /// Whether a connection that has carried a body of this size should be kept. A TCP window
    /// cannot be taken back, so a wide one would let the whole of the next body into the kernel.
    /// An HTTP/2 connection is always being read, and its streams have windows of their own.
    pub fn may_reuse_connection(&self, version: Version, body_bytes: usize) -> bool {
        version == Version::HTTP_2 || body_bytes <= GROWS_WINDOW_ABOVE || !self.is_large()
    }
}

impl Drop for Member<'_> {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_in_a_large_crowd_does_a_large_body_end_its_connection() {
        let crowd = Crowd::default();
        let members: Vec<_> = (0..=LARGE_ABOVE).map(|_| crowd.join()).collect();
        assert!(!crowd.may_reuse_connection(Version::HTTP_11, 500_000));
        assert!(crowd.may_reuse_connection(Version::HTTP_11, 100_000));
        assert!(crowd.may_reuse_connection(Version::HTTP_2, 500_000));
        drop(members);
        assert!(crowd.may_reuse_connection(Version::HTTP_11, 500_000));
    }
}

//! Lets other threads follow a run's captures in the archive.
//!
//! The feed holds only the stretches of the archive that the run has written, about one for each
//! file. So a reader that falls behind costs no memory, loses nothing and never slows the crawl.

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use crawlhost_model::link::CaptureLocation;
use crawlhost_util::sync::lock;

/// Captures that follow each other in one file.
#[derive(Clone, Copy)]
struct Stretch {
    start: CaptureLocation,
    len: u64,
}

fn append(stretches: &mut Vec<Stretch>, new: Stretch) {
    if let Some(last) = stretches.last_mut()
        && last.start.file == new.start.file
        && u64::from(last.start.offset) + last.len == u64::from(new.start.offset)
    {
        last.len += new.len;
    } else {
        stretches.push(new);
    }
}

#[derive(Default)]
struct Published {
    stretches: Vec<Stretch>,
    is_closed: bool,
    /// The number of readers that wait on `has_grown`. Notifying costs a system call even with no
    /// reader, so it is skipped then.
    waiting_readers: usize,
}

#[derive(Default)]
pub struct CaptureFeed {
    published: Mutex<Published>,
    has_grown: Condvar,
}

impl CaptureFeed {
    fn publish(&self, stretches: Vec<Stretch>) {
        if stretches.is_empty() {
            return;
        }
        let mut published = lock(&self.published);
        for stretch in stretches {
            append(&mut published.stretches, stretch);
        }
        if published.waiting_readers > 0 {
            self.has_grown.notify_all();
        }
    }
}

/// The driver's end of the feed.
#[derive(Default)]
pub struct FeedWriter {
    feed: Arc<CaptureFeed>,
    unflushed: Vec<Stretch>,
}

impl FeedWriter {
    pub fn feed(&self) -> Arc<CaptureFeed> {
        self.feed.clone()
    }

    pub fn push(&mut self, start: CaptureLocation, len: u64) {
        append(&mut self.unflushed, Stretch { start, len });
    }

    pub fn has_unpublished(&self) -> bool {
        !self.unflushed.is_empty()
    }

    /// Call once the archive has been flushed, so that the captures can be read.
    pub fn publish(&mut self) {
        self.publish_later()();
    }

    /// Returns a function to call, on any thread, once the captures so far can be read. That must
    /// be before any later ones are published.
    pub fn publish_later(&mut self) -> impl FnOnce() + Send + use<> {
        let stretches = std::mem::take(&mut self.unflushed);
        let feed = self.feed.clone();
        move || feed.publish(stretches)
    }

    pub fn close(&mut self) {
        lock(&self.feed.published).is_closed = true;
        self.feed.has_grown.notify_all();
    }
}

impl Drop for FeedWriter {
    fn drop(&mut self) {
        self.close();
    }
}

/// A reader's position in the feed. It starts at the run's first capture.
pub struct FeedCursor {
    feed: Arc<CaptureFeed>,
    stretch: usize,
    /// How much of that stretch has been read.
    offset: u64,
}

impl FeedCursor {
    pub fn new(feed: Arc<CaptureFeed>) -> Self {
        Self {
            feed,
            stretch: 0,
            offset: 0,
        }
    }

    /// Waits for the next capture. Returns `None` once the run has ended and all are read, or once
    /// `is_cancelled` says so.
    pub fn next_location(&mut self, is_cancelled: impl Fn() -> bool) -> Option<CaptureLocation> {
        let mut published = lock(&self.feed.published);
        while !is_cancelled() {
            match published.stretches.get(self.stretch) {
                Some(Stretch { start, len }) if self.offset < *len => {
                    return Some(CaptureLocation {
                        file: start.file,
                        offset: start.offset + self.offset as u32,
                    });
                }
                // Only the last stretch can still grow.
                Some(_) if self.stretch + 1 < published.stretches.len() => {
                    self.stretch += 1;
                    self.offset = 0;
                }
                _ if published.is_closed => break,
                _ => {
                    published.waiting_readers += 1;
                    let woken = self
                        .feed
                        .has_grown
                        .wait_timeout(published, Duration::from_millis(100));
                    (published, _) = woken.unwrap_or_else(|poisoned| poisoned.into_inner());
                    published.waiting_readers -= 1;
                }
            }
        }
        None
    }

    /// Moves past the capture that [`Self::next_location`] gave, which has this size.
    pub fn advance(&mut self, size: u64) {
        self.offset += size;
    }
}

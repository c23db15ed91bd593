//! Reads from the archive for the driver, on a thread of its own.
//!
//! With a store, a read may have to wait for it. On the driver's thread that would stall every
//! host, and on the workers' it would soon stall every page.

use std::time::Duration;

use anyhow::Result;
use crawlhost_archive::{Archive, read_capture, read_request_at};
use crawlhost_model::link::CaptureLocation;

use super::message::{Message, OriginalsRead, Processed};
use super::outbox::Outbox;
use crate::thread::{JobQueue, JoinOnDrop};

enum Read {
    Originals(Box<Processed>, OriginalsRead),
    Issuer(String, CaptureLocation),
}

pub struct ArchiveReader {
    reads: JobQueue<Read>,
    _thread: JoinOnDrop,
}

impl ArchiveReader {
    pub fn start(archive: Archive, outbox: &Outbox) -> Result<Self> {
        // Neither kind of read is worth a retry.
        let archive = archive.with_retry_for(Duration::ZERO);
        let reads = JobQueue::default();
        let queue = reads.receiver();
        let thread = outbox.spawn("reader", move |outbox| {
            for read in queue {
                outbox.send(carry_out(read, &archive));
            }
            Ok(())
        })?;
        Ok(Self {
            reads,
            _thread: thread,
        })
    }

    /// Reads the request records of the captures that a response is a copy of.
    pub fn read_originals(&self, processed: Box<Processed>, read: OriginalsRead) {
        self.reads.push(Read::Originals(processed, read));
    }

    /// Reads the response for a certificate's URL.
    pub fn read_issuer(&self, url: String, location: CaptureLocation) {
        self.reads.push(Read::Issuer(url, location));
    }
}

fn carry_out(read: Read, archive: &Archive) -> Message {
    match read {
        Read::Originals(processed, mut read) => {
            for (location, request) in &mut read.requests {
                *request = read_request_at(archive, *location);
            }
            Message::OriginalsRead { processed, read }
        }
        Read::Issuer(url, location) => {
            let response = read_capture(archive, location).map(|capture| capture.response);
            Message::IssuerRead {
                url,
                response: Box::new(response),
            }
        }
    }
}

//! The driver's side of a cluster's index of duplicates.
//!
//! Before a page is archived, its fingerprints are looked up on the nodes that own them. What they
//! find is copied into this node's tables, and the page then goes on as it would on one machine.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use anyhow::Result;
use crawlhost_core::{Core, DedupEntry, DedupKey};
use crossbeam_channel::Sender;

use super::message::{Message, Processed};
use super::outbox::Outbox;

/// What the driver asks of the cluster.
pub enum DedupRequest {
    /// Look these keys up, claim those that have no entry, and then resume the page.
    LookUp(Vec<DedupKey>, WaitingPage),
    /// Give up the claims on these keys, since their page has added no entry for them.
    Release(Vec<DedupKey>),
}

/// A response that the driver archives once it is resumed.
pub struct WaitingPage {
    processed: Box<Processed>,
    outbox: Outbox,
}

impl WaitingPage {
    pub fn resume(mut self, found: Vec<(DedupKey, DedupEntry)>, claims: Vec<DedupKey>) {
        self.processed.claims = claims;
        let processed = self.processed;
        self.outbox.send(Message::LookedUp { processed, found });
    }
}

#[derive(Clone)]
pub struct SharedDedup {
    pub requests: Sender<DedupRequest>,
    /// True while this node has every partition, and so needs to ask nobody.
    pub has_whole_index: Arc<AtomicBool>,
}

impl SharedDedup {
    /// Hands a response to the cluster, or returns it if there is nothing to look up.
    pub(super) fn look_up(
        &self,
        processed: Box<Processed>,
        core: &mut Core,
        outbox: &Outbox,
    ) -> Result<Option<Box<Processed>>> {
        if self.has_whole_index.load(SeqCst) {
            return Ok(Some(processed));
        }
        let payload = processed.encoded.payload_key;
        let keys = core.unknown_dedup_keys(&processed.request.link, payload, &processed.page)?;
        if keys.is_empty() {
            return Ok(Some(processed));
        }
        let outbox = outbox.clone();
        let request = DedupRequest::LookUp(keys, WaitingPage { processed, outbox });
        let sent = self.requests.send(request);
        anyhow::ensure!(
            sent.is_ok(),
            "looking for duplicates hit a bug in crawlhost"
        );
        Ok(None)
    }

    pub(super) fn release(&self, keys: Vec<DedupKey>) {
        if !keys.is_empty() {
            // If this fails, the next look-up reports it.
            let _ = self.requests.send(DedupRequest::Release(keys));
        }
    }
}

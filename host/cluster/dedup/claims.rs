//! The fingerprints that have no entry yet, but that some node is about to add.
//!
//! An entry takes precedence over a claim, so a claim that has been fulfilled is left to expire.

use std::time::{Duration, Instant};

use crawlhost_core::DedupKey;
use foldhash::HashMap;

use crate::member::FencingToken;

const SWEEP_INTERVAL: Duration = Duration::from_secs(2);

struct Claim {
    node: FencingToken,
    /// How many of that node's pages rely on it. The node tells those apart by itself.
    pages: u32,
    expires_at: Instant,
}

#[derive(Default)]
pub struct Claims {
    claims: HashMap<DedupKey, Claim>,
    swept_at: Option<Instant>,
}

impl Claims {
    /// Claims a key for one page of a node. Returns false if another node has it.
    pub fn claim(&mut self, key: DedupKey, node: FencingToken, expires_at: Instant) -> bool {
        let claim = self.claims.entry(key).or_insert(Claim {
            node,
            pages: 0,
            expires_at,
        });
        if claim.node != node {
            return false;
        }
        claim.pages += 1;
        claim.expires_at = expires_at;
        true
    }

    pub fn release(&mut self, key: DedupKey, node: FencingToken) {
        if let Some(claim) = self.claims.get_mut(&key)
            && claim.node == node
        {
            claim.pages -= 1;
            if claim.pages == 0 {
                self.claims.remove(&key);
            }
        }
    }

    /// Now and then, removes the claims that have expired.
    pub fn sweep(&mut self, now: Instant) {
        if self.swept_at.is_none_or(|at| now >= at + SWEEP_INTERVAL) {
            self.swept_at = Some(now);
            self.claims.retain(|_, claim| claim.expires_at > now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_holds_until_all_of_its_pages_let_go_or_it_expires() {
        let key = DedupKey::Text(1);
        let end = Instant::now() + Duration::from_secs(30);
        let mut claims = Claims::default();
        assert!(claims.claim(key, 1, end));
        assert!(claims.claim(key, 1, end));
        claims.release(key, 1);
        claims.release(key, 2);
        assert!(!claims.claim(key, 2, end));
        claims.release(key, 1);
        assert!(claims.claim(key, 2, end));
        claims.sweep(end);
        assert!(claims.claim(key, 3, end));
    }
}

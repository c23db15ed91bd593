//! One page's search for its fingerprints.

use std::time::Duration;

use crawlhost_core::{DedupEntry, DedupKey};

use super::protocol::Answer;

/// When to ask again for a partition that is moving.
const RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// When to ask again after another node's claim. The wait is random, so that two pages which each
/// had some of the claims do not collide again.
const BUSY_MILLIS: std::ops::Range<u64> = 100..500;

/// What to do once every key that was asked for has its answer.
#[derive(Debug, PartialEq)]
pub enum NextStep {
    Done,
    Ask {
        keys: Vec<DedupKey>,
        after: Duration,
        release: Vec<DedupKey>,
    },
}

#[derive(Default)]
pub struct Lookup {
    pub found: Vec<(DedupKey, DedupEntry)>,
    pub claimed: Vec<DedupKey>,
    /// How many answers are yet to come.
    awaited: usize,
    busy: Vec<DedupKey>,
    not_reached: Vec<DedupKey>,
    /// The keys to ask for again once the page no longer waits for a claim.
    deferred: Vec<DedupKey>,
}

impl Lookup {
    pub fn new(key_count: usize) -> Self {
        Self {
            awaited: key_count,
            ..Self::default()
        }
    }

    /// Takes the answer for a key, or `None` to do without. Returns the next step after the last.
    pub fn on_answer(&mut self, key: DedupKey, answer: Option<Answer>) -> Option<NextStep> {
        match answer {
            Some(Answer::Found(entry)) => self.found.push((key, entry)),
            Some(Answer::Claimed) => self.claimed.push(key),
            Some(Answer::Busy) => self.busy.push(key),
            Some(Answer::NotHere) => self.not_reached.push(key),
            None => {}
        }
        self.awaited -= 1;
        if self.awaited > 0 {
            return None;
        }
        let step = self.next_step();
        if let NextStep::Ask { keys, .. } = &step {
            self.awaited = keys.len();
        }
        Some(step)
    }

    fn next_step(&mut self) -> NextStep {
        let is_copy = self
            .found
            .iter()
            .any(|(key, _)| matches!(key, DedupKey::Payload(_)));
        if is_copy {
            return NextStep::Done;
        }
        if let Some(awaited) = self.busy.pop() {
            // A page that waits holds no claims, or two pages could wait for each other.
            let release = std::mem::take(&mut self.claimed);
            self.deferred.extend(&release);
            self.deferred.append(&mut self.busy);
            self.deferred.append(&mut self.not_reached);
            return NextStep::Ask {
                keys: vec![awaited],
                after: Duration::from_millis(fastrand::u64(BUSY_MILLIS)),
                release,
            };
        }
        let mut after = Duration::ZERO;
        let mut keys = std::mem::take(&mut self.deferred);
        if !self.not_reached.is_empty() {
            after = RETRY_INTERVAL;
            keys.append(&mut self.not_reached);
        }
        if keys.is_empty() {
            return NextStep::Done;
        }
        NextStep::Ask {
            keys,
            after,
            release: Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use crawlhost_model::link::{CaptureLocation, Key};

    use super::*;

    #[test]
    fn a_page_that_meets_a_claim_lets_go_of_its_own_and_waits_for_the_entry() {
        let payload = DedupKey::Payload(Key::new(1, 1));
        let text = DedupKey::Text(2);
        let mut lookup = Lookup::new(2);
        assert_eq!(lookup.on_answer(payload, Some(Answer::Claimed)), None);
        let Some(NextStep::Ask { keys, release, .. }) = lookup.on_answer(text, Some(Answer::Busy))
        else {
            panic!("it did not wait");
        };
        assert_eq!([keys, release], [[text], [payload]]);

        let Some(NextStep::Ask { keys, .. }) = lookup.on_answer(text, Some(Answer::Claimed)) else {
            panic!("it forgot the key that it let go of");
        };
        assert_eq!(keys, [payload]);
        let original = Answer::Found(DedupEntry::Payload(CaptureLocation::default()));
        assert_eq!(
            lookup.on_answer(payload, Some(original)),
            Some(NextStep::Done)
        );
        assert_eq!(lookup.claimed, [text]);
    }
}

//! Tracks a version's recent failures on all threads, to decide when to suspend it or roll it back.

use std::time::{Duration, Instant};

use crate::error::CallError;
use crate::role::Role;

/// A failure adds this much to the penalty and a good call subtracts one, so that failing on one
/// call in four is noticed too.
const PENALTY_PER_FAILURE: u32 = 4;
/// From this penalty on, a version counts as one that keeps failing.
const FAILING_PENALTY: u32 = 3 * PENALTY_PER_FAILURE;
/// This many timeouts with no good call between them suspend a version.
const TIMEOUTS_TO_SUSPEND: u32 = 3;
const MIN_SUSPENSION: Duration = Duration::from_secs(10);

/// A kind of call. Each has its own record, so that good calls of one kind do not hide the failures
/// of another, and failures of one do not suspend the others.
#[derive(Clone, Copy)]
pub enum CallKind {
    Sniff,
    /// The main function of a role.
    Role(Role),
}

#[derive(Default)]
struct Record {
    penalty: u32,
    last_error: Option<CallError>,
    timeouts_in_a_row: u32,
    suspended_until: Option<Instant>,
}

/// A version's record for each [`CallKind`].
#[derive(Default)]
pub struct Health([Record; Role::ALL.len() + 1]);

impl Health {
    fn record_for(&mut self, kind: CallKind) -> &mut Record {
        let index = match kind {
            CallKind::Role(role) => role as usize,
            CallKind::Sniff => Role::ALL.len(),
        };
        &mut self.0[index]
    }

    pub fn on_success(&mut self, kind: CallKind) {
        let record = self.record_for(kind);
        record.penalty = record.penalty.saturating_sub(1);
        record.timeouts_in_a_row = 0;
        record.suspended_until = None;
    }

    pub fn on_failure(&mut self, kind: CallKind, error: &CallError) {
        let record = self.record_for(kind);
        record.penalty = record.penalty.saturating_add(PENALTY_PER_FAILURE);
        record.last_error = Some(error.clone());
        if let CallError::Timeout(limit) = error {
            record.timeouts_in_a_row += 1;
            if record.timeouts_in_a_row >= TIMEOUTS_TO_SUSPEND {
                record.suspended_until = Some(Instant::now() + (*limit * 10).max(MIN_SUSPENSION));
            }
        }
    }

    /// Fails while calls of this kind are suspended. A plugin that hangs on everything would set
    /// the pace of the whole crawl, so it is skipped for a while.
    pub fn check_not_suspended(&mut self, kind: CallKind) -> Result<(), CallError> {
        match self.record_for(kind).suspended_until {
            Some(until) if Instant::now() < until => Err(CallError::Fault(
                "was not asked, as it keeps running out of time".into(),
            )),
            _ => Ok(()),
        }
    }

    /// Returns the latest error, if the version keeps failing.
    pub fn persistent_error(&self) -> Option<CallError> {
        let failing = self
            .0
            .iter()
            .find(|record| record.penalty >= FAILING_PENALTY)?;
        failing.last_error.clone()
    }
}

//! How a version has behaved lately, on all threads.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::instance::CallError;
use crate::version::Role;

/// A fault adds this many demerits and a good call takes one away, so failing on one call in four is noticed too.
const DEMERITS_PER_FAULT: u32 = 4;
const DEMERITS_TO_AIL: u32 = 3 * DEMERITS_PER_FAULT;
const TIMEOUTS_TO_REST: u32 = 3;
const SHORTEST_REST: Duration = Duration::from_secs(10);

/// A kind of call. Each has its own record, so that good calls of one kind do not hide the faults of
/// another, and faults of one do not keep a plugin from the others.
#[derive(Clone, Copy)]
pub enum CallKind {
    Sniff,
    Fill(Role),
}

#[derive(Default)]
struct Record {
    demerits: u32,
    last_fault: Option<CallError>,
    timeouts_in_a_row: u32,
    rest_until: Option<Instant>,
}

#[derive(Default)]
pub struct Health([Record; Role::ALL.len() + 1]);

impl Health {
    fn record(&mut self, duty: CallKind) -> &mut Record {
        &mut self.0[if let CallKind::Fill(role) = duty {
            role as usize
        } else {
            Role::ALL.len()
        }]
    }

    pub fn passed(&mut self, duty: CallKind) {
        let record = self.record(duty);
        (record.demerits, record.timeouts_in_a_row, record.rest_until) =
            (record.demerits.saturating_sub(1), 0, None);
    }

    pub fn failed(&mut self, duty: CallKind, fault: &CallError) {
        let record = self.record(duty);
        record.demerits = record.demerits.saturating_add(DEMERITS_PER_FAULT);
        record.last_fault = Some(fault.clone());
        if let CallError::Timeout(limit) = fault {
            record.timeouts_in_a_row += 1;
            if record.timeouts_in_a_row >= TIMEOUTS_TO_REST {
                record.rest_until = Some(Instant::now() + (*limit * 10).max(SHORTEST_REST));
            }
        }
    }

    /// A plugin that hangs on everything would set the pace of the whole crawl, so it is passed over for a while.
    pub fn check_awake(&mut self, duty: CallKind) -> Result<(), CallError> {
        match self.record(duty).rest_until {
            Some(until) if Instant::now() < until => Err(CallError::Broke(
                "was not asked, as it keeps running out of time".into(),
            )),
            _ => Ok(()),
        }
    }

    /// Its latest fault, if it keeps failing.
    pub fn ailment(&self) -> Option<CallError> {
        self.0
            .iter()
            .find(|record| record.demerits >= DEMERITS_TO_AIL)?
            .last_fault
            .clone()
    }
}

/// A version's work in this run.
#[derive(Default)]
pub struct Usage {
    calls: AtomicU64,
    nanoseconds: AtomicU64,
    traps: AtomicU64,
}

impl Usage {
    pub(super) fn add(&self, time: Duration, trapped: bool) {
        self.calls.fetch_add(1, Relaxed);
        self.nanoseconds.fetch_add(time.as_nanos() as u64, Relaxed);
        self.traps.fetch_add(trapped.into(), Relaxed);
    }

    pub fn calls(&self) -> u64 {
        self.calls.load(Relaxed)
    }

    /// Processor time, with what the host did for it.
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.load(Relaxed))
    }

    /// Timeouts and invalid answers count too.
    pub fn traps(&self) -> u64 {
        self.traps.load(Relaxed)
    }
}

//! Limits a plugin's processor time, memory and tables.

use std::time::Duration;

use crawlhost_util::clock::thread_cpu_time;
use wasmtime::{ResourceLimiter, UpdateDeadline};

/// The stack size for a thread that calls plugins. It has room for Wasm's own stack limit, and for
/// the host's frames on top of that.
pub const STACK_BYTES: usize = 8 << 20;
pub const MAX_TABLE_ELEMENTS: usize = 1 << 20;

/// The limits that the user can set.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Processor time for one call. A page gets a fifth more for each megabyte of its body.
    pub time: Duration,
    /// Bytes of memory for one instance.
    pub memory: usize,
}

#[derive(Clone, Copy)]
pub enum LimitKind {
    Memory,
    Table,
}

/// Measures what one instance uses, and enforces its limits.
#[derive(Default)]
pub struct Limiter {
    pub memory: usize,
    pub memory_limit: usize,
    table_elements: usize,
    /// The limit that the current call's last request for growth exceeded. That is the likely
    /// cause if the call then traps.
    pub exceeded: Option<LimitKind>,
    time_limit: Duration,
    /// The thread's processor time at the call's first epoch tick. Most calls end before one.
    first_tick: Option<Duration>,
}

impl Limiter {
    pub fn new(memory_limit: usize) -> Self {
        Self {
            memory_limit,
            ..Self::default()
        }
    }

    pub fn begin_call(&mut self, time_limit: Duration) {
        self.time_limit = time_limit;
        self.first_tick = None;
        self.exceeded = None;
    }

    /// Decides at an epoch tick whether the call may go on. It counts processor time, so that a
    /// busy or suspended machine does not fail a good plugin.
    pub fn on_tick(&mut self) -> UpdateDeadline {
        let now = thread_cpu_time();
        let first_tick = *self.first_tick.get_or_insert(now);
        if now.saturating_sub(first_tick) > self.time_limit {
            UpdateDeadline::Interrupt
        } else {
            UpdateDeadline::Continue(1)
        }
    }
}

/// The limits are on totals, since a component may have several memories and tables. Growth past a
/// declared maximum would fail anyway, and must not be counted.
impl ResourceLimiter for Limiter {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let total = self.memory.saturating_add(desired - current);
        if total > self.memory_limit {
            self.exceeded = Some(LimitKind::Memory);
            return Ok(false);
        }
        self.exceeded = None;
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.memory = total;
        Ok(true)
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let total = self.table_elements.saturating_add(desired - current);
        if total > MAX_TABLE_ELEMENTS {
            self.exceeded = Some(LimitKind::Table);
            return Ok(false);
        }
        self.exceeded = None;
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.table_elements = total;
        Ok(true)
    }

    fn instances(&self) -> usize {
        200
    }

    fn tables(&self) -> usize {
        32
    }

    fn memories(&self) -> usize {
        8
    }
}

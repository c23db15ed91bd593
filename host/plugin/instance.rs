//! One running copy of a plugin, under its limits.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crawlhost_model::link::LinkKind;
use crawlhost_util::format::{clip, count, number, size};
use wasmtime::component::{InstancePre, Resource};
use wasmtime::{ResourceLimiter, Store, Trap, UpdateDeadline};

use crate::bindings::exports::crawlhost::plugin::{
    analyser, handler, lifecycle, prioritizer, recrawler, url_filter,
};
use crate::data::{LinkBatch, Output, Page};
use crate::imports::Imports;
use crate::runtime::{Limits, cause};
use crate::version::{Manifest, Plugin, Role};
use crate::wasi::Wasi;

/// The most that one call can make the host copy out of a plugin.
const MAX_TRANSFER_BYTES: usize = 64 << 20;
const MAX_TABLE_ELEMENTS: usize = 1 << 20;
const MAX_MESSAGE_BYTES: usize = 300;

/// Why a call gave no answer. After any but the last, the instance is unusable.
#[derive(Clone, Debug)]
pub enum CallError {
    Timeout(Duration),
    Broke(String),
    /// The plugin itself returned an error.
    Declined(String),
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            CallError::Timeout(limit) => write!(
                f,
                "ran for over {:.1} s (see --plugin-timeout)",
                limit.as_secs_f64()
            ),
            CallError::Broke(what) | CallError::Declined(what) => f.write_str(what),
        }
    }
}

impl std::error::Error for CallError {}

pub struct Sandbox {
    pub imports: Imports,
    pub wasi: Wasi,
    meter: Limiter,
}

#[derive(Default)]
struct Limiter {
    memory: usize,
    memory_limit: usize,
    table_elements: usize,
    /// What the call under way was last refused, which is the likely cause if it then traps.
    refused: Option<LimitKind>,
    time_limit: Duration,
    /// The thread's processor time at the call's first tick. Most calls end before one.
    first_tick: Option<Duration>,
}

#[derive(Clone, Copy)]
enum LimitKind {
    Memory,
    Table,
}

impl Limiter {
    /// Counts processor time, so that a busy or suspended machine does not fail a good plugin.
    fn tick(&mut self) -> UpdateDeadline {
        let now = crawlhost_util::clock::thread_cpu_time();
        let spent = now.saturating_sub(*self.first_tick.get_or_insert(now));
        if spent > self.time_limit {
            UpdateDeadline::Interrupt
        } else {
            UpdateDeadline::Continue(1)
        }
    }
}

/// The caps are on totals, since a component may have several memories and tables. Growth past a
/// declared maximum would fail anyway, and must not be counted.
impl ResourceLimiter for Limiter {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let total = self.memory.saturating_add(desired - current);
        self.refused = (total > self.memory_limit).then_some(LimitKind::Memory);
        let granted = self.refused.is_none() && maximum.is_none_or(|maximum| desired <= maximum);
        self.memory = if granted { total } else { self.memory };
        Ok(granted)
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let total = self.table_elements.saturating_add(desired - current);
        self.refused = (total > MAX_TABLE_ELEMENTS).then_some(LimitKind::Table);
        let granted = self.refused.is_none() && maximum.is_none_or(|maximum| desired <= maximum);
        self.table_elements = if granted { total } else { self.table_elements };
        Ok(granted)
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

pub struct Instance {
    store: Store<Sandbox>,
    limits: Limits,
    exports: Exports,
}

struct Exports {
    lifecycle: lifecycle::Guest,
    handler: Option<handler::Guest>,
    analyser: Option<analyser::Guest>,
    filter: Option<url_filter::Guest>,
    prioritizer: Option<prioritizer::Guest>,
    recrawler: Option<recrawler::Guest>,
}

fn handle<T: 'static>() -> Resource<T> {
    Resource::new_borrow(0)
}

fn role<T>(export: &Option<T>) -> wasmtime::Result<&T> {
    export
        .as_ref()
        .ok_or_else(|| wasmtime::Error::msg("it does not fill that role"))
}

fn limited<T>(
    store: &mut Store<Sandbox>,
    time: Duration,
    call: impl FnOnce(&mut Store<Sandbox>) -> wasmtime::Result<T>,
) -> Result<T, CallError> {
    let meter = &mut store.data_mut().meter;
    (meter.time_limit, meter.first_tick, meter.refused) = (time, None, None);
    store.set_epoch_deadline(1);
    call(store).map_err(|error| {
        let meter = &store.data().meter;
        CallError::Broke(match (error.downcast_ref(), meter.refused, cause(&error)) {
            (Some(Trap::Interrupt), ..) => return CallError::Timeout(time),
            (Some(Trap::StackOverflow), ..) => "overflowed its stack".into(),
            (_, Some(LimitKind::Memory), _) => {
                format!(
                    "needed over {} of memory (see --plugin-memory)",
                    size(meter.memory_limit as u64)
                )
            }
            (_, Some(LimitKind::Table), _) => format!(
                "needed over {} table elements",
                number(MAX_TABLE_ELEMENTS as u64)
            ),
            (Some(Trap::UnreachableCodeReached), ..) => {
                "trapped (a panic, or an unreachable instruction)".into()
            }
            // wasmtime has no public type for this error.
            (.., cause) if cause.contains("fuel allocated for hostcalls") => {
                format!(
                    "passed over {} MiB to the host at once",
                    MAX_TRANSFER_BYTES >> 20
                )
            }
            (.., cause) => format!("trapped ({cause})"),
        })
    })
}

fn misfit(interface: &str, error: &wasmtime::Error) -> CallError {
    CallError::Broke(format!(
        "its export '{interface}' does not match the plugin interface ({}); rebuild it against this crawlhost's WIT",
        cause(error)
    ))
}

fn declined(message: String) -> CallError {
    CallError::Declined(clip(&message, MAX_MESSAGE_BYTES).into())
}

impl Instance {
    pub(super) fn blank(
        code: &InstancePre<Sandbox>,
        roles: &[Role],
        imports: Imports,
        limits: Limits,
    ) -> Result<Self, CallError> {
        let meter = Limiter {
            memory_limit: limits.memory,
            ..Limiter::default()
        };
        let mut store = Store::new(
            code.engine(),
            Sandbox {
                wasi: Wasi::new(&imports.log),
                imports,
                meter,
            },
        );
        store.limiter(|sandbox| &mut sandbox.meter);
        store.epoch_deadline_callback(|mut store| Ok(store.data_mut().meter.tick()));
        store.set_hostcall_fuel(MAX_TRANSFER_BYTES);
        store.set_max_component_handles(10_000);
        let instance = limited(&mut store, limits.time, |store| code.instantiate(store))?;
        macro_rules! load {
            ($interface:ident as $name:expr) => {
                $interface::GuestIndices::new(code)
                    .and_then(|indices| indices.load(&mut store, &instance))
                    .map_err(|error| misfit($name, &error))?
            };
            ($interface:ident if $role:ident) => {
                if roles.contains(&Role::$role) { Some(load!($interface as Role::$role.interface())) } else { None }
            };
        }
        let exports = Exports {
            lifecycle: load!(lifecycle as "lifecycle"),
            handler: load!(handler if Handler),
            analyser: load!(analyser if Analyser),
            filter: load!(url_filter if Filter),
            prioritizer: load!(prioritizer if Prioritizer),
            recrawler: load!(recrawler if Recrawler),
        };
        Ok(Self {
            store,
            limits,
            exports,
        })
    }

    /// An instance that has been through `init`.
    pub fn start(plugin: &Plugin) -> Result<Self, CallError> {
        let imports = Imports::new(plugin.log.clone(), plugin.saved.clone());
        let mut instance = Self::blank(&plugin.code, &plugin.roles, imports, plugin.limits)?;
        let init =
            |exports: &Exports, store: &mut _| exports.lifecycle.call_init(store, &plugin.settings);
        instance
            .call(
                plugin.settings.iter().map(|(_, value)| value.len()).sum(),
                init,
            )?
            .map_err(declined)?;
        Ok(instance)
    }

    pub fn memory(&self) -> usize {
        self.store.data().meter.memory
    }

    fn imports(&mut self) -> &mut Imports {
        &mut self.store.data_mut().imports
    }

    fn call<T>(
        &mut self,
        input_bytes: usize,
        call: impl FnOnce(&Exports, &mut Store<Sandbox>) -> wasmtime::Result<T>,
    ) -> Result<T, CallError> {
        let time = self.limits.time.mul_f64(1.0 + input_bytes as f64 / 5e6);
        limited(&mut self.store, time, |store| call(&self.exports, store))
    }

    pub(super) fn describe(mut self) -> Result<Manifest, CallError> {
        self.call(0, |exports, store| {
            exports.lifecycle.call_describe(store, handle())
        })?;
        Ok(std::mem::take(&mut self.imports().manifest))
    }

    pub fn sniff(&mut self, body: &[u8], found_as: LinkKind) -> Result<Option<String>, CallError> {
        let (head, found_as) = (&body[..body.len().min(1445)], found_as.name_for_plugins());
        let mime = self.call(0, |exports, store| {
            role(&exports.handler)?.call_sniff(store, head, found_as)
        })?;
        Ok(mime.map(|mime| clip(&mime, 128).to_ascii_lowercase()))
    }

    pub fn handle(&mut self, page: &Arc<Page>, output: &mut Output) -> Result<(), CallError> {
        self.on_page(page, output, |exports, store| {
            role(&exports.handler)?.call_handle(store, handle(), handle())
        })
    }

    pub fn analyse(&mut self, page: &Arc<Page>, output: &mut Output) -> Result<(), CallError> {
        self.on_page(page, output, |exports, store| {
            role(&exports.analyser)?.call_analyse(store, handle(), handle(), handle())
        })
    }

    pub fn filter(&mut self, batch: LinkBatch) -> Result<Vec<Option<String>>, CallError> {
        let reasons = self.on_batch(batch, |exports, store| {
            role(&exports.filter)?.call_filter(store, handle())
        })?;
        Ok(reasons
            .into_iter()
            .map(|reason| reason.map(|reason| clip(&reason, MAX_MESSAGE_BYTES).into()))
            .collect())
    }

    pub fn prioritize(&mut self, batch: LinkBatch) -> Result<Vec<Option<f32>>, CallError> {
        let call = |exports: &Exports, store: &mut _| {
            role(&exports.prioritizer)?.call_prioritize(store, handle())
        };
        let scores = self.on_batch(batch, call)?;
        if scores.iter().flatten().any(|score| score.is_nan()) {
            return Err(CallError::Broke("gave NaN as a priority".into()));
        }
        Ok(scores
            .into_iter()
            .map(|score| score.map(|score| score.clamp(0.0, 1.0)))
            .collect())
    }

    pub fn next_visits(&mut self, batch: LinkBatch) -> Result<Vec<Option<f64>>, CallError> {
        let call = |exports: &Exports, store: &mut _| {
            role(&exports.recrawler)?.call_next_visits(store, handle())
        };
        let intervals = self.on_batch(batch, call)?;
        if intervals.iter().flatten().any(|seconds| seconds.is_nan()) {
            return Err(CallError::Broke("gave NaN as an interval".into()));
        }
        Ok(intervals
            .into_iter()
            .map(|seconds| seconds.map(|seconds| seconds.max(0.0)))
            .collect())
    }

    fn on_page(
        &mut self,
        page: &Arc<Page>,
        output: &mut Output,
        call: impl FnOnce(&Exports, &mut Store<Sandbox>) -> wasmtime::Result<Result<(), String>>,
    ) -> Result<(), CallError> {
        let idle = std::mem::replace(&mut self.imports().page, page.clone());
        std::mem::swap(&mut self.imports().output, output);
        let result = self.call(page.body.len(), call);
        std::mem::swap(&mut self.imports().output, output);
        self.imports().page = idle;
        result?.map_err(declined)
    }

    fn on_batch<T>(
        &mut self,
        batch: LinkBatch,
        call: impl FnOnce(&Exports, &mut Store<Sandbox>) -> wasmtime::Result<Result<Vec<T>, String>>,
    ) -> Result<Vec<T>, CallError> {
        let asked = batch.rows.len();
        let idle = std::mem::replace(&mut self.imports().batch, batch);
        let result = self.call(0, call);
        self.imports().batch = idle;
        match result?.map_err(declined)? {
            answers if answers.len() == asked => Ok(answers),
            answers => Err(CallError::Broke(format!(
                "gave {} for {}",
                count(answers.len() as u64, "answer"),
                count(asked as u64, "URL")
            ))),
        }
    }
}

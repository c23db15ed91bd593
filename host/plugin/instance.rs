//! One running copy of a plugin, under its limits.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use wasmtime::component::{InstancePre, Resource};
use wasmtime::{ResourceLimiter, Store, Trap, UpdateDeadline};

use super::bindings::exports::crawlhost::plugin::{analyser, handler, lifecycle, prioritizer, recrawler, url_filter};
use super::data::{Batch, Output, Page};
use super::imports::Imports;
use super::runtime::{Limits, cause};
use super::version::{Manifest, Plugin, Role};
use super::wasi::Wasi;
use crate::link::Kind;
use crate::terminal::{clip, size};

/// The most that one call can make the host copy out of a plugin.
const MAX_TRANSFER_BYTES: usize = 64 << 20;
const MAX_TABLE_ELEMENTS: usize = 1 << 20;
const MAX_MESSAGE_BYTES: usize = 300;

/// Why a call gave no answer. After any but the last, the instance is unusable.
#[derive(Clone, Debug)]
pub enum Fault {
    Timeout(Duration),
    Broke(String),
    /// The plugin itself returned an error.
    Declined(String),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Fault::Timeout(limit) => write!(f, "ran for over {:.1} s (see --plugin-timeout)", limit.as_secs_f64()),
            Fault::Broke(what) | Fault::Declined(what) => f.write_str(what),
        }
    }
}

impl std::error::Error for Fault {}

pub struct Sandbox {
    pub imports: Imports,
    pub wasi: Wasi,
    meter: Meter,
}

#[derive(Default)]
struct Meter {
    memory: usize,
    memory_limit: usize,
    memory_refused: bool,
    table_elements: usize,
    time_limit: Duration,
    /// The thread's processor time at the call's first tick. Most calls end before one.
    first_tick: Option<Duration>,
}

impl Meter {
    /// Counts processor time, so that a busy or suspended machine does not fail a good plugin.
    fn tick(&mut self) -> UpdateDeadline {
        let now = Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
        let spent = now.saturating_sub(*self.first_tick.get_or_insert(now));
        if spent > self.time_limit { UpdateDeadline::Interrupt } else { UpdateDeadline::Continue(1) }
    }
}

/// The caps are on totals, since a component may have several memories and tables.
impl ResourceLimiter for Meter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        let total = self.memory.saturating_add(desired - current);
        self.memory_refused = total > self.memory_limit;
        self.memory = if self.memory_refused { self.memory } else { total };
        Ok(!self.memory_refused)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.table_elements = self.table_elements.saturating_add(desired - current);
        Ok(self.table_elements <= MAX_TABLE_ELEMENTS)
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
    export.as_ref().ok_or_else(|| wasmtime::Error::msg("it does not fill that role"))
}

fn limited<T>(
    store: &mut Store<Sandbox>,
    time: Duration,
    call: impl FnOnce(&mut Store<Sandbox>) -> wasmtime::Result<T>,
) -> Result<T, Fault> {
    let meter = &mut store.data_mut().meter;
    (meter.time_limit, meter.first_tick, meter.memory_refused) = (time, None, false);
    store.set_epoch_deadline(1);
    call(store).map_err(|error| match (error.downcast_ref(), &store.data().meter) {
        (_, Meter { memory_refused: true, memory_limit, .. }) => {
            Fault::Broke(format!("needed over {} of memory (see --plugin-memory)", size(*memory_limit as u64)))
        }
        (Some(Trap::Interrupt), _) => Fault::Timeout(time),
        (Some(Trap::StackOverflow), _) => Fault::Broke("overflowed its stack".into()),
        (Some(Trap::UnreachableCodeReached), _) => {
            Fault::Broke("trapped (a panic, or an unreachable instruction)".into())
        }
        _ => Fault::Broke(format!("trapped ({})", cause(&error))),
    })
}

fn declined(message: String) -> Fault {
    Fault::Declined(clip(&message, MAX_MESSAGE_BYTES).into())
}

impl Instance {
    pub(super) fn blank(
        code: &InstancePre<Sandbox>,
        roles: &[Role],
        imports: Imports,
        limits: Limits,
    ) -> Result<Self, Fault> {
        let meter = Meter { memory_limit: limits.memory, ..Meter::default() };
        let mut store = Store::new(code.engine(), Sandbox { wasi: Wasi::new(&imports.log), imports, meter });
        store.limiter(|sandbox| &mut sandbox.meter);
        store.epoch_deadline_callback(|mut store| Ok(store.data_mut().meter.tick()));
        store.set_hostcall_fuel(MAX_TRANSFER_BYTES);
        store.set_max_component_handles(10_000);
        let exports = limited(&mut store, limits.time, |store| {
            let instance = code.instantiate(&mut *store)?;
            macro_rules! load {
                ($interface:ident) => {
                    $interface::GuestIndices::new(code)?.load(&mut *store, &instance)?
                };
                ($interface:ident if $role:ident) => {
                    if roles.contains(&Role::$role) { Some(load!($interface)) } else { None }
                };
            }
            Ok(Exports {
                lifecycle: load!(lifecycle),
                handler: load!(handler if Handler),
                analyser: load!(analyser if Analyser),
                filter: load!(url_filter if Filter),
                prioritizer: load!(prioritizer if Prioritizer),
                recrawler: load!(recrawler if Recrawler),
            })
        })?;
        Ok(Self { store, limits, exports })
    }

    /// An instance that has been through `init`.
    pub fn start(plugin: &Plugin) -> Result<Self, Fault> {
        let imports = Imports::new(plugin.log.clone(), plugin.saved.clone());
        let mut instance = Self::blank(&plugin.code, &plugin.roles, imports, plugin.limits)?;
        let init = |exports: &Exports, store: &mut _| exports.lifecycle.call_init(store, &plugin.settings);
        instance.call(plugin.settings.iter().map(|(_, value)| value.len()).sum(), init)?.map_err(declined)?;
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
    ) -> Result<T, Fault> {
        let time = self.limits.time.mul_f64(1.0 + input_bytes as f64 / 5e6);
        limited(&mut self.store, time, |store| call(&self.exports, store))
    }

    pub(super) fn describe(mut self) -> Result<Manifest, Fault> {
        self.call(0, |exports, store| exports.lifecycle.call_describe(store, handle()))?;
        Ok(std::mem::take(&mut self.imports().manifest))
    }

    pub fn sniff(&mut self, body: &[u8], found_as: Kind) -> Result<Option<String>, Fault> {
        let (head, found_as) = (&body[..body.len().min(1445)], found_as.name_for_plugins());
        let mime = self.call(0, |exports, store| role(&exports.handler)?.call_sniff(store, head, found_as))?;
        Ok(mime.map(|mime| clip(&mime, 128).to_ascii_lowercase()))
    }

    pub fn handle(&mut self, page: &Arc<Page>, output: &mut Output) -> Result<(), Fault> {
        self.on_page(page, output, |exports, store| role(&exports.handler)?.call_handle(store, handle(), handle()))
    }

    pub fn analyse(&mut self, page: &Arc<Page>, output: &mut Output) -> Result<(), Fault> {
        self.on_page(page, output, |exports, store| {
            role(&exports.analyser)?.call_analyse(store, handle(), handle(), handle())
        })
    }

    pub fn filter(&mut self, batch: Batch) -> Result<Vec<Option<String>>, Fault> {
        let reasons = self.on_batch(batch, |exports, store| role(&exports.filter)?.call_filter(store, handle()))?;
        Ok(reasons.into_iter().map(|reason| reason.map(|reason| clip(&reason, MAX_MESSAGE_BYTES).into())).collect())
    }

    pub fn prioritize(&mut self, batch: Batch) -> Result<Vec<Option<f32>>, Fault> {
        let call = |exports: &Exports, store: &mut _| role(&exports.prioritizer)?.call_prioritize(store, handle());
        let scores = self.on_batch(batch, call)?;
        if scores.iter().flatten().any(|score| score.is_nan()) {
            return Err(Fault::Broke("gave NaN as a priority".into()));
        }
        Ok(scores.into_iter().map(|score| score.map(|score| score.clamp(0.0, 1.0))).collect())
    }

    pub fn next_visits(&mut self, batch: Batch) -> Result<Vec<Option<f64>>, Fault> {
        self.on_batch(batch, |exports, store| role(&exports.recrawler)?.call_next_visits(store, handle()))
    }

    fn on_page(
        &mut self,
        page: &Arc<Page>,
        output: &mut Output,
        call: impl FnOnce(&Exports, &mut Store<Sandbox>) -> wasmtime::Result<Result<(), String>>,
    ) -> Result<(), Fault> {
        let idle = std::mem::replace(&mut self.imports().page, page.clone());
        std::mem::swap(&mut self.imports().output, output);
        let result = self.call(page.body.len(), call);
        std::mem::swap(&mut self.imports().output, output);
        self.imports().page = idle;
        result?.map_err(declined)
    }

    fn on_batch<T>(
        &mut self,
        batch: Batch,
        call: impl FnOnce(&Exports, &mut Store<Sandbox>) -> wasmtime::Result<Result<Vec<T>, String>>,
    ) -> Result<Vec<T>, Fault> {
        let asked = batch.rows.len();
        let idle = std::mem::replace(&mut self.imports().batch, batch);
        let result = self.call(0, call);
        self.imports().batch = idle;
        match result?.map_err(declined)? {
            answers if answers.len() == asked => Ok(answers),
            answers => Err(Fault::Broke(format!("gave {} answers for {asked} URLs", answers.len()))),
        }
    }
}

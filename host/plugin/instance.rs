//! Calls the exports of one running copy of a plugin, under its limits.

use std::sync::Arc;
use std::time::Duration;

use crawlhost_model::link::LinkKind;
use crawlhost_model::site::PageClass;
use crawlhost_util::format::{clip, count, number, size};
use wasmtime::component::{InstancePre, Resource};
use wasmtime::{Store, Trap};

use crate::batch::LinkBatch;
use crate::bindings::exports::crawlhost::plugin::{
    analyser, classifier, handler, lifecycle, prioritizer, recrawler, url_filter,
};
use crate::error::{CallError, root_cause};
use crate::evidence::Evidence;
use crate::imports::Imports;
use crate::limits::{LimitKind, Limiter, Limits, MAX_TABLE_ELEMENTS};
use crate::manifest::Manifest;
use crate::output::Output;
use crate::page::Page;
use crate::role::Role;
use crate::sandbox::Sandbox;
use crate::wasi::Wasi;

/// The most that one call can make the host copy out of a plugin.
const MAX_TRANSFER_BYTES: usize = 64 << 20;
/// The limit for a plugin's error message, and for a filter's reason.
const MAX_MESSAGE_BYTES: usize = 300;
/// How much of a body a handler is given to detect its type.
const SNIFF_BYTES: usize = 1445;
/// A call's time limit grows by its base amount for each this many bytes of input.
const BYTES_PER_TIME_LIMIT: f64 = 5e6;

/// One running copy of a plugin, with its own memory.
pub struct Instance {
    store: Store<Sandbox>,
    limits: Limits,
    exports: Exports,
}

/// The interfaces that an instance exports. Those of roles that it lacks are `None`.
struct Exports {
    lifecycle: lifecycle::Guest,
    handler: Option<handler::Guest>,
    analyser: Option<analyser::Guest>,
    classifier: Option<classifier::Guest>,
    filter: Option<url_filter::Guest>,
    prioritizer: Option<prioritizer::Guest>,
    recrawler: Option<recrawler::Guest>,
}

impl Exports {
    fn load(
        code: &InstancePre<Sandbox>,
        roles: &[Role],
        store: &mut Store<Sandbox>,
        instance: &wasmtime::component::Instance,
    ) -> Result<Self, CallError> {
        // These are macros because the generated modules have no trait in common.
        macro_rules! load {
            ($module:ident, $name:expr) => {
                $module::GuestIndices::new(code)
                    .and_then(|indices| indices.load(&mut *store, instance))
                    .map_err(|error| export_mismatch($name, &error))?
            };
        }
        macro_rules! load_role {
            ($module:ident, $role:expr) => {
                if roles.contains(&$role) {
                    Some(load!($module, $role.interface()))
                } else {
                    None
                }
            };
        }
        Ok(Self {
            lifecycle: load!(lifecycle, "lifecycle"),
            handler: load_role!(handler, Role::Handler),
            analyser: load_role!(analyser, Role::Analyser),
            classifier: load_role!(classifier, Role::Classifier),
            filter: load_role!(url_filter, Role::Filter),
            prioritizer: load_role!(prioritizer, Role::Prioritizer),
            recrawler: load_role!(recrawler, Role::Recrawler),
        })
    }
}

impl Instance {
    /// Instantiates a component, without calling its `init`.
    pub(crate) fn new(
        code: &InstancePre<Sandbox>,
        roles: &[Role],
        imports: Imports,
        limits: Limits,
    ) -> Result<Self, CallError> {
        let sandbox = Sandbox {
            wasi: Wasi::new(&imports.log),
            imports,
            limiter: Limiter::new(limits.memory),
        };
        let mut store = Store::new(code.engine(), sandbox);
        store.limiter(|sandbox| &mut sandbox.limiter);
        store.epoch_deadline_callback(|mut store| Ok(store.data_mut().limiter.on_tick()));
        store.set_hostcall_fuel(MAX_TRANSFER_BYTES);
        store.set_max_component_handles(10_000);

        let instance = run_with_limits(&mut store, limits.time, |store| code.instantiate(store))?;
        let exports = Exports::load(code, roles, &mut store, &instance)?;
        Ok(Self {
            store,
            limits,
            exports,
        })
    }

    /// Asks the plugin for its manifest.
    pub(crate) fn describe(mut self) -> Result<Manifest, CallError> {
        self.call(0, |exports, store| {
            exports.lifecycle.call_describe(store, borrow())
        })?;
        Ok(std::mem::take(&mut self.imports().manifest))
    }

    /// Gives the plugin its settings. This must come before any call of a role.
    pub(crate) fn init(&mut self, settings: &[(String, String)]) -> Result<(), CallError> {
        let input_bytes = settings.iter().map(|(_, value)| value.len()).sum();
        self.call(input_bytes, |exports, store| {
            exports.lifecycle.call_init(store, settings)
        })?
        .map_err(returned_error)
    }

    /// Returns the size of the instance's memory, in bytes.
    pub fn memory(&self) -> usize {
        self.store.data().limiter.memory
    }

    /// Asks a handler for the MIME type of a body.
    pub fn sniff(&mut self, body: &[u8], found_as: LinkKind) -> Result<Option<String>, CallError> {
        let prefix = &body[..body.len().min(SNIFF_BYTES)];
        let mime = self.call(0, |exports, store| {
            require(&exports.handler)?.call_sniff(store, prefix, found_as.name_for_plugins())
        })?;
        Ok(mime.map(|mime| clip(&mime, 128).to_ascii_lowercase()))
    }

    /// Has a handler read a page. What it finds stays in `output` even if it then fails.
    pub fn handle(&mut self, page: &Arc<Page>, output: &mut Output) -> Result<(), CallError> {
        self.call_with_page(page, output, |exports, store| {
            require(&exports.handler)?.call_handle(store, borrow(), borrow())
        })
    }

    /// Has an analyser add to a handler's output.
    pub fn analyse(&mut self, page: &Arc<Page>, output: &mut Output) -> Result<(), CallError> {
        self.call_with_page(page, output, |exports, store| {
            require(&exports.analyser)?.call_analyse(store, borrow(), borrow(), borrow())
        })
    }

    /// Asks a classifier what a page is. `output` is what the handler found, and is only read.
    pub fn classify(
        &mut self,
        page: &Arc<Page>,
        output: &mut Output,
        evidence: &Evidence,
    ) -> Result<Option<PageClass>, CallError> {
        self.imports().evidence = evidence.clone();
        let name = self.call_with_page(page, output, |exports, store| {
            require(&exports.classifier)?.call_classify(store, borrow(), borrow(), borrow())
        })?;
        let parse = |name: String| {
            PageClass::from_name(&name).ok_or_else(|| {
                CallError::Fault(format!("gave the unknown class '{}'", clip(&name, 40)))
            })
        };
        name.map(parse).transpose()
    }

    /// Returns for each URL the filter's reason to refuse it, or `None` to accept it.
    pub fn filter(&mut self, batch: LinkBatch) -> Result<Vec<Option<String>>, CallError> {
        let mut reasons = self.call_with_batch(batch, |exports, store| {
            require(&exports.filter)?.call_filter(store, borrow())
        })?;
        for reason in reasons.iter_mut().flatten() {
            *reason = clip(reason, MAX_MESSAGE_BYTES).into();
        }
        Ok(reasons)
    }

    /// Returns for each URL a score from 0 to 1, or `None` if the prioritizer abstains.
    pub fn prioritize(&mut self, batch: LinkBatch) -> Result<Vec<Option<f32>>, CallError> {
        let mut scores = self.call_with_batch(batch, |exports, store| {
            require(&exports.prioritizer)?.call_prioritize(store, borrow())
        })?;
        for score in scores.iter_mut().flatten() {
            if score.is_nan() {
                return Err(CallError::Fault("gave NaN as a priority".into()));
            }
            *score = score.clamp(0.0, 1.0);
        }
        Ok(scores)
    }

    /// Returns for each URL the seconds until its next visit, or `None` if the recrawler abstains.
    pub fn next_visits(&mut self, batch: LinkBatch) -> Result<Vec<Option<f64>>, CallError> {
        let mut intervals = self.call_with_batch(batch, |exports, store| {
            require(&exports.recrawler)?.call_next_visits(store, borrow())
        })?;
        for seconds in intervals.iter_mut().flatten() {
            if seconds.is_nan() {
                return Err(CallError::Fault("gave NaN as an interval".into()));
            }
            *seconds = seconds.max(0.0);
        }
        Ok(intervals)
    }

    fn imports(&mut self) -> &mut Imports {
        &mut self.store.data_mut().imports
    }

    /// Calls an export, with a time limit that grows with `input_bytes`.
    fn call<T>(
        &mut self,
        input_bytes: usize,
        call: impl FnOnce(&Exports, &mut Store<Sandbox>) -> wasmtime::Result<T>,
    ) -> Result<T, CallError> {
        let time_limit = self
            .limits
            .time
            .mul_f64(1.0 + input_bytes as f64 / BYTES_PER_TIME_LIMIT);
        run_with_limits(&mut self.store, time_limit, |store| {
            call(&self.exports, store)
        })
    }

    /// Calls an export, lending it a page and an output through the imports.
    fn call_with_page<T>(
        &mut self,
        page: &Arc<Page>,
        output: &mut Output,
        call: impl FnOnce(&Exports, &mut Store<Sandbox>) -> wasmtime::Result<Result<T, String>>,
    ) -> Result<T, CallError> {
        let empty_page = std::mem::replace(&mut self.imports().page, page.clone());
        std::mem::swap(&mut self.imports().output, output);
        let result = self.call(page.body.len(), call);
        std::mem::swap(&mut self.imports().output, output);
        self.imports().page = empty_page;
        self.imports().decoded_text = String::new();
        result?.map_err(returned_error)
    }

    /// Calls an export, lending it a batch through the imports. It must answer for every URL.
    fn call_with_batch<T>(
        &mut self,
        batch: LinkBatch,
        call: impl FnOnce(&Exports, &mut Store<Sandbox>) -> wasmtime::Result<Result<Vec<T>, String>>,
    ) -> Result<Vec<T>, CallError> {
        let url_count = batch.rows.len();
        let empty_batch = std::mem::replace(&mut self.imports().batch, batch);
        let result = self.call(0, call);
        self.imports().batch = empty_batch;

        let answers = result?.map_err(returned_error)?;
        if answers.len() != url_count {
            return Err(CallError::Fault(format!(
                "gave {} for {}",
                count(answers.len() as u64, "answer"),
                count(url_count as u64, "URL")
            )));
        }
        Ok(answers)
    }
}

/// Returns a handle to pass to an export. It carries nothing, since the data is in [`Imports`].
fn borrow<T: 'static>() -> Resource<T> {
    Resource::new_borrow(0)
}

/// Returns a role's interface, or an error if the plugin does not export it.
fn require<T>(export: &Option<T>) -> wasmtime::Result<&T> {
    export
        .as_ref()
        .ok_or_else(|| wasmtime::Error::msg("it does not fill that role"))
}

/// Runs a plugin's code under a time limit, and explains any trap.
fn run_with_limits<T>(
    store: &mut Store<Sandbox>,
    time_limit: Duration,
    call: impl FnOnce(&mut Store<Sandbox>) -> wasmtime::Result<T>,
) -> Result<T, CallError> {
    store.data_mut().limiter.begin_call(time_limit);
    store.set_epoch_deadline(1);
    call(store).map_err(|error| explain_trap(&error, &store.data().limiter, time_limit))
}

/// Converts the error that ended a call. A plugin that is refused memory usually panics, so an
/// exceeded limit takes precedence over most kinds of trap.
fn explain_trap(error: &wasmtime::Error, limiter: &Limiter, time_limit: Duration) -> CallError {
    let message = match (error.downcast_ref::<Trap>(), limiter.exceeded) {
        (Some(Trap::Interrupt), _) => return CallError::Timeout(time_limit),
        (Some(Trap::StackOverflow), _) => "overflowed its stack".into(),
        (_, Some(LimitKind::Memory)) => {
            let limit = size(limiter.memory_limit as u64);
            format!("needed over {limit} of memory (see --plugin-memory)")
        }
        (_, Some(LimitKind::Table)) => {
            let limit = number(MAX_TABLE_ELEMENTS as u64);
            format!("needed over {limit} table elements")
        }
        (Some(Trap::UnreachableCodeReached), None) => {
            "trapped (a panic, or an unreachable instruction)".into()
        }
        _ if is_transfer_limit_error(error) => {
            let mebibytes = MAX_TRANSFER_BYTES >> 20;
            format!("passed over {mebibytes} MiB to the host at once")
        }
        _ if root_cause(error).contains("borrow handles still remain") => {
            "kept a borrowed argument past the end of the call; componentize-qjs does that when \
             run by hand, so build with 'crawlhost plugin build'"
                .into()
        }
        _ => format!("trapped ({})", root_cause(error)),
    };
    CallError::Fault(message)
}

/// Whether a call failed for exceeding [`MAX_TRANSFER_BYTES`].
///
/// wasmtime's type for this error is private and is not a [`Trap`], so this matches its wording.
/// The test below fails if that changes.
fn is_transfer_limit_error(error: &wasmtime::Error) -> bool {
    root_cause(error).contains("fuel allocated for hostcalls")
}

fn export_mismatch(interface: &str, error: &wasmtime::Error) -> CallError {
    CallError::Fault(format!(
        "its export '{interface}' does not match the plugin interface ({}); rebuild it against this crawlhost's WIT",
        root_cause(error)
    ))
}

fn returned_error(message: String) -> CallError {
    CallError::Returned(clip(&message, MAX_MESSAGE_BYTES).into())
}

#[cfg(test)]
mod tests {
    use wasmtime::Engine;
    use wasmtime::component::{Component, Linker};

    use super::*;

    /// Exports `text`, which returns a string of 64 bytes.
    const COMPONENT: &str = r#"
        (component
          (core module $module
            (memory (export "memory") 1)
            (data (i32.const 0) "\08\00\00\00\40\00\00\00")
            (func (export "text") (result i32) (i32.const 0)))
          (core instance $instance (instantiate $module))
          (alias core export $instance "memory" (core memory $memory))
          (func (export "text") (result string)
            (canon lift (core func $instance "text") (memory $memory))))
    "#;

    fn call_with_transfer_limit(max_bytes: usize) -> wasmtime::Result<(String,)> {
        let engine = Engine::default();
        let component =
            Component::from_binary(&engine, &wat::parse_str(COMPONENT).unwrap()).unwrap();
        let mut store = Store::new(&engine, ());
        store.set_hostcall_fuel(max_bytes);
        let instance = Linker::new(&engine)
            .instantiate(&mut store, &component)
            .unwrap();
        let text = instance.get_typed_func(&mut store, "text").unwrap();
        text.call(&mut store, ())
    }

    #[test]
    fn wasmtimes_wording_for_the_transfer_limit_is_recognised() {
        call_with_transfer_limit(1024).unwrap();
        let error = call_with_transfer_limit(16).unwrap_err();
        let explained = explain_trap(&error, &Limiter::default(), Duration::ZERO);
        assert_eq!(
            explained.to_string(),
            "passed over 64 MiB to the host at once"
        );
    }
}

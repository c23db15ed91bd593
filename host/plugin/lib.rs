//! The sandbox. Only this folder knows wasmtime.
//!
//! A [`Plugin`] is one version of one component. The [`Registry`] knows which versions are in use and
//! publishes them as a [`PluginSet`]. Each thread calls them through a [`Invoker`] of its own.

mod data;
mod domains;
mod health;
mod imports;
mod instance;
mod invoker;
mod kv;
mod load;
mod log;
mod registry;
mod runtime;
mod selection;
mod set;
mod shipped;
#[cfg(test)]
mod tests;
mod version;
mod wasi;
mod watch;

pub use data::{LinkBatch, Output, Page, RawLink, Wants};
pub use instance::{CallError, Instance};
pub use invoker::{HandlerResult, Invoker};
pub use registry::Registry;
pub use runtime::{Limits, Runtime};
pub use selection::{Selection, bytes_of, is_shipped};
pub use set::PluginSet;
pub use version::{Plugin, Role, fit};
pub use watch::{PluginEvent, Swap};

/// For a thread that calls plugins: room for Wasm's own stack limit, and for the host's frames on top of it.
pub const STACK_BYTES: usize = 8 << 20;

mod bindings {
    wasmtime::component::bindgen!({ path: "wit", world: "every-role" });
}

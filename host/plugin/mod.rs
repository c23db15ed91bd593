//! The sandbox. Only this folder knows wasmtime.
//!
//! A [`Plugin`] is one version of one component. The [`Registry`] knows which versions are in use and
//! publishes them as a [`Lineup`]. Each thread calls them through a [`Caller`] of its own.

mod caller;
mod data;
mod domains;
mod health;
mod imports;
mod instance;
mod lineup;
mod log;
mod registry;
mod reselect;
mod runtime;
mod saved;
mod selection;
mod shipped;
#[cfg(test)]
mod tests;
mod version;
mod wasi;
mod watch;

pub use caller::{Caller, Handled, Judgement};
pub use data::{Batch, Output, Page, RawLink, Wants};
pub use instance::{Fault, Instance};
pub use lineup::Lineup;
pub use registry::Registry;
pub use runtime::{Limits, Runtime};
pub use selection::{Selection, bytes_of, is_shipped};
pub use version::{Plugin, Role, fit};
pub use watch::{Change, Swap};

use crate::sync::lock;

/// For a thread that calls plugins: room for Wasm's own stack limit, and for the host's frames on top of it.
pub const STACK_BYTES: usize = 8 << 20;

mod bindings {
    wasmtime::component::bindgen!({ path: "wit", world: "every-role" });
}

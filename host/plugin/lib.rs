//! The WebAssembly sandbox in which plugins run. Only this crate knows wasmtime.
//!
//! A [`Plugin`] is one version of one component. The [`Registry`] knows which versions are in use,
//! and publishes them as a [`PluginSet`]. Each thread calls them through its own [`Invoker`].

mod batch;
mod bindings;
mod copies;
mod domains;
mod error;
mod event;
mod evidence;
mod health;
mod imports;
mod instance;
mod invoker;
mod kv;
mod limits;
mod load;
mod log;
mod manifest;
mod output;
mod page;
mod page_text;
mod plugin;
mod record;
mod registry;
mod requests;
mod role;
mod runtime;
mod sandbox;
mod selection;
mod set;
mod shipped;
mod template;
#[cfg(test)]
mod tests;
mod url_patterns;
mod usage;
mod wasi;
mod wasi_http;
mod watch;
mod watched_file;

pub use batch::LinkBatch;
pub use error::CallError;
pub use event::{PluginEvent, Swap};
pub use evidence::{Comparison, Evidence};
pub use instance::Instance;
pub use invoker::{HandlerResult, Invoker};
pub use kv::{KvStore, SavedValues};
pub use limits::{Limits, STACK_BYTES};
pub use output::{Check, Output, RawLink, Wants};
pub use page::Page;
pub use plugin::Plugin;
pub use record::{Record, RecordFields, Records};
pub use registry::Registry;
pub use requests::{RawRequest, Requests};
pub use role::Role;
pub use runtime::Runtime;
pub use selection::{Selection, is_shipped, read_source};
pub use set::PluginSet;
pub use template::Template;

//! A node's side of `status`, `why` and `ctl`, and of swapping plugins.

mod service;
mod watcher;

pub use service::ControlService;

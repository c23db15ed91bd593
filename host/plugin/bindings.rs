//! The types and traits that wasmtime generates from `wit/plugin.wit`.

wasmtime::component::bindgen!({ path: "wit", world: "every-role" });

/// The prefix of the names of the interfaces in that file.
pub const PACKAGE: &str = "crawlhost:plugin/";

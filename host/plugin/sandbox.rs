//! The host's state for one instance.

use wasmtime_wasi::{WasiCtxView, WasiView};

use crate::imports::Imports;
use crate::limits::Limiter;
use crate::wasi::Wasi;

/// The data in an instance's wasmtime store.
pub struct Sandbox {
    pub imports: Imports,
    pub wasi: Wasi,
    pub limiter: Limiter,
}

impl WasiView for Sandbox {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.wasi.view()
    }
}

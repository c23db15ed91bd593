//! Provides WASI to the languages that need it. It has clocks and randomness, but no files, network
//! or environment.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use wasmtime::StoreContextMut;
use wasmtime::component::Linker;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};
use wasmtime_wasi::{ResourceTable, WasiCtx, WasiCtxView, WasiView};

use crate::log::{Level, Log, MAX_LINE_BYTES};

/// The clock's interface, in the version that wasmtime-wasi defines. The test with a sleeping
/// plugin fails if this falls behind.
const MONOTONIC_CLOCK: &str = "wasi:clocks/monotonic-clock@0.2.12";

/// The WASI state of one instance.
pub struct Wasi {
    context: WasiCtx,
    table: ResourceTable,
}

impl Wasi {
    pub fn new(log: &Arc<Log>) -> Self {
        let mut builder = WasiCtx::builder();
        builder
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .max_random_size(1 << 20);
        builder
            .stdout(LogStream::new(log))
            .stderr(LogStream::new(log));
        let mut table = ResourceTable::new();
        table.set_max_capacity(1000);
        Self {
            context: builder.build(),
            table,
        }
    }

    pub fn view(&mut self) -> WasiCtxView<'_> {
        WasiCtxView {
            ctx: &mut self.context,
            table: &mut self.table,
        }
    }
}

/// Adds WASI's interfaces to a linker.
pub fn add_to_linker<T: WasiView>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    // The time limit cannot interrupt a plugin that waits in the host, so timers expire at once.
    let subscribe = |mut store: StoreContextMut<T>, _: (u64,)| {
        let table = store.data_mut().ctx().table;
        let timer = table.push(ExpiredTimer)?;
        Ok((wasmtime_wasi::p2::subscribe(table, timer)?,))
    };
    let mut clock = linker.allow_shadowing(true).instance(MONOTONIC_CLOCK)?;
    clock.func_wrap("subscribe-duration", subscribe)?;
    clock.func_wrap("subscribe-instant", subscribe)
}

struct ExpiredTimer;

#[wasmtime_wasi::async_trait]
impl Pollable for ExpiredTimer {
    async fn ready(&mut self) {}
}

/// A standard output or error stream that sends each line to the log.
struct LogStream {
    log: Arc<Log>,
    line: Vec<u8>,
}

impl LogStream {
    const MAX_WRITE: usize = 64 << 10;

    fn new(log: &Arc<Log>) -> Self {
        Self {
            log: log.clone(),
            line: Vec::new(),
        }
    }

    fn append(&mut self, bytes: &[u8]) {
        let bytes = &bytes[..bytes.len().min(Self::MAX_WRITE)];
        for part in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line
                .extend_from_slice(&part[..part.len().min(MAX_LINE_BYTES)]);
            if part.ends_with(b"\n") || self.line.len() >= MAX_LINE_BYTES {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        if !self.line.trim_ascii().is_empty() {
            self.log
                .write(Level::Info, &String::from_utf8_lossy(&self.line));
        }
        self.line.clear();
    }
}

impl Drop for LogStream {
    fn drop(&mut self) {
        self.end_line();
    }
}

impl IsTerminal for LogStream {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for LogStream {
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(Self::new(&self.log))
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(Self::new(&self.log))
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for LogStream {
    async fn ready(&mut self) {}
}

impl OutputStream for LogStream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.append(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(Self::MAX_WRITE)
    }
}

impl tokio::io::AsyncWrite for LogStream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        _: &mut Context,
        bytes: &[u8],
    ) -> Poll<std::io::Result<usize>> {
        self.append(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<std::io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<std::io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

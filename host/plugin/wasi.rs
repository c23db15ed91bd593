//! WASI for the languages that need it: clocks and randomness, but no files, network or environment.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use wasmtime::StoreContextMut;
use wasmtime::component::Linker;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};
use wasmtime_wasi::{ResourceTable, WasiCtx, WasiCtxView, WasiView};

use crate::instance::Sandbox;
use crate::log::{Level, Log, MAX_LINE_BYTES};

/// The version that wasmtime-wasi defines. The test with a sleeping plugin fails if this falls behind.
const MONOTONIC_CLOCK: &str = "wasi:clocks/monotonic-clock@0.2.12";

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
        builder.stdout(ToLog::new(log)).stderr(ToLog::new(log));
        let mut table = ResourceTable::new();
        table.set_max_capacity(1000);
        Self {
            context: builder.build(),
            table,
        }
    }
}

impl WasiView for Sandbox {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView {
            ctx: &mut self.wasi.context,
            table: &mut self.wasi.table,
        }
    }
}

pub fn link(linker: &mut Linker<Sandbox>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    // The time limit cannot interrupt a plugin that waits in the host, so every timer is due at once.
    let due = |mut store: StoreContextMut<Sandbox>, _: (u64,)| {
        let table = &mut store.data_mut().wasi.table;
        let timer = table.push(Due)?;
        Ok((wasmtime_wasi::p2::subscribe(table, timer)?,))
    };
    let mut clock = linker.allow_shadowing(true).instance(MONOTONIC_CLOCK)?;
    clock.func_wrap("subscribe-duration", due)?;
    clock.func_wrap("subscribe-instant", due)
}

struct Due;

#[wasmtime_wasi::async_trait]
impl Pollable for Due {
    async fn ready(&mut self) {}
}

/// Standard output and error, sent to the log line by line.
struct ToLog {
    log: Arc<Log>,
    line: Vec<u8>,
}

impl ToLog {
    const MAX_WRITE: usize = 64 << 10;

    fn new(log: &Arc<Log>) -> Self {
        Self {
            log: log.clone(),
            line: Vec::new(),
        }
    }

    fn take(&mut self, bytes: &[u8]) {
        for piece in
            bytes[..bytes.len().min(Self::MAX_WRITE)].split_inclusive(|byte| *byte == b'\n')
        {
            self.line
                .extend_from_slice(&piece[..piece.len().min(MAX_LINE_BYTES)]);
            if piece.ends_with(b"\n") || self.line.len() >= MAX_LINE_BYTES {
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

impl Drop for ToLog {
    fn drop(&mut self) {
        self.end_line();
    }
}

impl IsTerminal for ToLog {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for ToLog {
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(Self::new(&self.log))
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(Self::new(&self.log))
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for ToLog {
    async fn ready(&mut self) {}
}

impl OutputStream for ToLog {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.take(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(Self::MAX_WRITE)
    }
}

impl tokio::io::AsyncWrite for ToLog {
    fn poll_write(
        mut self: Pin<&mut Self>,
        _: &mut Context,
        bytes: &[u8],
    ) -> Poll<std::io::Result<usize>> {
        self.take(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<std::io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<std::io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

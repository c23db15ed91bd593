//! Compiles components, and explains the ones that it cannot take.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use crawlhost_util::format::clip;
use wasmtime::component::{Component, HasSelf, InstancePre, Linker};
use wasmtime::{Cache, CacheConfig, Config, Engine};

use crate::bindings::EveryRole;
use crate::instance::Sandbox;

pub const PACKAGE: &str = "crawlhost:plugin/";
const TICK: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub struct Limits {
    /// Processor time for one call. A page gets a fifth more for each megabyte of its body.
    pub time: Duration,
    /// Per instance.
    pub memory: usize,
}

pub struct Runtime {
    pub(super) linker: Linker<Sandbox>,
    pub(super) limits: Limits,
    /// Whether debug messages are shown.
    pub(super) debug: bool,
}

impl Runtime {
    pub fn new(limits: Limits, debug: bool) -> Result<Self> {
        let mut config = Config::new();
        config
            .epoch_interruption(true)
            .wasm_backtrace_max_frames(None)
            .cache(cache());
        let engine = Engine::new(&config).map_err(plain)?;
        let mut linker = Linker::new(&engine);
        EveryRole::add_to_linker::<_, HasSelf<_>>(&mut linker, |sandbox: &mut Sandbox| {
            &mut sandbox.imports
        })
        .and_then(|()| crate::wasi::link(&mut linker))
        .map_err(plain)?;
        let weak = engine.weak();
        std::thread::Builder::new()
            .name("plugin-clock".into())
            .spawn(move || {
                while weak
                    .upgrade()
                    .map(|engine| engine.increment_epoch())
                    .is_some()
                {
                    std::thread::sleep(TICK);
                }
            })?;
        Ok(Self {
            linker,
            limits,
            debug,
        })
    }

    pub(super) fn compile(&self, bytes: &[u8]) -> Result<InstancePre<Sandbox>> {
        match bytes {
            [] => bail!("it is empty; build it again"),
            [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
                bail!(
                    "it is a core module, not a component; build it with 'crawlhost plugin build'"
                )
            }
            [0, b'a', b's', b'm', ..] => {}
            _ => bail!(
                "it is not a WebAssembly component; give the .wasm file that 'crawlhost plugin build' makes"
            ),
        }
        let engine = self.linker.engine();
        let component = Component::from_binary(engine, bytes).map_err(|error| {
            anyhow!(
                "it is not a whole, valid component ({}); build or copy it again",
                cause(&error)
            )
        })?;
        let kind = component.component_type();
        for (name, _) in kind.imports(engine).chain(kind.exports(engine)) {
            if let Some((_, version)) = name
                .strip_prefix(PACKAGE)
                .and_then(|name| name.split_once('@'))
                && !version.starts_with("1.")
            {
                bail!(
                    "it was built for version {} of the plugin interface, and this crawlhost has version 1; \
                     rebuild it against this crawlhost's WIT, or use a crawlhost that matches it",
                    clip(version, 20)
                );
            }
        }
        self.linker.instantiate_pre(&component).map_err(|error| {
            // wasmtime quotes the interface, then the function in it.
            let message = format!("{error:#}");
            let names: Vec<_> = message
                .split('`')
                .skip(1)
                .step_by(2)
                .take(2)
                .map(|name| clip(name, 100))
                .collect();
            let next_step = if message.contains(PACKAGE) {
                "it was built for a newer crawlhost, so upgrade"
            } else {
                "a plugin may import only crawlhost's interface and WASI 0.2's command-line set"
            };
            anyhow!(
                "it needs the import {}, which this crawlhost lacks; {next_step}",
                names.join(" ")
            )
        })
    }
}

/// Without a cache every start compiles, which is slow but correct.
fn cache() -> Option<Cache> {
    let variable = |name| {
        std::env::var_os(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    let folder = variable("XDG_CACHE_HOME")
        .or_else(|| Some(variable("HOME")?.join(".cache")))?
        .join("crawlhost");
    let mut config = CacheConfig::new();
    // Packing a much used entry harder would take seconds from some later crawl.
    config
        .with_directory(&folder)
        .with_optimized_compression_usage_counter_threshold(u64::MAX);
    let warn = |error: &wasmtime::Error| {
        tracing::warn!(
            "cannot cache compiled plugins in {}: {}; set XDG_CACHE_HOME",
            folder.display(),
            cause(error)
        );
    };
    Cache::new(config).inspect_err(warn).ok()
}

pub(super) fn cause(error: &wasmtime::Error) -> String {
    clip(
        error
            .root_cause()
            .to_string()
            .lines()
            .next()
            .unwrap_or_default(),
        200,
    )
    .into()
}

fn plain(error: wasmtime::Error) -> anyhow::Error {
    anyhow!("cannot set up the plugin sandbox: {error:#}")
}

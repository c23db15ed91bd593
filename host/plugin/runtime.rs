//! Compiles components, and explains why one cannot be used.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use crawlhost_util::format::clip;
use wasmtime::component::{Component, HasSelf, InstancePre, Linker};
use wasmtime::{Cache, CacheConfig, Config, Engine, EngineWeak};

use crate::bindings::{EveryRole, PACKAGE};
use crate::error::root_cause;
use crate::limits::Limits;
use crate::sandbox::Sandbox;
use crate::{page_text, wasi, wasi_http};

/// How often a running plugin's time limit is checked.
const EPOCH_INTERVAL: Duration = Duration::from_millis(50);

/// A wasmtime engine, with the imports and the limits that every plugin gets.
pub struct Runtime {
    pub(crate) linker: Linker<Sandbox>,
    pub(crate) limits: Limits,
    /// Whether plugins' debug messages are logged.
    pub(crate) shows_debug: bool,
}

impl Runtime {
    /// Creates an engine, and the thread that drives its time limits. The thread exits once the
    /// runtime and all its plugins are dropped.
    pub fn new(limits: Limits, shows_debug: bool) -> Result<Self> {
        let linker =
            new_linker().map_err(|error| anyhow!("cannot set up the plugin sandbox: {error:#}"))?;
        let engine = linker.engine().weak();
        std::thread::Builder::new()
            .name("plugin-clock".into())
            .spawn(move || tick_until_dropped(&engine))?;
        Ok(Self {
            linker,
            limits,
            shows_debug,
        })
    }

    /// Compiles a component, and resolves its imports.
    pub(crate) fn compile(&self, bytes: &[u8]) -> Result<InstancePre<Sandbox>> {
        check_preamble(bytes)?;
        let component = Component::from_binary(self.linker.engine(), bytes).map_err(|error| {
            anyhow!(
                "it is not a whole, valid component ({}); build or copy it again",
                root_cause(&error)
            )
        })?;
        check_interface_version(&component)?;
        wasi_http::refuse_calls(&self.linker, &component)
            .and_then(|linker| linker.instantiate_pre(&component))
            .map_err(|error| explain_missing_import(&error))
    }
}

fn new_linker() -> wasmtime::Result<Linker<Sandbox>> {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        // Only backtraces need the address map, which is a good part of a component's memory.
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        .cache(open_cache());
    let mut linker = Linker::new(&Engine::new(&config)?);
    EveryRole::add_to_linker::<_, HasSelf<_>>(&mut linker, |sandbox: &mut Sandbox| {
        &mut sandbox.imports
    })?;
    page_text::add_to_linker(&mut linker)?;
    wasi::add_to_linker(&mut linker)?;
    Ok(linker)
}

fn tick_until_dropped(engine: &EngineWeak) {
    loop {
        match engine.upgrade() {
            Some(engine) => engine.increment_epoch(),
            None => return,
        }
        std::thread::sleep(EPOCH_INTERVAL);
    }
}

/// Opens the user's cache of compiled code. Without one every start compiles, which is slow but
/// correct.
fn open_cache() -> Option<Cache> {
    let cache_home = match absolute_path_in("XDG_CACHE_HOME") {
        Some(path) => path,
        None => absolute_path_in("HOME")?.join(".cache"),
    };
    let dir = cache_home.join("crawlhost");
    let mut config = CacheConfig::new();
    // Recompressing a much used entry would take seconds from some later crawl.
    config
        .with_directory(&dir)
        .with_optimized_compression_usage_counter_threshold(u64::MAX);
    match Cache::new(config) {
        Ok(cache) => Some(cache),
        Err(error) => {
            tracing::warn!(
                "cannot cache compiled plugins in {}: {}; set XDG_CACHE_HOME",
                dir.display(),
                root_cause(&error)
            );
            None
        }
    }
}

fn absolute_path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
}

/// Checks that a file starts as a component does.
fn check_preamble(bytes: &[u8]) -> Result<()> {
    const MAGIC: &[u8] = b"\0asm";
    const CORE_MODULE: &[u8] = b"\0asm\x01\0\0\0";
    if bytes.is_empty() {
        bail!("it is empty; build it again");
    }
    if bytes.starts_with(CORE_MODULE) {
        bail!("it is a core module, not a component; build it with 'crawlhost plugin build'");
    }
    if !bytes.starts_with(MAGIC) {
        bail!(
            "it is not a WebAssembly component; give the .wasm file that 'crawlhost plugin build' makes"
        );
    }
    Ok(())
}

/// Checks that a component was built for our major version of the plugin interface.
fn check_interface_version(component: &Component) -> Result<()> {
    let engine = component.engine();
    let component_type = component.component_type();
    for (name, _) in component_type
        .imports(engine)
        .chain(component_type.exports(engine))
    {
        if let Some(interface) = name.strip_prefix(PACKAGE)
            && let Some((_, version)) = interface.split_once('@')
            && !version.starts_with("1.")
        {
            bail!(
                "it was built for version {} of the plugin interface, and this crawlhost has version 1; \
                 rebuild it against this crawlhost's WIT, or use a crawlhost that matches it",
                clip(version, 20)
            );
        }
    }
    Ok(())
}

/// Converts the linker's error for an import that it cannot satisfy.
///
/// wasmtime has no type for this error, so this relies on its wording: the interface is in
/// backticks, and then the function in it. The test below fails if that changes.
fn explain_missing_import(error: &wasmtime::Error) -> anyhow::Error {
    let message = format!("{error:#}");
    let quoted = message.split('`').skip(1).step_by(2);
    let names: Vec<_> = quoted.take(2).map(|name| clip(name, 100)).collect();
    let advice = if message.contains(PACKAGE) {
        "it was built for a newer crawlhost, so upgrade"
    } else {
        "a plugin may import only crawlhost's interface and WASI 0.2's command-line set"
    };
    anyhow!(
        "it needs the import {}, which this crawlhost lacks; {advice}",
        names.join(" ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wasmtimes_wording_for_a_missing_import_is_understood() {
        let text = r#"
            (component (import "crawlhost:plugin/host@1.9.0" (instance (export "new" (func)))))
        "#;
        let engine = Engine::default();
        let component = Component::from_binary(&engine, &wat::parse_str(text).unwrap()).unwrap();
        let Err(error) = Linker::<()>::new(&engine).instantiate_pre(&component) else {
            panic!("an empty linker satisfied an import");
        };
        assert_eq!(
            explain_missing_import(&error).to_string(),
            "it needs the import crawlhost:plugin/host@1.9.0 new, which this crawlhost lacks; \
             it was built for a newer crawlhost, so upgrade"
        );
    }
}

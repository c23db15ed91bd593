//! Loads the plugin that a command names.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use crawlhost_plugin::{Limits, Plugin, Runtime, is_shipped, read_source};

/// Compiles a file or a shipped plugin, with its debug messages shown. Also returns its size in
/// bytes.
pub fn load(source: &Path, limits: Limits) -> Result<(Plugin, usize)> {
    compile(source, limits).with_context(|| format!("cannot load {}", source.display()))
}

fn compile(source: &Path, limits: Limits) -> Result<(Plugin, usize)> {
    let mut file = None;
    if !is_shipped(source) {
        ensure!(
            !source.is_dir(),
            "it is a folder; give the .wasm file that is built in it"
        );
        file = Some(source.to_owned());
    }
    let bytes = read_source(source)?;
    let runtime = Runtime::new(limits, true)?;
    let plugin = Plugin::compile(&runtime, &bytes, file)?;
    Ok((plugin, bytes.len()))
}

//! Builds a Rust project with cargo, for whichever Wasm target is installed.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use memchr::memmem;
use serde::Deserialize;
use wit_component::ComponentEncoder;

use super::tool;

const INSTALL_ADVICE: &str =
    "install Rust from https://rustup.rs, then run 'rustup target add wasm32-unknown-unknown'";
/// How a core module starts, as opposed to a component.
const CORE_MODULE: &[u8] = b"\0asm\x01\0\0\0";

/// A Rust target that a plugin can be built for.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Target {
    /// Has a clock, random numbers and println!
    #[value(name = "wasm32-wasip2")]
    Wasip2,
    /// Has none of those
    #[value(name = "wasm32-unknown-unknown")]
    Unknown,
}

impl Target {
    fn triple(self) -> &'static str {
        match self {
            Target::Wasip2 => "wasm32-wasip2",
            Target::Unknown => "wasm32-unknown-unknown",
        }
    }

    /// Whether the target's standard library is installed. rustc is asked in the project's
    /// directory, which may pin a toolchain of its own.
    fn is_installed(self, dir: &Path) -> Result<bool> {
        let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
        rustc
            .args(["--print", "target-libdir", "--target", self.triple()])
            .current_dir(dir);
        let output = tool::run(&mut rustc, INSTALL_ADVICE)?;
        ensure!(
            output.status.success(),
            "rustc does not work here, for the reason above; {INSTALL_ADVICE}"
        );
        let library_dir = PathBuf::from(String::from_utf8_lossy(&output.stdout).trim());
        Ok(library_dir
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_some()))
    }
}

/// Returns the requested target or else the best one, after checking that it is installed.
fn choose_target(dir: &Path, requested: Option<Target>) -> Result<Target> {
    let candidates = match requested {
        Some(target) => vec![target],
        None => vec![Target::Wasip2, Target::Unknown],
    };
    for target in candidates {
        if target.is_installed(dir)? {
            return Ok(target);
        }
    }
    let triple = requested.unwrap_or(Target::Unknown).triple();
    bail!(
        "this Rust toolchain has no {} target; run 'rustup target add {triple}', \
         or without rustup, install your package manager's Rust standard library for {triple}",
        requested.map_or("Wasm", Target::triple)
    )
}

/// The part of cargo's `compiler-artifact` message that says where the result is.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

/// Builds the project, and returns the component's bytes.
pub fn build(dir: &Path, requested: Option<Target>) -> Result<Vec<u8>> {
    let target = choose_target(dir, requested)?;
    let mut cargo = Command::new("cargo");
    cargo
        .args(["build", "--release", "--lib", "--target", target.triple()])
        .args(["--message-format", "json-render-diagnostics"])
        .current_dir(dir);
    let output = tool::run(&mut cargo, INSTALL_ADVICE)?;
    ensure!(
        output.status.success(),
        "cargo could not build the plugin; mend the errors above"
    );

    let manifest = dir.join("Cargo.toml").canonicalize()?;
    let path = find_wasm_file(&output.stdout, &manifest).with_context(|| {
        format!(
            "{} makes no .wasm file; give it a [lib] with crate-type = [\"cdylib\"]",
            manifest.display()
        )
    })?;
    let wasm = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    // The linker of wasm32-wasip2 has made a component already.
    if wasm.starts_with(CORE_MODULE) {
        module_to_component(&wasm)
    } else {
        Ok(wasm)
    }
}

/// Finds the `.wasm` file of the package with this manifest, in cargo's JSON messages.
fn find_wasm_file(messages: &[u8], manifest: &Path) -> Option<PathBuf> {
    let is_ours = |artifact: &Artifact| {
        artifact
            .manifest_path
            .canonicalize()
            .is_ok_and(|path| path == manifest)
    };
    messages
        .split(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .filter(is_ours)
        .flat_map(|artifact| artifact.filenames)
        .find(|file| {
            file.extension()
                .is_some_and(|extension| extension == "wasm")
        })
}

fn module_to_component(module: &[u8]) -> Result<Vec<u8>> {
    let mentions = |text: &str| memmem::find(module, text.as_bytes()).is_some();
    ensure!(
        mentions("crawlhost:plugin/lifecycle"),
        "the crate exports no plugin; end src/lib.rs with a line like 'crawlhost_sdk::plugin!(MyType: Handler);'"
    );
    let component = ComponentEncoder::default()
        .module(module)
        .and_then(|encoder| encoder.validate(true).encode());
    match component {
        Err(_) if mentions("__wbindgen") => bail!(
            "a dependency uses wasm-bindgen, whose imports need JavaScript, and a plugin has none. \
             Run 'rustup target add wasm32-wasip2' and build for that target, where crates use WASI instead. \
             Or find the dependency with 'cargo tree --target wasm32-unknown-unknown -i wasm-bindgen', \
             and turn off its feature, such as chrono's wasmbind or getrandom's wasm_js"
        ),
        other => other.context(
            "cannot make a component of the module, which may import only crawlhost's interface",
        ),
    }
}

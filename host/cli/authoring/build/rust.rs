//! Builds a Rust project with cargo, for whichever Wasm target is installed.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use memchr::memmem;
use serde::Deserialize;
use wit_component::ComponentEncoder;

use super::run;

const GET_RUST: &str =
    "install Rust from https://rustup.rs, then run 'rustup target add wasm32-unknown-unknown'";
const CORE_MODULE: &[u8] = b"\0asm\x01\0\0\0";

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

    /// Asked in the project's folder, which may pin a toolchain of its own.
    fn is_installed(self, folder: &Path) -> Result<bool> {
        let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
        rustc
            .args(["--print", "target-libdir", "--target", self.triple()])
            .current_dir(folder);
        let answer = run(rustc.stderr(Stdio::inherit()), GET_RUST)?;
        ensure!(
            answer.status.success(),
            "rustc does not work here, for the reason above; {GET_RUST}"
        );
        let libraries = PathBuf::from(String::from_utf8_lossy(&answer.stdout).trim());
        Ok(libraries
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_some()))
    }
}

fn choose_target(folder: &Path, wanted: Option<Target>) -> Result<Target> {
    let choices = wanted.map_or(vec![Target::Wasip2, Target::Unknown], |target| vec![target]);
    for target in &choices {
        if target.is_installed(folder)? {
            return Ok(*target);
        }
    }
    let triple = wanted.unwrap_or(Target::Unknown).triple();
    bail!(
        "this Rust toolchain has no {} target; run 'rustup target add {triple}', \
         or without rustup, install your package manager's Rust standard library for {triple}",
        wanted.map_or("Wasm", Target::triple)
    )
}

/// The part of cargo's `compiler-artifact` message that says where the result is.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

pub fn build(folder: &Path, wanted: Option<Target>) -> Result<Vec<u8>> {
    let target = choose_target(folder, wanted)?;
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--lib", "--target", target.triple()]);
    cargo
        .args(["--message-format", "json-render-diagnostics"])
        .current_dir(folder)
        .stderr(Stdio::inherit());
    let built = run(&mut cargo, GET_RUST)?;
    ensure!(
        built.status.success(),
        "cargo could not build the plugin; mend the errors above"
    );

    let manifest = folder.join("Cargo.toml").canonicalize()?;
    let path = (built.stdout.split(|byte| *byte == b'\n'))
        .filter_map(|line| serde_json::from_slice::<Artifact>(line).ok())
        .filter(|artifact| {
            artifact
                .manifest_path
                .canonicalize()
                .is_ok_and(|path| path == manifest)
        })
        .flat_map(|artifact| artifact.filenames)
        .find(|file| {
            file.extension()
                .is_some_and(|extension| extension == "wasm")
        });
    let path = path.with_context(|| {
        format!(
            "{} makes no .wasm file; give it a [lib] with crate-type = [\"cdylib\"]",
            manifest.display()
        )
    })?;
    let wasm = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    // The linker of wasm32-wasip2 has made a component already.
    if wasm.starts_with(CORE_MODULE) {
        wrap(&wasm)
    } else {
        Ok(wasm)
    }
}

fn wrap(module: &[u8]) -> Result<Vec<u8>> {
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

//! What every release owes to the ones before it, and to its own manual.
//!
//! `pins/VERSION/` has what that version wrote or ran. Those files never change. CONTRIBUTING.md says how to add a set.

#[path = "../support/mod.rs"]
mod support;

mod flags;
mod names;
mod plugins;
mod stored;

use std::path::{Path, PathBuf};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

fn pins_folder() -> PathBuf {
    Path::new(CHECKOUT).join("tests/release/pins")
}

/// This file from every version that has it.
fn pins(name: &str) -> Vec<PathBuf> {
    let all = pins_folder()
        .read_dir()
        .unwrap()
        .map(|version| version.unwrap().path().join(name));
    let all: Vec<_> = all.filter(|path| path.exists()).collect();
    assert!(!all.is_empty(), "no version has {name}");
    all
}

/// The same, after having `write` make this version's if `PIN` is set and there is none yet.
fn pins_after(name: &str, write: impl FnOnce(&Path)) -> Vec<PathBuf> {
    let own = pins_folder().join(env!("CARGO_PKG_VERSION")).join(name);
    if std::env::var_os("PIN").is_some() && !own.exists() {
        std::fs::create_dir_all(own.parent().unwrap()).unwrap();
        write(&own);
    }
    pins(name)
}

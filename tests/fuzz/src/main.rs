//! One libFuzzer binary for all targets. `FUZZ_TARGET` picks one.

#![no_main]
// The host's modules come in whole, and their files are checked in the main workspace.
#![allow(dead_code, unused_imports)]

mod allocator;
#[path = "../../../host/archive/mod.rs"]
mod archive;
#[path = "../../../host/clock.rs"]
mod clock;
#[path = "../../../host/disk.rs"]
mod disk;
#[path = "../../../host/input/mod.rs"]
mod input;
#[path = "../../../host/link/mod.rs"]
mod link;
#[path = "../../../host/memory.rs"]
mod memory;
#[path = "../../../host/robots/mod.rs"]
mod robots;
#[path = "../../../host/sync.rs"]
mod sync;
#[warn(dead_code, unused_imports)]
mod targets;
#[path = "../../../host/terminal.rs"]
mod terminal;
#[path = "../../../host/web/mod.rs"]
mod web;

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    targets::named(&name).expect("FUZZ_TARGET names a target; use tests/fuzz/run")
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| TARGET(data));

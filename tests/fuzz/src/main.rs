//! One libFuzzer binary for all targets. `FUZZ_TARGET` picks one.

#![no_main]

mod allocator;
mod private;
mod targets;

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    targets::named(&name).expect("FUZZ_TARGET names a target; use tests/fuzz/run")
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| TARGET(data));

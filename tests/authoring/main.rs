//! The plugin author's loop, with the real binary outside the checkout.
//!
//! The ignored tests need a Rust toolchain with a Wasm target, which `WASM_TOOLCHAIN` may give as its
//! `bin` folder, Node.js, and the programs in `.ci/requirements.txt`.

#[path = "../support/mod.rs"]
mod support;

mod builds;
mod examples;
mod readme;
mod scaffolds;
mod scrapers;
mod scrapy;
mod shop;
mod trials;
mod tutorial;
mod typescript;
mod workshop;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

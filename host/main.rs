//! crawlhost: a polite, resumable web crawler whose policy is WebAssembly plugins.
//!
//! `docs/architecture.md` has the map of these modules and the invariants between them.

mod admit;
mod archive;
mod authoring;
mod cli;
mod clock;
mod cluster;
mod control;
mod core;
mod depot;
mod disk;
mod driver;
mod export;
mod fetch;
mod folder;
mod frontier;
mod input;
mod link;
mod listen;
mod logging;
mod memory;
mod plugin;
mod process;
mod render;
mod retention;
mod robots;
mod schedule;
mod settings;
mod state;
mod sync;
mod terminal;
mod web;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::run()
}

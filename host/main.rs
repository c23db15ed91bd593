//! crawlhost: a polite, resumable web crawler whose policy is WebAssembly plugins.
//!
//! `docs/architecture.md` has the map of these modules and the invariants between them.

mod cli;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::run()
}

//! Runs the real binary against scripted sites on loopback.

#![allow(
    dead_code,
    unused_imports,
    reason = "each test program uses a part of this"
)]

mod browser;
mod client;
mod dns;
mod run;
pub mod servers;
mod site;

use std::time::{Duration, Instant, SystemTime};

pub use browser::Browser;
pub use client::{read_response, request};
pub use dns::{Dns, DnsAnswer};
pub use run::{Crawl, Outcome, Running};
pub use site::{Hit, Site, UNPROMPTED, html, page, prose, redirect, reply};

/// The deadline is only there to end a test that has failed.
#[track_caller]
pub fn wait_for(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !condition() {
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// As `--since` and `--older-than` take it.
pub fn now() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}

/// `/PREFIX/0`, `/PREFIX/1` and so on.
pub fn paths(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|n| format!("/{prefix}/{n}")).collect()
}

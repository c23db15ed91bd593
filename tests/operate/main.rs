//! Looking into a crawl and steering it, while it runs and while it does not.

#[path = "../support/mod.rs"]
mod support;

mod config;
mod ctl;
mod dashboard;
mod get;
mod listen;
mod status;
mod why;

use serde_json::Value;
use support::{Crawl, Running, wait_for};

const NONE: &[&str] = &[];
/// A delay that keeps a crawl running, after one request to each host.
const STANDSTILL: [&str; 2] = ["--delay", "1h"];

#[track_caller]
fn json(crawl: &Crawl, args: &[&str]) -> Value {
    serde_json::from_str(
        &crawl
            .command(&[args, &["--json"]].concat())
            .expect(0)
            .stdout,
    )
    .unwrap()
}

#[track_caller]
fn ctl(crawl: &Crawl, args: &[&str]) -> String {
    crawl.command(&[&["ctl"], args].concat()).expect(0).stdout
}

/// Returns once it answers, so that no command opens the folder in its place.
#[track_caller]
fn start(crawl: &Crawl, args: &[&str]) -> Running {
    let running = crawl.start(&[args, &["--listen", "0"]].concat());
    wait_for("the crawl to listen", || {
        running.stderr().contains("The dashboard is at")
    });
    running
}

fn address(running: &Running) -> String {
    running
        .stderr()
        .split("is at http://")
        .nth(1)
        .unwrap()
        .split('/')
        .next()
        .unwrap()
        .into()
}

#[track_caller]
fn await_status(crawl: &Crawl, what: &str, condition: impl Fn(&Value) -> bool) -> Value {
    let mut status = Value::Null;
    wait_for(what, || {
        status = json(crawl, &["status"]);
        condition(&status)
    });
    status
}

/// `start` is a method and a path. Returns the status and the body.
fn http(address: &str, host: &str, start: &str, body: &str) -> (u16, String) {
    let (status, body) = support::request(address, start, &[&format!("Host: {host}")], body);
    (status, String::from_utf8(body).unwrap())
}

//! What WASI gives a plugin. The only address that is tried is that of the test's own listener.

use std::io::ErrorKind;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::guest::Guest;
use crate::guest::Role::Analyser;
use crate::support::{Crawl, Site};

/// Crawls with the analyser, which must not fail, and returns the fields that it sets.
fn fields_of(guest: Guest) -> Value {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a"]);
    crawl.write("own.wasm", guest.build());
    // What the crawler may reach must not matter to its plugins.
    let outcome = crawl.run(&[
        &site.url("/"),
        "--allow-private",
        "--disable",
        "spam,language",
        "--plugins",
        "own.wasm",
    ]);
    assert!(!outcome.stderr.contains("plugin"), "{}", outcome.stderr);
    site.assert_crawled(&["/a"]);
    crawl.rows()[&site.url("/")]["fields"].clone()
}

#[test]
fn there_are_no_files_and_no_environment() {
    let any = |name: &str| {
        format!("(call ${name} (i32.const 32)) (call $flag `{name}` (i32.load (i32.const 36)))")
    };
    let cwd = "(call $cwd (i32.const 32)) (call $flag `cwd` (i32.load8_u (i32.const 32)))";
    let guest = Guest::new(
        "snoop",
        Analyser,
        &(["folders", "variables", "arguments"].map(any).concat() + cwd),
    )
    .import(
        "wasi:filesystem/preopens@0.2.0",
        "get-directories",
        "$folders (param i32)",
    )
    .import(
        "wasi:cli/environment@0.2.0",
        "get-environment",
        "$variables (param i32)",
    )
    .import(
        "wasi:cli/environment@0.2.0",
        "get-arguments",
        "$arguments (param i32)",
    )
    .import(
        "wasi:cli/environment@0.2.0",
        "initial-cwd",
        "$cwd (param i32)",
    );
    assert_eq!(
        fields_of(guest),
        json!({ "folders": false, "variables": false, "arguments": false, "cwd": false })
    );
}

#[test]
fn there_is_no_network() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    // The IPv4 case of the address, padded to the length of the IPv6 one.
    let address = [
        0,
        listener.local_addr().unwrap().port(),
        127,
        0,
        0,
        1,
        0,
        0,
        0,
        0,
        0,
        0,
    ];
    let address = address.map(|n| format!("(i32.const {n})")).concat();
    let each = format!(
        "(call $socket (i32.const 0) (i32.const 32))
         (if (i32.load8_u (i32.const 32))
           (then (local.set $n (i32.load8_u (i32.const 36))))
           (else (call $connect (i32.load (i32.const 36)) (call $network) {address} (i32.const 64))
                 (local.set $n (i32.load8_u (i32.const 65)))))
         (call $flag `access-denied` (i32.eq (local.get $n) (i32.const 1)))"
    );
    let connect = format!("$connect (param{})", " i32".repeat(15));
    let guest = Guest::new("caller", Analyser, &each)
        .import(
            "wasi:sockets/tcp-create-socket@0.2.0",
            "create-tcp-socket",
            "$socket (param i32 i32)",
        )
        .import(
            "wasi:sockets/instance-network@0.2.0",
            "instance-network",
            "$network (result i32)",
        )
        .import(
            "wasi:sockets/tcp@0.2.0",
            "[method]tcp-socket.start-connect",
            &connect,
        );
    assert_eq!(fields_of(guest), json!({ "access-denied": true }));
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_sleep_of_a_day_ends_at_once() {
    let clock = "wasi:clocks/monotonic-clock@0.2.0";
    let day = "(i64.const 86_400_000_000_000)";
    let each = format!(
        "(call $block (call $after {day})) (call $block (call $at (i64.add (call $now) {day})))
         (call $field `woke` `true`)"
    );
    let guest = Guest::new("sleeper", Analyser, &each)
        .import(clock, "now", "$now (result i64)")
        .import(
            clock,
            "subscribe-duration",
            "$after (param i64) (result i32)",
        )
        .import(clock, "subscribe-instant", "$at (param i64) (result i32)")
        .import(
            "wasi:io/poll@0.2.0",
            "[method]pollable.block",
            "$block (param i32)",
        );
    assert_eq!(fields_of(guest), json!({ "woke": true }));
}

//! Plugins that give too much.

use crate::guest::Role::Analyser;
use crate::guest::{Guest, on};
use crate::stage::{FILE, Stage};
use crate::support::{Crawl, Site, page};

/// Code that runs this many times.
fn repeat(times: u32, code: &str) -> String {
    let count = "(local.tee $n (i32.add (local.get $n) (i32.const 1)))";
    format!(
        "(local.set $n (i32.const 0)) (loop $again {code} (br_if $again (i32.lt_u {count} (i32.const {times}))))"
    )
}

/// The analyser floods the second page. The third waits, so that the crawler's memory can be read.
#[track_caller]
fn stays_within_memory(code: &str, words: &str, its_links: &[&str]) {
    let stage = Stage::new(&["/last"]);
    stage
        .site
        .put("/", page(&["/flood"]))
        .put("/flood", page(&["/last"]));
    stage.install(
        FILE,
        &Guest::new("gusher", Analyser, &on("/flood", code)).build(),
    );
    let running = stage.start(&["--plugin-timeout", "120"]);
    let peak = running.peak_memory();
    stage
        .finish(running)
        .says(&[&format!("plugin gusher: {words}")]);
    stage
        .site
        .assert_crawled(&[&["/flood", "/last"], its_links].concat());
    assert!(peak < 500 << 20, "it took {peak} bytes");
}

#[test]
fn millions_of_links() {
    // Over 2 GB, if they were kept.
    let path = format!("/{}", "x".repeat(1000));
    let code = repeat(200, &format!("(call $links `{path}` (i32.const 10_000))"));
    stays_within_memory(&code, "gave more than 100,000 links or 32 MiB", &[&path]);
}

#[test]
fn millions_of_links_in_one_call() {
    let code = format!(
        "(call $links `/{}` (i32.const 2_000_000))",
        "x".repeat(1000)
    );
    stays_within_memory(&code, "passed over 64 MiB to the host at once", &[]);
}

#[test]
fn a_gigabyte_of_fields() {
    let name = "(i32.store8 (i32.const 64) (i32.and (local.get $n) (i32.const 127)))
                (i32.store8 (i32.const 65) (i32.and (i32.shr_u (local.get $n) (i32.const 7)) (i32.const 127)))
                (i32.store8 (i32.const 66) (i32.shr_u (local.get $n) (i32.const 14)))";
    let set = format!(
        "{name} (call $field (i32.const 64) (i32.const 3) `\"{}\"`)",
        "x".repeat(20_000)
    );
    stays_within_memory(&repeat(50_000, &set), "set over 1 MiB of fields", &[]);
}

#[test]
fn a_flood_of_messages_is_cut_and_hides_no_fault() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a", "/b"]);
    let log = repeat(
        20_000,
        &format!("(call $log (i32.const 1) `\x1b[2J{}`)", "x".repeat(5000)),
    );
    crawl.write(
        "plugins/a.wasm",
        Guest::new("logger", Analyser, &(log + &on("/b", "(unreachable)"))).build(),
    );
    let print = repeat(
        5000,
        "(call $write (i32.load (i32.const 64)) `printed\n` (i32.const 32))",
    );
    let printer = Guest::new(
        "printer",
        Analyser,
        &format!("(i32.store (i32.const 64) (call $stdout)) {print}"),
    )
    .import(
        "wasi:cli/stdout@0.2.0",
        "get-stdout",
        "$stdout (result i32)",
    )
    .import(
        "wasi:io/streams@0.2.0",
        "[method]output-stream.blocking-write-and-flush",
        "$write (param i32 i32 i32 i32)",
    );
    crawl.write("plugins/b.wasm", printer.build());
    let outcome = crawl.run(&[&site.url("/"), "--plugins", "plugins"]).says(&[
        "plugin logger: too many messages",
        "plugin logger: trapped",
        "plugin printer: printed",
        "plugin printer: too many messages",
    ]);
    site.assert_crawled(&["/a", "/b"]);
    assert!(
        outcome.stderr.len() < 200_000
            && !outcome.stderr.contains('\x1b')
            && outcome.stdout.is_empty()
    );
}

#[test]
fn saving_stops_at_the_quota() {
    let crawl = Crawl::new();
    let site = Site::linking_to(crate::NONE);
    let save = |key: &str| {
        format!(
            "(call $save `{key}` (call $allocate (i32.const 600_000)) (i32.const 600_000) (i32.const 32))
             (call $flag `{key}-refused` (i32.load8_u (i32.const 32)))"
        )
    };
    crawl.write(
        "own.wasm",
        Guest::new("hoarder", Analyser, &(save("first") + &save("second"))).build(),
    );
    crawl.run(&[
        &site.url("/"),
        "--disable",
        "spam,language",
        "--plugins",
        "own.wasm",
    ]);
    let expected = serde_json::json!({ "first-refused": false, "second-refused": true });
    assert_eq!(crawl.rows()[&site.url("/")]["fields"], expected);
}

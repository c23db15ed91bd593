//! Files that a crawl will not start with, and versions that it will.

use crate::guest::Guest;
use crate::guest::Role::{Analyser, Prioritizer};
use crate::support::{Crawl, Site};

fn guest() -> Guest {
    Guest::new("own", Analyser, "(call $field `ran` `true`)")
}

#[track_caller]
fn refused(bytes: &[u8], phrases: &[&str]) {
    let crawl = Crawl::new();
    let site = Site::new();
    crawl.write("own.wasm", bytes);
    let running = crawl.start(&[
        &site.url("/"),
        "--plugin-timeout",
        "0.2",
        "--plugins",
        "own.wasm",
    ]);
    let outcome = running.finish().expect(2).says(&["own.wasm"]).says(phrases);
    assert_eq!(outcome.stderr.lines().count(), 1, "{}", outcome.stderr);
    assert!(site.hits().is_empty() && !crawl.path("crawl").exists());
}

#[test]
fn another_major_version() {
    for version in ["2.0.0", "0.9.0", "10.1.0"] {
        let words = format!(
            "built for version {version} of the plugin interface, and this crawlhost has version 1"
        );
        refused(&guest().built_for(version).build(), &[&words]);
    }
}

#[test]
fn an_unknown_import() {
    let bytes = guest()
        .import("example:kitchen/kettle@1.0.0", "boil", "$boil")
        .build();
    refused(
        &bytes,
        &[
            "needs the import example:kitchen/kettle@1.0.0",
            "which this crawlhost lacks",
        ],
    );
}

#[test]
fn a_newer_minor_version_only_if_it_uses_what_is_new() {
    let newer = guest()
        .built_for("1.2.0")
        .with_wit("status: func", "age: func() -> u32; status: func");
    let needy = newer.clone().import(
        "crawlhost:plugin/types@1.2.0",
        "[method]page.age",
        "(param i32) (result i32)",
    );
    refused(&needy.build(), &["page.age", "built for a newer crawlhost"]);

    let crawl = Crawl::new();
    let site = Site::linking_to(crate::NONE);
    crawl.write("own.wasm", newer.build());
    crawl.run(&[&site.url("/"), "--plugins", "own.wasm"]);
    assert_eq!(crawl.rows()[&site.url("/")]["fields"]["ran"], true);
}

#[test]
fn an_export_of_the_wrong_type() {
    let bytes = Guest::new("own", Prioritizer, "")
        .with_wit("list<option<f32>>", "list<option<u32>>")
        .build();
    refused(
        &bytes,
        &["its export 'prioritizer' does not match the plugin interface"],
    );
}

#[test]
fn what_is_no_plugin() {
    let whole = guest().build();
    refused(b"", &["it is empty"]);
    refused(b"<html>Not found</html>", &["not a WebAssembly component"]);
    refused(&whole[..whole.len() / 2], &["not a whole, valid component"]);
    refused(&guest().core_module(), &["a core module, not a component"]);
    refused(
        &wat::parse_str("(component)").unwrap(),
        &["not a crawlhost plugin"],
    );
}

#[test]
fn a_name_that_is_a_path() {
    refused(
        &Guest::new("../own", Analyser, "").build(),
        &["its name is '../own'"],
    );
}

#[test]
fn an_init_that_fails_traps_or_hangs() {
    refused(
        &guest().init("(call $fail `no model`)").build(),
        &["init failed: no model"],
    );
    refused(
        &guest().init("(unreachable)").build(),
        &["init failed: trapped"],
    );
    refused(
        &guest().init("(loop $again (br $again))").build(),
        &["init failed: ran for over 0.2 s"],
    );
}

//! Plugins that break down in the middle of a call.

use crate::guest::Role::{Analyser, Filter, Handler, Prioritizer};
use crate::guest::{Guest, Role, on};
use crate::support::{Crawl, Site, page};

const PAGES: [&str; 4] = ["/good", "/bad", "/behind-good", "/behind-the-other"];
const LIMITS: [&str; 4] = ["--plugin-timeout", "0.2", "--plugin-memory", "32MB"];

fn site() -> Site {
    let site = Site::linking_to(&PAGES[..2]);
    site.put("/good", page(&["/behind-good"]))
        .put("/bad", page(&["/behind-the-other"]));
    site
}

/// Crawls with a plugin in each of these roles that runs `code` on `/bad`, and must be reported with `words`.
#[track_caller]
fn survives(roles: &[Role], code: &str, equip: fn(Guest) -> Guest, words: &str) {
    let name = |role: Role| format!("{role:?}").to_lowercase() + "-x";
    let guest = |role| {
        // The handler is preferred to `html`, so on the other pages it must give the links itself.
        let links =
            on("/good", "(call $link `/behind-good`)") + "(call $link `/good`) (call $link `/bad`)";
        let each = on("/bad", code) + if role == Handler { &links } else { "" };
        equip(Guest::new(&name(role), role, &each)).build()
    };
    let others: Vec<_> = roles
        .iter()
        .copied()
        .filter(|role| *role != Filter)
        .collect();
    let crawl = Crawl::new();
    let site = site();
    for role in &others {
        crawl.write(&format!("plugins/{}.wasm", name(*role)), guest(*role));
    }
    let mut outcome = crawl.run(&[&LIMITS[..], &[&site.url("/"), "--plugins", "plugins"]].concat());
    for role in &others {
        outcome = outcome.says(&[&format!("plugin {}: {words}", name(*role))]);
    }
    site.assert_crawled(&PAGES);
    let rows = crawl.rows();
    assert_eq!(rows.len(), 1 + PAGES.len());
    assert!(rows[&site.url("/good")]["error"].is_null());
    if roles.contains(&Handler) {
        let row = &rows[&site.url("/bad")];
        assert!(
            row["error"]
                .as_str()
                .unwrap()
                .starts_with(&format!("plugin handler-x: {words}")),
            "{row}"
        );
        assert_eq!(row["handler"]["name"], "html");
    }
    if roles.contains(&Filter) {
        holds_until_mended(&guest(Filter), words);
    }
}

#[track_caller]
fn holds_until_mended(filter: &[u8], words: &str) {
    let crawl = Crawl::new();
    let site = site();
    crawl.write("own.wasm", filter);
    let outcome = crawl.run(&[&LIMITS[..], &[&site.url("/"), "--plugins", "own.wasm"]].concat());
    outcome.says(&[
        &format!("plugin filter-x: {words}"),
        "1  held until the filter filter-x answers",
    ]);
    site.assert_crawled(&["/good", "/behind-good"]);
    crawl.write("own.wasm", Guest::new("filter-x", Filter, "").build());
    crawl.run(&[]);
    site.assert_crawled(&PAGES);
}

#[test]
fn an_endless_loop() {
    survives(
        &Role::ALL,
        "(loop $again (br $again))",
        |guest| guest,
        "ran for over 0.2 s",
    );
}

#[test]
fn endless_sleep() {
    let equip = |guest: Guest| {
        guest
            .import(
                "wasi:clocks/monotonic-clock@0.2.0",
                "subscribe-duration",
                "$timer (param i64) (result i32)",
            )
            .import(
                "wasi:io/poll@0.2.0",
                "[method]pollable.block",
                "$block (param i32)",
            )
    };
    let code = "(local.set $n (call $timer (i64.const 86_400_000_000_000)))
                (loop $again (call $block (local.get $n)) (br $again))";
    survives(&Role::ALL, code, equip, "ran for over 0.2 s");
}

#[test]
fn endless_growth() {
    let code = "(loop $again (br_if $again (i32.ge_s (memory.grow (i32.const 16)) (i32.const 0)))) (unreachable)";
    survives(
        &Role::ALL,
        code,
        |guest| guest,
        "needed over 32.0 MB of memory",
    );
}

#[test]
fn endless_recursion() {
    survives(
        &Role::ALL,
        "(call $each)",
        |guest| guest,
        "overflowed its stack",
    );
}

#[test]
fn a_trap() {
    survives(
        &Role::ALL,
        "(unreachable)",
        |guest| guest,
        "trapped (a panic",
    );
}

#[test]
fn an_exit() {
    let equip = |guest: Guest| guest.import("wasi:cli/exit@0.2.0", "exit", "$exit (param i32)");
    survives(
        &[Handler, Prioritizer],
        "(call $exit (i32.const 1))",
        equip,
        "trapped",
    );
}

#[test]
fn a_pointer_beyond_memory() {
    let code = "(call $log (i32.const 1) (i32.const 0x7000_0000) (i32.const 8))";
    survives(&[Handler, Analyser], code, |guest| guest, "trapped");
}

#[test]
fn too_few_answers() {
    survives(
        &[Filter, Prioritizer],
        "(global.set $answers (i32.const 0))",
        |guest| guest,
        "gave 0 answers for",
    );
}

#[test]
fn too_many_answers() {
    let code = "(global.set $answers (i32.add (global.get $answers) (i32.const 1)))";
    survives(
        &[Filter, Prioritizer],
        code,
        |guest| guest,
        "gave 2 answers for 1 URL",
    );
}

#[test]
fn an_error_for_a_batch() {
    survives(
        &[Filter, Prioritizer],
        "(call $fail `no idea`)",
        |guest| guest,
        "failed (no idea)",
    );
}

#[test]
fn nan_as_a_priority() {
    survives(
        &[Prioritizer],
        "(call $score (f32.const nan))",
        |guest| guest,
        "gave NaN as a priority",
    );
}

#[test]
fn nan_as_a_quality() {
    let code = "(call $set-quality (global.get $out) (f32.const nan))";
    survives(&[Analyser], code, |guest| guest, "set the quality to NaN");
}

#[test]
fn invalid_json_costs_only_its_own_field() {
    let crawl = Crawl::new();
    let site = site();
    let each = format!(
        "(call $field `torn` `[1,`) (call $field `deep` `{}`)",
        "[".repeat(10_000)
    );
    crawl.write(
        "own.wasm",
        Guest::new("sloppy", Analyser, &(each + "(call $field `whole` `[1]`)")).build(),
    );
    let words = "plugin sloppy: set the field 'torn' to invalid JSON";
    crawl
        .run(&[
            &site.url("/"),
            "--disable",
            "spam,language",
            "--plugins",
            "own.wasm",
        ])
        .says(&[words]);
    site.assert_crawled(&PAGES);
    let row = &crawl.rows()[&site.url("/")];
    assert_eq!(row["fields"], serde_json::json!({ "whole": [1] }));
    assert!(row["error"].as_str().unwrap().starts_with(words), "{row}");
}

#[test]
fn what_an_analyser_gave_before_it_trapped_is_dropped() {
    let crawl = Crawl::new();
    let site = site();
    let each = "(call $field `half` `1`) (call $link `/half`) (unreachable)";
    crawl.write("own.wasm", Guest::new("hasty", Analyser, each).build());
    crawl
        .run(&[&site.url("/"), "--plugins", "own.wasm"])
        .says(&["plugin hasty: trapped"]);
    site.assert_crawled(&PAGES);
    assert!(
        crawl
            .rows()
            .values()
            .all(|row| row["fields"].get("half").is_none())
    );
}

#[test]
fn a_filter_that_hangs_on_some_urls_holds_only_those() {
    let bad = crate::support::paths("bad", 3);
    let crawl = Crawl::new();
    let site = Site::linking_to(&[&bad[..], &["/good".into()]].concat());
    site.put("/good", page(&["/behind-good"]));
    crawl.write(
        "own.wasm",
        Guest::new("fussy", Filter, &on("/bad", "(loop $again (br $again))")).build(),
    );
    let outcome = crawl.run(&[
        &site.url("/"),
        "--plugin-timeout",
        "0.1",
        "--plugins",
        "own.wasm",
    ]);
    outcome.says(&["3  held until the filter fussy answers"]);
    site.assert_crawled(&["/good", "/behind-good"]);
}

#[test]
fn a_page_that_no_handler_could_read_gives_its_links_to_a_mended_one() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/notes"]);
    site.put(
        "/notes",
        crate::support::reply(200, &["Content-Type: text/x-notes"], "text"),
    );
    let handler = |each| {
        Guest::new("notes", Handler, each)
            .handling("text/x-notes")
            .build()
    };
    crawl.write("own.wasm", handler("(unreachable)"));
    crawl
        .run(&[&site.url("/"), "--plugins", "own.wasm"])
        .says(&["1  archived, but a plugin failed on them"]);
    crawl.write("own.wasm", handler("(call $link `/found`)"));
    crawl.run(&[]);
    site.assert_crawled(&["/notes", "/found"]);
}

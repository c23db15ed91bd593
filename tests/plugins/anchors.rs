//! Any handler's headings get an outline, and links on disk lead to them.

use serde_json::{Value, json};

use crate::guest::{Guest, Role};
use crate::support::{Crawl, Site, html, reply};

const TYPES: &str = "crawlhost:plugin/types@1.1.0";

#[test]
fn anchors_are_in_the_outline_and_are_followed_on_disk() {
    // Only the second of the list's two items is filled in. Each takes 12 bytes.
    let code = "
        (call $set-content (global.get $out) `Tides` (i32.const 1) `# Tides\n\n## Neap tides\n\n[Up](#§2)\n\n## Springs`)
        (i32.store (i32.const 76) (i32.const 1))
        (call $put (i32.const 80) `§2`)
        (call $set-anchors (global.get $out) (i32.const 64) (i32.const 2))";
    let handler = Guest::new("notes", Role::Handler, code)
        .handling("text/x-notes")
        .import(
            TYPES,
            "[method]output.set-content",
            "$set-content (param i32 i32 i32 i32 i32 i32)",
        )
        .import(
            TYPES,
            "[method]output.set-anchors",
            "$set-anchors (param i32 i32 i32)",
        );
    let site = Site::new();
    site.put("/", html("<p>See <a href='/notes#%C2%A72'>neaps</a>."))
        .put("/notes", reply(200, &["Content-Type: text/x-notes"], "x"));
    let crawl = Crawl::new();
    crawl.write("notes.wasm", handler.build());
    crawl.run(&[&site.url("/"), "--plugins", "notes.wasm"]);

    let export = ["export", "--markdown", "--include", "/notes"];
    let row: Value = serde_json::from_str(&crawl.command(&export).expect(0).stdout).unwrap();
    assert_eq!(
        row["outline"],
        json!([
            {"level": 1, "text": "Tides", "anchor": null, "offset": 0},
            {"level": 2, "text": "Neap tides", "anchor": "%C2%A72", "offset": 9},
            {"level": 2, "text": "Springs", "anchor": null, "offset": 35},
        ])
    );

    crawl.command(&["export", "--out", "pages/"]).expect(0);
    let files = crawl.files("pages").into_values();
    let files: Vec<_> = files.map(|file| String::from_utf8(file).unwrap()).collect();
    assert!(files[0].contains(".md#neap-tides)."), "{}", files[0]);
    assert!(files[1].contains("[Up](#neap-tides)"), "{}", files[1]);
}

//! A scraper in code: it picks its URLs, and adds records and links to what `html` finds.

use crate::guest::{Guest, Role, on};
use crate::support::{Crawl, Site};

const TYPES: &str = "crawlhost:plugin/types@1.1.0";
const RECORD: &str = r#"(call $record (global.get $out) `tool` `{"name": "Awl", "a": [1]}`)"#;

fn scraper(role: Role, pattern: &str, code: &str) -> Vec<u8> {
    Guest::new("shop", role, code)
        .import(
            TYPES,
            "[method]output.add-record",
            "$record (param i32 i32 i32 i32 i32)",
        )
        .import(
            TYPES,
            "[method]manifest.add-url-pattern",
            "$pick (param i32 i32 i32)",
        )
        .describe(&format!("(call $pick (local.get $manifest) `{pattern}`)"))
        .build()
}

#[test]
fn a_plugin_is_called_only_for_the_urls_that_it_picks() {
    for (role, handler) in [(Role::Analyser, "html"), (Role::Handler, "shop")] {
        let (site, crawl) = (Site::linking_to(&["/shop/1", "/about"]), Crawl::new());
        let code = format!("{RECORD} (call $link `more`)");
        crawl.write("shop.wasm", scraper(role, r"/shop/\d+$", &code));
        crawl.run(&[&site.url("/"), "--plugins", "shop.wasm"]);
        site.assert_crawled(&["/", "/shop/1", "/about", "/shop/more"]);
        let rows = crawl.rows();
        assert_eq!(rows[&site.url("/shop/1")]["handler"]["name"], handler);
        assert_eq!(rows[&site.url("/about")]["handler"]["name"], "html");

        let url = site.url("/shop/1");
        assert_eq!(
            crawl.command(&["export", "--records"]).expect(0).stdout,
            format!("{{\"_type\":\"tool\",\"_url\":\"{url}\",\"name\":\"Awl\",\"a\":[1]}}\n")
        );
        let trial = crawl
            .command(&["plugin", "test", "shop.wasm", &url])
            .expect(0);
        assert!(
            trial
                .stdout
                .contains(r#"record    tool {"name":"Awl","a":[1]}"#)
        );
    }
}

#[test]
fn records_that_are_forged_or_come_before_a_failure_are_left_out_with_a_warning() {
    let site = Site::linking_to(&["/forged", "/failed", "/good"]);
    let forged = r#"(call $record (global.get $out) `tool` `{"_url": "x"}`) (return)"#;
    let code = [
        &on("forged", forged),
        RECORD,
        &on("failed", "(unreachable)"),
    ]
    .concat();
    let crawl = Crawl::new();
    crawl.write("shop.wasm", scraper(Role::Analyser, "d$", &code));
    crawl.run(&[&site.url("/"), "--plugins", "shop.wasm"]);
    let export = crawl.command(&["export", "--records"]).expect(0);
    let export = export.says(&["'_url'", "records may be missing", "on 2 of 4 pages"]);
    assert_eq!(export.stdout.lines().count(), 1);
    assert!(export.stdout.contains(&site.url("/good")));

    crawl.write("bad.wasm", scraper(Role::Analyser, "(shop", ""));
    let refused = crawl.command(&["plugin", "inspect", "bad.wasm"]).expect(2);
    refused.says(&["URL pattern '(shop'"]);
}

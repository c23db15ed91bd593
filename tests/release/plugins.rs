//! Plugins that were built for a release still run. Each pin is a build of one of `examples/rust`.

use serde_json::json;

use crate::support::{Crawl, Site, html, prose, reply};
use crate::{pins, pins_after};

const WIT: &str = include_str!("../../wit/plugin.wit");

#[test]
fn the_wit_has_only_been_added_to() {
    fn items(wit: &str) -> impl Iterator<Item = &str> {
        wit.lines()
            .map(str::trim)
            .filter(|line| !line.starts_with("//") && !line.starts_with("package "))
    }
    for pin in pins_after("plugin.wit", |path| std::fs::write(path, WIT).unwrap()) {
        let released = std::fs::read_to_string(&pin).unwrap();
        let mut current = items(WIT);
        for item in items(&released) {
            assert!(
                current.any(|line| line == item),
                "{}: {item}",
                pin.display()
            )
        }
    }
}

#[test]
fn a_crawl_runs_with_a_released_plugin_in_each_role() {
    for handler in pins("ics.wasm") {
        let crawl = Crawl::new();
        let version = handler.parent().unwrap().to_str().unwrap();
        let site = Site::linking_to(&["/1991/old", "/2039/new", "/a/b/c", "/events.ics"]);
        site.put(
            "/events.ics",
            reply(
                200,
                &["Content-Type: text/calendar"],
                "SUMMARY:Fair\nURL:/fair\n",
            ),
        );
        site.put("/fair", html(prose(1, 250)));
        crawl.run(&[
            "--plugins",
            version,
            "--set",
            "path-depth.max=2",
            "--disable",
            "priority",
            &site.url("/"),
        ]);

        site.assert_crawled(&["/1991/old", "/2039/new", "/events.ics", "/fair"]);
        let rows = crawl.rows();
        let asked = site.asked();
        assert_eq!(
            rows[&site.url("/events.ics")]["fields"]["events"],
            json!(["Fair"])
        );
        assert_eq!(rows[&site.url("/fair")]["fields"]["minutes"], 2);
        assert_eq!(asked[1], "/2039/new", "{asked:?}");
        let trial = crawl.command(&[
            "plugin",
            "test",
            &format!("{version}/back-off.wasm"),
            &site.url("/"),
        ]);
        assert!(trial.stdout.contains("1h"), "{trial:?}");
    }
}

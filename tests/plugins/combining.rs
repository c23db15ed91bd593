//! Several plugins in one role.

use crate::guest::Role::{Analyser, Filter, Handler, Prioritizer};
use crate::guest::{Guest, on};
use crate::support::{Crawl, Site, paths, reply};

fn crawl_with(guests: &[Guest], site: &Site, args: &[&str]) -> Crawl {
    let crawl = Crawl::new();
    let files: Vec<_> = (0..guests.len()).map(|n| format!("{n}.wasm")).collect();
    for (file, guest) in files.iter().zip(guests) {
        drop(crawl.write(file, guest.build()));
    }
    let files: Vec<_> = files.iter().map(String::as_str).collect();
    crawl.run(&[&[site.url("/").as_str()], args, &["--plugins"], &files].concat());
    crawl
}

#[test]
fn the_most_specific_handler_wins_and_then_the_users() {
    let site = Site::linking_to(&["/notes", "/csv", "/json", "/xhtml"]);
    let types = [
        ("/notes", "text/x-notes", "notes"),
        ("/csv", "text/csv", "text"),
        ("/json", "application/json", "any"),
        ("/xhtml", "application/xhtml+xml", "xhtml"),
    ];
    for (path, mime, _) in types {
        site.put(path, reply(200, &[&format!("Content-Type: {mime}")], path));
    }
    let handlers = [
        ("any", "*/*"),
        ("text", "text/*"),
        ("notes", "text/x-notes"),
        ("xhtml", "application/xhtml+xml"),
    ];
    let rows = crawl_with(
        &handlers.map(|(name, mime)| Guest::new(name, Handler, "").handling(mime)),
        &site,
        &[],
    )
    .rows();
    assert_eq!(rows[&site.url("/")]["handler"]["name"], "html");
    for (path, _, handler) in types {
        assert_eq!(rows[&site.url(path)]["handler"]["name"], handler);
    }
}

#[test]
fn all_filters_must_accept_and_all_analysers_run() {
    let site = Site::linking_to(&["/one", "/two", "/three"]);
    let filter = |name: &str| Guest::new(name, Filter, &on(name, "(call $refuse `no`)"));
    let analyser = |name: &str, n: u8| {
        Guest::new(
            name,
            Analyser,
            &format!("(call $field `{name}` `{n}`) (call $field `both` `{n}`)"),
        )
    };
    let crawl = crawl_with(
        &[
            filter("one"),
            filter("two"),
            analyser("first", 1),
            analyser("second", 2),
        ],
        &site,
        &["--disable", "spam,language"],
    );
    site.assert_crawled(&["/three"]);
    assert_eq!(
        crawl.rows()[&site.url("/")]["fields"],
        serde_json::json!({ "first": 1, "second": 2, "both": 1 })
    );
}

#[test]
fn the_priority_is_the_mean_of_the_scores_that_are_given() {
    let site = Site::linking_to(&[paths("split", 10), paths("high", 10)].concat());
    // By the mean 0.5 and 0.7. The sum, the maximum, or 0 for abstaining would put `split` first.
    let one =
        on("split", "(call $score (f32.const 1))") + &on("high", "(call $score (f32.const 0.7))");
    let two = on("split", "(call $score (f32.const 0))");
    let guests = [
        Guest::new("one", Prioritizer, &one),
        Guest::new("two", Prioritizer, &two),
    ];
    crawl_with(&guests, &site, &["--disable", "priority"]);
    let asked = site.asked();
    assert!(
        asked[1..11]
            .iter()
            .filter(|path| path.starts_with("/high"))
            .count()
            >= 9,
        "{asked:?}"
    );
}

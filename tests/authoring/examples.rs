//! Each example is built, and crawled with. The Rust ones' unit tests run with the workspace's.

use std::path::Path;

use serde_json::json;

use crate::CHECKOUT;
use crate::shop::{TOOLS, assert_has_each_tool_once, shop};
use crate::support::{Crawl, Site, html, page, prose, reply, wait_for};
use crate::workshop::{Prints, command, finish, run};

/// A working folder that has the example in `plugin.wasm`.
fn with_example(example: &str) -> Crawl {
    let home = Crawl::new();
    let project = format!("{CHECKOUT}/examples/{example}");
    finish(&mut command(
        &home.path(""),
        Crawl::BINARY,
        &["plugin", "build", &project, "--out", "plugin.wasm"],
    ))
    .expect(0);
    home
}

#[test]
fn every_example_is_listed_and_tested() {
    let readme = include_str!("../../examples/README.md");
    let tests = include_str!("examples.rs");
    for language in ["rust", "python"] {
        for entry in Path::new(CHECKOUT)
            .join("examples")
            .join(language)
            .read_dir()
            .unwrap()
        {
            let example = format!("{language}/{}", entry.unwrap().file_name().display());
            assert!(
                readme.contains(&format!("`{example}`")),
                "examples/README.md lacks {example}"
            );
            assert!(
                tests.contains(&format!("with_example(\"{example}\")")),
                "no test builds {example}"
            );
        }
    }
}

#[test]
#[ignore = "needs a Rust toolchain with a Wasm target"]
fn ics_finds_the_page_that_only_a_calendar_links_to() {
    let home = with_example("rust/ics");
    home.run(&["--demo", "--plugins", "plugin.wasm"]);
    let rows = home.rows();
    let row = |path| {
        rows.iter()
            .find(|(url, _)| url.ends_with(path))
            .unwrap_or_else(|| panic!("no {path}"))
            .1
    };
    assert_eq!(
        row("/events.ics")["fields"],
        json!({"events": ["Summer regatta"]})
    );
    assert_eq!(row("/regatta")["referrer"], row("/events.ics")["url"]);
}

#[test]
#[ignore = "needs a Rust toolchain with a Wasm target"]
fn playlist_reads_a_mislabelled_list() {
    let home = with_example("rust/playlist");
    let site = Site::linking_to(&["/radio/list.m3u"]);
    let list = "#EXTM3U\n#PLAYLIST:Shanties\nhaul-away\n";
    site.put(
        "/radio/list.m3u",
        reply(200, &["Content-Type: application/octet-stream"], list),
    );
    home.run(&["--plugins", "plugin.wasm", &site.url("/")]);
    site.assert_crawled(&["/radio/list.m3u", "/radio/haul-away"]);
    let row = &home.rows()[&site.url("/radio/list.m3u")];
    assert_eq!(
        [&row["title"], &row["mime"]],
        ["Shanties", "audio/x-mpegurl"]
    );
}

#[test]
#[ignore = "needs a Rust toolchain with a Wasm target"]
fn reading_time_adds_its_field() {
    let home = with_example("rust/reading-time");
    let site = Site::new();
    site.put("/", html(prose(1, 250)));
    home.run(&[
        "--plugins",
        "plugin.wasm",
        "--set",
        "reading-time.speed=100",
        &site.url("/"),
    ]);
    assert_eq!(home.rows()[&site.url("/")]["fields"]["minutes"], 3);
}

#[test]
#[ignore = "needs a Rust toolchain with a Wasm target"]
fn path_depth_refuses_deep_paths() {
    let home = with_example("rust/path-depth");
    let site = Site::linking_to(&["/a/b", "/a/b/c"]);
    home.run(&[
        "--plugins",
        "plugin.wasm",
        "--set",
        "path-depth.max=2",
        &site.url("/"),
    ]);
    site.assert_crawled(&["/a/b"]);
    assert!(
        home.journal()
            .iter()
            .any(|line| line.to_string().contains("path too deep"))
    );
}

#[test]
#[ignore = "needs a Rust toolchain with a Wasm target"]
fn newest_first_orders_the_crawl() {
    let home = with_example("rust/newest-first");
    let site = Site::linking_to(&["/1995/a", "/2030/b", "/2010/c"]);
    home.run(&["--plugins", "plugin.wasm", "--no-sitemaps", &site.url("/")]);
    assert_eq!(site.asked(), ["/", "/2030/b", "/2010/c", "/1995/a"]);
}

#[test]
#[ignore = "needs a Rust toolchain with a Wasm target"]
fn back_off_starts_at_an_hour_and_joins_a_crawl() {
    let home = with_example("rust/back-off");
    let site = Site::linking_to(&["/a"]);
    home.command(&["plugin", "test", "plugin.wasm", "https://a.test/"])
        .prints(&["in 1h     https://a.test/"]);
    home.run(&["--plugins", "plugin.wasm", &site.url("/")]);
    site.assert_crawled(&["/a"]);
    // Without it the next visit would be a day away.
    let recrawl = home.start(&["--recrawl"]);
    wait_for("the time of the next visit", || {
        recrawl.stderr().contains("next in ")
    });
    assert!(
        ["next in 1:", "next in 2:00"]
            .iter()
            .any(|soon| recrawl.stderr().contains(soon)),
        "{}",
        recrawl.stderr()
    );
}

#[test]
#[ignore = "needs a Rust toolchain with a Wasm target"]
fn on_topic_passes_a_rating_from_one_role_to_the_other() {
    let home = with_example("rust/on-topic");
    let site = Site::new();
    site.put(
        "/",
        html("Tides at the harbour: <a href=/golf>one</a> <a href=/sea>two</a>"),
    );
    site.put(
        "/golf",
        html("Nine holes by the dunes. <a href=/clubs>More</a>"),
    );
    site.put(
        "/sea",
        html("Spring TIDES run high. <a href=/tables>More</a>"),
    )
    .otherwise(|_| page(&["/"]));
    home.command(&["--plugins", "plugin.wasm", &site.url("/")])
        .expect(2)
        .says(&["setting `word` is needed"]);
    home.run(&[
        "--plugins",
        "plugin.wasm",
        "--set",
        "on-topic.word=tides",
        &site.url("/"),
    ]);
    site.assert_crawled(&["/golf", "/sea", "/tables"]);
}

#[test]
#[ignore = "needs componentize-py"]
fn csv_table_runs_on_real_wasi() {
    let project = Path::new(CHECKOUT).join("examples/python/csv-table");
    run(&project, "python3 -m unittest")
        .expect(0)
        .says(&["Ran 1 test"]);
    let home = with_example("python/csv-table");
    let site = Site::linking_to(&["/broken.csv", "/fees.csv"]);
    home.command(&["plugin", "inspect", "plugin.wasm"])
        .prints(&["wasi:clocks/monotonic-clock@0.2", "wasi:cli/stdout@0.2"]);

    let csv = |body| reply(200, &["Content-Type: text/csv"], body);
    site.put("/fees.csv", csv("length,\"fee, daily\"\n8 m,12\n12 m,20\n"))
        .put("/broken.csv", csv("a,\"b\"c\n"));
    let printed = format!("plugin csv-table: read {} in ", site.url("/fees.csv"));
    home.run(&["--plugins", "plugin.wasm", &site.url("/")])
        .says(&[&printed]);
    let rows = home.rows();
    assert_eq!(
        rows[&site.url("/fees.csv")]["fields"],
        json!({"columns": ["length", "fee, daily"], "rows": 2})
    );
    let error = rows[&site.url("/broken.csv")]["error"].to_string();
    assert!(error.contains("not valid CSV"), "{error}");
}

#[test]
#[ignore = "needs a Rust toolchain with a Wasm target"]
fn catalogue_gives_each_record_once_through_kills_and_a_repair() {
    let home = with_example("rust/catalogue");
    let site = shop(None);
    let args = [
        "--plugins",
        "plugin.wasm",
        "--delay",
        "0.05",
        &site.url("/shop"),
    ];
    for kill in 1..=5 {
        let running = home.start(&args);
        wait_for("more requests", || site.asked().len() >= 12 * kill);
        drop(running);
        if kill == 3 {
            std::fs::remove_dir_all(home.path("crawl/state")).unwrap();
            home.command(&["repair"]).expect(0);
        }
    }
    let records = || home.command(&["export", "--records"]).expect(0).stdout;
    assert!(records().lines().count() < TOOLS as usize);
    home.run(&[]);
    assert_has_each_tool_once(&records());
    home.run(&["--refresh"]);
    assert_has_each_tool_once(&records());

    home.write("tool.html", "<title>Awl</title>");
    let trial = r#"crawlhost plugin test plugin.wasm tool.html --url https://a.test/tools/1 --data {"price":4}"#;
    run(&home.path(""), trial).prints(&[r#"tool {"name":"Awl","price":4}"#]);
}

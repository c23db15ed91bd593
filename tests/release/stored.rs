//! Crawls that a release stored, half done, still open, export and resume.
//!
//! Their site is reached as a proxy, so that its URLs are the same in every run.

use std::collections::BTreeSet;
use std::path::Path;

use rustix::process::Signal;
use serde_json::Value;

use crate::support::servers::Cluster;
use crate::support::{Crawl, Site, UNPROMPTED, now, prose, redirect, reply, wait_for};
use crate::{pins, pins_after};

const ORIGIN: &str = "http://pinned.test";
const PATHS: [&str; 10] = [
    "/",
    "/a",
    "/copy",
    "/events.ics",
    "/moved",
    "/b",
    "/deep",
    "/c",
    "/d",
    "/deeper",
];
/// The same in every folder, since NATS knows a crawl by its store's URL.
const STORE: &str = "file:///proc/self/cwd/store";

/// Each page ends in `last`.
fn answer(url: &str, last: &str) -> Vec<u8> {
    let page = |seed, links: &[&str]| {
        let links: String = links
            .iter()
            .map(|path| format!("<a href={path}>link</a>"))
            .collect();
        let body = format!(
            "<title>Page {seed}</title><p>{}</p>{links}{last}",
            prose(seed, 40)
        );
        reply(200, &["Content-Type: text/html", "ETag: \"1\""], body)
    };
    match url.strip_prefix(ORIGIN).unwrap() {
        "/robots.txt" => reply(200, &[], "User-agent: *\nDisallow: /private"),
        "/" => page(
            0,
            &[
                "/a",
                "/copy",
                "/events.ics",
                "/private",
                "/deep",
                "/moved",
                "/c",
                "/d",
            ],
        ),
        "/a" | "/copy" => page(1, &[]),
        "/events.ics" => reply(200, &["Content-Type: text/calendar"], "SUMMARY:Fair\n"),
        "/moved" => redirect(301, "/b"),
        "/deep" => page(2, &["/deeper"]),
        path => PATHS
            .iter()
            .position(|it| *it == path)
            .map_or(reply(404, &[], ""), |n| page(10 + n as u64, &[])),
    }
}

fn site() -> Site {
    let site = Site::new();
    site.otherwise(|hit| {
        if hit.header("if-none-match").is_empty() {
            answer(&hit.path, "")
        } else {
            reply(304, &[], "")
        }
    });
    site
}

/// Runs crawlhost on the crawl that is being tested, and returns what it prints.
type Run<'a> = &'a dyn Fn(&[&str]) -> String;

/// It ends with URLs fetched, queued and held.
fn begin(crawl: &Crawl, fetch: Run, export: Run) {
    let site = site();
    std::fs::copy(&pins("ics.wasm")[0], crawl.path("ics.wasm")).unwrap();
    let limits = ["--delay", "0", "--max-pages", "6", "--max-depth", "1"];
    fetch(
        &[
            &limits[..],
            &["--plugins", "ics.wasm", "--proxy", &site.url(""), ORIGIN],
        ]
        .concat(),
    );
    crawl.write("rows.jsonl", export(&["export"]));
}

fn pack(crawl: &Crawl, to: &Path, names: &[&str]) {
    let flags = [
        "--numeric-owner",
        "-czf",
        to.to_str().unwrap(),
        "rows.jsonl",
    ];
    crawl
        .spawn("tar", &[&flags, names].concat())
        .finish()
        .expect(0);
}

fn unpack(pin: &Path) -> Crawl {
    let crawl = Crawl::new();
    crawl
        .spawn("tar", &["-xzf", pin.to_str().unwrap()])
        .finish()
        .expect(0);
    crawl
}

/// What a later version's better handler does not change.
fn facts(jsonl: &str) -> BTreeSet<String> {
    let of_row = |row: Value| {
        let columns = [
            "url",
            "status",
            "title",
            "depth",
            "referrer",
            "digest",
            "duplicate_of",
            "changed_at",
        ];
        format!(
            "{:?} {}",
            columns.map(|name| row[name].to_string()),
            row["fields"]["events"]
        )
    };
    jsonl
        .lines()
        .map(|line| of_row(serde_json::from_str(line).unwrap()))
        .collect()
}

fn exports_and_resumes(crawl: &Crawl, fetch: Run, read: Run) {
    let site = site();
    let stored = std::fs::read_to_string(crawl.path("rows.jsonl")).unwrap();
    assert!(stored.lines().count() == 6 && stored.contains("Fair"));
    assert_eq!(facts(&read(&["export"])), facts(&stored));
    assert!(read(&["get", &format!("{ORIGIN}/copy")]).contains("Page 1"));

    let asked = || {
        let is_page = |url: &String| !UNPROMPTED.iter().any(|path| url.ends_with(path));
        let mut urls: Vec<_> = site.asked().into_iter().filter(is_page).collect();
        urls.sort();
        urls
    };
    fetch(&[
        "--proxy",
        &site.url(""),
        "--max-pages",
        "none",
        "--max-depth",
        "2",
    ]);
    let urls = BTreeSet::from(PATHS.map(|path| format!("{ORIGIN}{path}"))).into_iter();
    assert_eq!(
        asked(),
        Vec::from_iter(urls.filter(|url| !stored.contains(&format!("{{\"url\":\"{url}\""))))
    );
    fetch(&["--proxy", &site.url(""), "--refresh"]);
    assert_eq!(
        site.hits()
            .iter()
            .filter(|hit| hit.headers.contains_key("if-none-match"))
            .count(),
        8
    );
    let rows = facts(&read(&["export"]));
    assert!(
        rows.len() == PATHS.len() && rows.is_superset(&facts(&stored)),
        "{rows:#?}"
    );
}

#[test]
fn a_released_folder_opens_exports_and_resumes_with_its_state_or_without() {
    let write = |path: &Path| {
        let crawl = Crawl::new();
        let run = |args: &[&str]| crawl.command(args).expect(0).stdout;
        begin(&crawl, &run, &run);
        pack(&crawl, path, &["crawl"]);
    };
    for pin in pins_after("folder.tar.gz", write) {
        for first in ["status", "repair"] {
            let crawl = unpack(&pin);
            let run = |args: &[&str]| crawl.command(args).expect(0).stdout;
            run(&[first]);
            assert!(run(&["why", &format!("{ORIGIN}/private")]).contains("Disallow: /private"));
            exports_and_resumes(&crawl, &run, &run);
            // The release that stored it would take the converted state for one without hosts.
            let format = std::fs::read_to_string(crawl.path("crawl/format")).unwrap();
            assert_eq!(format, "crawlhost crawl, format 3\n");
        }
    }
}

#[test]
fn a_released_folder_is_refreshed_without_finding_its_pages_changed() {
    for pin in pins("folder.tar.gz") {
        let crawl = unpack(&pin);
        // Each page comes whole and with other bytes, so that it has to be compared with what the release stored.
        let site = Site::new();
        site.otherwise(|hit| {
            let edit = if hit.path.ends_with("/deep") {
                "<p>An edit."
            } else {
                "<!-- built anew -->"
            };
            answer(&hit.path, edit)
        });
        let since = now();
        crawl
            .command(&["--proxy", &site.url(""), "--refresh"])
            .expect(0)
            .says(&["6  revisits, of which 1 found"]);
        let changes = crawl
            .command(&["export", "--since", &since])
            .expect(0)
            .stdout;
        assert!(
            changes.lines().count() == 1 && changes.contains("An edit."),
            "{changes}"
        );
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_released_clusters_store_exports_and_resumes() {
    let with = |crawl: Crawl, act: fn(&Crawl, Run, Run)| {
        let cluster = Cluster {
            store: STORE.into(),
            ..Cluster::with(crawl, "nats://", &[])
        };
        let fetch = |args: &[&str]| cluster.start("node", args).finish().expect(0).stdout;
        act(&cluster.crawl, &fetch, &|args| {
            cluster
                .crawl
                .command(&[args, &["--store", STORE]].concat())
                .expect(0)
                .stdout
        });
        cluster.server.signal(Signal::INT);
        cluster.server.finish();
        cluster.crawl
    };
    for pin in pins_after("cluster.tar.gz", |path| {
        pack(&with(Crawl::new(), begin), path, &["store", "nats"])
    }) {
        with(unpack(&pin), exports_and_resumes);
    }
}

/// Format 1 kept a fingerprint in the partition of its page, where no other node would look.
#[test]
#[ignore = "needs nats-server"]
fn a_released_clusters_pages_are_originals_for_all_nodes_and_it_then_outlives_its_nats() {
    for pin in pins("cluster.tar.gz") {
        let mut cluster = Cluster {
            store: STORE.into(),
            ..Cluster::with(unpack(&pin), "nats://", &[])
        };
        let proxy = Site::new();
        proxy.otherwise(|hit| {
            let path = url::Url::parse(&hit.path).unwrap().path().to_owned();
            answer(&format!("{ORIGIN}{path}"), "")
        });
        let flags = [
            "--proxy",
            &proxy.url(""),
            "--max-pages",
            "none",
            "--max-depth",
            "0",
            "--recrawl",
        ];
        let nodes = ["a", "b", "c"].map(|name| cluster.join(name, &flags));
        cluster.await_nodes(3);
        // An older crawlhost reads this line first, and says to upgrade it.
        let format = std::fs::read_to_string(cluster.crawl.path("store/format")).unwrap();
        assert_eq!(format, "crawlhost store, format 2\ncluster\n");

        // With so many hosts, every node has some.
        let mirrors: Vec<_> = (0..20)
            .map(|n| format!("http://mirror{n}.test/a"))
            .collect();
        cluster.crawl.write("mirrors.txt", mirrors.join("\n"));
        cluster
            .command(&["ctl", "add", "--seeds", "mirrors.txt"])
            .expect(0);
        wait_for("the mirrors", || {
            cluster.json(&["status"])["duplicates"] == 21
        });
        cluster.command(&["ctl", "stop"]).expect(0);
        for node in nodes {
            node.finish().expect(0);
        }
        cluster.restart_nats(|folder| std::fs::remove_dir_all(folder).unwrap());
        let flags = [
            "--proxy",
            &proxy.url(""),
            "--max-pages",
            "none",
            "--max-depth",
            "1",
        ];
        cluster.start("d", &flags).finish().expect(0);
        let export = cluster.command(&["export"]).expect(0).stdout;
        let of_original = format!("\"duplicate_of\":\"{ORIGIN}/a\"");
        assert_eq!(export.matches(&of_original).count(), 21, "{export}");
    }
}

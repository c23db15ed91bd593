//! What a site says of the use of its pages, in `tdmrep.json` and in robots.txt.

use serde_json::Value;

use crate::support::{Crawl, Site, html, now, reply};

const TDMREP: &str = "/.well-known/tdmrep.json";

fn exported(crawl: &Crawl, site: &Site, flags: &[&str]) -> Vec<String> {
    let rows = crawl
        .command(&[&["export"], flags].concat())
        .expect(0)
        .stdout;
    let path = |row: Value| row["url"].as_str().unwrap().replace(&site.url(""), "");
    let mut paths: Vec<_> = rows
        .lines()
        .map(|line| path(serde_json::from_str(line).unwrap()))
        .collect();
    paths.sort();
    paths
}

#[test]
fn a_reservation_in_the_well_known_file_counts_from_the_first_page_on() {
    let site = Site::linking_to(&["/news/a", "/open/b"]);
    let rules = r#"[{"location": "/open/", "tdm-reservation": 0}, {"location": "/", "tdm-reservation": 1}]"#;
    site.put(
        TDMREP,
        reply(200, &["Content-Type: application/json"], rules),
    );
    let crawl = Crawl::new();
    crawl.run(&["--max-pages", "1", &site.url("/")]);
    assert!(exported(&crawl, &site, &["--skip", "tdm"]).is_empty());
    crawl.run(&["--max-pages", "none"]);
    for step in ["status", "repair"] {
        crawl.command(&[step]).expect(0);
        assert_eq!(exported(&crawl, &site, &["--skip", "tdm"]), ["/open/b"]);
    }
    assert_eq!(exported(&crawl, &site, &[]), ["/", "/news/a", "/open/b"]);
}

#[test]
fn a_later_reservation_reaches_pages_that_have_not_changed() {
    let site = Site::linking_to(&["/news/a"]);
    site.put("/news/a", html("<p>The same as ever."));
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    let export = ["export", "--out", "pages/", "--skip", "tdm"];
    crawl.command(&export).expect(0);
    let since = now();
    site.put(
        TDMREP,
        reply(
            200,
            &[],
            r#"[{"location": "/news/*", "tdm-reservation": 1}]"#,
        ),
    );
    crawl.run(&["--refresh"]);
    crawl
        .command(&[&export[..], &["--since", &since]].concat())
        .expect(0)
        .says(&["Removed: 1"]);
}

#[test]
fn a_content_signal_counts_as_the_directive_that_says_the_same() {
    let site = Site::linking_to(&["/drafts/a", "/press/b"]);
    let signals = [
        "search=yes, ai-train=no",
        "/press/ ai-train=yes",
        "/drafts/ search=no",
    ];
    let lines = signals
        .map(|signal| format!("Content-Signal: {signal}\n"))
        .concat();
    site.put(
        "/robots.txt",
        reply(200, &[], format!("User-agent: *\n{lines}Allow: /")),
    );
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    assert_eq!(exported(&crawl, &site, &["--skip", "tdm"]), ["/press/b"]);
    assert_eq!(exported(&crawl, &site, &["--skip", "noai"]), ["/press/b"]);
    assert_eq!(
        exported(&crawl, &site, &["--skip", "noindex"]),
        ["/", "/press/b"]
    );
}

//! Challenge pages, login walls and soft 404s.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use crate::support::{Crawl, Site, html, now, paths, prose, redirect, reply};

fn in_frame(head: &str, body: &str) -> Vec<u8> {
    let menu: String = (0..10)
        .map(|number| format!("<a href=//other.test/{number}>Menu</a>"))
        .collect();
    html(format!("{head}<nav>{menu}</nav><main>{body}</main>"))
}

fn article(number: usize) -> Vec<u8> {
    let text = prose(number as u64, 80);
    in_frame(
        &format!("<title>Page {number}</title>"),
        &format!("<p>{text}"),
    )
}

fn crawled(count: usize) -> (Site, Crawl, Vec<String>) {
    let all = paths("page", count);
    let site = Site::linking_to(&all);
    for (number, path) in all.iter().enumerate() {
        site.put(path, article(number));
    }
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    (site, crawl, all)
}

/// The `change` of each row since then, by its path.
fn changes(site: &Site, crawl: &Crawl, since: &str) -> BTreeMap<String, String> {
    let rows = crawl
        .command(&["export", "--since", since])
        .expect(0)
        .stdout;
    let entry = |line| {
        let row: Value = serde_json::from_str(line).unwrap();
        let path = row["url"].as_str().unwrap().replace(&site.url(""), "");
        (path, row["change"].as_str().unwrap().into())
    };
    rows.lines().map(entry).collect()
}

#[test]
fn a_wall_replaces_no_good_capture_is_counted_and_slows_the_crawl() {
    let form = "<form><input name=user><input type=\"password\"></form>";
    let walls = [
        html("<title>Einen Moment</title><p>Bitte warten<script src=/x.js></script>"),
        html("<title>Wartung</title><p>Bald wieder da"),
        reply(
            403,
            &["Content-Type: text/html", "CF-Mitigated: challenge"],
            "<p>Wait",
        ),
        in_frame("<title>Zugang</title>", form),
        redirect(302, "/login?next=here"),
        reply(401, &[], "Who are you?"),
    ];
    let (site, crawl, all) = crawled(walls.len());
    let since = now();
    for (path, wall) in all.iter().zip(walls) {
        site.put(path, wall);
    }
    let asked_before = site.hits().len();
    crawl.run(&["--refresh", "--delay", "0.1"]).says(&[
        "3  answered with a challenge page",
        "3  answered with a login wall",
    ]);
    let hits = &site.hits()[asked_before..];
    let mut gaps = hits.windows(2).map(|pair| pair[1].start - pair[0].start);
    assert!(gaps.any(|gap| gap >= Duration::from_millis(500)));

    crawl
        .command(&["repair"])
        .expect(0)
        .says(&["3  answered with a login wall"]);
    assert_eq!(changes(&site, &crawl, &since), BTreeMap::new());
    let rows = crawl.rows();
    for (number, path) in all.iter().enumerate() {
        assert_eq!(
            rows[&site.url(path)]["text"],
            prose(number as u64, 80),
            "{path}"
        );
    }
    let answer = crawl.command(&["why", &site.url(&all[3])]).stdout;
    assert!(
        answer.contains("a login wall in its place, so the earlier capture stays"),
        "{answer}"
    );
}

#[test]
fn a_page_that_turns_into_a_soft_404_is_gone_until_it_comes_back() {
    let (site, crawl, all) = crawled(4);
    crawl.command(&["export", "--out", "pages/"]).expect(0);
    let since = now();
    let notice = "<meta name=robots content=noindex><title>Page 1</title>";
    site.put(
        &all[1],
        in_frame(notice, "<h1>Dieses Thema gibt es noch nicht</h1>"),
    );
    site.put(
        &all[2],
        in_frame("<title>Page 2</title>", "<p>Closed for the winter."),
    );
    crawl
        .run(&["--refresh"])
        .says(&["1  answered with a soft 404"]);
    let expected = [
        (all[1].clone(), "gone".into()),
        (all[2].clone(), "changed".into()),
    ];
    assert_eq!(changes(&site, &crawl, &since), expected.into());
    let row = &crawl.rows()[&site.url(&all[1])];
    assert_eq!(row["text"], prose(1, 80));
    assert_eq!(row["error"], "the site sent a soft 404 in its place");
    crawl.command(&["export", "--out", "pages/"]).expect(0);
    assert_eq!(crawl.files("pages").len(), 4);

    let since = now();
    crawl.run(&["--refresh"]);
    assert_eq!(changes(&site, &crawl, &since), BTreeMap::new());
    site.put(&all[1], article(1));
    crawl.run(&["--refresh"]);
    assert_eq!(
        changes(&site, &crawl, &since),
        [(all[1].clone(), "changed".into())].into()
    );
}

#[test]
fn a_site_that_says_not_found_to_everything_has_lost_no_page() {
    let (site, crawl, all) = crawled(3);
    let since = now();
    for path in all.iter().map(String::as_str).chain(["/"]) {
        site.put(path, html("<title>Not found</title><p>Nothing here"));
    }
    let outcome = crawl.start(&["--refresh", "--per-host", "1"]).finish();
    outcome.expect(1).says(&["a soft 404"]);
    assert_eq!(changes(&site, &crawl, &since), BTreeMap::new());
}

#[test]
fn an_outage_deletes_no_page_that_was_answered_before_the_seed() {
    let (site, crawl, all) = crawled(3);
    let since = now();
    let notice = || html("<title>Not found</title><p>Nothing here");
    for path in &all {
        site.put(path, notice());
    }
    site.on("/", move |_| {
        std::thread::sleep(Duration::from_secs(2));
        notice()
    });
    let outcome = crawl.start(&["--refresh", "--per-host", "4"]).finish();
    outcome.expect(1).says(&["a soft 404"]);
    assert_eq!(changes(&site, &crawl, &since), BTreeMap::new());
}

#[test]
fn a_wall_on_a_first_visit_is_no_document_and_a_refresh_gets_the_page() {
    let site = Site::linking_to(&["/guarded"]);
    let challenge =
        "<meta name=robots content=noindex><script src=/challenge.js></script><p>One moment";
    site.in_turn("/guarded", vec![html(challenge), article(1)]);
    let crawl = Crawl::new();
    crawl
        .run(&[&site.url("/")])
        .says(&["1  answered with a challenge page"]);
    let url = site.url("/guarded");
    assert_eq!(
        crawl.rows()[&url]["error"],
        "the site sent a challenge page in its place"
    );
    crawl.command(&["export", "--out", "pages/"]).expect(0);
    assert_eq!(crawl.files("pages").len(), 1);

    crawl.run(&["--refresh"]);
    assert_eq!(crawl.rows()[&url]["error"], Value::Null);
}

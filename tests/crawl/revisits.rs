//! `--refresh`, `--recrawl`, and the order in which pages come.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::SystemTime;

use rustix::process::Signal;

use crate::NONE;
use crate::support::{Crawl, Hit, Site, html, now, page, paths, reply, wait_for};

/// Answers 304 to a request that has its ETag.
pub fn tagged(body: String) -> impl Fn(&Hit) -> Vec<u8> {
    move |hit| match hit.headers.get("if-none-match").map(String::as_str) {
        Some("\"v1\"") => b"HTTP/1.1 304 Not Modified\r\n\r\n".into(),
        _ => reply(200, &["Content-Type: text/html", "ETag: \"v1\""], &body),
    }
}

#[test]
fn a_refresh_asks_conditionally_and_keeps_every_version() {
    let site = Site::linking_to(&["/tagged", "/dated", "/news", "/sold", "/flaky"]);
    let crawl = Crawl::new();
    let date = "Tue, 01 Jan 2030 00:00:00 GMT";
    site.on(
        "/tagged",
        tagged("<title>Same</title><p>Never changes.".into()),
    );
    site.put(
        "/dated",
        reply(
            200,
            &["Content-Type: text/html", &format!("Last-Modified: {date}")],
            "<p>Dated.",
        ),
    );
    site.in_turn(
        "/news",
        vec![
            html("<p>Old story."),
            html("<p>New story. <a href=/added>More</a>"),
        ],
    );
    site.in_turn("/sold", vec![page(NONE), reply(410, &[], "gone")]);
    site.in_turn(
        "/flaky",
        vec![html("<p>Still good."), reply(500, &[], "oops")],
    );
    crawl.run(&["--retries", "0", &site.url("/")]);
    let since = now();
    crawl
        .run(&["--refresh"])
        .says(&["5  revisits, of which 2 found a change"]);
    assert_eq!(
        site.hits()
            .iter()
            .rfind(|hit| hit.path == "/dated")
            .unwrap()
            .headers["if-modified-since"],
        date
    );

    let changes = crawl
        .command(&["export", "--since", &since, "--format", "csv"])
        .expect(0)
        .stdout;
    let change = |line: &str| [0, 7].map(|column| line.split(',').nth(column).unwrap().to_owned());
    let mut changes: Vec<_> = changes
        .split_terminator("\r\n")
        .skip(1)
        .map(change)
        .collect();
    changes.sort();
    let expected = [("/added", "new"), ("/news", "changed"), ("/sold", "gone")]
        .map(|(path, how)| [site.url(path), how.into()]);
    assert_eq!(changes, expected);

    // The 304 has no ETag, so the next request has to take it from the version before.
    crawl.run(&["--refresh"]);
    let conditional = site
        .hits()
        .iter()
        .filter(|hit| hit.headers.contains_key("if-none-match"))
        .count();
    assert_eq!((conditional, site.times_asked("/flaky")), (2, 3));
    let rows = crawl.rows();
    for (path, text) in [("/tagged", "Never changes."), ("/flaky", "Still good.")] {
        let row = &rows[&site.url(path)];
        assert_eq!(
            (&row["status"], &row["text"]),
            (&200.into(), &text.into()),
            "{path}"
        );
    }
    assert!(rows.values().all(|row| row["duplicate_of"].is_null()));
    let records = crawl.records();
    assert_eq!(
        records
            .iter()
            .filter(|(head, _)| head.contains("revisits/server-not-modified"))
            .count(),
        2
    );
    assert!(
        records
            .iter()
            .any(|(_, block)| block.ends_with(b"<p>Old story."))
    );

    crawl.command(&["repair"]).expect(0);
    assert_eq!(crawl.rows(), rows);
    let before = site.asked().len();
    crawl.run(&[]);
    crawl.run(&["--refresh"]);
    assert_eq!(site.asked().len() - before, 7);
}

#[test]
fn a_refresh_passes_the_page_limits_by_and_adds_no_page() {
    for limit in ["--max-pages", "--max-pages-per-host"] {
        let site = Site::linking_to(&paths("p", 20));
        let crawl = Crawl::new();
        crawl.run(&[limit, "5", &site.url("/")]);
        let mut twice = [site.asked(), site.asked()].concat();
        crawl.run(&["--refresh"]);
        let mut asked = site.asked();
        twice.sort();
        asked.sort();
        assert_eq!(asked, twice, "{limit}");
        crawl.run(&[limit, "none"]);
        assert_eq!(
            (site.asked().len(), crawl.rows().len()),
            (26, 21),
            "{limit}"
        );
    }
}

#[test]
fn an_interrupted_refresh_goes_on_and_retries_what_never_answered() {
    let site = Site::linking_to(&paths("p", 60));
    let crawl = Crawl::new();
    site.in_turn("/p/0", vec![b"garbage\r\n\r\n".into(), page(NONE)]);
    crawl.run(&["--retries", "0", &site.url("/")]);
    let running = crawl.start(&["--refresh", "--delay", "0.05"]);
    wait_for("a part of the refresh", || site.asked().len() > 66);
    running.signal(Signal::INT);
    running.finish().expect(130);
    crawl.run(&["--refresh"]);
    assert_eq!(site.asked().len(), 2 * 61);
    assert_eq!(crawl.rows()[&site.url("/p/0")]["status"], 200);
}

#[test]
fn a_recrawl_follows_change_and_its_schedule_survives_a_kill() {
    let site = Site::linking_to(&["/ticker", "/old"]);
    let crawl = Crawl::new();
    site.put("/old", page(NONE));
    let running = crawl.start(&[
        "--recrawl",
        "--recrawl-min",
        "20ms",
        "--recrawl-start",
        "200ms",
        &site.url("/"),
    ]);
    wait_for("many visits to the page that changes", || {
        site.times_asked("/ticker") >= 40
    });
    drop(running);
    // Each interval of an unchanged page is twice the one before, however slow the machine.
    assert!(
        site.times_asked("/old") <= 12,
        "{} visits",
        site.times_asked("/old")
    );

    // A restart must not start the intervals over, and neither must a repair.
    crawl.command(&["repair"]).expect(0);
    let before = site.times_asked("/old");
    let ticks = site.times_asked("/ticker");
    let running = crawl.start(&["--recrawl", "--recrawl-start", "1h"]);
    wait_for("further visits", || {
        site.times_asked("/ticker") >= ticks + 10
    });
    running.signal(Signal::INT);
    running.finish().expect(130);
    assert!(site.times_asked("/old") <= before + 3);
    assert_eq!(crawl.rows().len(), 3);
}

#[test]
fn a_sitemap_that_says_a_page_has_changed_brings_its_visit_forward() {
    let site = Site::linking_to(NONE);
    let crawl = Crawl::new();
    let edited = Arc::new(AtomicBool::new(false));
    let editions = AtomicU32::new(0);
    let post = site.url("/post");
    let is_edited = edited.clone();
    site.put("/post", page(NONE)).on("/sitemap.xml", move |_| {
        let when = if is_edited.load(SeqCst) {
            SystemTime::now()
        } else {
            SystemTime::UNIX_EPOCH
        };
        let entry = format!(
            "<url><loc>{post}</loc><lastmod>{}</lastmod></url>",
            humantime::format_rfc3339(when)
        );
        let edition = editions.fetch_add(1, SeqCst);
        reply(
            200,
            &[],
            format!(
                "<urlset>{}</urlset><!-- {edition} -->",
                if edition == 0 { "" } else { &entry }
            ),
        )
    });
    // The sitemap has then been seen to change, so it is visited often. The post's next visit is a day away.
    crawl.run(&[&site.url("/")]);
    crawl.run(&["--refresh"]);
    let _running = crawl.start(&["--recrawl", "--recrawl-min", "50ms"]);
    wait_for("visits to the sitemap", || {
        site.times_asked("/sitemap.xml") > 6
    });
    assert_eq!(site.times_asked("/post"), 1);
    edited.store(true, SeqCst);
    wait_for("the visit to the post", || site.times_asked("/post") > 1);
}

#[test]
fn a_page_that_many_link_to_overtakes_those_queued_before_it() {
    let site = Site::linking_to(&paths("p", 200));
    let crawl = Crawl::new();
    site.otherwise(|_| page(&["/popular"]));
    crawl.run(&["--delay", "0.005", &site.url("/")]);
    site.assert_crawled(&[paths("p", 200), vec!["/popular".into()]].concat());
    assert!(site.asked()[..100].contains(&"/popular".into()));
}

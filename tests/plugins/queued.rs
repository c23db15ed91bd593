//! What a swap does to URLs that the crawl had already met.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use crate::guest::Role::{Filter, Handler, Prioritizer};
use crate::guest::{Guest, on};
use crate::stage::{FILE, Stage};
use crate::support::{page, paths, reply, wait_for};

fn handler_of(mime: &str) -> Vec<u8> {
    Guest::new("own", Handler, "(call $link `/found`)")
        .handling(mime)
        .build()
}

#[test]
fn a_long_queue_is_reordered() {
    // Several batches' worth, with the wanted ones last.
    let dull = paths("dull", 3000);
    let wanted = paths("wanted", 30);
    let stage = Stage::new(&[dull, wanted.clone()].concat());
    let running = stage.start(&["--disable", "priority", "--max-pages", "200"]);
    let each = on("/wanted/29", "(call $log (i32.const 1) `judged the last`)")
        + "(call $score (f32.convert_i32_u (call $url-has `/wanted/`)))";
    stage.swap(&running, &Guest::new("own", Prioritizer, &each).build());
    crate::stage::await_words(&running, "judged the last");
    stage.finish(running);
    let asked = stage.site.asked();
    assert!(wanted.iter().all(|path| asked.contains(path)), "{asked:?}");
    assert_eq!(
        asked
            .iter()
            .collect::<std::collections::BTreeSet<_>>()
            .len(),
        200
    );
}

#[test]
fn a_new_filter_judges_a_url_that_awaits_a_retry() {
    let stage = Stage::new(&["/flaky", "/other"]);
    let failed = AtomicBool::new(false);
    let flaky = move |_: &_| {
        if failed.swap(true, SeqCst) {
            page(crate::NONE)
        } else {
            reply(500, &[], "")
        }
    };
    stage.site.on("/flaky", stage.gate.before(flaky));
    let running = stage.start(&[]);
    stage.swap(
        &running,
        &Guest::new("own", Filter, &on("/flaky", "(call $refuse `unwanted`)")).build(),
    );
    stage.finish(running).says(&["1  refused by own: unwanted"]);
    stage.site.assert_crawled(&["/flaky", "/other"]);
}

#[test]
fn a_new_handler_reads_the_archived_pages_that_had_none() {
    let stage = Stage::new(&["/gate"]);
    stage.site.put("/", page(&["/notes", "/gate"])).put(
        "/notes",
        reply(200, &["Content-Type: text/x-notes"], "text"),
    );
    let running = stage.start(&[]);
    stage.swap(&running, &handler_of("text/x-notes"));
    stage.finish(running);
    stage.site.assert_crawled(&["/notes", "/gate", "/found"]);
}

#[test]
fn a_new_handler_gets_a_body_that_was_requested_just_before_it_came() {
    let stage = Stage::new(&["/media"]);
    stage.site.on(
        "/media",
        stage
            .gate
            .before(|_| reply(200, &["Content-Type: application/x-notes"], "bytes")),
    );
    let running = stage.start(&[]);
    stage.swap(&running, &handler_of("application/x-notes"));
    // The commit that records the swap also looks for unread pages, and this one is not among them yet.
    let journal =
        || zstd::decode_all(&std::fs::read(stage.crawl.path("crawl/journal.jsonl.zst"))?[..]);
    wait_for("the commit", || {
        journal().is_ok_and(|lines| String::from_utf8_lossy(&lines).contains("swapped"))
    });
    stage.finish(running);
    assert!(
        stage.site.asked().contains(&"/found".into()),
        "{:?}",
        stage.site.asked()
    );
    assert_eq!(
        stage.crawl.rows()[&stage.site.url("/media")]["handler"]["name"],
        "own"
    );
}

#[test]
fn a_mended_filter_frees_what_the_broken_one_held() {
    let stage = Stage::new(&["/gate"]);
    stage.site.put("/", page(&["/held", "/gate"]));
    stage.install(
        FILE,
        &Guest::new("own", Filter, &on("/held", "(unreachable)")).build(),
    );
    let running = stage.start(&[]);
    stage.swap(&running, &Guest::new("own", Filter, "").build());
    stage.finish(running);
    stage.site.assert_crawled(&["/held", "/gate"]);
}

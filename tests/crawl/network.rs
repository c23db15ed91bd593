//! Connections, and the headers that go over them.

use std::collections::BTreeSet;
use std::sync::Mutex;

use crate::NONE;
use crate::support::{Crawl, Site, page, paths, redirect, reply};

#[test]
fn a_connection_is_used_again_only_after_a_whole_and_exact_reply() {
    let chunked =
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nTrailer: x\r\n\r\n"
            .to_vec();
    let surplus = [
        reply(200, &[], "stated"),
        b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nforged".into(),
    ]
    .concat();
    // The site closes after this, and no header says so.
    let closing = reply(200, &[], "\r\nConnection: close\r\n");
    for (first, connections) in [
        (reply(204, &[], ""), 1),
        (reply(200, &[], "x".repeat(900_000)), 1),
        (chunked, 1),
        (reply(200, &[], "x".repeat(3_000_000)), 2),
        (
            reply(200, &["Content-Type: video/mp4"], "x".repeat(900_000)),
            2,
        ),
        (surplus, 2),
        (closing, 2),
    ] {
        let crawl = Crawl::new();
        let site = Site::linking_to(&["/first", "/second"]);
        site.put("/first", first);
        crawl.run(&[
            "--max-size",
            "1MB",
            "--no-sitemaps",
            "--delay",
            "0.2",
            "--retries",
            "0",
            &site.url("/"),
        ]);
        assert_eq!(site.asked(), ["/", "/first", "/second"]);
        assert_eq!(
            site.hits()
                .iter()
                .map(|hit| hit.port)
                .collect::<BTreeSet<_>>()
                .len(),
            connections
        );
        assert_eq!(crawl.rows()[&site.url("/second")]["title"], "Page");
    }
}

#[test]
fn a_header_goes_only_to_seed_hosts_and_is_asked_for_again() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/out"]);
    let other = Site::linking_to(NONE);
    site.put("/out", redirect(302, &other.url("/")));
    crawl.run(&[
        "--header",
        "Authorization: opensesame",
        "--scope",
        "all",
        "--allow-private",
        &site.url("/"),
    ]);
    assert!(
        site.hits()
            .iter()
            .all(|hit| hit.headers["authorization"] == "opensesame")
    );
    assert!(
        !other.asked().is_empty()
            && other
                .hits()
                .iter()
                .all(|hit| !hit.headers.contains_key("authorization"))
    );
    let settings = std::fs::read(crawl.path("crawl/settings.toml")).unwrap();
    for stored in crawl
        .records()
        .into_iter()
        .map(|(_, block)| block)
        .chain([settings])
    {
        assert!(!String::from_utf8_lossy(&stored).contains("opensesame"));
    }
    crawl
        .command(&[])
        .expect(2)
        .says(&["Authorization", "--header"]);
    crawl.run(&["--header", ""]);
    crawl.run(&[]);
}

#[test]
fn a_connection_that_closes_as_it_is_used_again_costs_no_try() {
    let links = paths("p", 12);
    let site = Site::new();
    let home = page(&links);
    let used = Mutex::new(BTreeSet::new());
    site.otherwise(move |hit| match used.lock().unwrap().insert(hit.port) {
        true if hit.path == "/" => home.clone(),
        true => page(NONE),
        false => Vec::new(),
    });
    let crawl = Crawl::new();
    crawl.run(&["--retries", "0", &site.url("/")]);
    let rows = crawl.rows();
    assert!(
        rows.len() == 13 && rows.values().all(|row| row["status"] == 200),
        "{rows:#?}"
    );
}

use std::io::Read;

use crate::json;
use crate::support::{Crawl, Site, html, page, redirect, reply};

#[test]
fn it_prints_any_version_decoded_through_duplicates_and_redirects() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/news", "/packed", "/copy", "/moved", "//away.test/"]);
    let mut packed = Vec::new();
    flate2::bufread::GzEncoder::new(&b"<p>Packed"[..], flate2::Compression::fast())
        .read_to_end(&mut packed)
        .unwrap();
    for path in ["/packed", "/copy"] {
        site.put(
            path,
            reply(
                200,
                &["Content-Type: text/html", "Content-Encoding: gzip"],
                &packed,
            ),
        );
    }
    let second = reply(
        200,
        &["Content-Type: text/html", "ETag: \"2\""],
        "<p>Second edition",
    );
    site.in_turn(
        "/news",
        vec![html("<p>First edition"), second, reply(304, &[], "")],
    )
    .put("/moved", redirect(301, "/news"));
    crawl.run(&[&site.url("/")]);
    for _ in 0..2 {
        drop(crawl.run(&["--refresh"]));
    }

    let get = |path, args: &[&str]| crawl.command(&[&["get", &site.url(path)], args].concat());
    assert_eq!(
        ["/packed", "/copy"].map(|path| get(path, &[]).expect(0).stdout),
        ["<p>Packed"; 2]
    );
    assert_eq!(
        get("/moved", &[]).expect(0).says(&["redirects to"]).stdout,
        "<p>Second edition"
    );
    assert_eq!(
        get("/news", &["--back", "2"]).expect(0).stdout,
        "<p>First edition"
    );
    let versions = json(&crawl, &["get", "--list", &site.url("/news")]);
    assert_eq!(
        [0, 1, 2].map(|back| versions[back]["status"].as_u64().unwrap()),
        [304, 200, 200]
    );
    assert_eq!(
        get("/news", &["--at", versions[2]["at"].as_str().unwrap()])
            .expect(0)
            .stdout,
        "<p>First edition"
    );
    assert_eq!(
        json(&crawl, &["get", &site.url("/packed")])["body"],
        "<p>Packed"
    );
    get("/news", &["--back", "3"])
        .expect(1)
        .says(&["3 captures"]);
    crawl
        .command(&["get", "http://away.test/"])
        .expect(1)
        .says(&["crawlhost why"]);
}

#[test]
fn a_page_that_is_not_committed_yet_is_found_after_a_kill() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a"]);
    site.put("/a", html("<p>Here <a href=/b>b</a>"));
    site.on("/b", |_| {
        std::thread::sleep(std::time::Duration::from_secs(20));
        page(crate::NONE)
    });
    let running = crawl.start(&[&site.url("/")]);
    crate::support::wait_for("the last request", || site.asked().len() == 3);
    drop(running);
    assert!(
        crawl
            .command(&["get", &site.url("/a")])
            .expect(0)
            .stdout
            .contains("Here")
    );
}

#[test]
fn one_that_waits_for_its_reader_leaves_the_folder_to_others() {
    let crawl = Crawl::new();
    let site = Site::new();
    site.put("/", crate::support::html(crate::support::prose(1, 50_000)));
    crawl.run(&[&site.url("/")]);
    let get = format!("{} get {}", env!("CARGO_BIN_EXE_crawlhost"), site.url("/"));
    let script = format!(
        "set -o pipefail; {get} | (head -c 1 >/dev/null && {get} >second && cat >/dev/null)"
    );
    crawl.spawn("bash", &["-c", &script]).finish().expect(0);
    assert!(std::fs::read(crawl.path("second")).unwrap().len() > 100_000);
}

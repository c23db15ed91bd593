//! `llms.txt` and `llms-full.txt`.

use std::fs;

use crate::support::{Crawl, Site, html, reply};

const LEAD: &str = "Boats over ten metres must book a berth ahead, by radio or by telephone.";

fn exported(name: &str) -> String {
    let site = Site::new();
    let described = |title: &str, description: &str, body: &str| {
        html(format!(
            "<title>{title} | Harbour</title><meta name=description content='{description}'><main>{body}</main>"
        ))
    };
    let paths = [
        "/guide/tides",
        "/guide/berths(1)",
        "/about/",
        "/stub",
        "/missing",
    ];
    let links = paths.map(|path| format!("<a href='{path}'></a>")).concat();
    let about_site = "All about the harbour.";
    site.put(
        "/",
        described("Home", about_site, &format!("<p>Welcome.{links}")),
    )
    .put(
        paths[0],
        described(
            "Tides",
            "When it\n\n# dries",
            "<h1>The tides</h1><p>Twice a day.",
        ),
    )
    .put(
        paths[1],
        described("Berths](x) *new*", about_site, &format!("<p>{LEAD}")),
    )
    .put(paths[2], html("<p>Since 1820."))
    .put(
        paths[3],
        html("<meta http-equiv=refresh content='0;url=/'>Moved"),
    )
    .put(paths[4], reply(404, &[], "no"));
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    crawl
        .command(&["export", "--out", name])
        .expect(0)
        .says(&["Wrote 4 pages"]);
    let text = fs::read_to_string(crawl.path(name)).unwrap();
    text.replace(&site.url(""), "")
}

#[test]
fn the_index_lists_each_document_under_its_folder() {
    let expected = format!(
        "# Harbour

> All about the harbour.

## Pages

- [Home](/)
- [/about/](/about/)

## guide

- [Berths&#93;(x) \\*new\\*](/guide/berths%281%29): {LEAD}
- [Tides](/guide/tides): When it # dries
"
    );
    assert_eq!(exported("llms.txt"), expected);
}

#[test]
fn the_full_file_has_each_document_with_a_heading_and_its_source() {
    let text = exported("site/llms-full.txt");
    let parts: Vec<_> = text.split("\n---\n\n").collect();
    assert_eq!(parts.len(), 5, "{text}");
    assert_eq!(parts[0], "# Harbour\n\n> All about the harbour.\n");
    assert_eq!(parts[1], "# Home | Harbour\n\nSource: </>\n\nWelcome.\n");
    assert_eq!(
        parts[4],
        "# The tides\n\nSource: </guide/tides>\n\nTwice a day.\n"
    );
}

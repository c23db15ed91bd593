//! Exact copies, near copies, and hosts that answer anything.

use crate::support::{Crawl, Site, html, page, paths, prose};

#[test]
fn a_payload_is_stored_once_across_runs_and_its_links_are_still_followed() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/v1/", "/v2/"]);
    let same = page(&["notes"]);
    site.put("/v1/", same.clone()).put("/v2/", same);
    crawl.run(&["--max-pages", "2", &site.url("/")]);
    crawl.run(&["--max-pages", "none"]);
    site.assert_crawled(&["/v1/", "/v2/", "/v1/notes", "/v2/notes"]);
    let rows = crawl.rows();
    let original = &rows[&site.url("/v1/")];
    let copy = &rows[&site.url("/v2/")];
    assert_eq!(
        (&copy["duplicate_of"], &copy["text"]),
        (&original["url"], &original["text"])
    );
    let revisits: Vec<_> = crawl
        .records()
        .into_iter()
        .filter(|(head, _)| head.contains("WARC-Type: revisit"))
        .collect();
    assert!(
        revisits.len() == 1
            && revisits[0]
                .0
                .contains(&format!("WARC-Refers-To-Target-URI: {}", site.url("/v1/")))
    );
}

#[test]
fn reprints_are_near_duplicates_and_short_pages_in_a_heavy_template_are_not() {
    let short = paths("short", 12);
    let reprints = paths("reprint", 6);
    let crawl = Crawl::new();
    let site = Site::linking_to(&[short.clone(), reprints.clone()].concat());
    let in_template = |text: &str| {
        html(format!(
            "<title>News</title><div>{}</div><p>{text}",
            prose(1, 2000)
        ))
    };
    for (n, path) in short.iter().enumerate() {
        site.put(path, in_template(&prose(10 + n as u64, 15)));
    }
    for (n, path) in reprints.iter().enumerate() {
        site.put(
            path,
            in_template(&format!("{} Printed at 10:0{n}.", prose(2, 800))),
        );
    }
    // With a delay, each page is archived before the next is read.
    crawl.run(&["--delay", "0.05", &site.url("/")]);
    let rows = crawl.rows();
    let near = |path: &str| {
        rows[&site.url(path)]["near_duplicate_of"]
            .as_str()
            .map(String::from)
    };
    assert_eq!(
        short
            .iter()
            .filter_map(|path| near(path))
            .collect::<Vec<_>>(),
        [""; 0]
    );
    assert_eq!(
        reprints
            .iter()
            .filter(|path| near(path).is_some_and(|url| url.contains("/reprint/")))
            .count(),
        5
    );
}

#[test]
fn a_host_that_answers_200_to_anything_is_noticed() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/real"]);
    let sorry = |hit: &crate::support::Hit| {
        html(format!(
            "<title>Sorry</title>We have no page {} <a href=lost>x</a>",
            hit.path
        ))
    };
    site.put("/real", page(&["/missing"]))
        .on("/sitemap.xml", sorry)
        .otherwise(sorry);
    crawl
        .run(&["--delay", "0.05", &site.url("/")])
        .says(&["answer 200 to any path"]);
    let soft = crawl
        .rows()
        .into_iter()
        .filter(|(_, row)| row["fields"]["soft_404"] == true)
        .map(|(url, _)| url);
    assert_eq!(
        soft.collect::<Vec<_>>(),
        [site.url("/lost"), site.url("/missing")]
    );
}

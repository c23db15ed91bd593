//! `--max-time`, `--max-bytes` and `--max-rate`.

use std::time::{Duration, Instant};

use crate::support::{Crawl, Site, html, paths, prose};

#[test]
fn a_run_ends_at_its_time_and_the_next_goes_on_without_it() {
    let links = paths("p", 40);
    let site = Site::linking_to(&links);
    let crawl = Crawl::new();
    crawl
        .run(&["--max-time", "1s", "--delay", "0.1", &site.url("/")])
        .says(&["Reached --max-time", "To go on:   crawlhost\n"]);
    assert!(site.asked().len() < 15);
    crawl.run(&["--delay", "0.05"]).says(&["Finished"]);
    site.assert_crawled(&links);
    assert_eq!(crawl.rows().len(), 41);
}

#[test]
fn the_size_limit_is_remembered_and_goes_by_what_a_prune_leaves() {
    let links = paths("p", 40);
    let site = Site::linking_to(&links);
    let crawl = Crawl::new();
    crawl
        .run(&["--max-bytes", "20 kB", &site.url("/")])
        .says(&["Reached --max-bytes", "crawlhost --max-bytes none"]);
    let size: usize = crawl.files("crawl/archive").values().map(Vec::len).sum();
    assert!(size >= 20_000 && site.asked().len() < 41, "{size}");

    let hits = site.hits().len();
    crawl.run(&[]).says(&["Reached --max-bytes"]);
    assert_eq!(site.hits().len(), hits);

    crawl.command(&["prune", "--older-than", "0s"]).expect(0);
    crawl.run(&[]);
    assert!(site.hits().len() > hits);
    crawl.run(&["--max-bytes", "none"]).says(&["Finished"]);
    site.assert_crawled(&links);
}

#[test]
fn hosts_share_the_rate_and_waiting_for_it_is_no_timeout() {
    let sites = [1, 2].map(|seed| {
        let site = Site::new();
        site.put("/", html(&prose(seed, 40_000)[..200_000]));
        site
    });
    let crawl = Crawl::new();
    let [a, b] = [0, 1].map(|index| sites[index].url("/"));
    let start = Instant::now();
    crawl.run(&["--max-rate", "800kbit/s", "--timeout", "2", &a, &b]);
    assert!(start.elapsed() > Duration::from_millis(3900));
    for (site, row) in sites.iter().zip(crawl.rows().values()) {
        assert!(
            site.asked() == ["/"] && row["error"].is_null(),
            "{}",
            row["error"]
        );
    }
}

#[test]
fn a_limit_that_cannot_be_read_is_refused_with_examples() {
    for (flag, value, example) in [
        ("--max-time", "0", "30m"),
        ("--max-bytes", "lots", "10MB"),
        ("--max-rate", "5", "10Mbit"),
    ] {
        Crawl::new()
            .command(&[flag, value, "--demo"])
            .expect(2)
            .says(&[flag, example, "or none"]);
    }
}

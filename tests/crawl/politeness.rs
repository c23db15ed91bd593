//! robots.txt and the pace. Only lower bounds on time are asserted, which a slow machine cannot break.

use std::time::Duration;

use crate::support::{Crawl, Site, page, redirect, reply};

#[track_caller]
fn assert_rests(site: &Site, least: Duration) {
    for pair in site.hits().windows(2) {
        assert!(
            pair[1].start >= pair[0].end.unwrap() + least,
            "{} came too soon after {}",
            pair[1].path,
            pair[0].path
        );
    }
}

#[test]
fn crawl_delay_holds_from_the_first_request_and_across_a_resume() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a", "/b", "/no"]);
    site.put(
        "/robots.txt",
        reply(200, &[], "User-agent: *\nCrawl-delay: 0.4\nDisallow: /no"),
    );
    crawl.run(&["--per-host", "4", "--max-pages", "2", &site.url("/")]);
    crawl.run(&["--max-pages", "none"]);
    site.assert_crawled(&["/a", "/b"]);
    assert_rests(&site, Duration::from_millis(400));
    assert_eq!(
        site.hits()
            .iter()
            .rposition(|hit| hit.path == "/robots.txt"),
        Some(0)
    );
}

#[test]
fn a_robots_file_on_another_host_applies_and_is_fetched_at_that_hosts_pace() {
    let crawl = Crawl::new();
    let [a, b] = [(); 2].map(|()| Site::linking_to(&["/yes", "/no"]));
    a.put("/robots.txt", redirect(301, &b.url("/rules")));
    b.put("/rules", reply(200, &[], "User-agent: *\nDisallow: /no"));
    crawl.run(&["--delay", "0.1", &a.url("/"), &b.url("/")]);
    a.assert_crawled(&["/yes"]);
    b.assert_crawled(&["/yes", "/no", "/rules"]);
    assert_rests(&b, Duration::from_millis(100));
}

#[test]
fn robots_redirects_that_never_end_count_as_no_file() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a"]);
    site.put("/robots.txt", redirect(302, "/robots.txt"));
    crawl.run(&[&site.url("/")]);
    site.assert_crawled(&["/a"]);
    assert_eq!(site.times_asked("/robots.txt"), 6);
}

#[test]
fn another_user_agent_gets_its_own_rules() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a"]);
    site.put(
        "/robots.txt",
        reply(200, &[], "User-agent: crawlhost\nDisallow: /a"),
    );
    crawl.run(&[&site.url("/")]);
    site.assert_crawled(crate::NONE);
    crawl.run(&["--user-agent", "mybot/2", "--contact", "https://a.test/bot"]);
    site.assert_crawled(&["/a"]);
    assert_eq!(
        site.hits().last().unwrap().headers["user-agent"],
        "mybot/2 (+https://a.test/bot)"
    );
}

#[test]
fn retry_after_pauses_the_whole_host() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/busy", "/a"]);
    site.in_turn(
        "/busy",
        vec![reply(429, &["Retry-After: 2"], ""), page(crate::NONE)],
    );
    crawl.run(&["--no-sitemaps", &site.url("/")]);
    assert_eq!(site.asked(), ["/", "/busy", "/a", "/busy"]);
    let hits = site.hits();
    assert!(hits[3].start >= hits[2].end.unwrap() + Duration::from_secs(2));
}

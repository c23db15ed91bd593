//! A run in which no seed gave a page has failed, so that a scheduled job notices.

use crate::NONE;
use crate::support::{Crawl, Dns, Site, page, redirect, reply};

/// Ways in which the seed `/` gives no page, each with what the error then says.
fn faults() -> [(&'static str, Vec<u8>, &'static str); 5] {
    [
        ("/", reply(404, &[], ""), "status 404"),
        ("/", reply(500, &[], ""), "status 500"),
        ("/", redirect(301, "/gone"), "status 404"),
        ("/", Vec::new(), "no valid reply"),
        (
            "/robots.txt",
            reply(200, &[], "User-agent: *\nDisallow: /"),
            "robots.txt",
        ),
    ]
}

#[test]
fn a_crawl_fails_and_the_same_command_succeeds_once_the_site_is_mended() {
    for (path, answer, cause) in faults() {
        let site = Site::new();
        site.put("/", page(NONE)).put(path, answer);
        let crawl = Crawl::new();
        let command = ["--retries", "0", &site.url("/")];
        for _ in 0..2 {
            crawl
                .start(&command)
                .finish()
                .expect(1)
                .says(&["no seed gave a page", cause]);
        }
        site.put("/robots.txt", reply(404, &[], ""))
            .put("/", page(NONE));
        crawl.run(&command);
        assert_eq!(crawl.rows()[&site.url("/")]["status"], 200);
    }
}

#[test]
fn a_refresh_fails_too_although_other_pages_answer() {
    // Yesterday's robots.txt still holds, so that fault is left out.
    for (path, answer, cause) in faults().into_iter().filter(|(path, ..)| *path == "/") {
        let site = Site::linking_to(&["/a"]);
        let crawl = Crawl::new();
        crawl.run(&["--retries", "0", &site.url("/")]);
        site.put(path, answer).put("/gone", reply(404, &[], ""));
        crawl
            .start(&["--refresh"])
            .finish()
            .expect(1)
            .says(&["no seed gave a page", cause]);
        crawl.run(&[]);
    }
}

#[test]
fn one_good_seed_is_enough_and_the_others_causes_are_named() {
    let site = Site::linking_to(NONE);
    let dns = Dns::new(60, |_| None);
    let outcome = Crawl::new().run(&[
        "--retries",
        "0",
        "--dns",
        &dns.address,
        "typo.test",
        &site.url("/"),
    ]);
    outcome.says(&["typo.test", "no such name"]);
}

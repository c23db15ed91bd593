//! All calls together treat a host as one crawl would.

use std::time::Duration;

use serde_json::json;

use crate::support::{Crawl, Site, page, paths, reply, wait_for};
use crate::{OPEN, Server};

/// The shortest time from the end of one request to the start of the next.
fn least_gap(site: &Site) -> Duration {
    let hits = site.hits();
    hits.windows(2)
        .map(|pair| {
            pair[1]
                .start
                .saturating_duration_since(pair[0].end.unwrap())
        })
        .min()
        .unwrap()
}

fn work_at_once(server: &Server, site: &Site) {
    let crawl =
        json!({ "url": site.url("/"), "delay": 0, "maxConcurrency": 50, "sitemap": "skip" });
    let jobs = [
        server.submit("/v2/crawl", crawl),
        server.submit(
            "/v2/batch/scrape",
            json!({ "urls": [site.url("/x"), site.url("/y")] }),
        ),
    ];
    std::thread::scope(|scope| {
        for path in paths("scrape", 5) {
            scope.spawn(move || server.post("/v2/scrape", json!({ "url": site.url(&path) })));
        }
    });
    for job in jobs {
        server.await_end(&job);
    }
    assert_eq!(site.asked().len(), 10);
    assert_eq!(site.times_asked("/robots.txt"), 1);
}

#[test]
fn jobs_and_scrapes_share_the_delay_and_one_robots_txt() {
    let (home, site) = (Crawl::new(), Site::linking_to(&["/a", "/b"]));
    work_at_once(
        &Server::start(&home, &[&OPEN[..], &["--delay", "0.2"]].concat()),
        &site,
    );
    assert!(least_gap(&site) >= Duration::from_millis(200));
}

#[test]
fn they_share_a_crawl_delay_too() {
    let (home, site) = (Crawl::new(), Site::linking_to(&["/a", "/b"]));
    site.put(
        "/robots.txt",
        reply(200, &[], "User-agent: *\nCrawl-delay: 0.2"),
    );
    work_at_once(&Server::start(&home, &OPEN), &site);
    assert!(least_gap(&site) >= Duration::from_millis(200));
}

#[test]
fn a_request_to_wait_holds_for_every_caller() {
    let (home, site) = (Crawl::new(), Site::new());
    site.put("/busy", reply(429, &["Retry-After: 3600"], "Later."))
        .put("/", page(&["/"]));
    let server = Server::start(&home, &OPEN);
    assert_eq!(
        server.post("/v2/scrape", json!({ "url": site.url("/busy") }))["data"]["metadata"]["statusCode"],
        429
    );
    server.refuses(
        "/v2/scrape",
        json!({ "url": site.url("/") }),
        429,
        "has asked for no requests",
    );
    assert_eq!(site.asked(), ["/busy"]);
}

#[test]
fn a_scrape_waits_for_one_request_of_the_jobs_however_many_there_are() {
    let (home, site) = (Crawl::new(), Site::linking_to(&["/"]));
    let server = Server::start(&home, &[&OPEN[..], &["--delay", "0.5"]].concat());
    for job in 0..8 {
        let urls: Vec<_> = paths(&format!("job{job}"), 50)
            .iter()
            .map(|path| site.url(path))
            .collect();
        server.submit("/v2/batch/scrape", json!({ "urls": urls }));
    }
    wait_for("the jobs to run", || site.asked().len() >= 2);
    let before = site.asked().len();
    server.post("/v2/scrape", json!({ "url": site.url("/urgent") }));
    let place = site
        .asked()
        .iter()
        .position(|path| path == "/urgent")
        .unwrap();
    assert!(place - before < 6, "{:?}", site.asked());
}

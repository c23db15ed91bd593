//! Pages and hosts that fail.

use crate::NONE;
use crate::support::{Crawl, Site, page, paths, reply, wait_for};

#[test]
fn a_url_is_retried_and_then_recorded_while_its_host_goes_on() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/flaky", "/a", "/broken", "/b", "/silent", "/c", "/short"]);
    site.in_turn("/flaky", vec![reply(502, &[], ""), page(&["/behind"])]);
    site.put("/broken", reply(500, &[], "oops"))
        .put("/silent", Vec::new());
    site.put(
        "/short",
        b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 999\r\n\r\n<html><a href=/kept>x</a>".into(),
    );
    crawl.run(&["--retries", "1", &site.url("/")]);
    let rows = crawl.rows();
    let asked = site.asked();
    // A try that is lost on a connection that had been idle is not counted.
    for (path, tries) in [("/flaky", 2), ("/broken", 2), ("/silent", 3), ("/short", 2)] {
        assert_eq!(
            asked.iter().filter(|asked| *asked == path).count(),
            tries,
            "{path}"
        );
    }
    let row = |path| &rows[&site.url(path)];
    assert_eq!(
        [
            &row("/behind")["status"],
            &row("/broken")["status"],
            &row("/kept")["status"]
        ],
        [200, 500, 200]
    );
    assert!(
        row("/silent")["status"].is_null()
            && row("/silent")["error"]
                .as_str()
                .unwrap()
                .contains("no valid reply")
    );
    assert!(
        row("/short")["error"]
            .as_str()
            .unwrap()
            .contains("ended before the body")
    );
}

#[test]
fn a_host_without_a_robots_answer_is_parked_whole_and_a_later_run_finishes_it() {
    let links = paths("p", 5);
    let crawl = Crawl::new();
    let [sick, well] = [(); 2].map(|()| Site::linking_to(&links));
    sick.in_turn(
        "/robots.txt",
        vec![reply(503, &[], ""), reply(404, &[], "")],
    );
    crawl
        .run(&["--retries", "0", &sick.url("/"), &well.url("/")])
        .says(&["parked", "status 503"]);
    assert!(sick.asked().is_empty());
    crawl.run(&[]).says(&["Finished"]);
    for site in [sick, well].iter() {
        site.assert_crawled(&links);
    }
}

#[test]
fn every_5xx_for_robots_txt_allows_nothing_even_one_that_a_page_is_not_retried_for() {
    let crawl = Crawl::new();
    let sites = [501, 505].map(|status| (Site::linking_to(NONE), status));
    for (site, status) in sites.iter() {
        _ = site.put("/robots.txt", reply(*status, &[], ""));
    }
    let outcome = crawl
        .start(&["--retries", "0", &sites[0].0.url("/"), &sites[1].0.url("/")])
        .finish();
    outcome.expect(1).says(&["status 501", "status 505"]);
    assert!(sites.iter().all(|(site, _)| site.asked().is_empty()));
}

#[test]
fn a_dead_port_does_not_hold_up_its_hosts_other_port() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a"]);
    let dead = std::net::TcpListener::bind((site.address.ip(), 0))
        .unwrap()
        .local_addr()
        .unwrap();
    crawl
        .run(&["--retries", "0", &dead.to_string(), &site.url("/")])
        .says(&["refused", "1  still queued"]);
    site.assert_crawled(&["/a"]);
}

#[test]
fn nor_a_link_to_that_other_port_that_is_found_once_the_host_is_parked() {
    let crawl = Crawl::new();
    let site = Site::linking_to(NONE);
    let other = Site::new();
    let dead = std::net::TcpListener::bind((site.address.ip(), 0))
        .unwrap()
        .local_addr()
        .unwrap();
    let journal = crawl.path("crawl/journal.jsonl.zst");
    let late = site.url("/late");
    other.on("/", move |_| {
        let lines = || zstd::decode_all(std::fs::File::open(&journal).unwrap()).unwrap_or_default();
        wait_for("the host to be parked", || {
            String::from_utf8_lossy(&lines()).contains("parked")
        });
        page(&[&late])
    });
    crawl.run(&[
        "--retries",
        "0",
        "--timeout",
        "200",
        &dead.to_string(),
        &site.url("/"),
        &other.url("/"),
    ]);
    site.assert_crawled(&["/late"]);
}

#[test]
fn a_long_retry_after_parks_the_host_for_the_next_run_too() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a", "/b"]);
    site.put("/a", reply(503, &["Retry-After: 7200"], ""));
    crawl
        .run(&[&site.url("/")])
        .says(&["wait 7200 s", "2  still queued"]);
    crawl.run(&[]);
    assert_eq!(site.asked(), ["/", "/a"]);
}

#[test]
fn an_outage_is_waited_out_and_costs_no_page() {
    let links = paths("p", 20);
    let crawl = Crawl::new();
    let sites = [(); 4].map(|()| Site::linking_to(&links));
    crawl.write(
        "seeds.txt",
        sites.iter().map(|site| site.url("/\n")).collect::<String>(),
    );
    let running = crawl.start(&["--delay", "0.1", "--retries", "1", "--seeds", "seeds.txt"]);
    crate::support::wait_for("a start", || {
        sites.iter().all(|site| site.asked().len() > 1)
    });
    for site in sites.iter() {
        site.set_down(true);
    }
    crate::support::wait_for("the outage to be noticed", || {
        running.stderr().contains("network seems to be down")
    });
    for site in sites.iter() {
        site.set_down(false);
    }
    running
        .finish()
        .expect(0)
        .says(&["The network is back", "Finished: 84 pages"]);
    for site in sites.iter() {
        site.assert_crawled(&links);
    }
}

//! Private addresses and oversized replies. Every address here is one of the test's own servers.

use std::io::Write;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use crate::NONE;
use crate::support::{Crawl, Dns, Site, html, page, redirect, reply};

#[test]
fn a_private_address_is_refused_however_it_is_reached() {
    let crawl = Crawl::new();
    let site = Site::new();
    let internal = Site::linking_to(NONE);
    let address = internal.address.ip();
    let port = internal.address.port();
    let std::net::IpAddr::V4(v4) = address else {
        unreachable!()
    };
    let hosts = [
        address.to_string(),
        format!("{:#x}", v4.to_bits()),
        format!("[::ffff:{address}]"),
        "inside.test".into(),
    ];
    let mut links: Vec<_> = hosts
        .iter()
        .enumerate()
        .map(|(n, host)| format!("http://{host}:{port}/{n}"))
        .collect();
    links.push("/go".into());
    site.put("/", page(&links))
        .put("/go", redirect(302, &internal.url("/")));
    let dns = Dns::new(60, move |_| Some(address));
    crawl
        .run(&["--scope", "all", "--dns", &dns.address, &site.url("/")])
        .says(&["5  at a private address"]);
    assert!(internal.hits().is_empty());
    crawl.run(&["--allow-private"]);
    internal.assert_crawled(&["/0", "/1", "/2", "/3"]);
}

#[test]
fn a_robots_redirect_cannot_reach_one_either() {
    let crawl = Crawl::new();
    let site = Site::linking_to(NONE);
    let internal = Site::new();
    site.put("/robots.txt", redirect(302, &internal.url("/")));
    crawl
        .start(&[&site.url("/")])
        .finish()
        .expect(1)
        .says(&["private address"]);
    assert!(internal.hits().is_empty() && site.asked().is_empty());
}

#[test]
fn a_changed_dns_answer_is_guarded_like_the_first() {
    static MOVED: AtomicBool = AtomicBool::new(false);
    let crawl = Crawl::new();
    let site = Site::new();
    let ours = site.address.ip();
    let port = site.address.port();
    let elsewhere = std::net::TcpListener::bind(("127.4.0.1", port)).unwrap();
    let inside = elsewhere.local_addr().unwrap().ip();
    let dns = Dns::new(1, move |_| {
        Some(if MOVED.load(SeqCst) { inside } else { ours })
    });
    site.put("/", page(&[format!("http://other.test:{port}/a")]))
        .on("/a", |_| {
            MOVED.store(true, SeqCst);
            std::thread::sleep(std::time::Duration::from_millis(1200));
            page(&["/b"])
        });
    crawl
        .run(&["--scope", "all", "--dns", &dns.address, &site.url("/")])
        .says(&["1  at a private address"]);
    site.assert_crawled(&["/a"]);
    elsewhere.set_nonblocking(true).unwrap();
    assert!(elsewhere.accept().is_err());
}

#[test]
fn what_is_over_a_limit_is_cut_and_marked_and_its_links_are_kept() {
    let long = format!("/{}", "x".repeat(3000));
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/big", "/bomb", "/headers", &long]);
    let padded = |link: &str| format!("<a href={link}>on</a>{}", " ".repeat(1_000_000));
    let mut bomb = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    bomb.write_all(padded("/b").as_bytes()).unwrap();
    site.put("/big", html(padded("/a"))).put(
        "/bomb",
        reply(200, &["Content-Encoding: gzip"], bomb.finish().unwrap()),
    );
    site.put("/headers", reply(200, &vec!["X: y"; 5000], ""));
    crawl
        .run(&["--max-size", "50kB", "--retries", "0", &site.url("/")])
        .says(&["longer than 2,048 bytes"]);
    site.assert_crawled(&["/big", "/bomb", "/headers", "/a", "/b"]);
    let rows = crawl.rows();
    for (path, error) in [
        ("/big", "--max-size"),
        ("/bomb", "--max-size"),
        ("/headers", "too large"),
    ] {
        assert!(
            rows[&site.url(path)]["error"]
                .as_str()
                .unwrap()
                .contains(error),
            "{}",
            rows[&site.url(path)]
        );
    }
    assert!(
        crawl
            .records()
            .iter()
            .any(|(head, block)| head.contains("WARC-Truncated: length") && block.len() < 51_000)
    );
}

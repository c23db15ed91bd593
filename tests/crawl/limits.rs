//! Scopes and limits, and how a resume can change them.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use crate::NONE;
use crate::support::{Crawl, Dns, Site, page, paths, redirect, wait_for};

#[test]
fn page_limits_are_exact_remembered_and_can_be_raised() {
    let links = paths("p", 30);
    let crawl = Crawl::new();
    let [a, b] = [(); 2].map(|()| Site::linking_to(&links));
    crawl.run(&[
        "--max-pages-per-host",
        "7",
        "--per-host",
        "4",
        &a.url("/"),
        &b.url("/"),
    ]);
    crawl.run(&[]).says(&["--max-pages-per-host"]);
    assert_eq!((a.asked().len(), b.asked().len()), (7, 7));
    crawl
        .run(&["--max-pages-per-host", "none", "--max-pages", "25"])
        .says(&["Reached --max-pages"]);
    assert_eq!(
        (a.asked().len() + b.asked().len(), crawl.rows().len()),
        (25, 25)
    );
    crawl.run(&["--max-pages", "none"]);
    for site in [a, b].iter() {
        site.assert_crawled(&links);
    }
}

#[test]
fn what_a_setting_held_is_fetched_once_it_changes() {
    let crawl = Crawl::new();
    let site = Site::new();
    site.put("/docs/", page(&["a", "old", "/"]))
        .put("/docs/a", page(&["deep"]))
        .otherwise(|_| page(NONE));
    crawl.run(&[
        "--scope",
        "prefix",
        "--max-depth",
        "1",
        "--exclude",
        "old$",
        &site.url("/docs/"),
    ]);
    assert_eq!(site.asked(), ["/docs/", "/docs/a"]);
    for (args, freed) in [
        (["--max-depth", "2"], "/docs/deep"),
        (["--exclude", ""], "/docs/old"),
        (["--scope", "host"], "/"),
    ] {
        let before = site.asked().len();
        crawl.run(&args);
        assert_eq!(site.asked()[before..], [freed]);
    }
}

#[test]
fn a_narrower_setting_reaches_what_is_already_queued() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/keep", "/drop"]);
    crawl.write(
        "crawl.toml",
        format!("url = '{}'\nmax-pages = 1\n", site.url("/")),
    );
    crawl.run(&["--config", "crawl.toml"]);
    crawl.run(&["--max-pages", "none", "--exclude", "drop"]);
    site.assert_crawled(&["/keep"]);
}

#[test]
fn a_shorter_path_found_late_frees_what_depth_held() {
    let crawl = Crawl::new();
    let long = Site::linking_to(&["/1"]);
    let short = Site::new();
    long.put("/1", page(&["/2"]))
        .put("/2", page(&["/3"]))
        .put("/3", page(&["/4"]))
        .put("/4", page(&["/5"]));
    long.put("/5", page(&["/6"]));
    let open = Arc::new(AtomicBool::new(false));
    let shortcut = page(&[long.url("/3")]);
    let gate = open.clone();
    short.on("/", move |_| {
        wait_for("the long way to end", || gate.load(SeqCst));
        shortcut.clone()
    });
    let running = crawl.start(&[
        "--max-depth",
        "4",
        "--timeout",
        "600",
        &long.url("/"),
        &short.url("/"),
    ]);
    wait_for("the long way to end", || {
        long.asked().contains(&"/4".into())
    });
    open.store(true, SeqCst);
    running.finish().expect(0);
    long.assert_crawled(&["/1", "/2", "/3", "/4", "/5", "/6"]);
    let rows = crawl.rows();
    assert_eq!(
        [
            &rows[&long.url("/3")]["depth"],
            &rows[&long.url("/6")]["depth"]
        ],
        [1, 4]
    );
}

#[test]
fn a_prefix_follows_its_seed_into_the_folder() {
    let crawl = Crawl::new();
    let site = Site::linking_to(NONE);
    site.put("/docs", redirect(301, "/docs/"))
        .put("/docs/", page(&["a", "/docs-old/a", "/"]));
    crawl.run(&["--scope", "prefix", &site.url("/docs")]);
    assert_eq!(site.asked(), ["/docs", "/docs/", "/docs/a"]);
}

#[test]
fn a_seed_moves_the_scope_only_within_its_domain_or_for_good() {
    for (status, target, followed) in [
        (302, "www.a.test", true),
        (302, "b.test", false),
        (301, "b.test", true),
    ] {
        let crawl = Crawl::new();
        let site = Site::linking_to(NONE);
        let address = site.address.ip();
        let port = site.address.port();
        let dns = Dns::new(60, move |_| Some(address));
        site.put("/", page(&["/in"])).put(
            "/start",
            redirect(status, &format!("http://{target}:{port}/")),
        );
        let outcome = crawl
            .start(&[
                "--dns",
                &dns.address,
                &format!("http://a.test:{port}/start"),
            ])
            .finish();
        outcome
            .expect(if followed { 0 } else { 1 })
            .says(&[if followed {
                "Finished"
            } else {
                "give it as a seed"
            }]);
        assert_eq!(
            site.asked().contains(&"/in".into()),
            followed,
            "{status} {target}"
        );
    }
}

#[test]
fn the_domain_scope_takes_subdomains_but_not_blocked_ones() {
    let crawl = Crawl::new();
    let site = Site::new();
    let address = site.address.ip();
    let port = site.address.port();
    let links = ["www.a.test", "ads.a.test", "x.ads.a.test", "b.test"]
        .map(|name| format!("http://{name}:{port}/"));
    site.on("/", move |_| page(&links));
    let dns = Dns::new(60, move |_| Some(address));
    crawl.write("block.csv", "\u{feff}Domain;Why\r\nADS.a.test;adverts\r\n");
    crawl.run(&[
        "--dns",
        &dns.address,
        "--scope",
        "domain",
        "--blocklist",
        "block.csv",
        &format!("http://a.test:{port}"),
    ]);
    assert_eq!(dns.queries(), ["a.test", "www.a.test"]);
    assert_eq!(site.asked().len(), 2);
}

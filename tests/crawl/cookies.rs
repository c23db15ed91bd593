//! A crawl keeps the cookies that let it in, and no others.

use crate::NONE;
use crate::support::{Crawl, Site, html, page, redirect, reply};

#[test]
fn a_cookie_gate_is_passed_and_the_cookie_outlives_a_restart() {
    let site = Site::new();
    site.put(
        "/gate",
        reply(302, &["Location: /", "Set-Cookie: seen=1"], ""),
    );
    site.otherwise(|hit| {
        if hit.header("cookie") == "seen=1" {
            page(&["/a"])
        } else {
            redirect(302, "/gate")
        }
    });
    let crawl = Crawl::new();
    crawl.run(&["--max-pages", "2", &site.url("/")]);
    crawl.run(&["--max-pages", "none"]);
    assert_eq!(site.asked(), ["/", "/gate", "/", "/a"]);
    assert_eq!(crawl.rows()[&site.url("/")]["status"], 200);
}

#[test]
fn a_link_that_switches_the_language_changes_no_other_page() {
    let site = Site::linking_to(&["/?hl=de", "/switch/fr"]);
    site.put(
        "/?hl=de",
        reply(
            200,
            &["Content-Type: text/html", "Set-Cookie: ui=2"],
            "<a href=/a>weiter</a>",
        ),
    );
    site.put(
        "/switch/fr",
        reply(302, &["Location: /b", "Set-Cookie: pref=fr; Path=/"], ""),
    );
    Crawl::new().run(&["--delay", "0.05", &site.url("/")]);
    site.assert_crawled(&["/?hl=de", "/switch/fr", "/a", "/b"]);
    assert!(
        site.hits()
            .iter()
            .all(|hit| hit.header("cookie").is_empty())
    );
}

#[test]
fn a_cookie_from_any_page_is_tried_once_another_is_refused_without_it() {
    let site = Site::linking_to(&["/lobby"]);
    let links = "<a href=/room/1>1</a><a href=/room/2>2</a>";
    site.put(
        "/lobby",
        reply(
            200,
            &["Content-Type: text/html", "Set-Cookie: visitor=81; Path=/"],
            links,
        ),
    );
    site.otherwise(|hit| {
        if hit.header("cookie") == "visitor=81" {
            page(NONE)
        } else {
            reply(403, &[], "")
        }
    });
    let crawl = Crawl::new();
    crawl.run(&["--delay", "0.05", &site.url("/")]);
    let rows = crawl.rows();
    assert!(
        rows.len() == 4 && rows.values().all(|row| row["status"] == 200),
        "{rows:#?}"
    );
}

#[test]
fn a_cookie_for_the_domain_reaches_its_hosts_and_one_for_a_public_suffix_none() {
    let site = Site::new();
    let links = ["docs.shop.co.uk", "other.co.uk"]
        .map(|name| format!("<a href={}>on</a>", site.url_at(name, "/a")));
    let cookies = [
        "Set-Cookie: own=1",
        "Set-Cookie: wide=1; Domain=shop.co.uk",
        "Set-Cookie: all=1; Domain=co.uk",
    ];
    site.put(
        "/",
        reply(
            200,
            &[&cookies[..], &["Content-Type: text/html"]].concat(),
            links.concat(),
        ),
    );
    site.put("/a", html("<p>Here."));
    let dns = site.dns();
    Crawl::new().run(&[
        "--scope",
        "all",
        "--dns",
        &dns.address,
        &site.url_at("www.shop.co.uk", "/"),
    ]);
    let hits = site.hits();
    let sent = |name| {
        hits.iter()
            .find(|hit| hit.path == "/a" && hit.host() == name)
            .unwrap()
            .header("cookie")
    };
    assert_eq!(
        [sent("docs.shop.co.uk"), sent("other.co.uk")],
        ["wide=1", ""]
    );
}

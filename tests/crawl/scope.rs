//! A site is more than one host name, and a visitor's way to it may lead over others.

use crate::NONE;
use crate::support::{Crawl, Site, html, page, redirect, reply};

fn was_asked(site: &Site, name: &str, path: &str) -> bool {
    site.hits()
        .iter()
        .any(|hit| hit.host() == name && hit.path == path)
}

#[test]
fn a_name_is_one_site_with_and_without_www() {
    for (seed, twin) in [("a.test", "www.a.test"), ("www.a.test", "a.test")] {
        let site = Site::linking_to(NONE);
        site.put(
            "/",
            page(&[site.url_at(twin, "/in"), site.url_at("blog.a.test", "/out")]),
        );
        let dns = site.dns();
        Crawl::new().run(&["--dns", &dns.address, &site.url_at(seed, "/")]);
        site.assert_crawled(&["/in"]);
    }
}

#[test]
fn a_sign_on_bounce_is_followed_and_the_other_host_adds_no_page() {
    let site = Site::new();
    let away = site.url_at("sso.test", "/authorize?return=/");
    site.put(
        "/authorize?return=/",
        redirect(302, &site.url_at("a.test", "/callback?ticket=7")),
    );
    site.put(
        "/callback?ticket=7",
        reply(302, &["Location: /", "Set-Cookie: guest=1; Path=/"], ""),
    );
    site.otherwise(move |hit| {
        if hit.header("cookie") == "guest=1" {
            page(&["/in"])
        } else {
            redirect(302, &away)
        }
    });
    let dns = site.dns();
    let crawl = Crawl::new();
    crawl.run(&["--dns", &dns.address, &site.url_at("a.test", "/")]);
    let pages = crawl
        .rows()
        .into_iter()
        .filter(|(_, row)| row["status"] == 200)
        .map(|(url, _)| url);
    assert_eq!(
        Vec::from_iter(pages),
        ["/", "/in"].map(|path| site.url_at("a.test", path))
    );
}

#[test]
fn a_bounce_that_does_not_come_back_gives_no_page() {
    let site = Site::linking_to(&["/members", "/advert"]);
    site.put(
        "/members",
        redirect(302, &site.url_at("sso.test", "/login?next=/members")),
    );
    site.put(
        "/advert",
        redirect(302, &site.url_at("ads.test", "/landing")),
    );
    site.put(
        "/login?next=/members",
        page(&["/forgot", &site.url_at("a.test", "/from-outside")]),
    );
    let dns = site.dns();
    let crawl = Crawl::new();
    crawl.run(&["--dns", &dns.address, &site.url_at("a.test", "/")]);
    site.assert_crawled(&["/members", "/advert", "/login?next=/members"]);
    assert!(crawl.rows().keys().all(|url| url.contains("//a.test")));
}

#[test]
fn a_sitemap_on_another_host_is_read_for_the_sites_own_pages() {
    let site = Site::linking_to(NONE);
    let entry = |tag: &str, name: &str, path: &str| {
        format!("<{tag}><loc>{}</loc></{tag}>", site.url_at(name, path))
    };
    site.put(
        "/robots.txt",
        reply(
            200,
            &[],
            format!("Sitemap: {}", site.url_at("cdn.test", "/index.xml")),
        ),
    );
    let parts =
        entry("sitemap", "cdn.test", "/part.xml") + &entry("sitemap", "third.test", "/further.xml");
    site.put(
        "/index.xml",
        reply(200, &[], format!("<sitemapindex>{parts}</sitemapindex>")),
    );
    let pages = entry("url", "a.test", "/unlinked") + &entry("url", "cdn.test", "/foreign");
    site.put(
        "/part.xml",
        reply(200, &[], format!("<urlset>{pages}</urlset>")),
    );
    let dns = site.dns();
    Crawl::new().run(&["--dns", &dns.address, &site.url_at("a.test", "/")]);
    site.assert_crawled(&["/index.xml", "/part.xml", "/unlinked"]);
    assert!(
        was_asked(&site, "cdn.test", "/robots.txt")
            && !was_asked(&site, "cdn.test", "/.well-known/tdmrep.json")
    );
}

#[test]
fn nofollow_is_obeyed_until_the_flag_that_the_summary_names() {
    let site = Site::new();
    let closed = |links: &str| {
        html(format!(
            "<meta name=robots content='index, nofollow'>{links}"
        ))
    };
    site.put("/", closed("<a href=/a>a</a> <a href=/b>b</a>"))
        .put("/a", closed("<a href=/c>c</a>"));
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]).says(&["--ignore-nofollow"]);
    site.assert_crawled(NONE);
    crawl.run(&["--ignore-nofollow"]);
    site.assert_crawled(&["/a", "/b", "/c"]);
}

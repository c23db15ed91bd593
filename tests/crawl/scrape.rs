//! `crawlhost scrape`.

use crate::support::{Crawl, Site, html, redirect, reply};

const PAGE: &str =
    "<main><h2>Tides</h2><p>High water at <a href=noon>noon</a>.<p class=ad>Buy.</main>";

#[test]
fn a_page_is_printed_after_its_redirects_and_nothing_is_left_behind() {
    let (site, mut crawl) = (Site::new(), Crawl::new());
    site.put("/old", redirect(301, "/stub"))
        .put(
            "/stub",
            html("<meta http-equiv=refresh content='0;url=/new/'>"),
        )
        .put("/new/", html(PAGE));
    std::fs::create_dir(crawl.path("tmp")).unwrap();
    crawl
        .env
        .push(("TMPDIR", crawl.path("tmp").display().to_string()));
    let scraped = crawl
        .command(&["scrape", &site.url("/old"), "--drop", ".ad"])
        .expect(0);
    let link = site.url("/new/noon");
    assert_eq!(
        scraped.stdout,
        format!("## Tides\n\nHigh water at [noon]({link}).\n")
    );
    let paths: Vec<_> = site.hits().into_iter().map(|hit| hit.path).collect();
    assert_eq!(paths, ["/robots.txt", "/old", "/stub", "/new/"]);
    assert_eq!(crawl.path("").read_dir().unwrap().count(), 1);
    assert_eq!(crawl.path("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn a_redirect_to_a_login_form_names_the_next_step() {
    let site = Site::new();
    site.put("/tools", redirect(302, "/login"))
        .put("/login", html("<h1>Sign in</h1><input type=password>"));
    let scraped = Crawl::new().command(&["scrape", &site.url("/tools")]);
    scraped.says(&["asks for a password", "--cookies"]);
}

#[test]
fn a_page_that_cannot_be_had_fails_with_its_cause() {
    let (site, private, crawl) = (Site::new(), Site::new(), Crawl::new());
    site.put(
        "/robots.txt",
        reply(200, &[], "User-agent: *\nDisallow: /secret"),
    )
    .put("/to-secret", redirect(302, "/secret"))
    .put("/inward", redirect(302, &private.url("/")))
    .put("/missing", reply(404, &[], "No."))
    .put(
        "/data",
        reply(200, &["Content-Type: application/json"], "{}"),
    );
    for (path, cause) in [
        ("/secret", "robots.txt"),
        ("/to-secret", "robots.txt"),
        ("/inward", "private"),
        ("/missing", "404"),
        ("/data", "application/json"),
    ] {
        let failed = crawl.command(&["scrape", &site.url(path)]).expect(1);
        assert_eq!(failed.says(&[cause]).stdout, "");
    }
    assert!(!site.asked().contains(&"/secret".into()));
    assert!(private.hits().is_empty());
    crawl
        .command(&["scrape", "saved.html"])
        .expect(2)
        .says(&["no file 'saved.html'"]);
}

#[test]
fn rules_are_tried_on_a_saved_page() {
    let crawl = Crawl::new();
    crawl.write("saved.html", PAGE);
    let rules =
        "[[record]]\ntype = 'note'\nurl = '/tides'\nfields.topic = 'h2'\nfields.by = '.author'";
    crawl.write("rules.toml", rules);
    let command = ["scrape", "saved.html", "--extract", "rules.toml"];
    crawl
        .command(&command)
        .expect(1)
        .says(&["url '/tides' matched nothing", "no record"]);

    let scraped = crawl.command(&[&command[..], &["--url", "https://a.test/tides"]].concat());
    let scraped = scraped
        .expect(0)
        .says(&["field by = '.author' matched nothing"]);
    let expected = r#"{"_type":"note","_url":"https://a.test/tides","topic":"Tides","by":null}"#;
    assert_eq!(scraped.stdout.trim_end(), expected);
}

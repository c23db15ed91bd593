//! Which pages a crawl job gets.

use serde_json::{Value, json};

use crate::support::{Crawl, Site, html, page, paths, prose, redirect, reply};
use crate::{OPEN, Server, sources};

#[test]
fn the_options_of_a_crawl_choose_its_pages() {
    let (home, site, other) = (Crawl::new(), Site::new(), Site::linking_to(&["/further"]));
    let links = [
        "/docs/a",
        "/docs/a?v=2",
        "/docs/old/b",
        "/blog",
        &other.url("/"),
    ];
    let sitemap = format!(
        "<urlset><url><loc>{}</loc></url></urlset>",
        site.url("/docs/listed")
    );
    site.put("/docs", page(&links))
        .put("/docs/a", page(&["/docs/deep"]))
        .put(
            "/sitemap.xml",
            reply(200, &["Content-Type: application/xml"], sitemap),
        )
        .otherwise(|_| page(&[""; 0]));
    let server = Server::start(&home, &OPEN);
    let external = other.url("/");
    for (mut options, expected) in [
        (
            json!({}),
            "/docs /docs/a /docs/a?v=2 /docs/deep /docs/listed /docs/old/b",
        ),
        (
            json!({ "crawlEntireDomain": true, "includePaths": ["^/blog"] }),
            "/blog /docs",
        ),
        (
            json!({ "excludePaths": ["^/docs/(a|listed)$"] }),
            "/docs /docs/old/b",
        ),
        (
            json!({ "excludePaths": ["v=2$", "/old/"], "regexOnFullURL": true, "sitemap": "skip" }),
            "/docs /docs/a /docs/deep",
        ),
        (
            json!({ "ignoreQueryParameters": true, "sitemap": "skip" }),
            "/docs /docs/a /docs/deep /docs/old/b",
        ),
        (json!({ "sitemap": "only" }), "/docs /docs/listed"),
        (json!({ "maxDiscoveryDepth": 0 }), "/docs /docs/listed"),
        (
            json!({ "maxDiscoveryDepth": 1, "sitemap": "skip" }),
            "/docs /docs/a /docs/a?v=2 /docs/old/b",
        ),
        (
            json!({ "allowExternalLinks": true, "excludePaths": ["^/docs/"] }),
            &format!("/docs {external}"),
        ),
    ] {
        options["url"] = site.url("/docs").into();
        assert_eq!(
            sources(&server.crawl(options.clone()), &site).join(" "),
            expected,
            "{options}"
        );
    }
    assert_eq!(other.asked(), ["/"]);
}

#[test]
fn the_limit_counts_documents_and_the_servers_flag_is_its_default() {
    let (home, site) = (Crawl::new(), Site::new());
    let (moved, pages) = (paths("moved", 4), paths("page", 20));
    site.put("/", redirect(302, "/start"))
        .put("/start", page(&[moved, pages].concat()));
    site.otherwise(|hit| match hit.path.starts_with("/moved") {
        true => redirect(301, "/start"),
        false => page(&[""; 0]),
    });
    let server = Server::start(&home, &[&OPEN[..], &["--max-pages", "3"]].concat());
    for (limit, expected) in [(json!(1), 1), (json!(6), 6), (Value::Null, 3)] {
        let job = server.crawl(json!({ "url": site.url("/"), "limit": limit }));
        assert_eq!(
            (
                sources(&job, &site).len(),
                &job["completed"],
                &job["warning"]
            ),
            (expected, &json!(expected), &Value::Null)
        );
    }
}

#[test]
fn a_crawls_documents_are_those_of_the_command_line() {
    let (home, site) = (Crawl::new(), Site::new());
    let pages = paths("page", 12);
    let links: String = pages
        .iter()
        .map(|path| format!("<a href={path}>{path}</a> "))
        .collect();
    site.put(
        "/",
        html(format!(
            "<title>Home</title><p>{}<p>{links}<a href=/missing>Lost</a>",
            prose(99, 50)
        )),
    );
    site.put("/missing", reply(404, &[], "no"));
    for (number, path) in (0..).zip(&pages) {
        let recurring = "<div>Our harbour office is open on weekdays from nine, and answers every letter.</div>";
        site.put(
            path,
            html(format!(
                "<title>Page {number}</title>{recurring}<div><p>{}</div>{recurring}",
                prose(number, 80)
            )),
        );
    }
    let server = Server::start(&home, &OPEN);
    let path = server.submit("/v2/crawl", json!({ "url": site.url("/") }));
    let job = server.await_end(&path);

    home.run(&[&site.url("/")]);
    let rows = home.command(&["export", "--markdown"]).expect(0).stdout;
    let rows: Vec<Value> = rows
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(job["completed"], 13);
    for document in job["data"].as_array().unwrap() {
        let row = rows
            .iter()
            .find(|row| row["url"] == document["metadata"]["url"])
            .unwrap();
        assert_eq!(
            document["markdown"],
            row["markdown"].as_str().unwrap().trim_end()
        );
        assert!(!document["markdown"].to_string().contains("harbour office"));
    }
    let errors = server.get(&format!("{path}/errors"));
    assert_eq!(
        (&errors["errors"][0]["url"], &errors["errors"][0]["error"]),
        (&json!(site.url("/missing")), &json!("status 404"))
    );
}

#[test]
fn an_option_that_would_change_the_result_is_refused_by_name_and_costs_no_request() {
    let (home, site) = (Crawl::new(), Site::linking_to(&["/"]));
    let server = Server::start(&home, &OPEN);
    for (route, mut options, phrase) in [
        (
            "scrape",
            json!({ "formats": [{ "type": "json", "prompt": "Prices" }] }),
            "json is not supported: it needs a language model",
        ),
        ("scrape", json!({ "formats": ["markdwon"] }), "markdown"),
        (
            "scrape",
            json!({ "formats": ["screenshot"] }),
            "--render off",
        ),
        (
            "scrape",
            json!({ "actions": [{ "type": "click", "selector": "a" }] }),
            "action click",
        ),
        ("scrape", json!({ "mobile": true }), "mobile"),
        (
            "scrape",
            json!({ "location": { "country": "DE" } }),
            "location.country",
        ),
        (
            "scrape",
            json!({ "onlyMainContnet": true }),
            "onlyMainContent",
        ),
        ("scrape", json!({ "includeTags": ["p["] }), "includeTags"),
        ("scrape", json!({ "timeout": "soon" }), "timeout"),
        (
            "scrape",
            json!({ "headers": { "Host": "inner" } }),
            "headers.Host",
        ),
        (
            "scrape",
            json!({ "headers": { "X-A": "1\r\nX-B: 2" } }),
            "headers.X-A",
        ),
        ("crawl", json!({ "prompt": "Only the blog" }), "prompt"),
        (
            "crawl",
            json!({ "ignoreRobotsTxt": true }),
            "ignoreRobotsTxt",
        ),
        (
            "crawl",
            json!({ "scrapeOptions": { "proxy": "stealth" } }),
            "scrapeOptions.proxy",
        ),
        (
            "crawl",
            json!({ "includePaths": ["(unclosed"] }),
            "includePaths",
        ),
        ("crawl", json!({ "limit": 100_001 }), "100,000"),
        ("map", json!({ "sitemap": "never" }), "sitemap"),
    ] {
        options["url"] = site.url("/").into();
        server.refuses(&format!("/v2/{route}"), options, 400, phrase);
    }
    server.refuses("/v2/extract", json!({}), 404, "language model");
    assert!(site.hits().is_empty());
    let harmless = json!({ "url": site.url("/"), "mobile": false, "maxAge": 0, "blockAds": true, "proxy": "auto", "actions": [], "new": null });
    server.post("/v2/scrape", harmless);
}

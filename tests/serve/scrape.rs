//! Scrapes and maps.

use serde_json::{Value, json};

use crate::support::{Crawl, Site, html, page, prose, redirect, reply};
use crate::{OPEN, Server};

fn article() -> Vec<u8> {
    html(format!(
        r#"<html lang=en><title>Tides</title><meta name=description content="When to sail">
        <meta property=og:title content="Tide table"><meta name=status_code content=teapot>
        <nav><a href=/>Home port</a> <a href=/charts#top>Charts</a> <a href=/charts>Again</a></nav>
        <main><h1>Today</h1><p class=lead>High water at noon. {}</p><img src=/buoy.png alt=Buoy>
        <p class=note>Mind the bar. {}</p><script>track()</script></main><footer>Harbour office</footer>"#,
        prose(1, 60),
        prose(2, 60)
    ))
}

#[test]
fn a_scrape_has_each_format_and_the_pages_metadata() {
    let (home, site) = (Crawl::new(), Site::new());
    site.put("/old", redirect(301, "/tides"))
        .put("/tides", article());
    let server = Server::start(&home, &OPEN);
    let formats = json!(["markdown", {"type": "html"}, "rawHtml", "links", "images"]);
    let page = &server.post(
        "/v2/scrape",
        json!({ "url": site.url("/old"), "formats": formats }),
    )["data"];

    let text = |name: &str| page[name].as_str().unwrap();
    assert!(
        text("markdown").starts_with("# Today\n\nHigh water")
            && !text("markdown").contains("Harbour")
    );
    assert!(
        text("html").contains("class=\"lead\"")
            && !text("html").contains("track")
            && !text("html").contains("Home port")
    );
    assert!(text("rawHtml").starts_with("<html lang=en><title>"));
    assert_eq!(page["links"], json!([site.url("/"), site.url("/charts")]));
    assert_eq!(page["images"], json!([site.url("/buoy.png")]));
    for (name, value) in [
        ("title", json!("Tides")),
        ("description", json!("When to sail")),
        ("language", json!("en")),
        ("ogTitle", json!("Tide table")),
        ("sourceURL", json!(site.url("/old"))),
        ("url", json!(site.url("/tides"))),
        ("statusCode", json!(200)),
        ("status_code", Value::Null),
    ] {
        assert_eq!(page["metadata"][name], value, "{name}");
    }
    assert_eq!(site.asked(), ["/old", "/tides"]);
}

#[test]
fn tags_and_only_main_content_choose_the_text() {
    let (home, site) = (Crawl::new(), Site::new());
    site.put("/", article());
    let server = Server::start(&home, &OPEN);
    for (mut options, expected) in [
        (json!({}), [false, true, true]),
        (json!({ "onlyMainContent": false }), [true, true, true]),
        (
            json!({ "includeTags": [".note", "footer"] }),
            [true, false, true],
        ),
        (
            json!({ "excludeTags": [".note"], "onlyMainContent": false }),
            [true, true, false],
        ),
        (json!({ "includeTags": ["table"] }), [false, false, false]),
    ] {
        options["url"] = site.url("/").into();
        let markdown = server.post("/v2/scrape", options.clone())["data"]["markdown"].to_string();
        assert_eq!(
            ["Harbour office", "High water", "Mind the bar"].map(|words| markdown.contains(words)),
            expected,
            "{options}"
        );
    }
}

#[test]
fn an_error_page_is_a_document_and_no_reply_is_an_error() {
    let (home, site, dead) = (Crawl::new(), Site::new(), Site::new());
    site.put(
        "/robots.txt",
        reply(200, &[], "User-agent: *\nDisallow: /private"),
    )
    .put(
        "/gone",
        reply(404, &["Content-Type: text/html"], "<p>No such chart."),
    )
    .put(
        "/data",
        reply(200, &["Content-Type: application/json"], r#"{"a": "```"}"#),
    )
    .put("/photo", reply(200, &["Content-Type: image/png"], "PNG"))
    .put("/loop", redirect(302, "/loop"))
    .put("/inside", redirect(302, "/private"))
    .on("/slow", |_| {
        std::thread::sleep(std::time::Duration::from_secs(3));
        page(&["/"])
    });
    dead.set_down(true);
    let server = Server::start(&home, &OPEN);
    let body = |path| json!({ "url": site.url(path) });

    let gone = &server.post("/v2/scrape", body("/gone"))["data"];
    assert_eq!(
        (&gone["markdown"], &gone["metadata"]["statusCode"]),
        (&json!("No such chart."), &json!(404))
    );
    assert_eq!(gone["metadata"]["error"], "Not Found");
    assert_eq!(
        server.post("/v2/scrape", body("/data"))["data"]["markdown"],
        "````\n{\"a\": \"```\"}\n````"
    );
    server.refuses("/v2/scrape", body("/photo"), 422, "image/png");
    server.refuses("/v2/scrape", body("/private"), 403, "robots.txt");
    server.refuses("/v2/scrape", body("/inside"), 403, "robots.txt");
    server.refuses("/v2/scrape", body("/loop"), 500, "redirect");
    server.refuses(
        "/v2/scrape",
        json!({ "url": dead.url("/") }),
        500,
        "cannot fetch",
    );
    server.refuses(
        "/v2/scrape",
        json!({ "url": site.url("/slow"), "timeout": 300 }),
        408,
        "300 ms",
    );
    assert!(!site.asked().contains(&"/private".into()));
}

#[test]
fn a_refresh_is_followed_only_from_a_page_that_has_nothing_else_to_say() {
    let (home, site) = (Crawl::new(), Site::new());
    let refresh = |content: &str, text: &str| {
        html(format!(
            "<meta http-equiv=refresh content='{content}'><p>{text}"
        ))
    };
    site.put(
        "/robots.txt",
        reply(200, &[], "User-agent: *\nDisallow: /private"),
    )
    .put("/stub", refresh("0;url=/tides", "Moved."))
    .put("/closed", refresh("0;url=/private", "Moved."))
    .put("/session", refresh("900;url=/tides", &prose(3, 200)))
    .put("/download", redirect(302, "/notes.zip"))
    .put(
        "/notes.zip",
        reply(200, &["Content-Type: text/plain"], "Slack water."),
    )
    .put("/tides", article());
    let server = Server::start(&home, &OPEN);
    for (path, end) in [
        ("/stub", "/tides"),
        ("/session", "/session"),
        ("/download", "/notes.zip"),
    ] {
        let page = server.post("/v2/scrape", json!({ "url": site.url(path) }));
        assert_eq!(page["data"]["metadata"]["url"], site.url(end));
    }
    server.refuses(
        "/v2/scrape",
        json!({ "url": site.url("/closed") }),
        403,
        "robots.txt",
    );
}

#[test]
fn one_callers_cookies_and_headers_reach_no_other_call_and_no_other_site() {
    let (home, site, other) = (Crawl::new(), Site::new(), Site::linking_to(&["/"]));
    site.put(
        "/enter",
        reply(302, &["Location: /room", "Set-Cookie: seat=7"], ""),
    )
    .put("/room", article())
    .put("/away", redirect(302, &other.url("/")));
    let server = Server::start(&home, &OPEN);
    let headers = json!({ "Authorization": "Bearer theirs" });
    server.post(
        "/v2/scrape",
        json!({ "url": site.url("/enter"), "headers": headers }),
    );
    server.post("/v2/scrape", json!({ "url": site.url("/room") }));
    server.post(
        "/v2/scrape",
        json!({ "url": site.url("/away"), "headers": headers }),
    );

    let hits = site.hits();
    let rooms: Vec<_> = hits
        .iter()
        .filter(|hit| hit.path == "/room")
        .map(|hit| (hit.header("cookie"), hit.header("authorization")))
        .collect();
    assert_eq!(rooms, [("seat=7", "Bearer theirs"), ("", "")]);
    assert_eq!(other.asked(), ["/"]);
    assert!(
        other
            .hits()
            .iter()
            .all(|hit| hit.header("authorization").is_empty())
    );
}

fn mapped(server: &Server, site: &Site, mut options: Value, path: &str) -> Vec<String> {
    options["url"] = site.url(path).into();
    let links = server.post("/v2/map", options)["links"].take();
    let urls = links
        .as_array()
        .unwrap()
        .iter()
        .map(|link| link["url"].as_str().unwrap().replace(&site.url(""), ""));
    let mut paths: Vec<_> = urls.collect();
    paths.sort();
    paths
}

#[test]
fn a_map_reads_the_sitemap_and_fetches_none_of_its_pages() {
    let (home, site) = (
        Crawl::new(),
        Site::linking_to(&["/about", "/about?ref=1", "http://other.test/"]),
    );
    let entries: String = ["/docs/knots", "/docs/sails", "/news"]
        .map(|path| format!("<url><loc>{}</loc></url>", site.url(path)))
        .concat();
    site.put(
        "/sitemap.xml",
        reply(
            200,
            &["Content-Type: application/xml"],
            format!("<urlset>{entries}</urlset>"),
        ),
    );
    let server = Server::start(&home, &OPEN);
    assert_eq!(
        mapped(&server, &site, json!({}), "/"),
        ["/", "/about", "/docs/knots", "/docs/sails", "/news"]
    );
    assert_eq!(site.asked(), ["/"]);
    assert_eq!(
        mapped(&server, &site, json!({ "sitemap": "only" }), "/"),
        ["/docs/knots", "/docs/sails", "/news"]
    );
    assert_eq!(
        mapped(&server, &site, json!({ "search": "Knots" }), "/"),
        ["/docs/knots"]
    );
    assert_eq!(
        mapped(&server, &site, json!({}), "/docs"),
        ["/docs", "/docs/knots", "/docs/sails"]
    );
    assert_eq!(mapped(&server, &site, json!({ "limit": 2 }), "/").len(), 2);
    let with_queries = json!({ "sitemap": "skip", "ignoreQueryParameters": false });
    assert_eq!(
        mapped(&server, &site, with_queries, "/"),
        ["/", "/about", "/about?ref=1"]
    );
}

#[test]
fn a_map_of_a_site_without_a_sitemap_follows_its_links() {
    let (home, site) = (Crawl::new(), Site::linking_to(&["/a", "/broken"]));
    site.put("/a", page(&["/b"]))
        .put("/b", page(&["/c"]))
        .put("/broken", reply(404, &[], ""));
    let server = Server::start(&home, &OPEN);
    assert_eq!(
        mapped(&server, &site, json!({}), "/"),
        ["/", "/a", "/b", "/c"]
    );
}

#[test]
#[ignore = "needs chromium"]
fn an_app_is_rendered_unasked_and_a_screenshot_has_its_viewport() {
    let (home, site) = (Crawl::new(), Site::new());
    let script = "root.innerHTML = '<main><p style=height:900px>The ferry leaves at noon.</main>'";
    site.put(
        "/",
        html(format!(
            "<!doctype html><title>App</title><div id=root></div><script>{script}</script>"
        )),
    );
    let server = Server::start(&home, &["--allow-private", "--delay", "0"]);
    assert_eq!(
        server.post("/v2/scrape", json!({ "url": site.url("/") }))["data"]["markdown"],
        "The ferry leaves at noon."
    );

    let format = json!({ "type": "screenshot", "viewport": { "width": 400, "height": 300 } });
    let page = server.post(
        "/v2/scrape",
        json!({ "url": site.url("/"), "formats": [format] }),
    );
    let encoded = page["data"]["screenshot"]
        .as_str()
        .unwrap()
        .strip_prefix("data:image/png;base64,")
        .unwrap();
    let png = data_encoding::BASE64.decode(encoded.as_bytes()).unwrap();
    assert_eq!(png[16..24], [400u32, 300].map(u32::to_be_bytes).concat());
}

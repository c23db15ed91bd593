//! Ordinary mess in replies, treated as a browser would.

use crate::NONE;
use crate::support::{Crawl, Site, html, page, paths, redirect, reply};

#[test]
fn links_are_found_however_the_reply_is_put() {
    let link = |n: u32| format!("<html><a href=/found/{n}>on</a>");
    let raw =
        |head: &str, n| format!("{head}\r\nConnection: close\r\n\r\n{}", link(n)).into_bytes();
    let utf16: Vec<u8> = format!("\u{feff}{}", link(4))
        .encode_utf16()
        .flat_map(u16::to_be_bytes)
        .collect();
    let replies = [
        reply(200, &[], link(0)),
        reply(200, &["Content-Type: application/octet-stream"], link(1)),
        reply(200, &["Content-Type: application/xhtml+xml"], link(2)),
        reply(
            200,
            &["Content-Type: text/html", "Content-Encoding: br"],
            link(3),
        ),
        html(utf16),
        raw("HTTP/1.0 200\nContent-Type:\n text/html", 5),
        raw(
            "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nno colon\r\nContent-Type : text/html",
            6,
        ),
        reply(200, &vec!["X-Many: headers"; 500], link(7)),
        reply(200, &["Refresh: 0; url=/found/8"], ""),
        reply(
            200,
            &[
                "Link: </found/9>; rel=next",
                "Content-Type: application/json",
            ],
            "[]",
        ),
        reply(300, &["Content-Type: text/html"], link(10)),
        redirect(303, "../found/11#part"),
        html("<base href='/found/'><frameset><frame src=12></frameset>"),
    ];
    let sources = paths("from", replies.len());
    let found = paths("found", replies.len());
    let crawl = Crawl::new();
    let site = Site::linking_to(&sources);
    for (path, reply) in sources.iter().zip(replies) {
        _ = site.put(path, reply);
    }
    crawl.run(&[&site.url("/")]);
    site.assert_crawled(&[sources, found].concat());
}

#[test]
fn nofollow_holds_a_link_only_until_a_page_follows_it() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/header", "/meta", "/other", "/rel"]);
    site.put(
        "/header",
        reply(
            200,
            &["X-Robots-Tag: crawlhost: none"],
            "<html><a href=/no/1>x</a>",
        ),
    );
    site.put(
        "/meta",
        html("<meta name=CrawlHost content=nofollow><a href=/no/2>x</a><a href=/later>x</a>"),
    );
    site.put(
        "/other",
        reply(
            200,
            &["X-Robots-Tag: otherbot: nofollow"],
            "<html><a href=/yes>x</a>",
        ),
    );
    site.put("/rel", html("<a rel='ugc,NOFOLLOW' href=/no/3>x</a>"))
        .put("/yes", page(&["/later"]));
    crawl.run(&[&site.url("/")]).says(&["3  marked nofollow"]);
    site.assert_crawled(&["/header", "/meta", "/other", "/rel", "/yes", "/later"]);
}

#[test]
fn a_redirect_to_another_spelling_of_the_same_url_is_followed() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a?utm_source=x", "/loop"]);
    site.put("/a?utm_source=x", redirect(301, "/a"))
        .put("/a", page(&["/b"]))
        .put("/loop", redirect(302, "/loop"));
    crawl.run(&[&site.url("/")]);
    site.assert_crawled(&["/a?utm_source=x", "/a", "/b", "/loop"]);
    assert_eq!(crawl.rows()[&site.url("/a")]["status"], 200);
}

#[test]
fn a_location_goes_back_as_the_bytes_that_came() {
    let crawl = Crawl::new();
    let site = Site::linking_to(NONE);
    site.put(
        "/",
        b"HTTP/1.1 302 Found\r\nLocation: /caf\xe9 au lait\r\nContent-Length: 0\r\n\r\n".into(),
    );
    crawl.run(&[&site.url("/")]);
    site.assert_crawled(&["/caf%E9%20au%20lait"]);
}

#[test]
fn media_behind_a_plain_url_is_left_until_a_handler_wants_it() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/picture"]);
    site.put(
        "/picture",
        reply(
            200,
            &["Content-Type: image/gif"],
            b"GIF89a\x03\0\x02\0\0\0\0;",
        ),
    );
    crawl.run(&[&site.url("/")]);
    assert!(
        crawl.rows()[&site.url("/picture")]["error"]
            .as_str()
            .unwrap()
            .contains("not downloaded")
    );
    crawl.run(&["--types", "image"]);
    assert_eq!(crawl.rows()[&site.url("/picture")]["fields"]["width"], 3);
}

#[test]
fn an_image_that_is_both_linked_and_shown_is_fetched_as_an_asset() {
    let crawl = Crawl::new();
    let site = Site::linking_to(NONE);
    let other = Site::linking_to(NONE);
    site.put(
        "/",
        html(format!(
            "<a href=/a.jpg><img src=/a.jpg></a><img src={}>",
            other.url("/")
        )),
    );
    crawl.run(&[
        "--assets",
        "--allow-private",
        "--max-depth",
        "0",
        &site.url("/"),
    ]);
    site.assert_crawled(&["/a.jpg"]);
    other.assert_crawled(NONE);
}

//! Links and assets that are in no `href` or `src`, and what a request says of where it was found.

use crate::NONE;
use crate::support::{Crawl, Site, html, page, redirect, reply};

#[test]
fn a_redirect_by_script_and_a_link_in_a_handler_are_followed() {
    let site = Site::linking_to(NONE);
    site.put(
        "/",
        html("<script>window.location.replace('/start')</script>"),
    );
    site.put(
        "/start",
        html(
            "<p>Rooms<tr onclick=\"location.href='/room'\"><b onclick=\"window.open('/map')\">Map",
        ),
    );
    Crawl::new().run(&[&site.url("/")]);
    site.assert_crawled(&["/start", "/room", "/map"]);
}

#[test]
fn lazy_images_and_imports_are_assets() {
    let site = Site::new();
    let script = |source: &str| reply(200, &["Content-Type: text/javascript"], source);
    let images = "<img src=data:, data-src=/a.png><source data-srcset='/b.png 2x'>";
    site.put(
        "/",
        html(format!(
            "{images}<script type=module>import '/js/app.js'</script>"
        )),
    );
    site.put(
        "/js/app.js",
        script("import {a} from './lib.js'; import b from 'bare'; import('../late.js')"),
    );
    Crawl::new().run(&["--assets", &site.url("/")]);
    site.assert_crawled(&["/a.png", "/b.png", "/js/app.js", "/js/lib.js", "/late.js"]);
}

#[test]
fn referer_is_the_page_for_its_own_origin_and_only_the_origin_for_another() {
    let site = Site::new();
    let cdn = Site::new();
    site.put("/", page(&["/gallery?album=7"]))
        .put("/moved.png", redirect(302, "/b.png"));
    site.put(
        "/gallery?album=7",
        html(format!(
            "<img src=/a.png><img src=/moved.png><img src={}>",
            cdn.url("/c.png")
        )),
    );
    Crawl::new().run(&["--assets", "--allow-private", &site.url("/")]);
    let hits = [site.hits(), cdn.hits()].concat();
    let referer = |path: &str| {
        hits.iter()
            .find(|hit| hit.path == path)
            .unwrap()
            .header("referer")
    };
    let gallery = site.url("/gallery?album=7");
    assert_eq!(
        ["/a.png", "/b.png", "/c.png"].map(referer),
        [&gallery, &gallery, &site.url("/")]
    );
    assert_eq!(["/", "/robots.txt"].map(referer), ["", ""]);
}

#[test]
fn a_list_of_urls_that_is_cut_gives_no_half_url() {
    let site = Site::linking_to(NONE);
    let list = format!("{}\n{}", site.url("/whole"), site.url("/hal"));
    let head = format!(
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
        list.len() + 9
    );
    site.put("/sitemap.xml", (head + &list).into());
    Crawl::new().run(&["--retries", "0", &site.url("/")]);
    site.assert_crawled(&["/whole"]);
}

//! The list of jobs, in a real browser.

use serde_json::json;

use crate::support::{Browser, Crawl, Site, paths, reply};
use crate::{KEY, OPEN, Server};

const ENTER: &str = "\u{e007}";

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_page_asks_for_the_key_and_then_follows_the_jobs() {
    let (home, site, large) = (
        Crawl::new(),
        Site::linking_to(&["/a", "/broken"]),
        Site::linking_to(&paths("page", 99)),
    );
    site.put("/broken", reply(404, &[], ""));
    let server = Server::start(&home, &OPEN);
    server.crawl(json!({ "url": site.url("/") }));
    let running = server.submit(
        "/v2/crawl",
        json!({ "url": large.url("/"), "delay": 1, "sitemap": "skip" }),
    );

    let browser = Browser::open(&home, &format!("http://{}/", server.address));
    browser.type_into("#key", &format!("wrong{ENTER}"));
    browser.await_text("#state", "not this server's key");
    assert_eq!(browser.text("#jobs"), "");
    browser.type_into("#key", &format!("{KEY}{ENTER}"));
    browser.await_text("li .counts", "of 100 pages");
    assert_eq!(browser.text("li .status"), "running");
    assert_eq!(browser.text("li + li .counts"), "2 documents");

    browser.eval("document.querySelector('li + li summary').click()");
    browser.await_text("li + li dl", &format!("{}status 404", site.url("/broken")));
    server.send(&format!("DELETE {running}"), "");
    browser.await_text("li .status", "cancelled");
    drop(server);
    browser.await_text("#state", "does not answer");
}

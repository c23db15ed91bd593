use serde_json::json;

use crate::support::Browser;
use crate::support::{Crawl, Site, html, paths, prose, reply, wait_for};
use crate::{NONE, address, ctl, start};

const MARKUP: &str = "<img src=x onerror=document.title=1><script>document.title=2</script>";
const ENTER: char = '\u{e007}';

#[test]
#[ignore = "needs chromium and chromedriver"]
fn it_follows_a_live_crawl_and_shows_crawled_markup_as_text() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&paths("p", 5000));
    let done = Site::linking_to(NONE);
    site.put(
        "/robots.txt",
        reply(200, &[], "User-agent: *\nDisallow: /private"),
    );
    site.otherwise(|_| {
        html(format!(
            "<title>{MARKUP}</title>{}<a href=/private>x</a>",
            prose(fastrand::u64(..), 40)
        ))
    });
    let running = start(&crawl, &["--delay", "0.1", &site.url("/"), &done.url("/")]);
    let browser = Browser::open(&crawl, &format!("http://{}/", address(&running)));

    browser.await_text("#state", "running");
    browser.await_text("#pages", MARKUP);
    let fetched = browser.text("#totals dd");
    wait_for("a higher count", || browser.text("#totals dd") != fetched);
    for chart in ["rate", "queue", "errors"] {
        let points = format!("document.querySelector('#{chart} polyline').points.length");
        wait_for("a curve", || browser.eval(&points).as_u64() >= Some(3));
    }

    ctl(&crawl, &["load", "keywords", "--set", "words=x"]);
    browser.await_text("#plugins", "keywords");
    browser.await_text("#rate .swap", "swapped keywords");

    let [busy, finished] = [&site, &done].map(|site| site.address.ip().to_string());
    for host in [&busy, &finished].iter() {
        browser.await_text("#hosts", host);
    }
    browser.type_into("#host-search", &finished);
    let names = "[...document.querySelectorAll('#hosts td.wide')].map((cell) => cell.textContent)";
    wait_for("the search", || {
        !browser
            .eval(names)
            .as_array()
            .unwrap()
            .contains(&json!(busy))
            || busy.contains(&finished)
    });
    browser.await_text("#hosts", &finished);

    browser.type_into("#why-url", &format!("{}{ENTER}", site.url("/private")));
    browser.await_text("#story", "Disallow: /private");

    let colours = ["light", "dark"].map(|value| {
        let features = json!({ "features": [{ "name": "prefers-color-scheme", "value": value }] });
        browser.post(
            "/goog/cdp/execute",
            json!({ "cmd": "Emulation.setEmulatedMedia", "params": features }),
        );
        browser.eval("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(colours[0], colours[1]);
    assert_eq!(
        browser.eval("[document.title, document.images.length, document.scripts.length]"),
        json!(["crawlhost", 0, 1])
    );
    assert_eq!(
        browser.post("/se/log", json!({ "type": "browser" })),
        json!([])
    );

    ctl(&crawl, &["stop"]);
    browser.await_text("#state", "not running");
}

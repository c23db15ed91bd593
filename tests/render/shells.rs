//! A few pages that need a browser, on a site that is mostly plain.

use crate::script;
use crate::support::{Crawl, Site, html, paths, prose};

const APPS: [&str; 3] = ["/app", "/prices", "/stock"];

fn in_template(main: &str) -> Vec<u8> {
    html(format!(
        "<title>Shop</title><script src=/site.js></script><nav><a href=/>Home</a></nav><main>{main}</main>"
    ))
}

/// The short pages come first, and use up whatever tries they get. The site's script adds to their menu.
fn site() -> Site {
    let mut links = [paths("short", 40), paths("long", 110)].concat();
    links.extend(APPS.map(String::from));
    let site = Site::linking_to(&links);
    for number in 0..110 {
        let short = format!(
            "<h1>Note {number}</h1><p>{}</p><div id=likes></div>",
            prose(number, 8)
        );
        site.put(&format!("/short/{number}"), in_template(&short));
        site.put(&format!("/long/{number}"), in_template(&prose(number, 200)));
    }
    let fill = |id: &str| {
        format!(
            "document.getElementById('{id}').append('Written by a script: {}')",
            prose(7, 20)
        )
    };
    let menu = "onload = () => document.querySelector('nav').innerHTML += '<a href=/>Back to the top of the site</a>'";
    site.put("/site.js", script(menu))
        .put("/app.js", script(&fill("root")))
        .put("/stock.js", script(&fill("stock")))
        .put("/app", html("<div id=root></div><script src=/app.js></script>"))
        .put("/prices", in_template(&format!("<h1>Prices</h1><div id=list></div><script>{}</script>", fill("list"))))
        // Only a browser can tell this one from a short page.
        .put("/stock", in_template("<h1>Stock</h1><p>As of today.</p><div id=stock></div><script src=/stock.js></script>"));
    site
}

fn is_written(crawl: &Crawl, site: &Site) -> [bool; 3] {
    let rows = crawl.rows();
    APPS.map(|path| {
        rows[&site.url(path)]["text"]
            .to_string()
            .contains("Written by a script")
    })
}

#[test]
#[ignore = "needs chromium"]
fn auto_finds_them_all_and_leaves_the_short_pages_alone() {
    let (crawl, site) = (Crawl::new(), site());
    let outcome = crawl.run(&["--render", "auto", "--tabs", "1", &site.url("/")]);
    assert!(!outcome.stderr.contains("empty without a browser"));
    assert_eq!(is_written(&crawl, &site), [true; 3]);
    let rows = crawl.rows();
    let rendered = rows
        .values()
        .filter(|row| row["fields"]["rendered"] == true);
    // A second short page may be opened before the first has been processed.
    assert!((4..=5).contains(&rendered.count()));
}

#[test]
#[ignore = "needs chromium"]
fn the_command_that_a_plain_crawl_prints_renders_just_those_pages() {
    let (crawl, site) = (Crawl::new(), site());
    // The page limit does not hold back a page that is fetched again.
    let outcome = crawl
        .run(&["--max-pages", "154", &site.url("/")])
        .says(&["2  empty without a browser"]);
    let mut lines = outcome.stderr.lines();
    let command = lines
        .find_map(|line| line.split_once("To render:  crawlhost "))
        .unwrap()
        .1;
    crawl.command(&["repair"]).expect(0);

    let before = site.asked().len();
    let outcome = crawl.command(&Vec::from_iter(command.split(' '))).expect(0);
    assert!(
        !outcome.stderr.contains("empty without a browser"),
        "{outcome:?}"
    );
    let mut asked = site.asked().split_off(before);
    asked.sort();
    assert_eq!(asked, ["/app", "/app.js", "/prices", "/site.js"]);
    assert_eq!(is_written(&crawl, &site), [true, true, false]);

    let asked = site.asked().len();
    crawl.command(&["repair"]).expect(0);
    assert!(
        !crawl
            .run(&["--refresh-unrendered"])
            .stderr
            .contains("To render")
    );
    assert_eq!(site.asked().len(), asked);
    assert!(
        std::fs::read_to_string(crawl.path("crawl/settings.toml"))
            .unwrap()
            .contains("render = \"auto\"")
    );
}

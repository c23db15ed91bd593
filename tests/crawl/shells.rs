//! Pages that need a browser, in a crawl that has none.

use serde_json::Value;

use crate::revisits::tagged;
use crate::support::{Crawl, Site, html};

const SHELL: &str = "<title>App</title><div id=root></div><script src=/app.js></script>";
const COMMAND: &str = "crawlhost --refresh-unrendered";

fn json(crawl: &Crawl, args: &[&str]) -> Value {
    serde_json::from_str(&crawl.command(args).expect(0).stdout).unwrap()
}

#[test]
fn every_command_tells_of_them_until_they_have_content() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/plain", "/short", "/a", "/b", "/tagged"]);
    site.put(
        "/short",
        html("<h1>Coming soon</h1><script src=/count.js></script>"),
    )
    .put("/a", html(SHELL))
    .put("/b", html(SHELL))
    .on("/tagged", tagged(SHELL.into()));
    let notice = ["3  empty without a browser", COMMAND];
    crawl.run(&[&site.url("/")]).says(&notice);
    crawl.run(&[]).says(&notice);
    crawl.run(&["--refresh"]).says(&notice);
    std::fs::remove_dir_all(crawl.path("crawl/state")).unwrap();
    crawl.command(&["repair"]).expect(0).says(&notice);

    let marked = || -> Vec<_> {
        let rows = crawl.rows().into_iter();
        let shells = rows.filter(|(_, row)| row["fields"]["needs_browser"] == true);
        shells.map(|(url, _)| url).collect()
    };
    assert_eq!(marked(), ["/a", "/b", "/tagged"].map(|path| site.url(path)));
    assert_eq!(json(&crawl, &["status", "--json"])["needs_browser"], 3);
    assert!(crawl.command(&["status"]).stdout.contains(COMMAND));
    for (path, is_shell) in [("/b", true), ("/short", false)] {
        let url = site.url(path);
        assert_eq!(
            json(&crawl, &["why", "--json", &url])["needs_browser"],
            is_shell
        );
        assert_eq!(
            crawl.command(&["why", &url]).stdout.contains(COMMAND),
            is_shell
        );
    }
    for out in ["pages/", "llms.txt", "rows.csv", "site.wacz"] {
        let export = crawl.command(&["export", "--out", out]).expect(0);
        export.says(&["missing from 3 pages", &site.url("/a"), COMMAND]);
    }
    crawl
        .command(&["export", "--follow"])
        .expect(0)
        .says(&[COMMAND]);
    let elsewhere = crawl.command(&["export", "--include", "plain"]).expect(0);
    assert!(!elsewhere.stderr.contains(COMMAND));
    let scrape = format!("crawlhost scrape --render always {}", site.url("/a"));
    crawl.command(&["scrape", &site.url("/a")]).says(&[&scrape]);

    site.put("/a", html("<p>The server writes this page now."));
    crawl
        .run(&["--refresh"])
        .says(&["2  empty without a browser"]);
    assert_eq!(marked().len(), 2);
}

#[test]
fn shells_are_not_held_as_views_of_each_other() {
    let crawl = Crawl::new();
    let paths: Vec<_> = (0..40).map(|n| format!("/app?action=show{n}")).collect();
    let site = Site::linking_to(&paths);
    site.otherwise(|hit| match hit.path.starts_with("/app") {
        true => html(SHELL),
        false => crate::support::reply(404, &[], ""),
    });
    crawl
        .run(&[&site.url("/")])
        .says(&["40  empty without a browser"]);
}

#[test]
fn a_host_that_is_never_to_be_rendered_has_none() {
    let crawl = Crawl::new();
    let site = Site::new();
    site.put("/", html(SHELL));
    crawl.write(
        "crawl.toml",
        format!("[hosts.'{}']\nrender = 'off'", site.address.ip()),
    );
    let outcome = crawl.run(&["--config", "crawl.toml", &site.url("/")]);
    assert!(!outcome.stderr.contains(COMMAND));
}

//! `crawlhost check`. tests/replay compares it with a real replay.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Crawl, Site, html, redirect, reply};

fn file(mime: &str, body: &str) -> Vec<u8> {
    reply(200, &[&format!("Content-Type: {mime}")], body)
}

/// `/whole` loads files through other files, and each other page has one kind of fault.
fn site() -> Site {
    let site = Site::linking_to(&["/whole", "/forbidden", "/broken", "/large", "/app"]);
    let page = |name: &str, tags: &str| html(format!("<p>This page is {name}.{tags}"));
    let whole = "<link rel=stylesheet href=/a.css><script type=module src=/a.js></script><img src=/gone.png>";
    site.put(
        "/robots.txt",
        file("text/plain", "User-agent: *\nDisallow: /private"),
    )
    .put("/whole", page("whole", whole))
    .put(
        "/a.css",
        file(
            "text/css",
            "@import 'a.css'; p { background: url(moved.png) }",
        ),
    )
    .put("/moved.png", redirect(301, "/dot.png"))
    .put("/dot.png", file("image/png", "dot"))
    .put("/gone.png", reply(404, &[], ""))
    .put(
        "/a.js",
        file("text/javascript", "import './b.js'; fetch('/data.json')"),
    )
    .put("/b.js", file("text/javascript", "import './a.js'"))
    .put("/data.json", file("application/json", "[]"))
    .put(
        "/forbidden",
        page("forbidden", "<link rel=stylesheet href=/b.css>"),
    )
    .put(
        "/b.css",
        file("text/css", "p { background: url(/private/dot.png) }"),
    )
    .put("/broken", page("broken", "<img src=/denied.png>"))
    .put("/denied.png", reply(403, &[], ""))
    .put("/large", page("large", "<img src=/large.png>"))
    .put("/large.png", file("image/png", &"x".repeat(20_000)))
    .put(
        "/app",
        html("<div id=root></div><script src=/a.js></script>"),
    );
    site
}

/// Returns each incomplete page's lacks, as paths with their causes.
fn lacks(crawl: &Crawl, site: &Site, args: &[&str]) -> BTreeMap<String, String> {
    let outcome = crawl
        .command(&[&["check", "--json"], args].concat())
        .expect(3);
    let report: Value = serde_json::from_str(&outcome.stdout.replace(&site.url(""), "")).unwrap();
    assert_eq!(report["pages"], 6);
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let describe = |page: &Value| {
        let lacks = page["lacks"].as_array().unwrap().iter();
        let lacks = lacks.map(|lack| format!("{} {}", text(&lack["url"]), text(&lack["cause"])));
        (text(&page["url"]), lacks.collect::<Vec<_>>().join(", "))
    };
    report["incomplete"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .collect()
}

/// Runs the next steps that `check` prints after this finding.
fn follow_advice(crawl: &Crawl, finding: &str) {
    let output = crawl.command(&["check"]).expect(3).stdout;
    let mut lines = output.lines().skip_while(|line| !line.contains(finding));
    let advice = lines.nth(1).unwrap().trim().strip_prefix("Next: ").unwrap();
    for command in advice.split(" && ") {
        let args: Vec<_> = command.split(' ').skip(1).collect();
        crawl.command(&args).expect(0);
    }
}

#[test]
fn it_names_what_each_page_lacks_and_its_next_steps_mend_that() {
    let (crawl, site) = (Crawl::new(), site());

    crawl.run(&["--max-size", "10KB", &site.url("/")]);
    assert_eq!(
        lacks(&crawl, &site, &[])["/whole"],
        "/a.css not-fetched, /a.js not-fetched, /gone.png not-fetched"
    );

    follow_advice(&crawl, "files that were not fetched");
    let mut expected: BTreeMap<String, String> = [
        ("/app", "/app needs-browser"),
        ("/broken", "/denied.png failed"),
        ("/forbidden", "/private/dot.png refused"),
        ("/large", "/large.png truncated"),
    ]
    .map(|(page, lacks)| (page.into(), lacks.into()))
    .into();
    assert_eq!(lacks(&crawl, &site, &[]), expected);

    // A package has no journal to say why a file is not there.
    crawl.command(&["export", "--out", "site.wacz"]).expect(0);
    expected.insert("/forbidden".into(), "/private/dot.png not-fetched".into());
    let warcs = crawl.archives();
    let warcs: Vec<_> = warcs.iter().map(|path| path.to_str().unwrap()).collect();
    for files in [&["site.wacz"][..], &warcs] {
        assert_eq!(lacks(&crawl, &site, files), expected);
    }

    site.put("/denied.png", file("image/png", "allowed"));
    follow_advice(&crawl, "a body that was cut");
    let left = lacks(&crawl, &site, &[]);
    assert_eq!(Vec::from_iter(left.keys()), ["/app", "/forbidden"]);
}

#[test]
fn a_whole_archive_passes_and_what_is_no_archive_is_refused() {
    let (crawl, site) = (Crawl::new(), site());
    crawl.command(&["check"]).expect(2);
    crawl.run(&["--assets", &site.url("/whole")]);
    let outcome = crawl.command(&["check"]).expect(0);
    assert_eq!(
        outcome.stdout,
        "Checked 1 page, and found nothing lacking.\n"
    );
    let report: Value =
        serde_json::from_str(&crawl.command(&["check", "--json"]).expect(0).stdout).unwrap();
    assert_eq!(
        report,
        serde_json::json!({"pages": 1, "incomplete": [], "causes": []})
    );

    crawl.write("notes.txt", "No archive");
    crawl
        .command(&["check", "notes.txt"])
        .expect(2)
        .says(&["cannot check notes.txt", "no WARC record"]);
    crawl
        .command(&["check", "crawl"])
        .expect(2)
        .says(&["--dir crawl"]);
    crawl.run(&["--dir", "picture", &site.url("/dot.png")]);
    crawl
        .command(&["check", "--dir", "picture"])
        .expect(1)
        .says(&["no web page"]);
}

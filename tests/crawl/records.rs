//! `--extract`, `export --records`, `--select` and `--drop`.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::{Crawl, Site, html, prose, reply};

const RULES: &str = r#"
[[record]]
type = "tool"
each = "li"

[record.fields]
name = "h2"
price = { css = "::attr(data-price)", as = "number" }
link = { css = "a::attr(href)", as = "url" }
"#;

fn tool(name: &str, price: &str, link: &str) -> String {
    format!("<li data-price='{price}'><h2>{name}</h2><a href='{link}'>more</a>")
}

fn records(crawl: &Crawl, flags: &[&str]) -> Vec<Value> {
    let export = crawl.command(&[&["export", "--records"], flags].concat());
    let lines = export.expect(0).stdout;
    lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn names(records: &[Value]) -> Vec<&str> {
    let mut names: Vec<_> = records
        .iter()
        .map(|it| it["name"].as_str().unwrap())
        .collect();
    names.sort_unstable();
    names
}

#[test]
fn a_crawl_remembers_its_rules_and_only_real_pages_give_records() {
    let (site, crawl) = (Site::new(), Crawl::new());
    let home = tool("=Saw", "-1.299,50", "/a") + &tool("Awl", "", "/gone");
    let plane = tool("Plane", "5", "/copy");
    site.put("/", html(home))
        .put("/a", html(&plane))
        .put("/copy", html(&plane))
        .put(
            "/gone",
            reply(404, &["Content-Type: text/html"], tool("Ghost", "1", "/")),
        );
    let rules = crawl.write("rules.toml", RULES);
    crawl
        .run(&["--extract", "rules.toml", &site.url("/")])
        .says(&["export --records"]);
    std::fs::remove_file(rules).unwrap();

    let all = records(&crawl, &[]);
    assert_eq!(names(&all), ["=Saw", "Awl", "Plane"]);
    let (home, link) = (site.url("/"), site.url("/a"));
    let saw =
        json!({"_type": "tool", "_url": home, "name": "=Saw", "price": -1299.5, "link": link});
    assert_eq!(all[0], saw);
    assert_eq!(
        names(&records(&crawl, &["tool", "--include", "/a$"])),
        ["Plane"]
    );

    let csv = crawl
        .command(&["export", "--records", "--format", "csv"])
        .expect(0);
    let expected = format!("_type,_url,name,price,link\r\ntool,{home},'=Saw,-1299.5,{link}\r\n");
    assert!(csv.stdout.starts_with(&expected), "{}", csv.stdout);
    assert_eq!(csv.stderr, "");
    crawl.write("kept.csv", "earlier");
    crawl
        .command(&["export", "--records", "tools", "--out", "kept.csv"])
        .expect(1)
        .says(&["no record has the type 'tools'", "there are: tool"]);
    assert_eq!(std::fs::read(crawl.path("kept.csv")).unwrap(), b"earlier");
    crawl
        .command(&["export", "--records", "--out", "a.md"])
        .expect(2)
        .says(&["jsonl or csv"]);
    crawl.run(&["--extract", ""]);
    crawl
        .command(&["export", "--records"])
        .says(&["give rules with --extract"]);
}

#[test]
fn later_rules_read_the_pages_charset_and_report_what_matched_nothing() {
    let (site, crawl) = (Site::new(), Crawl::new());
    // Without its declaration, a text this short would not be taken for ISO 8859-7.
    let body = b"<meta charset=iso-8859-7><li><h2>\xe1</h2>";
    site.put("/", reply(200, &["Content-Type: text/html"], body));
    crawl.run(&[&site.url("/")]);
    crawl.write("rules.toml", RULES);
    let export = crawl
        .command(&["export", "--extract", "rules.toml"])
        .expect(0);
    assert!(
        export.stdout.contains(r#""name":"α","price":null"#),
        "{}",
        export.stdout
    );
    assert!(!export.stderr.contains("field name"));
    export.says(&["rule 'tool' at line 2: field link = 'a::attr(href)' matched nothing"]);
}

#[test]
fn a_change_to_a_record_alone_is_a_change() {
    let (site, crawl) = (Site::new(), Crawl::new());
    let home = |price| html(tool("Saw", price, "/a"));
    site.in_turn("/", vec![home("5"), home("6")])
        .put("/a", html(tool("Awl", "1", "/")));
    crawl.write("rules.toml", RULES);
    crawl.run(&["--extract", "rules.toml", &site.url("/")]);
    std::thread::sleep(Duration::from_millis(1100));
    let since = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    crawl.run(&["--refresh"]);
    let changed = records(&crawl, &["--since", &since]);
    assert_eq!(names(&changed), ["Saw"]);
    assert_eq!(changed[0]["price"], 6);
}

#[test]
fn bad_rules_and_selectors_cost_no_request() {
    let (site, crawl) = (Site::new(), Crawl::new());
    crawl.write("selector.toml", RULES.replace("\"li\"", "\"li[\""));
    crawl.write("key.toml", RULES.replace("each", "every"));
    crawl.write("syntax.toml", RULES.replace("\"h2\"", "h2"));
    for (flag, value, message) in [
        (
            "--extract",
            "selector.toml",
            "selector.toml:4: each: cannot use the selector 'li['",
        ),
        (
            "--extract",
            "key.toml",
            "key.toml:4: a rule has no key 'every'",
        ),
        (
            "--extract",
            "syntax.toml",
            "syntax.toml:7: this is not TOML",
        ),
        ("--extract", "none.toml", "cannot read --extract"),
        ("--select", "main >", "--select 'main >'"),
        ("--drop", "a::text", "--drop 'a::text'"),
    ] {
        let url = site.url("/");
        crawl
            .command(&[flag, value, &url])
            .expect(2)
            .says(&[message]);
        crawl
            .command(&["scrape", flag, value, &url])
            .expect(2)
            .says(&[message]);
    }
    assert!(site.hits().is_empty());
}

#[test]
fn selectors_are_remembered_and_a_page_that_they_miss_is_reported() {
    let (site, crawl) = (Site::new(), Crawl::new());
    let other = prose(1, 40);
    site.put(
        "/",
        html(format!(
            "<div id=terms><p>Kept.<p class=ad>Buy.</div><a href=/a>A</a><p>{}",
            prose(2, 40)
        )),
    )
    .put("/a", html(format!("<p>{other}")));
    crawl.run(&[
        "--select",
        ":is(#terms, #rules)",
        "--drop",
        ".ad",
        &site.url("/"),
    ]);
    let rows = crawl.rows();
    assert_eq!(rows[&site.url("/")]["text"], "Kept.");
    assert_eq!(rows[&site.url("/a")]["text"], other.trim());
    assert_eq!(rows[&site.url("/a")]["fields"]["select_missed"], true);

    let export = crawl.command(&["export", "--drop", "aside"]).expect(0);
    assert!(export.stdout.contains("Buy."));
    export.says(&[
        "--drop 'aside' matched nothing (on all 2 pages",
        &format!("on 1 of 2 pages, such as {}", site.url("/a")),
    ]);
}

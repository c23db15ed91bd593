//! A plugin asks for requests: how they are sent, stored and repeated, and what a hostile one cannot do.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use crate::NONE;
use crate::guest::{Guest, Role, ask, on};
use crate::support::{Crawl, Hit, Site, html, page, prose, redirect, reply};

const JSON: (&str, &str) = ("Content-Type", "application/json");

/// A folder whose `asker.wasm` runs this code on each page.
fn asking(code: &str) -> Crawl {
    let crawl = Crawl::new();
    let guest = Guest::new("asker", Role::Analyser, code).asking();
    crawl.write("asker.wasm", guest.build());
    crawl
}

fn from_start(site: &Site, crawl: &Crawl, flags: &[&str]) -> crate::support::Outcome {
    crawl.run(&[&[&site.url("/start"), "--plugins", "asker.wasm"], flags].concat())
}

fn site() -> Site {
    let site = Site::new();
    site.otherwise(|_| page(NONE));
    site
}

fn hits_at(site: &Site, path: &str) -> Vec<Hit> {
    let hits = site.hits().into_iter();
    hits.filter(|hit| hit.path == path).collect()
}

fn pages_of_api(count: usize) -> String {
    let page = |n| {
        ask(
            "POST",
            "/api",
            &[JSON],
            &format!("[{n}]"),
            &format!("é {n}"),
        )
    };
    on("/start", &(0..count).map(page).collect::<String>())
}

#[test]
fn posts_to_one_url_are_each_sent_archived_and_exported_though_their_answers_are_the_same() {
    let site = site();
    let headers = ["Content-Type: text/html", "ETag: \"1\""];
    site.put(
        "/api",
        reply(200, &headers, format!("<p>{}", prose(1, 200))),
    );
    let again = ask("post", "/api", &[JSON], "[0]", "other data");
    let crawl = asking(
        &[
            pages_of_api(30),
            on("/api", &again),
            "(call $link `/api`)".into(),
        ]
        .concat(),
    );
    from_start(&site, &crawl, &[]);

    let check = |visits: usize| {
        let hits = hits_at(&site, "/api");
        let posts: Vec<_> = hits.iter().filter(|hit| hit.method == "POST").collect();
        assert_eq!((posts.len(), hits.len()), (30 * visits, 31 * visits));
        assert!(posts.iter().all(|hit| hit.header("content-type") == JSON.1
            && hit.header("if-none-match").is_empty()
            && hit.header("referer") == site.url("/start")));
        let rows = crawl.rows();
        let mut requests = BTreeSet::new();
        for (url, row) in rows.iter().filter(|(url, _)| url.contains("/api")) {
            for field in ["duplicate_of", "near_duplicate_of", "view_of", "error"] {
                assert_eq!(row[field], Value::Null, "{field} of {url}");
            }
            requests.insert(row["fields"]["request"].to_string());
        }
        let request =
            |n| json!({"method": "POST", "body": format!("[{n}]"), "data": format!("é {n}")});
        let expected = (0..30).map(request).chain([Value::Null]);
        assert_eq!(requests, expected.map(|it| it.to_string()).collect());
        rows
    };
    let rows = check(1);
    let tagged = rows
        .keys()
        .find(|url| url.contains("/api#request-"))
        .unwrap();
    assert!(
        crawl
            .command(&["get", tagged])
            .expect(0)
            .stdout
            .contains(&prose(1, 5))
    );
    assert!(
        crawl
            .command(&["why", tagged])
            .expect(0)
            .stdout
            .contains(tagged)
    );
    let target = format!("WARC-Target-URI: {}\r\n", site.url("/api"));
    assert!(
        crawl
            .records()
            .iter()
            .any(|(head, block)| head.contains(&target)
                && block.starts_with(b"POST /api HTTP/1.1\r\n")
                && block.ends_with(b"\r\n\r\n[7]"))
    );

    std::fs::remove_dir_all(crawl.path("crawl/state")).unwrap();
    crawl.command(&["repair"]).expect(0);
    crawl.run(&[]);
    check(1);
    crawl.run(&["--refresh"]);
    check(2);
}

#[test]
fn redirects_follow_the_usual_rules_and_a_retry_sends_the_body_again() {
    let site = site();
    let mut code = ask("POST", "/flaky", &[], "again", "");
    site.in_turn("/flaky", vec![reply(500, &[], ""), page(NONE)]);
    for status in [301, 302, 303, 307, 308] {
        site.put(&format!("/{status}"), redirect(status, "/result"));
        code += &ask(
            "POST",
            &format!("/{status}"),
            &[JSON],
            "[1]",
            &status.to_string(),
        );
    }
    let crawl = asking(&on("/start", &code));
    from_start(&site, &crawl, &[]);

    let sent = |path| -> Vec<_> {
        let hits = hits_at(&site, path).into_iter();
        let mut sent: Vec<_> = hits.map(|hit| hit.method + &hit.body).collect();
        sent.sort();
        sent
    };
    assert_eq!(sent("/flaky"), ["POSTagain"; 2]);
    assert_eq!(sent("/result"), ["GET", "GET", "GET", "POST[1]", "POST[1]"]);
    let rows = crawl.rows();
    let results = rows.iter().filter(|(url, _)| url.contains("/result"));
    let arrived: BTreeSet<_> = results
        .map(|(_, row)| {
            ["data", "method"]
                .map(|name| row["fields"]["request"][name].as_str().unwrap())
                .join(" ")
        })
        .collect();
    assert_eq!(
        Vec::from_iter(arrived),
        ["301 GET", "302 GET", "303 GET", "307 POST", "308 POST"]
    );
}

#[test]
fn a_hostile_plugin_cannot_forge_a_request_or_make_it_too_large() {
    let with_header = |name, value| ask("POST", "/never", &[(name, value)], "", "");
    let large = "(call $allocate (i32.const 40000)) (i32.const 40000)";
    let attempts = [
        (with_header("Host", "other.test"), "sets 'host'"),
        (with_header("COOKIE", "a=b"), "sets 'cookie'"),
        (with_header("Authorization", "x"), "sets 'authorization'"),
        (
            with_header("Proxy-Authorization", "x"),
            "sets 'proxy-authorization'",
        ),
        (with_header("Content-Length", "0"), "sets 'content-length'"),
        (
            with_header("Transfer_Encoding", "chunked"),
            "sets 'transfer-encoding'",
        ),
        (with_header("Connection", "upgrade"), "sets 'connection'"),
        (with_header("User-Agent", "other"), "sets 'user-agent'"),
        (
            with_header("X-HTTP-Method-Override", "DELETE"),
            "sets 'x-http-method-override'",
        ),
        (
            with_header("X-A", "1\r\nHost: other.test"),
            "not printable ASCII",
        ),
        (with_header("X-A: 1\r\nX-B", "2"), "not a header's name"),
        (
            ask("GET", "/never", &[("A", "1"); 33], "", ""),
            "over 32 headers",
        ),
        (ask("GET", "/never", &[], "a", ""), "a GET with a body"),
        (ask("TRACE", "/never", &[], "", ""), "method is 'TRACE'"),
        (ask("DELETE", "/never", &[], "", ""), "method is 'DELETE'"),
        (
            ask("GET /never HTTP/1.1\r\n", "/", &[], "", ""),
            "its method is",
        ),
        (
            ask("POST", "/never", &[], "L", "").replace("`L`", large),
            "over 32 KiB",
        ),
        (
            ask("POST", "/never", &[], "", "L").replace("`L`", large),
            "over 16 KiB",
        ),
        (
            ask("POST", "/never", &[], "", "") + "(unreachable)",
            "unreachable",
        ),
    ];
    let path = |n| format!("/try/{n}/");
    let site = site();
    site.put(
        "/start",
        page(&Vec::from_iter((0..attempts.len()).map(path))),
    );
    let numbered = attempts.iter().enumerate();
    let mut code: String = numbered.map(|(n, (code, _))| on(&path(n), code)).collect();
    code += &on(
        "/start",
        &ask("POST", "/split HTTP/1.1\r\nX-A: 1", &[], "", ""),
    );
    let crawl = asking(&code);
    from_start(&site, &crawl, &[]);

    assert!(hits_at(&site, "/never").is_empty());
    let split = hits_at(&site, "/split%20HTTP/1.1X-A:%201");
    assert_eq!(
        (split[0].header("x-a"), split[0].header("content-length")),
        ("", "0")
    );
    let rows = crawl.rows();
    for (n, (_, reason)) in attempts.iter().enumerate() {
        let error = rows[&site.url(&path(n))]["error"].to_string();
        assert!(error.contains(reason), "{reason}: {error}");
    }
}

#[test]
fn a_hostile_plugin_reaches_only_what_a_link_would() {
    let (site, other) = (site(), site());
    site.put(
        "/robots.txt",
        reply(200, &[], "User-agent: *\nDisallow: /closed"),
    );
    site.put("/bounce", redirect(307, &other.url("/in?back=/bounce")));
    site.put("/inside", redirect(307, "/closed"));
    let targets = [
        &other.url("/in"),
        "/closed",
        "/bounce",
        "/inside",
        "/excluded",
    ];
    let code = targets.map(|target| ask("POST", target, &[], "a", ""));
    let crawl = asking(&on("/start", &code.concat()));
    from_start(&site, &crawl, &["--exclude", "excluded$", "--delay", "0.1"]);

    assert!(other.hits().is_empty());
    let asked = BTreeSet::from_iter(site.asked());
    assert_eq!(Vec::from_iter(asked), ["/bounce", "/inside", "/start"]);
    for pair in site.hits().windows(2) {
        assert!(pair[1].start - pair[0].start >= Duration::from_millis(80));
    }

    let crawl = asking(&on("/start", &code[0]));
    from_start(&site, &crawl, &["--scope", "all"]).says(&["private address"]);
    assert!(other.hits().is_empty());
}

#[test]
fn secrets_go_only_to_their_own_site_and_are_not_stored() {
    let (site, other) = (site(), site());
    let headers = ["Content-Type: text/html", "Set-Cookie: id=opensesame"];
    site.put("/start", reply(200, &headers, "<p>Hello"));
    site.put("/bounce", redirect(307, &other.url("/bounced")));
    let own_headers = [("X-Key", "forged"), ("X-Page", "2")];
    let code = ["/bounce", &other.url("/direct")].map(|to| ask("POST", to, &own_headers, "a", ""));
    let crawl = asking(&on("/start", &code.concat()));
    let flags = [
        "--scope=all",
        "--allow-private",
        "--header=X-Key: opensesame",
    ];
    from_start(&site, &crawl, &flags);

    let sent = |site, path| {
        let hit = hits_at(site, path).remove(0);
        ["x-key", "cookie", "x-page"].map(|name| hit.header(name).to_owned())
    };
    assert_eq!(sent(&site, "/bounce"), ["opensesame", "id=opensesame", "2"]);
    assert_eq!(sent(&other, "/direct"), ["forged", "", "2"]);
    assert_eq!(sent(&other, "/bounced"), ["", "", ""]);
    for (head, block) in crawl.records() {
        assert!(!(head + &String::from_utf8_lossy(&block)).contains("opensesame"));
    }
}

#[test]
fn a_flood_stops_at_the_budget_of_each_run() {
    let site = site();
    let crawl = asking(
        &["a/", "b/"]
            .map(|to| ask("POST", to, &[], "x", ""))
            .concat(),
    );
    let posts = || site.hits().iter().filter(|hit| hit.body == "x").count();
    from_start(&site, &crawl, &["--max-requests", "20"]).says(&["--max-requests"]);
    assert_eq!(posts(), 20);
    crawl.run(&[]);
    assert_eq!(posts(), 40);
    crawl.run(&["--max-pages", "46"]);
    assert_eq!(posts(), 45);
}

#[test]
fn plugin_test_shows_requests_and_sends_none() {
    let site = site();
    let crawl = asking(&pages_of_api(1));
    let trial = crawl.command(&["plugin", "test", "asker.wasm", &site.url("/start")]);
    let words = Vec::from_iter(trial.stdout.split_whitespace()).join(" ");
    let api = site.url("/api");
    let shown =
        format!("request POST {api} header content-type: application/json body [0] data é 0");
    assert!(words.contains(&shown), "{trial:?}");
    assert_eq!(site.asked(), ["/start"]);
}

#[test]
#[ignore = "needs pywb"]
fn pywb_indexes_each_kind_of_body_as_the_export_does() {
    let multipart = "--b\r\nContent-Disposition: form-data; name=\"q\"\r\n\r\na b\r\n--b--\r\n";
    let bodies = [
        (
            JSON.1,
            r#"{"z": [1, 2.5, 3.0], "a": {"z": null, "Q": "é &~*"}, "t": true}"#,
        ),
        (JSON.1, "[1]"),
        (JSON.1, ""),
        ("application/x-www-form-urlencoded", "q=a+b%26c&Page=%C3%A9"),
        ("application/x-www-form-urlencoded", "a=1%232&b=3"),
        ("multipart/form-data; boundary=b", multipart),
        ("text/plain", r#"{"a": 1}"#),
        ("text/plain", "plain?>"),
        ("application/octet-stream", "\u{1}\u{2}"),
    ];
    let post = |(mime, body)| ask("POST", "/api?v=1", &[("Content-Type", mime)], body, "");
    let code = bodies.map(post).concat()
        + &ask("QUERY", "/q", &[], "a", "")
        + &ask("GET", "/g", &[], "", "d");
    let (site, crawl) = (site(), asking(&on("/start", &code)));
    site.put("/api?v=1", html("<p>Results"));
    from_start(&site, &crawl, &[]);

    let essence = |index: String| -> BTreeSet<_> {
        let entry = |line: &str| {
            let (key, fields) = line.split_at(line.find(" {").unwrap());
            let fields: Value = serde_json::from_str(fields).unwrap();
            let values = ["url", "offset", "method"].map(|name| fields[name].to_string());
            format!(
                "{key} {values:?} {}",
                fields["requestBody"].as_str().unwrap_or("")
            )
        };
        index.lines().map(entry).collect()
    };
    let ours = essence(
        crawl
            .command(&["export", "--format", "cdxj"])
            .expect(0)
            .stdout,
    );
    let indexer = crawl.spawn("cdx-indexer", &["--cdxj", "--postappend", "crawl/archive"]);
    assert_eq!(ours, essence(indexer.finish().expect(0).stdout));
    assert_eq!(
        ours.iter()
            .filter(|it| it.contains("__wb_method=post"))
            .count(),
        bodies.len()
    );
}

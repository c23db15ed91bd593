//! `export --follow`.

use std::fs;

use serde_json::Value;

use crate::NONE;
use crate::support::{Crawl, Running, Site, html, page, paths, prose, reply, wait_for};

fn parse(lines: &str) -> Vec<Value> {
    let rows = lines.lines().map(serde_json::from_str);
    rows.map(Result::unwrap).collect()
}

fn field<'a>(rows: &'a [Value], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str().unwrap()).collect()
}

fn start_following(crawl: &Crawl, args: &[&str]) -> Running {
    crawl.spawn(Crawl::BINARY, &[&["export", "--follow"], args].concat())
}

fn follow(crawl: &Crawl, args: &[&str]) -> Vec<Value> {
    parse(&start_following(crawl, args).finish().expect(0).stdout)
}

#[test]
fn a_file_has_each_row_once_after_kills_of_the_follower_and_the_crawl() {
    let links = paths("p", 200);
    let site = Site::linking_to(&links);
    let crawl = Crawl::new();
    let out = ["--out", "rows.jsonl"];
    let written = || fs::read_to_string(crawl.path("rows.jsonl")).unwrap_or_default();

    // It may start before the crawl does, which with compiled plugins is soon enough on any machine.
    Crawl::new().run(&["--max-depth", "0", &site.url("/")]);
    let follower = start_following(&crawl, &out);
    let mut running = crawl.start(&["--delay", "0.5", &site.url("/")]);
    wait_for("a first row", || written().contains('\n'));
    drop(follower);
    assert!(!running.has_ended());
    let count = written().lines().count();
    crawl.write("rows.jsonl", written() + r#"{"url":"http://torn"#);

    let follower = start_following(&crawl, &out);
    wait_for("more rows", || written().lines().count() > count + 1);
    drop(running);
    follower.finish().expect(0);

    crawl.run(&[]);
    follow(&crawl, &out);
    let rows = parse(&written());
    let mut urls = field(&rows, "url");
    urls.sort_unstable();
    assert!(urls.iter().eq(crawl.rows().keys()) && urls.len() == 201);
}

#[test]
fn each_cursor_goes_on_just_after_its_row() {
    let site = Site::linking_to(&["/a", "/dead1", "/dead2", "/b"]);
    site.put("/dead2", b"not HTTP\r\n\r\n".into());
    site.put("/dead1", b"not HTTP\r\n\r\n".into());
    let crawl = Crawl::new();
    crawl.run(&["--retries", "0", &site.url("/")]);
    let rows = follow(&crawl, &[]);
    let failures = rows.iter().filter(|row| row["status"].is_null());
    assert_eq!((rows.len(), failures.count()), (5, 2));
    for (index, cursor) in field(&rows, "cursor").into_iter().enumerate() {
        assert_eq!(follow(&crawl, &["--cursor", cursor]), rows[index + 1..]);
    }

    let other = Crawl::new();
    other.run(&["--max-depth", "0", &site.url("/")]);
    start_following(&other, &["--cursor", field(&rows, "cursor")[0]])
        .finish()
        .expect(2)
        .says(&["from another crawl"]);
}

#[test]
fn a_refresh_streams_only_its_changes_even_after_a_prune_and_a_repair() {
    let site = Site::linking_to(&["/same", "/edited", "/deleted"]);
    site.put("/same", page(NONE));
    site.in_turn("/deleted", vec![page(NONE), reply(404, &[], "")]);
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    let first = follow(&crawl, &[]);
    assert_eq!(field(&first, "change"), ["new"; 4]);

    let cutoff = crate::support::now();
    crawl.run(&["--refresh"]);
    crawl.command(&["prune", "--older-than", &cutoff]).expect(0);
    crawl.command(&["repair"]).expect(0);
    let mut rows = follow(&crawl, &["--cursor", field(&first, "cursor")[3]]);
    rows.sort_by_key(|row| row["url"].to_string());
    assert_eq!(
        field(&rows, "url"),
        [site.url("/deleted"), site.url("/edited")]
    );
    assert_eq!(field(&rows, "change"), ["gone", "changed"]);
}

#[test]
fn rows_know_their_sites_template_copies_and_terms_as_an_export_does() {
    let links = paths("p", 8);
    let site = Site::linking_to(&[&links[..], &["/copy".into()]].concat());
    site.put(
        "/robots.txt",
        reply(200, &[], "User-agent: *\nContent-Signal: ai-train=no\n"),
    );
    let article = |n| {
        html(format!(
            "<title>Part {n}</title><p>{}<p>{}",
            prose(n, 90),
            prose(99, 30)
        ))
    };
    for (n, path) in (0..).zip(&links) {
        site.put(path, article(n));
    }
    site.put("/copy", article(0));
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    let exported = crawl.rows();
    let rows = follow(&crawl, &[]);
    assert!(rows.iter().any(|row| row["duplicate_of"].is_string()));
    assert_eq!(rows.len(), exported.len());
    for mut row in rows {
        row.as_object_mut().unwrap().remove("cursor").unwrap();
        row["change"] = Value::Null;
        assert_eq!(row, exported[row["url"].as_str().unwrap()]);
    }
}

#[test]
fn a_table_is_mended_wherever_it_was_cut() {
    let site = Site::linking_to(&["/a", "/b"]);
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    let args = ["--markdown", "--out", "rows.csv"];
    follow(&crawl, &args);
    let whole = fs::read_to_string(crawl.path("rows.csv")).unwrap();
    assert!(whole.starts_with("url,") && whole.matches("\r\n").count() == 4);
    for length in [10, whole.find('\n').unwrap() + 1, whole.len() - 1] {
        crawl.write("rows.csv", &whole[..length]);
        follow(&crawl, &args);
        assert_eq!(fs::read_to_string(crawl.path("rows.csv")).unwrap(), whole);
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly_while_no_row_comes() {
    let site = Site::linking_to(NONE);
    let crawl = Crawl::new();
    let mut running = crawl.start(&["--recrawl", &site.url("/")]);
    wait_for("the page", || !site.asked().is_empty());
    let script = r#"set -o pipefail; "$0" export --follow | head -1"#;
    let outcome = crawl.spawn("bash", &["-c", script, Crawl::BINARY]);
    let outcome = outcome.finish().expect(0);
    assert_eq!((parse(&outcome.stdout).len(), &*outcome.stderr), (1, ""));
    assert!(!running.has_ended());
}

#[test]
fn what_cannot_stream_is_refused_and_no_file_is_harmed() {
    let site = Site::linking_to(NONE);
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    crawl.command(&["export", "--out", "plain.jsonl"]).expect(0);
    let plain = fs::read(crawl.path("plain.jsonl")).unwrap();
    for (args, reason) in [
        (["--out", "site.wacz"], "once it is whole"),
        (["--out", "pages/"], "--markdown"),
        (["--format", "links"], "known only later"),
        (["--out", "rows.jsonl.gz"], "compressed"),
        (["--out", "plain.jsonl"], "not written by --follow"),
        (["--store", "file:///nowhere"], "give --dir"),
        (["--cursor", "7"], "not a cursor"),
    ] {
        start_following(&crawl, &args)
            .finish()
            .expect(2)
            .says(&[reason]);
    }
    assert_eq!(fs::read(crawl.path("plain.jsonl")).unwrap(), plain);
}

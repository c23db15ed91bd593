//! `prune` while a continuous crawl runs: in a folder, with a store, and in a cluster.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::Value;

use crate::support::servers::{Cluster, file_store};
use crate::support::{
    Crawl, Outcome, Running, Site, html, now, page, paths, prose, reply, wait_for,
};

const RECRAWL: [&str; 9] = [
    "--delay",
    "0.02",
    "--recrawl",
    "--recrawl-min",
    "1s",
    "--recrawl-start",
    "1s",
    "--recrawl-max",
    "1s",
];
const EACH: usize = 4;

/// Its pages answer 304, or give the same bytes again, or are the news of the current edition.
fn site(edition: &Arc<AtomicUsize>) -> Site {
    let site = Site::new();
    let all = ["tagged", "plain", "news"].map(|kind| paths(kind, EACH));
    site.put("/", page(&all.concat()));
    let edition = edition.clone();
    site.otherwise(move |hit| {
        let text = |seed| {
            prose(
                xxhash_rust::xxh3::xxh3_64_with_seed(hit.path.as_bytes(), seed),
                50,
            )
        };
        match hit.path.split('/').nth(1).unwrap() {
            "tagged" if hit.headers.contains_key("if-none-match") => reply(304, &[], ""),
            "tagged" => reply(200, &["Content-Type: text/html", "ETag: \"1\""], text(0)),
            "plain" => html(text(0)),
            "news" => html(format!(
                "{} Edition{}",
                text(edition.load(SeqCst) as u64),
                edition.load(SeqCst)
            )),
            _ => reply(404, &[], ""),
        }
    });
    site
}

/// `start` begins the crawl with these flags, and `run` runs a command on it.
fn is_pruned_as_it_runs(start: impl Fn(&[&str]) -> Vec<Running>, run: impl Fn(&[&str]) -> Outcome) {
    let edition = Arc::new(AtomicUsize::new(1));
    let site = site(&edition);
    let nodes = start(&[&RECRAWL[..], &[&site.url("/")]].concat());
    let await_visits = || {
        let before = site.asked().len();
        wait_for("two more visits to each page", || {
            let later = site.asked().split_off(before);
            let mut all = ["tagged", "plain", "news"]
                .map(|kind| paths(kind, EACH))
                .concat()
                .into_iter();
            all.all(|path| later.iter().filter(|asked| **asked == path).count() >= 2)
        });
    };
    await_visits();
    edition.store(2, SeqCst);
    await_visits();
    // The second prune takes every capture that there is, while their pages are being revisited.
    for cutoff in [now(), "0s".into()] {
        await_visits();
        let outcome = run(&["prune", "--older-than", &cutoff]).expect(0);
        assert!(
            !outcome.stderr.contains("Removed 0") && !outcome.stderr.contains("warning"),
            "{outcome:?}"
        );
    }
    await_visits();
    run(&["ctl", "stop"]).expect(0);
    for node in nodes {
        let stderr = node.finish().expect(0).stderr;
        assert!(!stderr.contains("warning"), "{stderr}");
    }

    let export = run(&["export"]).expect(0);
    assert!(!export.stderr.contains("warning"), "{}", export.stderr);
    assert_eq!(
        export.stdout.lines().count(),
        1 + 3 * EACH,
        "{}",
        export.stdout
    );
    for line in export.stdout.lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        assert!(
            row["status"] == 200 && row["text"].as_str().unwrap().len() > 100,
            "{row}"
        );
    }
    let old = run(&["get", &site.url("/news/0"), "--list"])
        .expect(0)
        .stdout
        .lines()
        .count()
        - 1;
    let oldest = run(&["get", &site.url("/news/0"), "--back", &old.to_string()]);
    assert!(oldest.expect(0).stdout.ends_with("Edition2"));
}

#[test]
fn a_folder_is_pruned_while_its_crawl_runs() {
    let crawl = Crawl::new();
    is_pruned_as_it_runs(|flags| vec![crawl.start(flags)], |args| crawl.command(args));
}

#[test]
fn a_store_is_pruned_while_its_crawl_runs() {
    let crawl = Crawl::new();
    let store = file_store(&crawl);
    is_pruned_as_it_runs(
        |flags| vec![crawl.start(&[flags, &["--store", &store, "--cache-size", "40kB"]].concat())],
        |args| match args[0] {
            "export" | "get" => crawl.command(&[args, &["--store", &store]].concat()),
            _ => crawl.command(args),
        },
    );
}

#[test]
#[ignore = "needs nats-server"]
fn a_cluster_is_pruned_while_its_nodes_run() {
    let cluster = Cluster::new();
    is_pruned_as_it_runs(
        |flags| ["a", "b"].map(|name| cluster.join(name, flags)).into(),
        |args| cluster.command(args),
    );
}

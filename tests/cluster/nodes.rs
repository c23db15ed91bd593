//! Nodes that come and go, and what passes between them.

use std::collections::BTreeSet;
use std::time::SystemTime;

use rustix::process::Signal;

use crate::support::servers::Cluster;
use crate::support::{Site, html, page, paths, reply, wait_for};
use crate::{NONE, rows_in};

fn seeds(sites: &[Site]) -> Vec<String> {
    sites.iter().map(|site| site.url("/")).collect()
}

#[test]
#[ignore = "needs nats-server"]
fn a_crawl_goes_on_elsewhere_with_its_queues_holds_retries_and_revisits() {
    let cluster = Cluster::new();
    let site = Site::linking_to(&["/flaky", "/a", "/deep", "/copy"]);
    site.put("/deep", page(&["/deeper"]))
        .put("/flaky", reply(500, &[], ""))
        .put("/a", html("Same"))
        .put("/copy", html("Same"));
    let first = cluster.start(
        "a",
        &[
            "--delay",
            "0.2",
            "--max-depth",
            "1",
            "--retries",
            "2",
            &site.url("/"),
        ],
    );
    wait_for("some pages", || site.asked().len() >= 3);
    first.signal(Signal::INT);
    first.finish().expect(130);
    cluster
        .start("b", NONE)
        .finish()
        .expect(0)
        .says(&["Finished: 5 pages", "held by a rule"]);
    cluster.start("c", &["--max-depth", "2"]).finish().expect(0);
    let times = |path: &str| site.times_asked(path);
    assert_eq!(
        ["/robots.txt", "/", "/a", "/deeper", "/flaky"].map(times),
        [1, 1, 1, 1, 3]
    );
    assert_eq!(
        rows_in(&cluster.crawl, &cluster.store)[&site.url("/copy")]["duplicate_of"],
        site.url("/a")
    );

    let between = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
    site.put("/flaky", html("Mended"));
    cluster.start("a", &["--refresh"]).finish().expect(0);
    assert_eq!(["/", "/a", "/deeper", "/flaky"].map(times), [2, 2, 2, 4]);
    let rows = rows_in(&cluster.crawl, &cluster.store);
    assert!(rows.len() == 6 && rows[&site.url("/flaky")]["status"] == 200);
    cluster
        .command(&["prune", "--older-than", &between])
        .expect(0)
        .says(&["Removed"]);
    assert!(rows_in(&cluster.crawl, &cluster.store) == rows);
    // No node runs to hear of this one.
    cluster.command(&["prune", "--older-than", "0s"]).expect(0);
    cluster
        .command(&["get", &site.url("/a")])
        .expect(1)
        .says(&["no page is stored"]);
}

#[test]
#[ignore = "needs nats-server"]
fn the_page_limit_is_exact_over_all_nodes() {
    let cluster = Cluster::new();
    let sites = [(); 12].map(|()| Site::linking_to(&paths("p", 20)));
    let seeds = seeds(&sites);
    let args = [
        vec!["--delay", "0.1", "--max-pages", "100"],
        seeds.iter().map(String::as_str).collect(),
    ]
    .concat();
    for node in ["a", "b", "c"].map(|name| cluster.start(name, &args)) {
        node.finish()
            .expect(0)
            .says(&["Reached --max-pages: 100 pages"]);
    }
    assert_eq!(
        sites.iter().map(|site| site.asked().len()).sum::<usize>(),
        100
    );
    cluster
        .start("a", &["--max-pages", "none"])
        .finish()
        .expect(0);
    for site in sites.iter() {
        site.assert_crawled(&paths("p", 20));
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_recrawl_reaches_its_page_limit_and_outlives_all_of_its_nodes() {
    let cluster = Cluster::new();
    let site = Site::linking_to(&paths("p", 20));
    let recrawl = [
        "--recrawl",
        "--recrawl-min",
        "1s",
        "--recrawl-start",
        "1s",
        "--recrawl-max",
        "2s",
    ];
    let args = [&recrawl[..], &["--delay", "0", "--max-pages", "12"]].concat();
    let nodes = ["a", "b"].map(|name| cluster.join(name, &[&args[..], &[&site.url("/")]].concat()));
    let pages = || BTreeSet::from_iter(site.asked()).len();
    wait_for("the limit", || pages() == 12);
    cluster.command(&["ctl", "stop"]).expect(0);
    for node in nodes {
        drop(node.finish().expect(0));
    }

    let before = site.asked().len();
    let mut node = cluster.join("c", &recrawl);
    wait_for("each page to be visited twice more", || {
        assert!(!node.has_ended());
        let later = site.asked().split_off(before);
        BTreeSet::from_iter(&later)
            .iter()
            .filter(|path| later.iter().filter(|it| it == *path).count() >= 2)
            .count()
            == 12
    });
    assert_eq!(pages(), 12);
}

#[test]
#[ignore = "needs nats-server"]
fn a_shape_of_views_moves_with_its_host() {
    let views = |first: usize| -> Vec<_> {
        (first..first + 40)
            .map(|number| format!("/w?do=edit&id={number}"))
            .collect()
    };
    let cluster = Cluster::new();
    let site = Site::linking_to(&views(0));
    site.put("/later", page(&views(100)));
    site.otherwise(|_| html("<title>Edit</title><p>Sign in to edit this page."));
    cluster
        .start("a", &["--delay", "0.02", &site.url("/")])
        .finish()
        .expect(0);
    let sampled = site.asked().len();
    assert!(sampled < 25, "{sampled}");
    cluster
        .start("b", &[&site.url("/later")])
        .finish()
        .expect(0);
    assert!(site.asked().len() < sampled + 8, "{:?}", site.asked());
}

#[test]
#[ignore = "needs nats-server"]
fn release_frees_what_an_earlier_node_held() {
    let cluster = Cluster::new();
    let site = Site::linking_to(&["/x/x/x/x/x"]);
    cluster
        .start("a", &["--delay", "0", &site.url("/")])
        .finish()
        .expect(0);
    site.assert_crawled(NONE);
    cluster.start("b", &["--release"]).finish().expect(0);
    site.assert_crawled(&["/x/x/x/x/x"]);
}

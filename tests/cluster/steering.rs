//! `status`, `why`, `get` and `ctl` for a whole cluster, and settings and plugins that all nodes share.

use serde_json::Value;

use crate::support::servers::Cluster;
use crate::support::{Site, paths, wait_for};
use crate::{NONE, rows_in};

const KEYWORDS: &[u8] = include_bytes!("../../plugins/keywords.wasm");

/// The same plugin with another hash: a custom section is added.
fn version(number: u8) -> Vec<u8> {
    [KEYWORDS, &[0, 3, 1, b'v', number]].concat()
}

fn versions_of_keywords(status: &Value) -> Vec<Value> {
    let plugins = status["plugins"].as_array().unwrap().iter();
    plugins
        .filter(|plugin| plugin["name"] == "keywords")
        .map(|plugin| plugin["hash"].clone())
        .collect()
}

#[test]
#[ignore = "needs nats-server"]
fn questions_orders_and_swaps_reach_every_node_and_late_ones() {
    let cluster = Cluster::new();
    let sites = [(); 12].map(|()| Site::linking_to(&paths("p", 2)));
    cluster.crawl.write(
        "seeds.txt",
        sites
            .iter()
            .map(|site| site.url("/") + "\n")
            .collect::<String>(),
    );
    cluster.crawl.write("mine.wasm", version(1));
    let flags = [
        "--seeds",
        "seeds.txt",
        "--delay",
        "1h",
        "--plugins",
        "mine.wasm",
        "--exclude",
        "/p/1$",
        "--no-sitemaps",
    ];
    let mut nodes = vec![cluster.join("a", &flags), cluster.join("b", NONE)];
    cluster
        .start("c", &["--scope", "all"])
        .finish()
        .expect(2)
        .says(&["scope is the default in the crawl", "\"all\""]);
    cluster.await_nodes(2);
    wait_for("the seeds to be counted", || {
        cluster.json(&["status"])["queued"] == 12
    });
    assert!(
        sites
            .iter()
            .all(|site| cluster.json(&["why", &site.url("/")])["state"] == "queued")
    );

    let machine = cluster.crawl.spawn("uname", &["-n"]).finish().stdout;
    let status = cluster.command(&["status"]).expect(0).stdout;
    assert!(
        status.contains(&format!("{} (node 2): 512 partitions", machine.trim())),
        "{status}"
    );

    let first = versions_of_keywords(&cluster.json(&["status"]));
    assert_eq!(first.len(), 1);
    cluster.crawl.write("mine.wasm", version(2));
    wait_for(
        "the swap",
        || matches!(&versions_of_keywords(&cluster.json(&["status"]))[..], [hash] if *hash != first[0]),
    );
    cluster.crawl.write("bad.wasm", "no plugin");
    cluster
        .command(&["ctl", "load", "bad.wasm"])
        .expect(2)
        .says(&["not a WebAssembly"]);
    cluster.command(&["ctl", "pause"]).expect(0);
    cluster.command(&["ctl", "set", "delay=0"]).expect(0);
    cluster
        .command(&["ctl", "block", &sites[0].address.ip().to_string()])
        .expect(0);
    nodes.push(cluster.join("c", NONE));
    cluster.await_nodes(3);
    let status = cluster.json(&["status"]);
    assert!(
        status["paused"] == true && versions_of_keywords(&status).len() == 1,
        "{status}"
    );
    assert!(sites.iter().all(|site| site.hits().is_empty()));

    cluster.command(&["ctl", "resume"]).expect(0);
    for node in nodes {
        drop(node.finish().expect(0));
    }
    assert!(sites[0].hits().is_empty());
    for site in sites[1..].iter() {
        site.assert_crawled(&["/p/0"]);
    }
    let status = cluster.json(&["status"]);
    assert_eq!(
        [&status["fetched"], &status["held"], &status["queued"]],
        [22, 12, 0]
    );
    assert_eq!(rows_in(&cluster.crawl, &cluster.store).len(), 22);
    assert!(
        cluster
            .command(&["get", &sites[1].url("/")])
            .expect(0)
            .stdout
            .contains("/p/0")
    );
}

#[test]
#[ignore = "needs nats-server"]
fn stop_ends_one_node_by_its_folder_and_all_by_the_cluster() {
    let cluster = Cluster::new();
    let site = Site::linking_to(NONE);
    let [a, b, c] =
        ["a", "b", "c"].map(|name| cluster.join(name, &["--delay", "1h", &site.url("/")]));
    cluster
        .crawl
        .command(&["ctl", "--dir", "a", "stop"])
        .expect(0);
    a.finish().expect(0);
    cluster.await_nodes(2);
    cluster.command(&["ctl", "stop"]).expect(0);
    for node in [b, c] {
        drop(node.finish().expect(0));
    }
    assert_eq!(cluster.json(&["status"])["state"], "stopped");
    cluster
        .command(&["why", &site.url("/")])
        .expect(1)
        .says(&["no node"]);

    // The stop may have caught the seed anywhere on its way to its node.
    let _node = cluster.join("d", NONE);
    wait_for("the seed to be queued", || {
        cluster.json(&["status"])["queued"] == 1
    });
}

#[test]
#[ignore = "needs nats-server"]
fn a_crawl_is_not_finished_while_a_url_waits_in_the_mail() {
    let cluster = Cluster::new();
    let [first, second] = [(); 2].map(|()| Site::linking_to(NONE));
    cluster
        .start("a", &["--delay", "0", &first.url("/")])
        .finish()
        .expect(0);
    assert_eq!(cluster.json(&["status"])["state"], "finished");
    cluster.command(&["ctl", "add", &second.url("/")]).expect(0);
    let status = cluster.json(&["status"]);
    assert!(
        status["state"] == "stopped" && status["in_transit"] == 1,
        "{status}"
    );
    cluster.start("a", NONE).finish().expect(0);
    second.assert_crawled(NONE);
    assert_eq!(cluster.json(&["status"])["state"], "finished");
}

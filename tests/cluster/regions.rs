//! Regions, which also put two sites on two nodes for certain.

use std::collections::BTreeSet;

use crate::support::servers::Cluster;
use crate::support::{Dns, Site, html, page, redirect, reply, wait_for};
use crate::{NONE, rows_in};

fn origin(name: &str, site: &Site) -> String {
    format!("http://{name}:{}", site.address.port())
}

/// Crawls `site.de` and `site.fr` to the end, each of which must see only its own region's node.
fn crawl_apart(german: &Site, french: &Site, flags: &[&str]) -> Cluster {
    let cluster = Cluster::new();
    let dummy = Site::linking_to(NONE);
    let addresses = (german.address.ip(), french.address.ip());
    let dns = Dns::new(600, move |name| {
        Some(if name.ends_with(".de") {
            addresses.0
        } else {
            addresses.1
        })
    });
    let rules = [
        &[
            "--region-rule",
            "de=east,fr=west",
            "--dns",
            &dns.address,
            "--allow-private",
        ],
        flags,
    ]
    .concat();
    // A request that waits keeps the crawl from ending before both nodes are there.
    let (open, gate) = crossbeam_channel::bounded::<()>(0);
    dummy.on("/", move |_| {
        gate.recv().map_or(page(NONE), |()| Vec::new())
    });
    let east = cluster.join(
        "east",
        &[
            &rules[..],
            &[
                "--region",
                "east",
                "--delay",
                "0",
                "--timeout",
                "600",
                &dummy.url("/"),
            ],
        ]
        .concat(),
    );
    let west = cluster.join("west", &[&rules[..], &["--region", "west"]].concat());
    wait_for("the west to have its share", || {
        cluster.json(&["status"])["nodes"][1]["partitions"].as_u64() > Some(400)
    });
    cluster
        .command(&[
            "ctl",
            "add",
            &origin("site.de", german),
            &origin("site.fr", french),
        ])
        .expect(0);
    drop(open);
    for node in [east, west] {
        drop(node.finish().expect(0));
    }
    for (site, node) in [(german, "east"), (french, "west")] {
        let agents: BTreeSet<_> = site
            .hits()
            .iter()
            .map(|hit| hit.headers["user-agent"].clone())
            .collect();
        assert_eq!(agents, [format!("crawlhost/{node}")].into());
    }
    cluster
}

#[test]
#[ignore = "needs nats-server"]
fn regions_get_their_domains_and_only_a_hosts_own_node_asks_it_for_robots_txt() {
    let german = Site::linking_to(&["/a", "/private"]);
    let french = Site::linking_to(&["/b"]);
    german.put(
        "/robots.txt",
        redirect(301, &format!("{}/rules", origin("site.fr", &french))),
    );
    french.put(
        "/rules",
        reply(200, &[], "User-agent: *\nDisallow: /private"),
    );
    let cluster = crawl_apart(&german, &french, NONE);
    german.assert_crawled(&["/a"]);
    french.assert_crawled(&["/b", "/rules"]);
    cluster
        .start("late", &["--region-rule", "de=west"])
        .finish()
        .expect(2)
        .says(&["--region-rule is fixed"]);
}

#[test]
#[ignore = "needs nats-server and chromium"]
fn a_script_from_another_nodes_host_is_fetched_by_that_node() {
    let german = Site::new();
    let french = Site::linking_to(NONE);
    german.put(
        "/",
        html(format!(
            "<div id=root></div><script src={}/app.js></script>",
            origin("site.fr", &french)
        )),
    );
    french.put(
        "/app.js",
        reply(
            200,
            &["Content-Type: text/javascript"],
            "root.innerHTML = '<p>Built in the west'",
        ),
    );
    let cluster = crawl_apart(&german, &french, &["--render", "auto"]);
    french.assert_crawled(&["/app.js"]);
    let row = &rows_in(&cluster.crawl, &cluster.store)[&format!("{}/", origin("site.de", &german))];
    assert!(
        row["text"]
            .as_str()
            .is_some_and(|text| text.contains("Built in the west")),
        "{row}"
    );
}

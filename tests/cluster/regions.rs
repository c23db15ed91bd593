//! Regions.

use std::collections::BTreeSet;

use crate::support::servers::Cluster;
use crate::support::{Site, html, redirect, reply};
use crate::two_regions::{TwoRegions, origin};
use crate::{NONE, rows_in};

/// Crawls `site.de` and `site.fr` to the end.
fn crawl_apart(german: &Site, french: &Site, flags: &[&str]) -> Cluster {
    let mut regions = TwoRegions::start(german, french, &["east", "west"], flags);
    regions.add(&[&origin("site.de", german), &origin("site.fr", french)]);
    regions.finish();
    for (site, node) in [(german, "east"), (french, "west")] {
        let agents: BTreeSet<_> = site
            .hits()
            .iter()
            .map(|hit| hit.headers["user-agent"].clone())
            .collect();
        assert_eq!(agents, [format!("crawlhost/{node}")].into());
    }
    regions.cluster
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

//! What nodes share, so that the result does not depend on how many there are.

use crate::guest::Role::Analyser;
use crate::guest::{Guest, ask, on};
use crate::support::servers::Cluster;
use crate::support::{Crawl, Site, html, page, paths, prose, reply, wait_for};
use crate::two_regions::{TwoRegions, origin};
use crate::{NONE, rows_in};

const PAGES: usize = 30;

/// `/same/N` has the same bytes on every such site, and `/alike/N` the same text in other markup.
fn mirror(markup: &'static str) -> Site {
    let site = Site::linking_to(&[paths("same", PAGES), paths("alike", PAGES)].concat());
    site.otherwise(move |hit| {
        let number = |folder| hit.path.strip_prefix(folder)?.parse::<u64>().ok();
        match (number("/same/"), number("/alike/")) {
            (Some(n), _) => html(format!("<p>{}", prose(n, 300))),
            (_, Some(n)) => html(format!("<p class={markup}>{}", prose(1000 + n, 300))),
            _ => reply(404, &[], ""),
        }
    });
    site
}

#[test]
#[ignore = "needs nats-server"]
fn mirrors_that_are_fetched_at_the_same_time_are_stored_once_on_one_node_and_on_four() {
    for regions in [&["east"][..], &["east", "west", "north", "south"]] {
        let sites = [mirror("de"), mirror("fr")];
        let origins = [origin("site.de", &sites[0]), origin("site.fr", &sites[1])];
        let mut nodes = TwoRegions::start(&sites[0], &sites[1], regions, NONE);
        nodes.add(&[&origins[0], &origins[1]]);
        nodes.finish();

        let Cluster { crawl, store, .. } = &nodes.cluster;
        let rows = rows_in(crawl, store);
        let names = crawl.files("store/archive").into_keys();
        let records: Vec<_> = names
            .flat_map(|name| Crawl::records_in(&crawl.path(&format!("store/archive/{name}"))))
            .collect();
        for (folder, field) in [("same", "duplicate_of"), ("alike", "near_duplicate_of")] {
            for path in paths(folder, PAGES) {
                let [german, french] = origins.each_ref().map(|origin| format!("{origin}{path}"));
                let links = [&rows[&german][field], &rows[&french][field]];
                let is_marked_once = (*links[0] == french && links[1].is_null())
                    || (*links[1] == german && links[0].is_null());
                assert!(is_marked_once, "{regions:?}, {path}: {links:?}");
                assert_eq!(rows[&german]["text"], rows[&french]["text"]);
            }
        }
        for n in 0..PAGES {
            let text = prose(n as u64, 300);
            let bodies = records
                .iter()
                .filter(|(_, block)| block.ends_with(text.as_bytes()));
            assert_eq!(bodies.count(), 1, "{regions:?}, page {n}");
        }
    }
}

#[test]
#[ignore = "needs nats-server"]
fn links_from_another_nodes_host_raise_a_urls_priority_even_after_a_restart() {
    let german = Site::linking_to(&paths("p", 20));
    let french = Site::linking_to(NONE);
    let target = |path: &str| origin("site.fr", &french) + path;
    for (number, path) in paths("p", 20).iter().enumerate() {
        let mut links = vec![target(&format!("/rare/{number}"))];
        if number >= 4 {
            links.push(target("/popular"));
        }
        german.put(path, page(&links));
    }
    let mut nodes = TwoRegions::start(&german, &french, &["east", "west"], &["--scope", "all"]);
    let set_delay = |nodes: &TwoRegions, delay| {
        let command = ["ctl", "set", "--host", "site.fr", delay];
        nodes.cluster.command(&command).expect(0);
    };
    set_delay(&nodes, "delay=1h");
    nodes.add(&[&origin("site.de", &german)]);
    wait_for("the links to arrive", || {
        let status = nodes.cluster.json(&["status"]);
        status["fetched"] == 21
            && status["in_transit"] == 0
            && status["queued"].as_u64() >= Some(21)
    });

    // The queue is scored again by the node that takes it over.
    nodes
        .cluster
        .crawl
        .command(&["ctl", "stop", "--dir", "west"])
        .expect(0);
    nodes.nodes.pop().unwrap().finish().expect(0);
    nodes.cluster.await_nodes(1);
    wait_for("the takeover", || {
        nodes.cluster.json(&["why", &target("/rare/19")])["state"] == "queued"
    });
    set_delay(&nodes, "delay=0");
    nodes.finish();
    let asked = french.asked();
    let position = asked.iter().position(|path| path == "/popular");
    assert!(asked.len() == 21 && position < Some(2), "{asked:?}");
}

#[test]
#[ignore = "needs nats-server"]
fn what_a_plugin_saves_reaches_other_nodes_and_outlasts_them() {
    let [german, french] = [(); 2].map(|()| Site::linking_to(NONE));
    german.put("/write", page(NONE));
    french.otherwise(|_| page(NONE));
    let link_to_saved = "(call $load `key` (i32.const 32)) \
        (if (i32.load8_u (i32.const 32)) (then (call $link (i32.load (i32.const 36)) (i32.load (i32.const 40)))))";
    let code =
        on("/write", "(call $save `key` `saved` (i32.const 32))") + &on("/read", link_to_saved);
    let cluster = Cluster::new();
    cluster
        .crawl
        .write("own.wasm", Guest::new("own", Analyser, &code).build());
    let flags = ["--plugins", "own.wasm", "--no-sitemaps"];
    let mut nodes = TwoRegions::start_in(cluster, &german, &french, &["east", "west"], &flags);
    nodes.add(&[&(origin("site.de", &german) + "/write")]);
    let mut tries = 0;
    wait_for("the west to see the value", || {
        tries += 1;
        // A node takes in about five additions a second.
        std::thread::sleep(std::time::Duration::from_millis(250));
        nodes.add(&[&format!("{}/{tries}/read", origin("site.fr", &french))]);
        french.asked().iter().any(|path| path.ends_with("/saved"))
    });
    nodes.finish();

    nodes.join(
        "elsewhere",
        &[&(origin("site.fr", &french) + "/later/read")],
    );
    nodes.finish();
    assert!(french.asked().contains(&"/later/saved".into()));
}

#[test]
#[ignore = "needs nats-server"]
fn a_plugins_requests_reach_the_node_that_owns_their_host() {
    let sites = [(); 2].map(|()| Site::linking_to(NONE));
    let origins = [origin("site.de", &sites[0]), origin("site.fr", &sites[1])];
    let api = format!("{}/api", origins[1].trim_end_matches('/'));
    let code = ["1", "2"].map(|n| ask("POST", &api, &[("X-Page", n)], n, &format!("page {n}")));
    let guest = Guest::new("asker", Analyser, &on("site.de", &code.concat())).asking();
    let folder = Crawl::new();
    let plugin = folder.write("asker.wasm", guest.build());
    let flags = ["--plugins", plugin.to_str().unwrap(), "--scope", "all"];
    let mut nodes = TwoRegions::start(&sites[0], &sites[1], &["east", "west"], &flags);
    nodes.add(&[&origins[0], &origins[1]]);
    nodes.finish();

    let posts = sites[1]
        .hits()
        .into_iter()
        .filter(|hit| hit.method == "POST");
    let mut sent: Vec<_> = posts
        .map(|hit| format!("{} {}", hit.header("x-page"), hit.body))
        .collect();
    sent.sort();
    assert_eq!(sent, ["1 1", "2 2"]);
    let rows = rows_in(&nodes.cluster.crawl, &nodes.cluster.store);
    let requests = rows.values().map(|row| &row["fields"]["request"]);
    let mut data: Vec<_> = requests.filter_map(|it| it["data"].as_str()).collect();
    data.sort_unstable();
    assert_eq!(data, ["page 1", "page 2"]);
}

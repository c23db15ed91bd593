//! Crawls that go on from their store when NATS, or a node that is reading seeds, is lost.

use std::fs::{self, File};
use std::io::Write;

use rustix::process::Signal;

use crate::support::servers::Cluster;
use crate::support::{Crawl, Site, page, paths, redirect, wait_for};
use crate::two_regions::{TwoRegions, origin};
use crate::{NONE, rows_in};

/// A site whose pages each lead only to the next.
fn chain(length: usize) -> Site {
    let site = Site::new();
    for n in 0..length {
        site.put(&format!("/{n}"), page(&[format!("/{}", (n + 1) % length)]));
    }
    site
}

fn delete(folder: &std::path::Path) {
    fs::remove_dir_all(folder).unwrap();
}

#[test]
#[ignore = "needs nats-server"]
fn with_nats_gone_for_good_one_command_resumes_and_repeats_only_what_no_checkpoint_has() {
    let mut cluster = Cluster::new();
    let site = chain(60);
    let node = cluster.start("a", &["--delay", "0.1", &site.url("/0")]);
    wait_for("a checkpoint with pages", || {
        site.asked().len() > 10 && !rows_in(&cluster.crawl, &cluster.store).is_empty()
    });
    drop(node);
    cluster.restart_nats(delete);
    let stored = rows_in(&cluster.crawl, &cluster.store);
    let asked_before = site.asked().len();

    cluster
        .command(&["status"])
        .expect(2)
        .says(&["to resume one", "start a node"]);
    let outcome = cluster.start("b", NONE).finish().expect(0);
    outcome.says(&["goes on from its last checkpoints", "Finished: 60 pages"]);
    assert_eq!(rows_in(&cluster.crawl, &cluster.store).len(), 60);
    for path in &site.asked()[asked_before..] {
        assert!(
            !stored.contains_key(&site.url(path)),
            "{path} was fetched again"
        );
    }
}

/// The link is in a checkpoint of its page, and otherwise only in NATS.
#[test]
#[ignore = "needs nats-server"]
fn a_link_on_its_way_is_counted_and_survives_the_loss_of_nats_or_of_only_its_queue() {
    for loses_only_the_queue in [false, true] {
        let german = Site::new();
        let french = Site::linking_to(&["/a"]);
        let flags = ["--scope", "all", "--no-sitemaps"];
        let mut nodes = TwoRegions::start(&german, &french, &["east", "west"], &flags);
        // A redirect has no fingerprint to look up, and so does not wait for the west.
        german.put("/", redirect(302, &origin("site.fr", &french)));
        nodes.nodes[1].signal(Signal::STOP);
        nodes.add(&[&origin("site.de", &german)]);
        wait_for("the redirect to be stored", || {
            !rows_in(&nodes.cluster.crawl, &nodes.cluster.store).is_empty()
        });
        assert!(nodes.cluster.json(&["status"])["in_transit"].as_u64() >= Some(1));

        nodes.nodes.clear();
        nodes.cluster.restart_nats(|folder| {
            if !loses_only_the_queue {
                return delete(folder);
            }
            for stream in folder
                .join("jetstream/$G/streams")
                .read_dir()
                .unwrap()
                .flatten()
            {
                if !stream.file_name().to_string_lossy().starts_with("KV_") {
                    delete(&stream.path());
                }
            }
        });
        assert!(french.hits().is_empty());
        nodes.join("south", NONE);
        nodes.finish();
        french.assert_crawled(&["/a"]);
        assert_eq!(german.asked(), ["/"]);
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_running_node_notices_that_nats_has_gone_back_in_time() {
    let mut cluster = Cluster::new();
    let site = chain(120);
    let node = cluster.start("a", &["--delay", "0.1", &site.url("/0")]);
    wait_for("some pages", || site.asked().len() > 5);
    cluster.server.signal(Signal::STOP);
    cluster.crawl.copy_folder("nats", "synced");
    cluster.server.signal(Signal::CONT);
    let checkpoints = || {
        cluster
            .crawl
            .path("store/checkpoints")
            .read_dir()
            .map_or(0, Iterator::count)
    };
    let at_sync = checkpoints();
    wait_for("two more checkpoints", || checkpoints() >= at_sync + 2);
    let archive = cluster.crawl.files("store/archive");
    cluster.restart_nats(|folder| {
        delete(folder);
        fs::rename(folder.with_file_name("synced"), folder).unwrap();
    });

    node.finish()
        .expect(0)
        .says(&["NATS has lost", "Finished: 120 pages"]);
    assert_eq!(rows_in(&cluster.crawl, &cluster.store).len(), 120);
    let later = cluster.crawl.files("store/archive");
    let mut finished = archive.iter().filter(|(name, _)| name.ends_with(".gz"));
    assert!(finished.all(|(name, bytes)| later[name] == *bytes));
}

#[test]
#[ignore = "needs nats-server"]
fn a_crawl_that_is_running_however_quietly_is_not_restored_into_another_nats() {
    let cluster = Cluster::new();
    let site = Site::linking_to(NONE);
    let mut node = cluster.join("a", &["--delay", "1h", &site.url("/")]);
    let other = Cluster {
        store: cluster.store.clone(),
        ..Cluster::new()
    };
    other
        .start("b", NONE)
        .finish()
        .expect(2)
        .says(&["running with another NATS server"]);
    assert!(!node.has_ended() && !node.stderr().contains("warning"));
}

#[test]
#[ignore = "needs nats-server"]
fn seeds_that_were_read_outlive_their_node_and_a_list_that_was_not_is_named() {
    let cluster = Cluster::new();
    let [first, second] = [(); 2].map(|()| Site::linking_to(&paths("p", 2)));
    cluster.crawl.spawn("mkfifo", &["pipe"]).finish().expect(0);
    let reader = cluster.start("a", &["--delay", "0", "--seeds", "pipe", &first.url("/")]);
    let mut pipe = File::options()
        .write(true)
        .open(cluster.crawl.path("pipe"))
        .unwrap();
    let line = second.url("/") + "\n";
    pipe.write_all(line.repeat(10_000).as_bytes()).unwrap();
    wait_for("it to join", || reader.stderr().contains("Joined"));

    // A node that is still reading holds nobody up.
    let other = cluster.start("b", NONE);
    wait_for("the first site", || first.asked().len() == 3);
    drop(reader);
    other
        .finish()
        .expect(0)
        .says(&["from a pipe on", "give that list again"]);
    assert!(second.hits().is_empty());
    assert!(
        cluster
            .command(&["status"])
            .expect(0)
            .stdout
            .contains("Unread seeds")
    );

    cluster.crawl.write("list.txt", line);
    let again = cluster
        .start("c", &["--seeds", "list.txt"])
        .finish()
        .expect(0);
    assert!(!again.stderr.contains("again"), "{}", again.stderr);
    second.assert_crawled(&paths("p", 2));
}

#[test]
#[ignore = "needs nats-server"]
fn settings_may_be_larger_than_a_value_in_nats() {
    let crawl = Crawl::new();
    crawl.write("nats.conf", "max_payload: 16KB");
    let mut rng = fastrand::Rng::with_seed(1);
    let host = |_| format!("[hosts.\"h{:x}.test\"]\ndelay = 2\n", rng.u128(..));
    crawl.write("hosts.toml", (0..3000).map(host).collect::<String>());
    let cluster = Cluster::with(crawl, "nats://", &["-c", "nats.conf"]);
    let site = Site::linking_to(&["/a"]);
    let flags = ["--config", "hosts.toml", "--delay", "0", &site.url("/")];
    cluster.start("a", &flags).finish().expect(0);
    site.assert_crawled(&["/a"]);
}

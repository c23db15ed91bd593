//! No order of commands, kills, full disks and restores loses a page or a queued URL.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use crate::NONE;
use crate::recovery::tree;
use crate::support::{Crawl, Site, now, paths, reply, wait_for};

#[derive(Clone, Copy, Debug)]
enum Accident {
    KilledCrawl,
    KilledRefresh,
    KilledRepair,
    KilledPrune,
    Prune,
    Repair,
    FullDisk,
    Reading,
    Backup,
    Restore,
    LostState,
}

fn exported_pages(crawl: &Crawl) -> BTreeSet<String> {
    crawl
        .rows()
        .into_iter()
        .filter(|(_, row)| row["status"] == 200)
        .map(|(url, _)| url)
        .collect()
}

/// `CRASH_TEST_ROUNDS=20` makes it the full test, and `CRASH_TEST_SEED` picks other orders.
#[test]
fn accidents_in_any_order_lose_nothing() {
    use Accident::*;
    let setting =
        |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let rounds = setting("CRASH_TEST_ROUNDS", 2);
    let mut rng = fastrand::Rng::with_seed(setting("CRASH_TEST_SEED", 1));
    let (site, all) = tree(500 * rounds as usize, Duration::from_millis(5));
    let crawl = Crawl::new();
    crawl.run(&["--max-pages", "20", &site.url("/")]);
    crawl.copy_folder("crawl", "backup");
    let mut accidents = [
        KilledCrawl,
        KilledCrawl,
        KilledRefresh,
        KilledRepair,
        KilledPrune,
        Prune,
        Repair,
        FullDisk,
        Reading,
        Backup,
        Restore,
        LostState,
    ];
    // The user asked to be rid of these, so only a refresh owes them again.
    let mut pruned = BTreeSet::new();
    for _ in 0..rounds {
        rng.shuffle(&mut accidents);
        for accident in accidents {
            eprintln!("{accident:?}");
            let mut kill = |args: &[&str], within_ms: u64| {
                let _running = crawl.spawn(Crawl::BINARY, args);
                std::thread::sleep(Duration::from_millis(rng.u64(..within_ms)));
            };
            if matches!(accident, Prune | KilledPrune) {
                pruned.extend(exported_pages(&crawl));
            }
            match accident {
                KilledCrawl => kill(&["--max-pages", "none"], 1500),
                KilledRefresh => kill(&["--refresh"], 1000),
                KilledRepair => kill(&["repair"], 400),
                KilledPrune => kill(&["prune", "--older-than", &now()], 400),
                Prune => drop(crawl.command(&["prune", "--older-than", &now()]).expect(0)),
                Repair => drop(crawl.command(&["repair"]).expect(0)),
                FullDisk => {
                    let script = format!(
                        "ulimit -f {} && exec timeout 2 \"$0\" --max-pages none",
                        rng.u32(1..600)
                    );
                    crawl
                        .spawn("bash", &["-c", &script, Crawl::BINARY])
                        .finish();
                }
                Reading => assert_reading_writes_nothing(&crawl, &site),
                Backup => crawl.copy_folder("crawl", "backup"),
                Restore => crawl.copy_folder("backup", "crawl"),
                LostState => drop(fs::remove_dir_all(crawl.path("crawl/state"))),
            }
        }
    }
    let expected: BTreeSet<_> = all
        .iter()
        .map(|path| site.url(path))
        .chain([site.url("/")])
        .collect();
    crawl.run(&["--max-pages", "none", "--per-host", "16"]);
    let kept = &exported_pages(&crawl) | &pruned;
    assert_eq!(Vec::from_iter(expected.difference(&kept)), [""; 0]);
    crawl.run(&["--refresh"]);
    assert_eq!(
        Vec::from_iter(expected.difference(&exported_pages(&crawl))),
        [""; 0]
    );
}

fn assert_reading_writes_nothing(crawl: &Crawl, site: &Site) {
    let before = crawl.files("crawl");
    let home = site.url("/");
    for args in [
        &["status"][..],
        &["why", &home],
        &["export"],
        &["prune", "--older-than", "0s", "--dry-run"],
    ] {
        crawl.command(args).expect(0);
    }
    // It fails if the page has been pruned.
    crawl.command(&["get", &home]);
    assert!(crawl.files("crawl") == before);
}

#[test]
fn a_refresh_goes_on_after_a_kill_and_a_repair() {
    let site = Site::linking_to(&paths("p", 40));
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    let running = crawl.start(&["--refresh", "--delay", "0.05"]);
    wait_for("a part of the refresh", || site.asked().len() > 50);
    drop(running);
    crawl.command(&["repair"]).expect(0);
    crawl.run(&[]).says(&["Going on with the refresh"]);
    assert_eq!(BTreeSet::from_iter(&site.asked()[41..]).len(), 41);
    assert!(
        site.asked().len() < 2 * 41 + 5,
        "{} requests",
        site.asked().len()
    );
}

#[test]
fn seeds_that_a_kill_cut_short_are_read_again_or_asked_for() {
    let site = Site::linking_to(NONE);
    let crawl = Crawl::new();
    let list = |count| {
        paths("p", count)
            .iter()
            .map(|path| site.url(path) + "\n")
            .collect::<String>()
    };
    // The pipe stays open, so the kill surely comes before the list's end.
    crawl.write("first.txt", list(300));
    crawl.write("second.txt", site.url("/"));
    let script = "exec \"$0\" --delay 0 --seeds <(cat first.txt; sleep 20) --seeds second.txt";
    let running = crawl.spawn("bash", &["-c", script, Crawl::BINARY]);
    wait_for("the reading to start", || {
        crawl.path("crawl/settings.toml").exists()
    });
    drop(running);
    crawl
        .command(&[])
        .expect(2)
        .says(&["some are missing", "--seeds"]);
    crawl
        .run(&["--seeds", "first.txt"])
        .says(&["second.txt, so that is read again"]);
    site.assert_crawled(&paths("p", 300));
}

#[test]
fn a_journal_that_a_power_cut_left_ending_in_zeros_is_mended() {
    let site = Site::linking_to(&["/a"]);
    let crawl = Crawl::new();
    crawl.run(&["--max-pages", "1", &site.url("/")]);
    let journal = fs::read(crawl.path("crawl/journal.jsonl.zst")).unwrap();
    crawl.write("crawl/journal.jsonl.zst", [journal, vec![0; 5000]].concat());
    crawl.run(&["--max-pages", "none", &site.url("/b")]);
    assert_eq!(
        crawl
            .journal()
            .iter()
            .filter(|entry| entry["seed"].is_string())
            .count(),
        2
    );
    site.assert_crawled(&["/a", "/b"]);
}

#[test]
fn a_hosts_request_to_wait_outlives_a_repair() {
    let site = Site::linking_to(&["/a", "/b"]);
    site.put("/a", reply(503, &["Retry-After: 7200"], ""));
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    crawl.command(&["repair"]).expect(0);
    crawl.run(&[]);
    assert_eq!(site.asked(), ["/", "/a"]);
}

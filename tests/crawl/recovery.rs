//! Our own faults: signals, kills, full disks, and damage to what is stored.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use rustix::process::Signal;

use crate::support::{Crawl, Site, html, page, paths, prose, redirect, wait_for};

/// A tree of `size` pages, so that a page whose links are lost takes others with it.
pub fn tree(size: usize, latency: Duration) -> (Site, Vec<String>) {
    let site = Site::linking_to(&["/n/0"]);
    let all = paths("n", size);
    for (n, path) in all.iter().enumerate() {
        let children = all
            .iter()
            .skip(3 * n + 1)
            .take(3)
            .map(|child| format!("<a href={child}>on</a>"));
        let reply = html(format!(
            "<p>{}{}",
            prose(n as u64, 300),
            children.collect::<String>()
        ));
        site.on(path, move |_| {
            std::thread::sleep(latency);
            reply.clone()
        });
    }
    (site, all)
}

/// The archive is valid, and it and the export have each page exactly once.
#[track_caller]
fn assert_whole(crawl: &Crawl, site: &Site, all: &[String]) {
    let expected: BTreeSet<_> = all
        .iter()
        .map(|path| site.url(path))
        .chain([site.url("/")])
        .collect();
    let rows = crawl
        .rows()
        .into_iter()
        .filter(|(_, row)| row["status"] == 200 && row["error"].is_null());
    assert_eq!(rows.map(|(url, _)| url).collect::<BTreeSet<_>>(), expected);
    let stored = crawl
        .records()
        .into_iter()
        .filter(|(head, _)| head.contains("WARC-Type: response") && head.contains("/n/"));
    assert_eq!(stored.count(), all.len());
}

#[test]
fn an_interrupt_or_a_termination_repeats_nothing() {
    let crawl = Crawl::new();
    let (site, all) = tree(150, Duration::from_millis(30));
    for (signal, after) in [(Signal::INT, 20), (Signal::TERM, 50)] {
        let running = crawl.start(&["--per-host", "3", &site.url("/")]);
        wait_for("some pages", || site.asked().len() > after);
        running.signal(signal);
        running.finish().expect(130).says(&["Stopped", "To go on"]);
    }
    crawl.run(&[]);
    site.assert_crawled(&all);
    assert_whole(&crawl, &site, &all);
}

/// `CRASH_TEST_KILLS=200` makes it the full test.
#[test]
fn kills_at_random_moments_lose_nothing() {
    let kills = std::env::var("CRASH_TEST_KILLS").map_or(5, |kills| kills.parse().unwrap());
    let crawl = Crawl::new();
    let (site, all) = tree(400 * kills, Duration::from_millis(15));
    let mut rng = fastrand::Rng::with_seed(7);
    crawl.run(&["--per-host", "6", "--max-pages", "1", &site.url("/")]);
    for _ in 0..kills {
        let mut running = crawl.start(&["--max-pages", "none"]);
        // From the start-up, through the recovery, to beyond the first commit.
        std::thread::sleep(Duration::from_millis(rng.u64(..1500)));
        assert!(!running.has_ended(), "{}", running.stderr());
        drop(running);
        // A run that fetches nothing still mends the archive. Every other kill, the next run has to.
        let mended = rng.bool();
        if mended {
            crawl.run(&["--max-pages", "0"]);
        }
        for file in crawl.archives().iter().rev().skip((!mended).into()).take(2) {
            _ = Crawl::records_in(file);
        }
    }
    crawl.run(&["--max-pages", "none", "--per-host", "64"]);
    assert_whole(&crawl, &site, &all);
    assert!(
        site.asked().len() <= all.len() + 1 + 64 * kills,
        "{} requests",
        site.asked().len()
    );
}

#[test]
fn a_full_disk_stops_the_crawl_and_it_resumes_whole() {
    let crawl = Crawl::new();
    let (site, all) = tree(1000, Duration::ZERO);
    crawl.run(&["--max-pages", "1", &site.url("/")]);
    let limited = [
        "-c",
        "ulimit -f 1100 && exec \"$0\" --max-pages none",
        Crawl::BINARY,
    ];
    crawl
        .spawn("bash", &limited)
        .finish()
        .expect(1)
        .says(&["disk is full", "nothing is lost"]);
    assert!(!crawl.records().is_empty());
    crawl.run(&[]);
    assert_whole(&crawl, &site, &all);
}

#[test]
fn too_few_descriptors_only_slow_it_down() {
    let crawl = Crawl::new();
    let sites = Vec::from_iter((0..80).map(|_| Site::linking_to(&["/a", "/b"])));
    crawl.write(
        "seeds.txt",
        sites.iter().map(|site| site.url("/\n")).collect::<String>(),
    );
    let limited = [
        "-c",
        "ulimit -n 48 && exec \"$0\" --delay 0 --retries 0 --per-host 2 --seeds seeds.txt",
        Crawl::BINARY,
    ];
    crawl
        .spawn("bash", &limited)
        .finish()
        .expect(0)
        .says(&["Finished: 240 pages"]);
    for site in sites.iter() {
        site.assert_crawled(&["/a", "/b"]);
    }
}

#[test]
fn a_deleted_stale_or_corrupt_state_is_rebuilt_and_nothing_is_fetched_twice() {
    let crawl = Crawl::new();
    let (site, mut all) = tree(60, Duration::ZERO);
    site.put("/", page(&["/n/0", "/moved", "/garbled", "/x.zip"]))
        .put("/moved", redirect(301, "/n/1"))
        .put("/garbled", b"garbage\r\n\r\n".into());
    all.extend(["/moved".into(), "/garbled".into()]);
    crawl.run(&["--retries", "0", "--max-pages", "10", &site.url("/")]);
    crawl.copy_folder("crawl/state", "old");
    let faults: [&dyn Fn(); 3] = [
        &|| crawl.copy_folder("old", "crawl/state"),
        &|| fs::remove_dir_all(crawl.path("crawl/state")).unwrap(),
        &|| {
            for file in ["conf", "db"] {
                crawl.write(&format!("crawl/state/{file}"), prose(1, 5000));
            }
        },
    ];
    for (fault, pages) in faults.iter().zip([20, 30, 40]) {
        crawl.run(&["--max-pages", &pages.to_string()]);
        let before = crawl.rows();
        fault();
        crawl
            .command(&["repair"])
            .expect(0)
            .says(&[&format!("{pages} pages")]);
        assert_eq!((crawl.rows(), before.len()), (before.clone(), pages));
    }
    crawl.write(
        "crawl/state/conf",
        "nonsense that is long enough to be checked",
    );
    crawl.command(&[]).expect(1).says(&["crawlhost repair"]);
    crawl.command(&["repair"]).expect(0);
    crawl.run(&["--max-pages", "none"]);
    site.assert_crawled(&all);
}

#[test]
fn an_archive_that_is_cut_short_is_reported_as_a_loss_and_repair_goes_on() {
    let crawl = Crawl::new();
    let (site, all) = tree(20, Duration::ZERO);
    crawl.run(&[&site.url("/")]);
    let path = &crawl.archives()[0];
    let bytes = fs::read(path).unwrap();
    fs::write(path, &bytes[..bytes.len() / 2]).unwrap();

    let outcome = crawl.command(&[]).expect(1);
    let outcome = outcome.says(&["has been lost", "backup", "crawlhost repair"]);
    assert!(!outcome.stderr.to_lowercase().contains("nothing is lost"));
    crawl.command(&["repair"]).expect(0);
    crawl.run(&[]);
    assert!(
        all.iter()
            .all(|path| crawl.rows().contains_key(&site.url(path)))
    );
}

#[test]
fn words_in_a_folders_name_bring_no_advice_to_repair() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a"]);
    let dir = "corrupt files of the state";
    crawl.run(&["--dir", dir, "--max-pages", "1", &site.url("/")]);
    // A folder is in the way of the file that each commit writes.
    fs::create_dir(crawl.path(dir).join("state/status.json.new")).unwrap();
    let outcome = crawl
        .command(&["--dir", dir])
        .expect(1)
        .says(&["status.json"]);
    assert!(!outcome.stderr.contains("repair"), "{}", outcome.stderr);
}

#[test]
fn a_damaged_record_is_reported_skipped_and_fetched_again() {
    let crawl = Crawl::new();
    let (site, _) = tree(20, Duration::ZERO);
    crawl.run(&[&site.url("/")]);
    let path = &crawl.archives()[0];
    let mut bytes = fs::read(path).unwrap();
    let middle = bytes.len() / 2;
    for byte in bytes[middle..middle + 8].iter_mut() {
        *byte ^= 0xff;
    }
    fs::write(path, &bytes).unwrap();
    crawl
        .command(&["export"])
        .expect(0)
        .says(&["crawl-00001.warc.gz", "damaged"]);
    assert_eq!(crawl.rows().len(), 20);
    crawl.command(&["repair"]).expect(0).says(&["damaged"]);
    assert_eq!(fs::read(path).unwrap(), bytes);
    crawl.run(&[]);
    assert_eq!((crawl.rows().len(), site.asked().len()), (21, 22));
}

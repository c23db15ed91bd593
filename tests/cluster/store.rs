//! `--store` on one machine.

use std::fs::File;
use std::process::Command;

use rustix::process::Signal;

use crate::support::servers::{self, file_store};
use crate::support::{Crawl, Site, html, now, page, paths, prose, reply, wait_for};
use crate::{NONE, rows_in};

fn local_bytes(crawl: &Crawl) -> u64 {
    crawl
        .archives()
        .iter()
        .map(|path| path.metadata().unwrap().len())
        .sum()
}

fn is_moved_read_revisited_and_pruned(crawl: &Crawl, store: &str) {
    let pages = paths("p", 30);
    let mut noise = vec![0; 9_000_000];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let site = Site::linking_to(&[pages.clone(), vec!["/large".into()]].concat());
    site.otherwise(|hit| match hit.headers.get("if-none-match") {
        Some(_) => reply(304, &[], ""),
        None => reply(
            200,
            &["Content-Type: text/html", "ETag: \"1\""],
            prose(hit.path[3..].parse().unwrap(), 2000),
        ),
    });
    site.in_turn("/p/0", vec![html("Old story"), html("New story")]);
    site.in_turn(
        "/large",
        vec![
            reply(200, &["Content-Type: text/plain"], noise),
            html("Small now"),
        ],
    );
    crawl.run(&["--store", store, "--cache-size", "40kB", &site.url("/")]);
    assert!(local_bytes(crawl) <= 40_000);
    let rows = crawl.rows();
    assert!(rows.len() == 32 && rows == rows_in(crawl, store));

    let between = now();
    crawl.run(&["--refresh"]);
    assert_eq!(
        rows_in(crawl, store)[&site.url("/p/7")]["text"],
        rows[&site.url("/p/7")]["text"]
    );
    for place in [&["--store", store], &["--dir", "crawl"]] {
        let get = |back| {
            crawl
                .command(&[&["get", &site.url("/p/0"), "--back", back], &place[..]].concat())
                .expect(0)
                .stdout
        };
        assert_eq!([get("0"), get("1")], ["New story", "Old story"]);
    }
    let rows = rows_in(crawl, store);
    crawl
        .command(&["prune", "--older-than", &between])
        .expect(0)
        .says(&["Removed", "9.0 MB"]);
    crawl
        .command(&["get", &site.url("/p/0"), "--back", "1", "--store", store])
        .expect(1)
        .says(&["1 capture"]);
    assert!(rows_in(crawl, store) == rows);
}

#[test]
fn a_crawl_lives_in_a_folder_elsewhere() {
    let crawl = Crawl::new();
    is_moved_read_revisited_and_pruned(&crawl, &file_store(&crawl));
}

#[test]
#[ignore = "needs minio"]
fn a_crawl_lives_in_s3() {
    let mut crawl = Crawl::new();
    let _server = servers::s3(&mut crawl);
    is_moved_read_revisited_and_pruned(&crawl, "s3://crawls/one");
    crawl
        .command(&["--dir", "other", "--store", "s3://missing/x", "a.test"])
        .expect(2)
        .says(&["s3://missing", "bucket"]);
}

#[test]
fn a_new_folder_takes_a_stored_crawl_over_and_the_old_one_is_refused() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&paths("p", 5));
    let store = file_store(&crawl);
    crawl.run(&["--store", &store, "--max-pages", "3", &site.url("/")]);
    crawl.run(&[
        "--dir",
        "elsewhere",
        "--store",
        &store,
        "--max-pages",
        "none",
    ]);
    site.assert_crawled(&paths("p", 5));
    assert_eq!(rows_in(&crawl, &store).len(), 6);
    crawl.command(&[]).expect(2).says(&["another folder"]);
}

#[test]
fn a_running_crawl_stops_once_a_new_folder_has_taken_its_store() {
    let site = Site::linking_to(&paths("p", 200));
    let crawl = Crawl::new();
    let store = file_store(&crawl);
    crawl.run(&["--store", &store, "--max-pages", "3", &site.url("/")]);
    let old = crawl.start(&["--max-pages", "none", "--delay", "0.1"]);
    wait_for("the old folder to go on", || site.asked().len() > 4);
    crawl.run(&[
        "--dir",
        "elsewhere",
        "--store",
        &store,
        "--max-pages",
        "none",
    ]);
    let stored = crawl.files("store");
    old.signal(Signal::INT);
    old.finish().expect(1).says(&["written by another folder"]);
    assert!(crawl.files("store") == stored);
    assert_eq!(rows_in(&crawl, &store).len(), 201);
}

#[test]
fn a_folder_from_a_backup_catches_up_or_is_refused_but_writes_over_nothing() {
    for journal_has_grown in [false, true] {
        let site = Site::linking_to(&paths("p", 9));
        if journal_has_grown {
            site.put("/p/8", html("<a href=//out-of-scope.test/>away</a>"));
        }
        let crawl = Crawl::new();
        let store = file_store(&crawl);
        crawl.run(&["--store", &store, "--max-pages", "3", &site.url("/")]);
        crawl.copy_folder("crawl", "backup");
        crawl.run(&["--max-pages", "none"]);
        crawl.copy_folder("backup", "crawl");
        let outcome = crawl.start(&["--max-pages", "none"]).finish();
        if journal_has_grown {
            outcome.expect(2).says(&["a later copy", "a new --dir"]);
        } else {
            outcome.expect(0);
        }
        assert_eq!(rows_in(&crawl, &store).len(), 10);
        site.assert_crawled(&paths("p", 9));
    }
}

#[test]
fn without_credentials_it_fails_before_any_request() {
    let mut crawl = Crawl::new();
    let endpoint = Site::new();
    let site = Site::linking_to(NONE);
    crawl.env.extend([
        ("AWS_ENDPOINT_URL", endpoint.url("")),
        ("AWS_METADATA_ENDPOINT", endpoint.url("")),
    ]);
    crawl
        .env
        .extend(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].map(|name| (name, String::new())));
    for args in [
        &[site.url("/").as_str(), "--store", "s3://b/c"],
        &["export", "--store", "s3://b/c"],
    ] {
        crawl
            .command(args)
            .expect(2)
            .says(&["AWS_ACCESS_KEY_ID", "credentials=ambient"]);
    }
    crawl
        .command(&[&site.url("/"), "--store", "ftp://b/c"])
        .expect(2)
        .says(&["s3://", "file://"]);
    assert!(endpoint.hits().is_empty() && site.hits().is_empty() && !crawl.path("crawl").exists());
}

#[test]
#[ignore = "needs minio"]
fn keys_and_the_endpoint_come_from_an_aws_profile() {
    let mut crawl = Crawl::new();
    let _server = servers::s3(&mut crawl);
    let (_, endpoint) = crawl
        .env
        .iter()
        .find(|(name, _)| *name == "AWS_ENDPOINT_URL")
        .unwrap();
    let config = format!(
        "[profile Mine]\r\nendpoint_url = {endpoint}\r\n[profile sso]\r\nsso_session = x\r\n"
    );
    crawl.write("aws/config", config);
    crawl.write(
        "aws/credentials",
        "\u{feff}# Keys\n[Mine]\nAWS_ACCESS_KEY_ID=dummy-key\n\naws_secret_access_key = dummy-secret \n",
    );
    crawl
        .env
        .retain(|(name, _)| !name.starts_with("AWS_") || *name == "AWS_ALLOW_HTTP");
    let site = Site::linking_to(&["/a"]);
    let mut run_as = |profile: &str| {
        crawl.env.push(("AWS_PROFILE", profile.into()));
        crawl
            .start(&["--store", "s3://crawls/p", &site.url("/")])
            .finish()
    };
    run_as("other")
        .expect(2)
        .says(&["AWS_PROFILE is 'other'", "aws/credentials"]);
    run_as("sso")
        .expect(2)
        .says(&["sso_session", "aws configure export-credentials"]);
    run_as("Mine").expect(0);
    assert_eq!(rows_in(&crawl, "s3://crawls/p").len(), 2);
}

#[test]
fn get_reads_only_the_file_that_the_index_names_and_any_that_it_lacks() {
    let crawl = Crawl::new();
    let store = file_store(&crawl);
    let site = Site::linking_to(&paths("p", 12));
    site.in_turn("/p/0", vec![html("First"), html("Second")]);
    crawl.run(&["--store", &store, "--max-pages", "2", &site.url("/")]);
    for limit in 3..=13 {
        crawl.run(&["--max-pages", &limit.to_string()]);
    }
    let get = |path| crawl.command(&["get", &site.url(path), "--store", &store]);

    // A scan would find nothing in these files, and so would not know that a page is in one.
    crawl.copy_folder("store", "whole");
    for (name, _) in crawl.files("store/archive").iter().skip(1) {
        crawl.write(&format!("store/archive/{name}"), "Not to be read.");
    }
    std::fs::remove_dir_all(crawl.path("store/journal")).unwrap();
    let found = get("/p/0").expect(0);
    assert_eq!([found.stdout, found.stderr], ["First", ""]);
    get("/p/5").expect(1).says(&["is damaged"]);
    get("/missing").expect(1).says(&["no page is stored"]);
    assert!(crawl.files("store/index").len() < 8);

    crawl.copy_folder("whole", "store");
    crawl.run(&["--max-pages", "none", "--refresh"]);
    assert_eq!(get("/p/0").expect(0).stdout, "Second");
    // Crawlhost 0.1.0 wrote no index.
    std::fs::remove_dir_all(crawl.path("store/index")).unwrap();
    assert_eq!(get("/p/0").expect(0).stdout, "Second");
    crawl.run(&[]);
    crawl.command(&["prune", "--older-than", "0s"]).expect(0);
    get("/p/0").expect(1).says(&["no page is stored"]);
}

#[test]
fn reading_a_mistyped_store_makes_no_folder() {
    let crawl = Crawl::new();
    let store = format!("file://{}", crawl.path("mistyped").display());
    crawl
        .command(&["export", "--store", &store])
        .expect(2)
        .says(&["no crawl in", "check --store"]);
    crawl
        .command(&["--store", &store])
        .expect(2)
        .says(&["no crawl in"]);
    assert!(!crawl.path("mistyped").exists());
}

#[test]
fn a_stores_folder_is_made_whatever_its_name_unless_a_file_is_in_the_way() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a"]);
    let store = |name| format!("file://{}/{name}", crawl.path("").display());
    crawl.write("file", "");
    crawl
        .command(&[&site.url("/"), "--store", &store("file/store")])
        .expect(2)
        .says(&["file/store", "Not a directory"]);
    assert!(site.hits().is_empty());
    crawl.run(&[&site.url("/"), "--store", &store("new//50%25%20é%231/")]);
    assert!(crawl.path("new/50% é#1/format").exists());
    assert_eq!(rows_in(&crawl, &store("new/50%25%20é%231")).len(), 2);
}

#[test]
fn a_store_that_hangs_on_the_original_of_a_duplicate_stalls_no_other_page() {
    let crawl = Crawl::new();
    let store = file_store(&crawl);
    let site = Site::new();
    let original = html(prose(1, 200));
    site.put("/original", original.clone());
    site.put("/copy", original);
    crawl.run(&[
        "--store",
        &store,
        "--cache-size",
        "1",
        &site.url("/original"),
    ]);
    // With so small a cache, a slow run leaves several files.
    let index = crawl.command(&["export", "--format", "cdxj"]).expect(0);
    let line = index.stdout.lines().find(|line| line.contains("/original"));
    let stored_file = (crawl.path("store/archive").read_dir().unwrap().flatten())
        .find(|file| line.unwrap().contains(file.file_name().to_str().unwrap()))
        .unwrap()
        .path();
    assert_eq!(local_bytes(&crawl), 0);

    // Opening a pipe blocks until something opens its other end.
    let pipe = stored_file.clone();
    site.on("/start", move |_| {
        std::fs::remove_file(&pipe).unwrap();
        assert!(
            Command::new("mkfifo")
                .arg(&pipe)
                .status()
                .unwrap()
                .success()
        );
        page(&["/copy", "/step/1"])
    });
    site.put("/step/1", page(&["/step/2"]));
    site.put("/step/2", page(&["/step/3"]));
    site.put("/step/3", html("The end."));
    let _running = crawl.start(&["--cache-size", "1GB", &site.url("/start")]);
    let state_of = |path| {
        let why = crawl.command(&["why", "--json", &site.url(path)]).expect(0);
        serde_json::from_str::<serde_json::Value>(&why.stdout).unwrap()["state"].clone()
    };
    wait_for("the last step", || site.asked().contains(&"/step/3".into()));
    assert!(site.asked().contains(&"/copy".into()));
    assert_eq!(state_of("/step/2"), "fetched");
    assert_eq!(state_of("/copy"), "queued");

    let _writer = File::options().write(true).open(&stored_file).unwrap();
    wait_for("the copy", || state_of("/copy") == "fetched");
}

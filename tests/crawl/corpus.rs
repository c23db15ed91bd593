//! A folder of Markdown holds what the site says now.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::support::{Crawl, Site, html, now, page, paths, prose, redirect, reply};

/// Exports to `pages`. Returns each edit as its letter and the start of its file's name, such as `D old`.
fn export(crawl: &Crawl, flags: &[&str]) -> Vec<String> {
    let list = crawl
        .command(&[&["export", "--out", "pages/", "--list-changes"], flags].concat())
        .expect(0)
        .stdout;
    let edit = |line: &str| format!("{} {}", &line[..1], stem(line));
    Vec::from_iter(list.lines().map(edit).collect::<BTreeSet<_>>())
}

fn stem(path: &str) -> &str {
    path.rsplit('/').next().unwrap().split('.').next().unwrap()
}

fn file_named(crawl: &Crawl, name: &str) -> String {
    format!(
        "pages/{}",
        crawl
            .files("pages")
            .into_keys()
            .find(|path| stem(path) == name)
            .unwrap()
    )
}

#[test]
fn what_is_gone_moved_or_withdrawn_leaves_and_nothing_else_is_touched() {
    for looks_back in [false, true] {
        let site = Site::linking_to(&["/same", "/edited", "/deleted", "/moved", "/withdrawn"]);
        site.put("/same", html("<p>It stays."));
        let crawl = Crawl::new();
        crawl.run(&[&site.url("/")]);
        let skip = ["--skip", "errors,noindex"];
        assert_eq!(export(&crawl, &skip).len(), 6);
        let inode = || {
            crawl
                .path(&file_named(&crawl, "same"))
                .metadata()
                .unwrap()
                .ino()
        };
        let before = inode();

        let since = now();
        site.put("/deleted", reply(404, &[], ""))
            .put("/moved", redirect(301, "/new"));
        site.put(
            "/withdrawn",
            html("<meta name=robots content=noindex><p>Not for you."),
        );
        crawl.run(&["--refresh"]);
        let flags = if looks_back {
            [&skip[..], &["--since", &since]].concat()
        } else {
            skip.into()
        };
        // The index links to the files that are deleted.
        assert_eq!(
            export(&crawl, &flags),
            [
                "A new",
                "D deleted",
                "D moved",
                "D withdrawn",
                "M edited",
                "M index"
            ]
        );
        assert_eq!((crawl.files("pages").len(), inode()), (4, before));
        assert!(export(&crawl, &flags).is_empty());
    }
}

#[test]
fn a_new_folder_of_changes_shows_what_is_gone() {
    let site = Site::linking_to(&["/sold", "/never"]);
    site.in_turn(
        "/sold",
        vec![html("<p>Still for sale."), reply(404, &[], "")],
    )
    .put("/never", reply(404, &[], ""));
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    let since = now();
    crawl.run(&["--refresh"]);
    assert_eq!(export(&crawl, &["--since", &since]), ["A sold"]);
    let file = fs::read_to_string(crawl.path(&file_named(&crawl, "sold"))).unwrap();
    assert!(
        file.contains("change: \"gone\"") && !file.contains("for sale"),
        "{file}"
    );
}

#[test]
fn a_since_that_leaves_a_gap_still_leaves_no_old_text() {
    let site = Site::linking_to(&["/news"]);
    site.in_turn("/news", vec![html("<p>Old story."), html("<p>New story.")]);
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    export(&crawl, &[]);
    crawl.run(&["--refresh"]);
    assert_eq!(export(&crawl, &["--since", &now()]), ["M news"]);
}

#[test]
fn a_renamed_page_takes_the_place_of_its_old_name() {
    let text = html(format!("<title>Guide</title><p>{}", prose(1, 200)));
    let site = Site::new();
    site.put("/", page(&["/old"])).put("/old", text.clone());
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    let skip = ["--skip", "errors,near-duplicates"];
    export(&crawl, &skip);
    site.put("/", page(&["/new"]))
        .put("/new", text)
        .put("/old", reply(404, &[], ""));
    crawl.run(&["--refresh"]);
    assert_eq!(export(&crawl, &skip), ["A new", "D old", "M index"]);
    assert!(crawl.rows()[&site.url("/new")]["duplicate_of"].is_null());
}

#[test]
fn a_file_that_no_export_wrote_is_left_alone() {
    let site = Site::linking_to(&["/edited", "/deleted"]);
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    export(&crawl, &[]);
    for name in [
        file_named(&crawl, "edited"),
        file_named(&crawl, "deleted"),
        "pages/notes.md".into(),
    ] {
        crawl.write(&name, "My own notes");
    }
    site.put("/deleted", reply(404, &[], ""));
    crawl.run(&["--refresh"]);
    let before = crawl.files("pages");
    crawl
        .command(&["export", "--out", "pages/"])
        .expect(0)
        .says(&["was not written by an export"]);
    assert_eq!(crawl.files("pages"), before);
}

#[test]
fn an_export_that_runs_out_of_room_leaves_the_earlier_one_whole() {
    let site = Site::linking_to(&["/long"]);
    site.in_turn(
        "/long",
        vec![html("<p>Short at first."), html(prose(1, 250_000))],
    );
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    let outputs = ["pages/", "pages/all.jsonl", "pages/all.md"];
    for out in outputs {
        crawl.command(&["export", "--out", out]).expect(0);
    }
    let before = crawl.files("pages");
    crawl.run(&["--refresh"]);
    for out in outputs {
        let limited = [
            "-c",
            "ulimit -f 1100 && exec \"$0\" export --out $1",
            Crawl::BINARY,
            out,
        ];
        crawl
            .spawn("bash", &limited)
            .finish()
            .expect(1)
            .says(&["not complete"]);
    }
    assert!(crawl.files("pages") == before);
}

#[test]
fn exports_to_one_file_do_not_mix_and_keep_its_permissions() {
    let site = Site::linking_to(&paths("p", 300));
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    let path = crawl.write("out/rows", "");
    fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
    let formats = ["jsonl", "csv", "jsonl", "csv"];
    let running = formats.map(|format| {
        crawl.spawn(
            Crawl::BINARY,
            &["export", "--format", format, "--out", "out/rows"],
        )
    });
    for export in running {
        export.finish().expect(0);
    }
    let written = fs::read_to_string(&path).unwrap();
    assert!(
        formats[..2]
            .iter()
            .any(|format| crawl.command(&["export", "--format", format]).stdout == written)
    );
    assert_eq!(
        (
            crawl.files("out").len(),
            path.metadata().unwrap().mode() & 0o777
        ),
        (1, 0o600)
    );
}

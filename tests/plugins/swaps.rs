//! Each way of replacing a file, for each role, and what carries over.

use std::fs::{self, File};
use std::io::Write;

use crate::guest::Role::{Analyser, Filter, Handler, Prioritizer};
use crate::guest::{Guest, Role, on};
use crate::stage::{FILE, Stage, await_swap, await_words, hash};
use crate::support::{Running, page, paths, reply};

/// The number of the request that is waiting when the new version takes over.
const SWAP_AT: usize = 4;

fn by_rename(stage: &Stage, _: &Running, bytes: &[u8]) {
    stage.gate.advance_to(SWAP_AT);
    stage.install(FILE, bytes);
}

fn by_copy(stage: &Stage, _: &Running, bytes: &[u8]) {
    stage.gate.advance_to(SWAP_AT);
    fs::copy(stage.crawl.write("next.tmp", bytes), stage.crawl.path(FILE)).unwrap();
}

fn by_slow_write(stage: &Stage, running: &Running, bytes: &[u8]) {
    let mut file = File::create(stage.crawl.path(FILE)).unwrap();
    let (start, rest) = bytes.split_at(bytes.len() / 2);
    file.write_all(start).unwrap();
    await_words(running, "carries on");
    // Fetching goes on while the file is half written.
    stage.gate.advance_to(SWAP_AT);
    file.write_all(rest).unwrap();
}

fn by_new_file(stage: &Stage, _: &Running, bytes: &[u8]) {
    stage.gate.advance_to(SWAP_AT);
    stage.crawl.write("plugins/another.wasm", bytes);
}

/// A version that favours the pages under `/a/` or those under `/b/`, or else marks each with a link.
fn version(role: Role, letter: &str) -> Vec<u8> {
    let own = format!("/{letter}/");
    let each = match role {
        Handler => format!("(call $link `?{letter}`)"),
        Analyser => on(
            "/a/",
            &format!("(if (i32.eqz (call $url-has `?`)) (then (call $link `?{letter}`)))"),
        ),
        Filter => {
            format!("(if (i32.eqz (call $url-has `{own}`)) (then (call $refuse `not mine`)))")
        }
        Prioritizer => format!("(call $score (f32.convert_i32_u (call $url-has `{own}`)))"),
    };
    Guest::new("own", role, &each)
        .handling("text/x-notes")
        .build()
}

fn swap(role: Role, replace: fn(&Stage, &Running, &[u8])) {
    let a = paths("a", 20);
    let b = paths(
        "b",
        if matches!(role, Filter | Prioritizer) {
            20
        } else {
            0
        },
    );
    let all = [a.clone(), b.clone()].concat();
    let stage = Stage::new(&all);
    for path in a.iter().filter(|_| role == Handler) {
        stage.site.on(
            path,
            stage
                .gate
                .before(|hit| reply(200, &["Content-Type: text/x-notes"], &hit.path)),
        );
    }
    let old = version(role, "a");
    let new = version(role, "b");
    stage.install(FILE, &old);
    let running = stage.start(if role == Prioritizer {
        &["--disable", "priority"]
    } else {
        &[]
    });
    replace(&stage, &running, &new);
    await_swap(&running, &new);
    stage.finish(running);

    let asked = stage.site.asked();
    match role {
        Handler | Analyser => {
            let mark = |(n, path): (usize, &String)| {
                format!("{path}?{}", if n + 1 < SWAP_AT { "a" } else { "b" })
            };
            stage.site.assert_crawled(
                &a.iter()
                    .enumerate()
                    .map(mark)
                    .chain(all)
                    .collect::<Vec<_>>(),
            );
        }
        Filter => stage.site.assert_crawled(&[&a[..SWAP_AT], &b].concat()),
        Prioritizer => {
            stage.site.assert_crawled(&all);
            let under = |folder, paths: &[String]| {
                paths.iter().filter(|path| path.starts_with(folder)).count()
            };
            // One turn in ten goes to a lower band.
            assert!(
                under("/a/", &asked[1..=SWAP_AT]) >= SWAP_AT - 1,
                "{asked:?}"
            );
            assert!(under("/b/", &asked[1 + SWAP_AT..][..20]) >= 18, "{asked:?}");
        }
    }
    let swaps: Vec<_> = stage
        .swaps()
        .into_iter()
        .filter(|(action, _)| action != "refused")
        .collect();
    assert_eq!(swaps, [("swapped".into(), hash(&new))]);
    for bytes in [old, new] {
        assert_eq!(
            fs::read(
                stage
                    .crawl
                    .path(&format!("crawl/plugins/{}.wasm", hash(&bytes)))
            )
            .unwrap(),
            bytes
        );
    }
}

macro_rules! each_role {
    ($($way:ident),*) => {$(
        mod $way {
            #[test]
            fn handler() { super::swap(super::Handler, super::$way) }
            #[test]
            fn analyser() { super::swap(super::Analyser, super::$way) }
            #[test]
            fn filter() { super::swap(super::Filter, super::$way) }
            #[test]
            fn prioritizer() { super::swap(super::Prioritizer, super::$way) }
        }
    )*};
}

each_role!(by_rename, by_copy, by_slow_write, by_new_file);

#[test]
fn a_file_that_is_named_itself_is_watched_and_journalled() {
    let stage = Stage::new(&["/a/0"]);
    let file = stage.crawl.write("named.wasm", version(Analyser, "a"));
    let new = version(Analyser, "b");
    let running = stage.start(&["--plugins", "named.wasm"]);
    stage.install("named.wasm", &new);
    await_swap(&running, &new);
    stage.finish(running);
    stage.site.assert_crawled(&["/a/0", "/a/0?b"]);
    let entry = stage
        .crawl
        .journal()
        .into_iter()
        .find(|entry| entry.get("plugin").is_some())
        .unwrap();
    let file = file.canonicalize().unwrap();
    let expected =
        serde_json::json!({ "action": "swapped", "name": "own", "hash": hash(&new), "file": file });
    assert_eq!(entry["plugin"], expected);
}

#[test]
fn saved_values_outlive_a_swap_a_refused_version_and_a_restart() {
    let save = |value: &str| format!("(call $save `key` `{value}` (i32.const 32))");
    let link_to_saved = "(call $load `key` (i32.const 32)) (call $link (i32.load (i32.const 36)) (i32.load (i32.const 40)))";
    let stage = Stage::new(&["/gate"]);
    stage.install(
        FILE,
        &Guest::new("own", Analyser, &save("/from-the-first")).build(),
    );
    let running = stage.start(&[]);
    stage.install(
        FILE,
        &Guest::new("own", Analyser, "")
            .init(&(save("/spoilt") + "(call $fail `no`)"))
            .build(),
    );
    await_words(&running, "init failed");
    let second = on(
        "/gate",
        &format!("{link_to_saved} {}", save("/from-the-second")),
    ) + &on("/later", link_to_saved);
    stage.swap(&running, &Guest::new("own", Analyser, &second).build());
    stage.finish(running);
    stage.site.assert_crawled(&["/gate", "/from-the-first"]);

    stage.site.put("/later", page(crate::NONE));
    stage.crawl.run(&[&stage.site.url("/later")]);
    stage
        .site
        .assert_crawled(&["/gate", "/from-the-first", "/later", "/from-the-second"]);
}

#[test]
fn a_deleted_file_carries_on_and_so_do_export_and_a_resume() {
    let stage = Stage::new(&["/a/0"]);
    stage.install(
        FILE,
        &Guest::new(
            "own",
            Analyser,
            "(call $field `ran` `true`) (call $link `/own`)",
        )
        .build(),
    );
    let running = stage.start(&[]);
    fs::remove_dir_all(stage.crawl.path("plugins")).unwrap();
    await_words(&running, "it is gone");
    stage.finish(running);
    stage
        .crawl
        .run(&[&stage.site.url("/later")])
        .says(&["the crawl's own copy"]);
    stage.site.assert_crawled(&["/a/0", "/own", "/later"]);
    assert!(
        stage
            .crawl
            .rows()
            .values()
            .all(|row| row["fields"]["ran"] == true)
    );
}

//! New versions that are no good.

use crate::guest::Role::{Analyser, Filter, Handler, Prioritizer};
use crate::guest::{Guest, Role, on};
use crate::stage::{FILE, Stage, await_words, hash};
use crate::support::{paths, reply};

/// It shows that it is at work: by a link from each page, or by what it does to `/p/9`.
fn good(role: Role) -> Vec<u8> {
    let each = match role {
        Handler => "(call $link `?seen`)".into(),
        Analyser => on("/p/", "(call $link `?seen`)"),
        Filter => on("/p/9", "(call $refuse `unwanted`)"),
        Prioritizer => "(call $score (f32.convert_i32_u (call $url-has `/p/9`)))".into(),
    };
    Guest::new("own", role, &each)
        .handling("text/x-notes")
        .build()
}

fn with_marks(pages: &[String]) -> Vec<String> {
    pages
        .iter()
        .flat_map(|path| [path.clone(), format!("{path}?seen")])
        .collect()
}

fn trapping(role: Role) -> Vec<u8> {
    Guest::new("own", role, "(unreachable)")
        .handling("text/x-notes")
        .build()
}

#[test]
fn a_version_that_cannot_start_never_takes_over() {
    let pages = paths("p", 5);
    let old = good(Analyser);
    let stage = Stage::new(&pages);
    stage.install(FILE, &old);
    let running = stage.start(&[]);
    let guest = Guest::new("own", Analyser, "");
    let versions = [
        (
            b"\0asm\x0d\0\x01\0\x01\x7f".to_vec(),
            "not a whole, valid component",
        ),
        (
            guest.clone().init("(call $fail `no model`)").build(),
            "init failed: no model",
        ),
        (
            guest.clone().init("(unreachable)").build(),
            "init failed: trapped",
        ),
        (guest.built_for("2.0.0").build(), "built for version 2.0.0"),
    ];
    for (n, (bytes, words)) in versions.iter().enumerate() {
        stage.install(FILE, bytes);
        await_words(&running, words);
        stage.gate.advance_to(n + 2);
    }
    let outcome = stage.finish(running);
    let stays = format!("own@{} carries on", &hash(&old)[..12]);
    assert_eq!(
        outcome
            .stderr
            .lines()
            .filter(|line| line.contains(FILE) && line.ends_with(&stays))
            .count(),
        4
    );
    stage.site.assert_crawled(&with_marks(&pages));
    assert_eq!(stage.swaps(), vec![("refused".into(), String::new()); 4]);
}

fn rolls_back(role: Role) {
    let pages = paths("p", 10);
    let old = good(role);
    let new = trapping(role);
    let stage = Stage::new(&pages);
    for path in pages.iter().filter(|_| role == Handler) {
        stage.site.on(
            path,
            stage
                .gate
                .before(|hit| reply(200, &["Content-Type: text/x-notes"], &hit.path)),
        );
    }
    stage.install(FILE, &old);
    let running = stage.start(&[]);
    stage.swap(&running, &new);
    stage.gate.advance_to(5);
    await_words(
        &running,
        &format!("rolled back to own@{}", &hash(&old)[..12]),
    );
    stage
        .finish(running)
        .says(&[FILE, "keeps failing, lately as it trapped"]);
    // The old version answered for it meanwhile.
    stage.site.assert_crawled(&match role {
        Handler | Analyser => with_marks(&pages),
        Filter => pages[..9].to_vec(),
        Prioritizer => pages,
    });
    assert_eq!(
        stage.swaps(),
        ["swapped", "rolled-back"].map(|action| (action.into(), hash(&new)))
    );
    assert!(
        stage
            .crawl
            .rows()
            .values()
            .all(|row| row["handler"]["hash"] != hash(&new))
    );
}

#[test]
fn a_trapping_handler() {
    rolls_back(Handler);
}

#[test]
fn a_trapping_analyser() {
    rolls_back(Analyser);
}

#[test]
fn a_trapping_filter() {
    rolls_back(Filter);
}

#[test]
fn a_trapping_prioritizer() {
    rolls_back(Prioritizer);
}

#[test]
fn a_trapping_newcomer_is_unloaded_and_what_it_held_goes_on() {
    let pages = paths("p", 10);
    let stage = Stage::new(&pages);
    let running = stage.start(&[]);
    stage.swap(&running, &trapping(Filter));
    await_words(&running, "unloaded it");
    stage.finish(running);
    stage.site.assert_crawled(&pages);
}

#[test]
fn two_bad_versions_in_a_row_lead_back_to_the_good_one() {
    let pages = paths("p", 10);
    let old = good(Analyser);
    let stage = Stage::new(&pages);
    stage.install(FILE, &old);
    let running = stage.start(&[]);
    stage.swap(&running, &trapping(Analyser));
    stage.swap(
        &running,
        &Guest::new("own", Analyser, "(call $each)").build(),
    );
    stage.gate.advance_to(5);
    await_words(
        &running,
        &format!("rolled back to own@{}", &hash(&old)[..12]),
    );
    stage.finish(running);
    stage.site.assert_crawled(&with_marks(&pages));
}

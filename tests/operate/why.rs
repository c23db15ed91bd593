use serde_json::json;

use crate::support::{Crawl, Site, page, redirect, reply, wait_for};
use crate::{NONE, STANDSTILL, await_status, ctl, json, start};

#[test]
fn it_names_the_rule_the_way_there_and_the_remedy_also_after_a_repair() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/team", "/old"]);
    let other = Site::new();
    site.put(
        "/robots.txt",
        reply(
            200,
            &[],
            "User-agent: *\nDisallow: /p\nDisallow: /private/*y$\nAllow: /public",
        ),
    );
    site.put(
        "/team",
        page(&[
            "/private/pay",
            "/skip/1",
            "/deep",
            "/a/a/a/a/",
            &other.url("/"),
            "/x?b=2&a=1",
        ]),
    );
    site.put("/deep", page(&["/deeper"]))
        .put("/old", redirect(301, "/team"));
    crawl.run(&["--exclude", "/skip/", "--max-depth", "2", &site.url("/")]);
    for _ in 0..2 {
        for (url, cause, explanation, remedy) in [
            (
                site.url("/private/pay"),
                "robots",
                "'Disallow: /private/*y$'",
                "--user-agent",
            ),
            (
                site.url("/skip/1"),
                "filter",
                "--exclude /skip/",
                "--include, --exclude",
            ),
            (
                site.url("/a/a/a/a/"),
                "repeating-path",
                "repeats",
                "ctl release",
            ),
            (other.url("/"), "scope", "outside", "--scope"),
        ] {
            let story = json(&crawl, &["why", &url]);
            assert_eq!(
                (&story["state"], &story["stopped_by"]["cause"]),
                (&json!("held"), &json!(cause)),
                "{story}"
            );
            assert!(
                story["summary"].as_str().unwrap().contains(explanation),
                "{story}"
            );
            assert!(
                story["stopped_by"]["remedy"]
                    .as_str()
                    .unwrap()
                    .contains(remedy),
                "{story}"
            );
            assert_eq!(story["path"], json!([site.url("/"), site.url("/team")]));
        }
        let text = crawl
            .command(&["why", &site.url("/deeper")])
            .expect(0)
            .stdout;
        assert!(
            text.contains("--max-depth 3") && text.contains(&site.url("/team")),
            "{text}"
        );
        let story = json(
            &crawl,
            &["why", &site.url("/x?a=1&utm_source=mail&b=2#top")],
        );
        assert_eq!(
            (&story["state"], &story["found_url"]),
            (&json!("fetched"), &json!(site.url("/x?b=2&a=1")))
        );
        assert!(
            story["key"].as_str().unwrap().ends_with("/x?a=1&b=2")
                && story["priority"].as_f64().unwrap() > 0.0
        );
        assert_eq!(
            json(&crawl, &["why", &site.url("/old")])["state"],
            "redirected"
        );
        crawl.command(&["repair"]).expect(0);
    }
}

#[test]
fn an_unknown_url_is_tried_against_every_rule_and_stays_unknown() {
    let crawl = Crawl::new();
    let site = Site::linking_to(NONE);
    site.put(
        "/robots.txt",
        reply(200, &[], "User-agent: *\nDisallow: /private"),
    );
    crawl.run(&["--exclude", "print", &site.url("/")]);
    let elsewhere = "https://elsewhere.test/".to_owned();
    for (url, cause) in [
        (site.url("/new"), None),
        (site.url("/private"), Some("robots")),
        (site.url("/print"), Some("filter")),
        (elsewhere, Some("scope")),
    ] {
        let story = json(&crawl, &["why", &url]);
        assert_eq!(
            (
                story["state"].as_str(),
                story["stopped_by"]["cause"].as_str()
            ),
            (Some("unknown"), cause)
        );
    }
    crawl.run(NONE);
    site.assert_crawled(NONE);
    crawl
        .command(&["status", "elsewhere.test"])
        .expect(1)
        .says(&["nothing to fetch"]);
}

#[test]
fn each_attempt_is_listed() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/flaky", "/dead"]);
    site.in_turn("/flaky", vec![reply(502, &[], ""), page(NONE)])
        .put("/dead", Vec::new());
    crawl.run(&["--retries", "1", &site.url("/")]);
    let outcomes = |path| -> Vec<String> {
        let story = json(&crawl, &["why", &site.url(path)]);
        story["attempts"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["outcome"].as_str().unwrap()[..10].into())
            .collect()
    };
    assert_eq!(outcomes("/flaky"), ["status 502", "status 200"]);
    assert_eq!(outcomes("/dead"), ["no valid r"; 2]);
}

#[test]
fn a_queued_url_is_found_in_its_queue_in_a_running_crawl_and_after_a_kill() {
    let paths = crate::support::paths("p", 3000);
    let crawl = Crawl::new();
    let site = Site::linking_to(&paths);
    crawl.run(&["--max-pages", "1", &site.url("/")]);
    let check = |cause: Option<&str>| {
        let story = json(&crawl, &["why", &site.url("/%70/2500")]);
        assert_eq!(
            (&story["state"], &story["referrer"]),
            (&json!("queued"), &json!(site.url("/"))),
            "{story}"
        );
        assert_eq!(
            (
                story["stopped_by"]["cause"].as_str(),
                story["link_text"].as_str()
            ),
            (cause, Some("link"))
        );
    };
    check(Some("page-limit"));
    let running = start(
        &crawl,
        &[&STANDSTILL[..], &["--max-pages", "none"]].concat(),
    );
    await_status(&crawl, "the host to be active", |status| {
        status["hosts"]["active"] == 1
    });
    check(None);
    ctl(&crawl, &["pause"]);
    drop(running);
    wait_for("the kill", || {
        json(&crawl, &["status"])["state"] == "stopped"
    });
    check(Some("paused"));
}

#[test]
fn a_refusal_is_found_in_a_journal_too_long_to_read_whole() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/1", "/2", "/3"]);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut away = || {
        format!(
            "http://away.test/{}",
            (0..1500).map(|_| rng.alphanumeric()).collect::<String>()
        )
    };
    let lists = [(); 3].map(|()| (0..800).map(|_| away()).collect::<Vec<_>>());
    for (n, links) in (1..).zip(&lists) {
        _ = site.put(&format!("/{n}"), page(links));
    }
    crawl.run(&["--max-pages", "3", &site.url("/")]);
    crawl.run(&["--max-pages", "none"]);
    assert!(
        crawl
            .path("crawl/journal.jsonl.zst")
            .metadata()
            .unwrap()
            .len()
            > 2 << 20
    );
    for (n, links) in (1..).zip(&lists) {
        assert_eq!(
            json(&crawl, &["why", &links[799]])["referrer"],
            site.url(&format!("/{n}"))
        );
    }
}

#[test]
fn crawled_text_sends_no_commands_to_a_terminal() {
    let crawl = Crawl::new();
    let site = Site::new();
    site.put(
        "/",
        crate::support::html("<meta charset=utf-8><a href=//away.test/>\u{9b}2J\u{202e}x</a>"),
    );
    crawl.run(&[&site.url("/")]);
    for args in [
        &["why", "http://away.test/"][..],
        &["why", "http://away.test/", "--json"],
    ] {
        let text = crawl.command(args).expect(0).stdout;
        assert!(text.contains("2J") && text.is_ascii(), "{text}");
    }
}

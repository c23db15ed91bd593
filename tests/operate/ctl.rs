use std::sync::{Arc, Barrier};

use serde_json::json;

use crate::support::{Crawl, Dns, Site, page, paths, wait_for};
use crate::{NONE, STANDSTILL, await_status, ctl, json, start};

/// Holds the reply to `path` until the result has been waited on.
fn gate(site: &Site, path: &str, reply: Vec<u8>) -> Arc<Barrier> {
    let gate = Arc::new(Barrier::new(2));
    let inside = gate.clone();
    site.on(path, move |_| (inside.wait(), reply.clone()).1);
    gate
}

fn actions(crawl: &Crawl) -> serde_json::Value {
    crawl
        .journal()
        .iter()
        .filter_map(|entry| entry.get("control").cloned())
        .collect()
}

#[test]
fn a_pause_outlives_a_kill_and_a_repair() {
    let crawl = Crawl::new();
    let site = Site::linking_to(NONE);
    let paths = paths("p", 20);
    let gate = gate(&site, "/", page(&paths));
    let running = start(&crawl, &[&site.url("/")]);
    wait_for("the first request", || !site.asked().is_empty());
    ctl(&crawl, &["pause"]);
    gate.wait();
    await_status(&crawl, "its links", |status| {
        status["fetched"] == 1 && status["state"] == "paused"
    });
    drop(running);
    crawl.command(&["repair"]).expect(0);
    let running = start(&crawl, NONE);
    await_status(&crawl, "a pause", |status| status["state"] == "paused");
    assert_eq!(site.asked(), ["/"]);
    ctl(&crawl, &["resume"]);
    running
        .finish()
        .expect(0)
        .says(&["is paused", "ctl resume"]);
    site.assert_crawled(&paths);
    assert_eq!(actions(&crawl), json!(["pause", "resume"]));
}

#[test]
fn a_block_stops_a_domain_at_once_and_loses_nothing() {
    let crawl = Crawl::new();
    let site = Site::linking_to(NONE);
    let paths = paths("p", 200);
    let address = site.address.ip();
    let dns = Dns::new(60, move |_| Some(address));
    let gate = gate(&site, "/", page(&paths));
    let home = format!("http://www.a.test:{}/", site.address.port());
    let running = start(&crawl, &["--dns", &dns.address, &home]);
    wait_for("the first request", || !site.asked().is_empty());
    ctl(&crawl, &["block", "A.test"]);
    let requests = site.hits().len();
    gate.wait();
    running.finish().expect(0).says(&["ctl unblock a.test"]);
    // Not even as a seed.
    crawl.run(&[&format!("{home}p/7")]);
    assert_eq!(site.hits().len(), requests);
    assert_eq!(
        json(&crawl, &["why", &format!("{home}p/1")])["stopped_by"]["cause"],
        "blocked"
    );
    crawl
        .command(&["ctl", "unblock", "www.a.test"])
        .expect(2)
        .says(&["a part of a.test"]);
    assert!(ctl(&crawl, &["unblock", "a.test"]).contains("not running"));
    crawl.run(NONE);
    site.assert_crawled(&paths);
}

#[test]
fn seeds_and_a_new_pace_take_effect_and_are_remembered() {
    let crawl = Crawl::new();
    let paths = paths("p", 5);
    let [slow, quick] = [(); 2].map(|()| Site::linking_to(&paths));
    let running = start(&crawl, &[&STANDSTILL[..], &[&slow.url("/")]].concat());
    crawl.write("more.txt", quick.url("/"));
    ctl(&crawl, &["add", "--seeds", "more.txt"]);
    await_status(&crawl, "both to rest", |status| {
        status["hosts"]["waits"]["delay"] == 2
    });
    ctl(
        &crawl,
        &["set", "--host", &quick.url("/"), "delay=0", "max-pages=3"],
    );
    await_status(&crawl, "its limit", |status| {
        status["hosts"]["at_limit"] == 1
    });
    assert_eq!((quick.asked().len(), slow.asked().len()), (3, 0));
    ctl(&crawl, &["set", "--host", &quick.url("/"), "max-pages="]);
    await_status(&crawl, "the rest", |status| status["fetched"] == 6);
    for (setting, problem) in [
        ("dely=1", "did you mean 'delay'"),
        ("delay=soon", "not a length of time"),
        ("per-host=0", "at least 1"),
        ("scope=all", "not 'scope'"),
    ] {
        crawl
            .command(&["ctl", "set", setting])
            .expect(2)
            .says(&[problem]);
    }
    ctl(&crawl, &["stop"]);
    running.finish().expect(0).says(&["Stopped"]);
    ctl(&crawl, &["set", "delay=10ms"]);
    crawl.command(NONE).expect(0);
    for site in [slow, quick].iter() {
        site.assert_crawled(&paths);
    }
    assert_eq!(
        (&actions(&crawl)[2], &actions(&crawl)[3]["set"]["settings"]),
        (&json!("stop"), &json!(["delay=10ms"]))
    );
}

#[test]
fn a_release_frees_one_hosts_traps_and_wakes_a_parked_host() {
    let crawl = Crawl::new();
    let [freed, kept, dead, idle] = [(); 4].map(|()| Site::linking_to(&["/a/a/a/a/"]));
    dead.set_down(true);
    crawl.write(
        "hosts.toml",
        format!("[hosts.\"{}\"]\ndelay = '1h'", idle.address.ip()),
    );
    let seeds = [&freed, &kept, &dead, &idle].map(|site| site.url("/"));
    let _running = start(
        &crawl,
        &[
            &["--retries", "0", "--config", "hosts.toml"],
            &seeds.each_ref().map(String::as_str)[..],
        ]
        .concat(),
    );
    await_status(&crawl, "a halt", |status| {
        status["held"] == 2 && status["hosts"]["parked"] == 1
    });
    dead.set_down(false);
    ctl(&crawl, &["release", &freed.url("/")]);
    ctl(&crawl, &["release", &dead.url("/")]);
    await_status(&crawl, "both", |status| {
        status["fetched"] == 4 && status["held"] == 2
    });
    freed.assert_crawled(&["/a/a/a/a/"]);
    for site in [kept, dead].iter() {
        site.assert_crawled(NONE);
    }
}

#[test]
fn plugins_come_and_go_and_that_is_remembered() {
    let crawl = Crawl::new();
    let mut paths = paths("hay", 30);
    paths.extend(["/needle".into(), "/photo.jpg".into()]);
    let site = Site::linking_to(&paths);
    crawl.run(&["--max-pages", "1", "--no-sitemaps", &site.url("/")]);
    let names = || -> Vec<String> {
        let status = json(&crawl, &["status"]);
        status["plugins"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["name"].as_str().unwrap().into())
            .collect()
    };
    let running = start(
        &crawl,
        &[&STANDSTILL[..], &["--max-pages", "none"]].concat(),
    );
    crawl.write("broken.wasm", "no");
    crawl
        .command(&["ctl", "load", "broken.wasm"])
        .expect(2)
        .says(&["broken.wasm", "not a WebAssembly"]);
    crawl
        .command(&["ctl", "load", "keywords", "--set", "word=x"])
        .expect(2)
        .says(&["did you mean 'words'"]);
    crawl
        .command(&["ctl", "unload", "spma"])
        .expect(2)
        .says(&["did you mean 'spam'"]);
    crawl.write("mine.wasm", include_bytes!("../../plugins/keywords.wasm"));
    ctl(&crawl, &["load", "mine.wasm", "--set", "words=needle"]);
    for name in ["priority", "filter"].iter() {
        drop(ctl(&crawl, &["unload", name]));
    }
    let loaded = names();
    assert_eq!(
        loaded,
        [
            "html", "sitemap", "feed", "text", "site", "spam", "keywords"
        ]
    );
    drop(running);
    let running = start(&crawl, &STANDSTILL);
    assert_eq!(names(), loaded);
    wait_for("a new order", || {
        json(&crawl, &["why", &site.url("/needle")])["priority"].as_f64() > Some(0.7)
    });
    ctl(&crawl, &["load", "priority"]);
    assert!(names().contains(&"priority".into()));
    ctl(&crawl, &["set", "delay=0"]);
    running.finish().expect(0);
    site.assert_crawled(&paths);
    assert!(
        site.asked()[..4].contains(&"/needle".into()),
        "{:?}",
        site.asked()
    );
}

#[test]
fn a_repair_does_not_let_an_old_release_free_what_was_held_later() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a/a/a/a/"]);
    site.put("/a/a/a/a/", crate::support::page(&["/b/b/b/b/"]));
    crawl.run(&[&site.url("/")]);
    ctl(&crawl, &["release"]);
    crawl.run(NONE);
    crawl.command(&["repair"]).expect(0);
    crawl.run(NONE);
    site.assert_crawled(&["/a/a/a/a/"]);
}

#[test]
fn the_same_command_again_undoes_no_change() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&paths("p", 5));
    let flags = ["--max-pages", "2", &site.url("/")];
    crawl.run(&flags);
    ctl(&crawl, &["set", "max-pages=4"]);
    crawl
        .run(&flags)
        .says(&["max-pages stays as crawlhost ctl left it"]);
    assert_eq!(json(&crawl, &["status"])["fetched"], 4);
}

#[test]
fn a_stopped_crawl_can_be_steered_whatever_became_of_its_plugin_files() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a"]);
    std::fs::create_dir(crawl.path("mine")).unwrap();
    let bytes = include_bytes!("../../plugins/keywords.wasm");
    // With an empty custom section, it no longer counts as shipped.
    let file = crawl.write("mine/k.wasm", [&bytes[..], &[0, 2, 1, b'x']].concat());
    crawl.run(&[
        "--max-pages",
        "1",
        &site.url("/"),
        "--set",
        "keywords.words=a",
        "--plugins",
        "mine",
    ]);
    crawl.write("mine/k.wasm", "broken");
    assert_eq!(json(&crawl, &["why", &site.url("/a")])["state"], "queued");
    ctl(&crawl, &["unload", "keywords"]);
    std::fs::remove_file(file).unwrap();
    crawl.run(&["--max-pages", "none"]);
    site.assert_crawled(&["/a"]);
}

#[test]
fn why_does_not_name_a_block_that_was_lifted() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a"]);
    crawl.run(&["--max-pages", "1", &site.url("/")]);
    ctl(&crawl, &["block", &site.url("/")]);
    crawl.run(&["--max-pages", "none"]);
    ctl(&crawl, &["unblock", &site.url("/")]);
    assert!(
        !json(&crawl, &["why", &site.url("/a")])
            .to_string()
            .contains("ctl unblock")
    );
}

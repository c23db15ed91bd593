//! What rendering adds to a crawl, its archive and its export.

use rustix::process::Signal;

use crate::support::{Crawl, Site, html, page, paths, redirect, reply, wait_for};
use crate::{SHELL, app, script};

#[test]
#[ignore = "needs chromium"]
fn pages_of_one_shell_are_told_apart_and_need_no_browser_afterwards() {
    let mut crawl = Crawl::new();
    let site = app("");
    site.put("/data/", page(&["/a", "/b", "/plain"]))
        .put("/plain", page(&["/data/a"]));
    let args = ["--render", "auto", "--max-pages", "2", &site.url("/")];
    crawl
        .run(&args)
        .says(&["Reached --max-pages: 2 pages", "2  rendered"]);
    crawl.run(&["--max-pages", "none"]);
    let times = |path: &str| site.times_asked(path);
    assert_eq!(
        ["/", "/a", "/b", "/app.js", "/data/", "/data/b", "/plain"].map(times),
        [1; 7]
    );

    crawl.env.push(("PATH", String::new()));
    let rows = crawl.rows();
    assert!(
        rows.keys()
            .cloned()
            .eq(["/", "/a", "/b", "/data/a", "/plain"].map(|path| site.url(path)))
    );
    let row = &rows[&site.url("/b")];
    assert!(
        row["text"].as_str().unwrap().starts_with("Built for /b")
            && row["fields"]["rendered"] == true,
        "{row}"
    );
    assert!(
        row["duplicate_of"].is_null()
            && row["near_duplicate_of"].is_null()
            && row["error"].is_null(),
        "{row}"
    );
    let records = crawl.records();
    let kinds = |kind: &str| {
        records
            .iter()
            .filter(|(head, _)| head.contains(&format!("WARC-Type: {kind}")))
            .count()
    };
    assert_eq!([kinds("conversion"), kinds("revisit")], [3, 2]);
    assert!(
        crawl
            .command(&["export", "--format", "cdxj"])
            .expect(0)
            .stdout
            .contains("/app.js")
    );
    assert_eq!(
        crawl.command(&["get", &site.url("/b")]).expect(0).stdout,
        SHELL
    );
    assert!(
        crawl
            .command(&["get", "--rendered", &site.url("/b")])
            .expect(0)
            .stdout
            .contains("<p>Built for /b")
    );

    std::fs::remove_dir_all(crawl.path("crawl/state")).unwrap();
    crawl.command(&["repair"]).expect(0).says(&["5 pages"]);
    let asked = site.hits().len();
    crawl.run(&["--render", "off"]);
    assert!(crawl.rows() == rows && site.hits().len() == asked);
}

#[test]
#[ignore = "needs chromium"]
fn a_refresh_renders_what_was_stored_plain_and_sees_new_data_behind_the_same_shell() {
    let crawl = Crawl::new();
    let site = app("");
    site.on("/", |hit| match hit.headers.contains_key("if-none-match") {
        true => reply(304, &[], ""),
        false => reply(200, &["Content-Type: text/html", "ETag: \"shell\""], SHELL),
    });
    let story = |word| {
        html(format!(
            "<p>This is the {word} story, which is long enough to count"
        ))
    };
    site.in_turn(
        "/data/",
        vec![story("first"), story("first"), story("second")],
    );
    crawl.run(&[&site.url("/")]);
    crawl.write(
        "host.toml",
        format!("[hosts.'{}']\nrender = 'auto'", site.address.ip()),
    );
    for wider in [["--config", "host.toml"], ["--render", "auto"]] {
        crawl.run(&wider).says(&["rendered only by", "--refresh"]);
        assert!(!crawl.run(&wider).stderr.contains("rendered only by"));
    }
    for (word, changes) in [("first", 1), ("first", 0), ("second", 1)] {
        crawl
            .run(&["--render", "auto", "--refresh"])
            .says(&[&format!("of which {changes} found a change")]);
        assert!(
            crawl.rows()[&site.url("/")]["text"]
                .as_str()
                .unwrap()
                .contains(word)
        );
    }
}

#[test]
#[ignore = "needs chromium"]
fn auto_gives_up_on_a_host_where_it_adds_nothing_and_a_host_can_force_it() {
    let crawl = Crawl::new();
    let [idle, forced] = [Site::linking_to(&paths("p", 12)), Site::linking_to(&["/a"])];
    idle.otherwise(|hit| html(format!("<a href=/>{}</a><script>1</script>", hit.path)));
    crawl.write(
        "crawl.toml",
        format!(
            "render = 'auto'\n[hosts.'{}']\nrender = 'always'",
            forced.address.ip()
        ),
    );
    crawl.run(&[
        "--config",
        "crawl.toml",
        "--tabs",
        "1",
        &idle.url("/"),
        &forced.url("/"),
    ]);
    let rows = crawl.rows();
    let rendered = |site: &Site| {
        rows.iter()
            .filter(|(url, row)| {
                url.starts_with(&site.url("/")) && row["fields"]["rendered"] == true
            })
            .count()
    };
    // The fourth may be opened before the third has been processed.
    assert!(
        rows.len() == 15 && (3..=4).contains(&rendered(&idle)) && rendered(&forced) == 2,
        "{rows:?}"
    );
}

#[test]
#[ignore = "needs chromium"]
fn timers_shadow_trees_redirects_workers_encodings_and_navigation_all_come_through() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/late", "/shadow", "/worker", "/moves", "/ticks", "/naive"]);
    let runs = |source: &str| {
        html(format!(
            "<div id=root></div><noscript>Turn it on</noscript><script>{source}</script>"
        ))
    };
    site.put(
        "/late",
        runs("setTimeout(() => root.innerHTML = '<a href=/from-timer>.</a>', 1000)"),
    )
    .put(
        "/shadow",
        runs("root.attachShadow({mode: 'open'}).innerHTML = '<a href=/from-shadow>.</a>'"),
    )
    .put(
        "/worker",
        runs("new Worker('/old.js').onmessage = e => root.innerHTML = e.data"),
    )
    .put("/old.js", redirect(302, "/new.js"))
    .put(
        "/new.js",
        script("fetch('/word').then(r => r.text()).then(postMessage)"),
    )
    .put("/word", html("<a href=/from-worker>.</a>"))
    .put("/moves", runs("location.href = '/from-script'"))
    .put(
        "/ticks",
        runs("setInterval(() => root.innerHTML = '<a href=/from-clock>.</a>' + Date.now(), 20)"),
    )
    .put(
        "/naive",
        runs("root.innerHTML = '<a href=/>Naïve café</a>'"),
    );
    crawl.run(&[
        "--render",
        "always",
        "--render-timeout",
        "5",
        &site.url("/"),
    ]);
    let rows = crawl.rows();
    for source in ["timer", "shadow", "worker", "script", "clock"] {
        assert!(
            rows.contains_key(&site.url(&format!("/from-{source}"))),
            "{source}: {rows:?}"
        );
    }
    assert_eq!(rows[&site.url("/naive")]["text"], "Naïve café");
}

#[test]
#[ignore = "needs chromium"]
fn plain_pages_go_on_beside_a_slow_one_which_a_stop_leaves_for_the_next_run() {
    let crawl = Crawl::new();
    let site = app("");
    let plain = Site::linking_to(&paths("p", 20));
    let (open, gate) = crossbeam_channel::bounded::<()>(0);
    site.on("/data/", move |_| {
        gate.recv().map_or(page(&["/a"]), |()| Vec::new())
    });
    let running = crawl.start(&["--render", "auto", "--timeout", "600", &site.url("/")]);
    wait_for("the page to ask for its data", || site.asked().len() == 3);
    crawl.command(&["ctl", "add", &plain.url("/")]).expect(0);
    wait_for("the plain pages", || plain.asked().len() == 21);
    running.signal(Signal::INT);
    wait_for("the stop to begin", || {
        running.stderr().contains("Stopping")
    });
    drop(open);
    running.finish().expect(130);
    crawl.run(&[]);
    assert_eq!(
        site.asked(),
        ["/", "/app.js", "/data/", "/", "/a", "/data/a"]
    );
}

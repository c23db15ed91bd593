//! Pages and browsers that go wrong.

use std::os::unix::fs::PermissionsExt;

use rustix::process::{Pid, Signal, kill_process};

use crate::app;
use crate::support::{Crawl, Site, html, page, wait_for};

/// The folder that the crawl's browser has its files in. Root's browser runs as another user, and so elsewhere.
fn profile(crawl: &Crawl) -> String {
    let own = crawl.path("crawl/browser").display().to_string();
    if is_root() {
        format!(
            "/tmp/crawlhost-browser-{:016x}",
            xxhash_rust::xxh3::xxh3_64(own.as_bytes())
        )
    } else {
        own
    }
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Those that have the crawl's profile on their command line.
fn browser_processes(crawl: &Crawl) -> Vec<Pid> {
    let profile = profile(crawl);
    let is_ours = |entry: &std::fs::DirEntry| {
        std::fs::read(entry.path().join("cmdline"))
            .is_ok_and(|line| String::from_utf8_lossy(&line).contains(&profile))
    };
    let all = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter(is_ours);
    all.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
        .collect()
}

#[test]
fn a_missing_browser_is_reported_before_any_request() {
    let mut crawl = Crawl::new();
    let site = Site::new();
    crawl.env.push(("PATH", String::new()));
    for browser in [
        &[][..],
        &["--browser", "/no/such"],
        &["--browser", "/bin/true"],
    ] {
        crawl
            .command(&[&["--render", "auto", &site.url("/")], browser].concat())
            .expect(2)
            .says(&["install Chromium"]);
    }
    assert!(site.hits().is_empty() && !crawl.path("crawl").exists());
}

#[test]
fn a_browser_that_does_not_start_costs_no_page() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a"]);
    let browser = crawl.write(
        "browser",
        "#!/bin/sh\necho Chromium 1; echo 'FATAL: No usable sandbox' >&2",
    );
    std::fs::set_permissions(browser, PermissionsExt::from_mode(0o755)).unwrap();
    let flags = [
        "--render",
        "always",
        "--browser",
        "./browser",
        &site.url("/"),
    ];
    if is_root() {
        crawl
            .command(&flags)
            .expect(2)
            .says(&["as root", "--no-browser-sandbox"]);
        assert!(site.hits().is_empty());
    }
    crawl
        .run(&[&flags[..], &["--no-browser-sandbox"]].concat())
        .says(&["No usable sandbox"]);
    let rows = crawl.rows();
    assert!(
        rows.len() == 2
            && rows
                .values()
                .all(|row| row["error"].as_str().unwrap().contains("does not start"))
    );
}

#[test]
#[ignore = "needs chromium"]
fn a_page_that_misbehaves_falls_back_to_its_html_with_the_reason() {
    let cases = [
        ("/spins", "for (;;);", "--render-timeout"),
        ("/asks", "for (;;) alert(1)", "dialog"),
        (
            "/eats",
            "const all = []; for (;;) all.push(new Array(1e7).fill(0.5))",
            "memory",
        ),
        (
            "/grows",
            "document.body.append('x'.repeat(2e5))",
            "--max-size",
        ),
    ];
    let crawl = Crawl::new();
    let site = Site::linking_to(&cases.map(|(path, ..)| path));
    for (path, source, _) in cases {
        site.put(
            path,
            html(format!(
                "<a href={path}/next>Plain</a><script>{source}</script>"
            )),
        );
    }
    let limits = ["--tabs", "2", "--max-size", "100kB"];
    crawl
        .run(&[&limits[..], &["--render", "always", &site.url("/")]].concat())
        .says(&["4  stored as they came"]);
    let rows = crawl.rows();
    for (path, _, reason) in cases {
        let row = &rows[&site.url(path)];
        let next = &rows[&site.url(&format!("{path}/next"))];
        assert!(
            row["text"] == "Plain" && row["error"].as_str().unwrap().contains(reason),
            "{row}"
        );
        assert_eq!(next["fields"]["rendered"], true);
    }
    wait_for("the browser to end", || {
        browser_processes(&crawl).is_empty()
    });
}

#[test]
#[ignore = "needs chromium"]
fn a_page_outlives_a_crash_of_the_browser_but_the_browser_not_a_kill_of_the_crawl() {
    let crawl = Crawl::new();
    let site = app("");
    let (open, gate) = crossbeam_channel::bounded::<()>(0);
    site.on("/data/", move |_| {
        gate.recv().map_or(page(&["/spins"]), |()| Vec::new())
    });
    let waits = "const r = new XMLHttpRequest(); r.open('GET', '/spinning', false); r.send()";
    site.put(
        "/spins",
        html(format!("<script>{waits}; for (;;);</script>")),
    );
    let running = crawl.start(&[
        "--render",
        "auto",
        "--render-timeout",
        "600",
        "--timeout",
        "600",
        &site.url("/"),
    ]);
    wait_for("the page to ask for its data", || site.asked().len() == 3);
    for process in browser_processes(&crawl) {
        _ = kill_process(process, Signal::KILL);
    }
    drop(open);
    wait_for("the next page to spin", || {
        site.asked().last().is_some_and(|path| path == "/spinning")
    });
    let processes = browser_processes(&crawl);
    assert!(!processes.is_empty());
    for process in processes {
        let about =
            |file| std::fs::read_to_string(format!("/proc/{}/{file}", process.as_raw_nonzero()));
        assert!(
            !about("cmdline")
                .unwrap_or_default()
                .contains("--no-sandbox")
        );
        assert!(!about("status").unwrap_or_default().contains("Uid:\t0\t"));
    }
    drop(running);
    wait_for("the browser to end", || {
        browser_processes(&crawl).is_empty()
    });
    assert_eq!(
        site.asked(),
        ["/", "/app.js", "/data/", "/spins", "/spinning"]
    );
}

use serde_json::{Value, json};

use crate::support::{Crawl, Site, page, paths, reply};
use crate::{NONE, STANDSTILL, await_status, ctl, json, start};

#[test]
fn a_finished_crawl_is_counted_with_or_without_its_saved_report() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a", "/gone", "//away.test/"]);
    let dead = Site::new();
    site.put("/gone", reply(404, &[], ""));
    dead.set_down(true);
    crawl.run(&["--retries", "0", &site.url("/"), &dead.url("/")]);
    let status = json(&crawl, &["status"]);
    let html = status["plugins"]
        .as_array()
        .unwrap()
        .iter()
        .find(|plugin| plugin["name"] == "html")
        .unwrap();
    assert!(
        html["calls"].as_u64() >= Some(2)
            && html["cpu_seconds"].as_f64() > Some(0.0)
            && html["traps"] == 0
    );
    std::fs::remove_file(crawl.path("crawl/state/status.json")).unwrap();
    for status in [status, json(&crawl, &["status"])] {
        assert_eq!(
            [
                &status["fetched"],
                &status["queued"],
                &status["held"],
                &status["known"]
            ],
            [3, 1, 1, 7],
            "{status}"
        );
        assert_eq!(
            (&status["state"], &status["errors"]),
            (&json!("stopped"), &json!({ "http-404": 1, "no-reply": 1 }))
        );
        assert_eq!(status["refusals"][0]["cause"], "scope");
        assert_eq!(
            status["hosts"]["lately_parked"][0]["host"],
            dead.address.ip().to_string()
        );
    }
    let text = crawl.command(&["status"]).expect(0).stdout;
    assert!(
        [
            "Not running",
            "3 fetched",
            "http-404",
            "outside the scope",
            "Parked",
            "html"
        ]
        .iter()
        .all(|it| text.contains(it)),
        "{text}"
    );
}

#[test]
fn each_host_says_what_it_waits_for() {
    let crawl = Crawl::new();
    let [plain, slow, closed] = [(); 3].map(|()| Site::linking_to(NONE));
    slow.put(
        "/robots.txt",
        reply(200, &[], "User-agent: *\nCrawl-delay: 7200"),
    );
    closed.put("/robots.txt", reply(503, &["Retry-After: 800"], ""));
    let _running = start(
        &crawl,
        &[
            "--delay",
            "600",
            &plain.url("/"),
            &slow.url("/"),
            &closed.url("/"),
        ],
    );
    let waits = json!({ "delay": 1, "crawl-delay": 1, "retry-after": 1 });
    await_status(&crawl, "all to rest", |it| {
        it["hosts"]["waits"] == waits && it["bottleneck"]["kind"] == "politeness"
    });
    let host = json(&crawl, &["status", &slow.url("/any/page")]);
    assert_eq!(
        (&host["waits_for"], &host["delay_seconds"], &host["queued"]),
        (&json!("crawl-delay"), &json!(7200.0), &json!(3))
    );
    assert!(
        crawl
            .command(&["status", &closed.url("/")])
            .expect(0)
            .stdout
            .contains("Retry-After")
    );
}

#[test]
fn a_name_server_that_does_not_answer_is_the_bottleneck() {
    let crawl = Crawl::new();
    let silent = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let _running = start(
        &crawl,
        &[
            "--dns",
            &silent.local_addr().unwrap().to_string(),
            "--retries",
            "50",
            "http://site.test/",
        ],
    );
    await_status(&crawl, "the verdict", |status| {
        status["bottleneck"]["kind"] == "dns"
    });
}

#[test]
fn only_the_owner_can_reach_a_crawl_and_its_path_may_be_long() {
    use std::os::unix::fs::PermissionsExt;
    let crawl = Crawl::new();
    let site = Site::linking_to(NONE);
    let dir = "long".repeat(40);
    let running = start(
        &crawl,
        &[&STANDSTILL[..], &["--dir", &dir, &site.url("/")]].concat(),
    );
    assert_eq!(
        crawl
            .path(&format!("{dir}/control"))
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o077,
        0
    );
    assert_eq!(
        json(&crawl, &["ctl", "--dir", &dir, "pause"])["running"],
        true
    );
    ctl(&crawl, &["stop", "--dir", &dir]);
    running.finish().expect(0);
    assert!(!crawl.path(&format!("{dir}/control")).exists());
}

#[test]
fn logs_can_be_verbose_and_json() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&paths("p", 2));
    site.put("/p/0", page(&["//away.test/"]));
    crawl.write("seeds.txt", format!("{}\nnot a URL\n", site.url("/")));
    let log = crawl
        .run(&["-v", "--log-format", "json", "--seeds", "seeds.txt"])
        .stderr;
    let events: Vec<Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).expect(line))
        .collect();
    let has = |fields: Value| {
        events.iter().any(|event| {
            fields
                .as_object()
                .unwrap()
                .iter()
                .all(|(key, value)| event[key] == *value)
        })
    };
    assert!(
        has(
            json!({ "level": "DEBUG", "message": "fetched", "url": site.url("/p/1"), "status": 200 })
        ),
        "{log}"
    );
    assert!(
        has(json!({ "message": "held", "url": "http://away.test/" }))
            && has(json!({ "level": "WARN" })),
        "{log}"
    );
    // Neither flag is remembered.
    assert!(crawl.run(&["--refresh"]).stderr.starts_with("Resuming"));
    crawl
        .run(&["--refresh", "-v"])
        .says(&[&format!("fetched url={} status=200", site.url("/"))]);
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    let crawl = Crawl::new();
    crawl.write(
        "completions",
        crawl.command(&["completions", "bash"]).expect(0).stdout,
    );
    let script = "source completions; COMP_WORDS=(crawlhost ctl unb); COMP_CWORD=2; _crawlhost crawlhost unb ctl; echo $COMPREPLY";
    assert_eq!(
        crawl
            .spawn("bash", &["-c", script])
            .finish()
            .expect(0)
            .stdout,
        "unblock\n"
    );
}

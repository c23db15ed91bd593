use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Crawl, Site, html, page, paths, redirect, reply, wait_for};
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
            "3 fetched",
            "http-404",
            "outside the scope",
            "In trouble",
            "html"
        ]
        .iter()
        .all(|it| text.contains(it)),
        "{text}"
    );
}

#[test]
fn what_went_wrong_is_listed_until_it_is_mended_and_a_repair_agrees() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/gone", "/drops", "/fine"]);
    site.put("/gone", reply(404, &[], ""))
        .put("/drops", Vec::new());
    let overloaded = Site::new();
    overloaded.otherwise(|_| reply(503, &[], ""));
    crawl.run(&["--retries", "0", &site.url("/"), &overloaded.url("/")]);

    let troubles = || {
        let status = json(&crawl, &["status"]);
        let failures = status["failures"].as_array().unwrap().iter();
        let mut failures: Vec<_> = failures
            .map(|it| json!([it["url"], it["status"], it["referrer"]]))
            .collect();
        failures.sort_by_key(Value::to_string);
        (
            json!([
                status["failed"],
                status["error_pages"],
                status["hosts"]["in_trouble"]
            ]),
            failures,
        )
    };
    let mut expected = vec![
        json!([site.url("/drops"), null, site.url("/")]),
        json!([site.url("/gone"), 404, site.url("/")]),
        json!([overloaded.url("/"), 503, null]),
    ];
    expected.sort_by_key(Value::to_string);
    assert_eq!(troubles(), (json!([2, 1, 1]), expected.clone()));
    let host = crawl.command(&["status", &overloaded.url("/")]).expect(0);
    assert!(
        host.stdout
            .contains("all of its pages went wrong (status 503)"),
        "{host:?}"
    );
    crawl.command(&["repair"]).expect(0);
    assert_eq!(troubles(), (json!([2, 1, 1]), expected));

    site.put("/gone", page(NONE)).put("/drops", page(NONE));
    overloaded.otherwise(|_| page(NONE));
    crawl.run(&["--refresh"]);
    assert_eq!(troubles(), (json!([0, 0, 0]), Vec::new()));
}

#[test]
fn a_retried_url_leaves_the_list_while_it_waits_and_keeps_the_page_that_links_to_it() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/drops"]);
    site.put("/drops", Vec::new());
    crawl.run(&["--retries", "0", &site.url("/")]);
    crawl
        .command(&["ctl", "add", &site.url("/drops")])
        .expect(0);
    let status = json(&crawl, &["status"]);
    assert_eq!(
        json!([status["failed"], status["failures"]]),
        json!([0, []])
    );
    crawl.run(NONE);
    let status = json(&crawl, &["status"]);
    assert_eq!(status["failures"][0]["referrer"], site.url("/"), "{status}");
}

#[test]
fn a_redirect_loop_has_gone_wrong() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/self", "/ping", "/moved"]);
    for (from, to) in [
        ("/self", "/self"),
        ("/ping", "/pong"),
        ("/pong", "/ping"),
        ("/moved", "/"),
    ] {
        site.put(from, redirect(302, to));
    }
    crawl.run(&[&site.url("/")]);
    let status = json(&crawl, &["status"]);
    let failures = status["failures"].as_array().unwrap().iter();
    let mut urls: Vec<_> = failures.map(|it| it["url"].as_str().unwrap()).collect();
    urls.sort();
    assert_eq!(urls, [site.url("/pong"), site.url("/self")]);
    assert_eq!(status["error_pages"], 2);
}

#[test]
fn a_seed_that_leads_to_a_login_page_gets_a_hint() {
    let site = Site::new();
    site.put("/", redirect(302, "/door")).put(
        "/door",
        html("<form><INPUT name=pw TYPE='password'></form>"),
    );
    let hint = format!("--login {}", site.url("/door"));
    Crawl::new().run(&[&site.url("/")]).says(&[&hint]);
}

#[test]
fn it_says_what_it_waits_for_while_the_crawl_is_suspended() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a"]);
    let running = start(&crawl, &[&STANDSTILL[..], &[&site.url("/")]].concat());
    running.signal(Signal::STOP);
    let asking = crawl.spawn(Crawl::BINARY, &["status"]);
    wait_for("the notice", || asking.stderr().contains("suspended"));
    running.signal(Signal::CONT);
    assert!(asking.finish().expect(0).stdout.contains("URLs"));
}

#[test]
fn a_dead_host_does_not_hide_that_the_delay_is_the_bottleneck() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&paths("p", 100));
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let dead = format!("http://{}/", silent.local_addr().unwrap());
    let _running = start(&crawl, &["--delay", "1", &site.url("/"), &dead]);
    let status = await_status(&crawl, "some pages", |it| it["fetched"].as_u64() >= Some(5));
    let explanation = status["bottleneck"]["explanation"].as_str().unwrap();
    assert!(explanation.contains("--delay"), "{explanation}");
}

#[test]
fn a_suggested_command_works_as_shown() {
    let crawl = Crawl::new();
    let site = Site::linking_to(NONE);
    let dir = ["--dir", "my crawl"];
    crawl.run(&[&dir[..], &[&site.url("/")]].concat());
    let url = site.url("/new?a=$b&c");
    let answer = crawl
        .command(&[&["why", &url], &dir[..]].concat())
        .expect(0);
    let commands = answer
        .stdout
        .lines()
        .filter_map(|line| line.split_once(" crawlhost "));
    for (_, arguments) in commands {
        let command = format!("{} {arguments}", Crawl::BINARY);
        crawl.spawn("sh", &["-c", &command]).finish().expect(0);
    }
    assert_eq!(site.times_asked("/new?a=$b&c"), 1, "{answer:?}");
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

use crate::support::{Crawl, Running, Site, reply};
use crate::{STANDSTILL, address, await_status, http, start};

/// A crawl that stays running, with one page, one error and one refusal behind it.
fn busy_crawl(crawl: &Crawl, flags: &[&str]) -> (Running, [Site; 2]) {
    let [site, idle] = [(); 2].map(|()| Site::linking_to(&["/gone", "//away.test/"]));
    site.put("/gone", reply(404, &[], ""));
    crawl.write(
        "hosts.toml",
        format!("[hosts.'{}']\ndelay = 0", site.address.ip()),
    );
    let running = start(
        crawl,
        &[
            &STANDSTILL[..],
            flags,
            &["--config", "hosts.toml", &site.url("/"), &idle.url("/")],
        ]
        .concat(),
    );
    await_status(crawl, "the pages", |status| {
        status["fetched"] == 2 && status["bottleneck"].is_object()
    });
    (running, [site, idle])
}

#[test]
fn it_serves_health_and_metrics_on_loopback_and_under_its_own_names_only() {
    let crawl = Crawl::new();
    let (running, _sites) = busy_crawl(&crawl, &["--listen-name", "Crawler.test"]);
    let address = address(&running);
    assert!(address.starts_with("127.0.0.1:"));
    for host in [&address, "localhost:80", "crawler.test", "[::1]:9"] {
        assert_eq!(
            http(&address, host, "GET /health", ""),
            (200, r#"{"state":"running"}"#.into())
        );
    }
    for host in [
        "other.test",
        "localhost.other.test",
        "127.0.0.1.other.test",
        "",
    ] {
        assert_eq!(http(&address, host, "GET /metrics", "").0, 403, "{host}");
    }
    assert_eq!(
        ["POST /", "GET /nothing", "GET /dashboard/why?q=no+url"]
            .map(|it| http(&address, &address, it, "").0),
        [405, 404, 400]
    );
    let metrics = http(&address, &address, "GET /metrics", "").1;
    for line in [
        "pages_total 2",
        r#"errors_total{reason="http-404"} 1"#,
        r#"held_urls{cause="scope"} 1"#,
    ] {
        assert!(
            metrics.contains(&format!("\ncrawlhost_{line}\n")),
            "{metrics}"
        );
    }
    assert!(!metrics.contains("127.") && !metrics.contains("away.test"));
    Crawl::new()
        .command(&["--demo", "--listen", &address])
        .expect(2)
        .says(&["cannot listen", &address]);
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_metrics() {
    let crawl = Crawl::new();
    let (running, _sites) = busy_crawl(&crawl, &[]);
    crawl.write(
        "metrics",
        http(&address(&running), "localhost", "GET /metrics", "").1,
    );
    crawl
        .spawn("sh", &["-c", "promtool check metrics < metrics"])
        .finish()
        .expect(0);
}

//! The browser goes nowhere that the crawl may not, and no faster.

use std::net::{TcpListener, UdpSocket};
use std::time::Duration;

use crate::support::{Crawl, Dns, Site, html, page, redirect, reply};
use crate::{app, script};

#[test]
#[ignore = "needs chromium"]
fn no_way_out_of_the_browser_reaches_a_private_address() {
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind(tcp.local_addr().unwrap()).unwrap();
    let source = r#"
        const at = "ADDRESS", url = `http://${at}/`, add = html => document.head.insertAdjacentHTML("beforeend", html);
        const ways = [
          () => fetch(url, {mode: "no-cors"}), () => fetch(url.replace("127.0.0.1", "localhost")), () => fetch("/bounce"),
          () => navigator.sendBeacon(url), () => new EventSource(url), () => new WebSocket(`ws://${at}/`),
          () => new WebTransport(`https://${at}/`).ready, () => open(url), () => (new Image().src = url),
          () => new Worker("/worker.js"), () => new SharedWorker("/worker.js"),
          () => navigator.serviceWorker.register("/worker.js"),
          () => add(`<link rel=preconnect href=${url}><link rel=prefetch href=${url}><iframe src=${url}></iframe>`),
          () => add(`<iframe srcdoc="<script>new WebSocket('ws://${at}/'); fetch('${url}')</script>"></iframe>`),
          () => Object.assign(document.createElement("a"), {href: "data:,x", download: "downloaded.txt"}).click(),
          () => {
            const urls = [`stun:${at}`, `turn:${at}`, `turn:${at}?transport=tcp`];
            const peer = window.peer = new RTCPeerConnection({iceServers: [{urls, username: "a", credential: "b"}]});
            peer.createDataChannel("x");
            return peer.setLocalDescription();
          },
        ];
        for (const way of ways) (async () => way())().catch(() => {});
        let turns = 0;
        const clock = setInterval(() => (document.title = ++turns) > 20 && clearInterval(clock), 100);
    "#;
    let address = tcp.local_addr().unwrap().to_string();
    let mut crawl = Crawl::new();
    let site = app(&source.replace("ADDRESS", &address));
    site.put("/bounce", redirect(302, &format!("http://{address}/")));
    site.put(
        "/worker.js",
        script(&format!(
            "fetch('http://{address}/'); new WebSocket('ws://{address}/')"
        )),
    );
    crawl
        .env
        .push(("HOME", crawl.path("").display().to_string()));
    crawl.run(&["--render", "always", &site.url("/")]);

    let row = &crawl.rows()[&site.url("/")];
    assert!(
        row["text"].as_str().unwrap().contains("Built for /"),
        "{row}"
    );
    assert!(
        row["fields"]["not_loaded"].to_string().contains("private"),
        "{row}"
    );
    tcp.set_nonblocking(true)
        .and(udp.set_nonblocking(true))
        .unwrap();
    assert!(tcp.accept().is_err() && udp.recv(&mut [0; 9]).is_err());
    assert!(!crawl.path("Downloads").exists() && !crawl.path("crawl/browser").exists());
}

#[test]
#[ignore = "needs chromium"]
fn what_a_page_loads_is_under_robots_txt_the_filters_the_size_cap_and_the_delay() {
    let cdn = Site::new();
    let ip = cdn.address.ip();
    let port = cdn.address.port();
    let dns = Dns::new(600, move |_| Some(ip));
    cdn.otherwise(|_| script("")).put(
        "/robots.txt",
        reply(200, &[], "User-agent: *\nDisallow: /private"),
    );
    let urls = [
        ("cdn", "lib.js"),
        ("cdn", "private.js"),
        ("cdn", "excluded.js"),
        ("blocked", "lib.js"),
    ];
    let urls = urls.map(|(name, file)| format!("http://{name}.test:{port}/{file}"));
    let crawl = Crawl::new();
    let site = app(&format!(
            "for (const src of {urls:?}) document.head.append(Object.assign(document.createElement('script'), {{src}}));
             fetch('/large'); fetch('/flaky'); fetch('/write', {{method: 'POST'}}); new Image().src = '/a.png'"
        ));
    site.put("/large", html("x".repeat(20_000)))
        .in_turn("/flaky", vec![reply(500, &[], ""), html("")]);
    crawl.write("blocked.txt", "blocked.test");
    let rules = [
        "--exclude",
        "excluded",
        "--blocklist",
        "blocked.txt",
        "--max-size",
        "10kB",
        "--delay",
        "0.2",
    ];
    crawl.run(
        &[
            &rules[..],
            &[
                "--render",
                "auto",
                "--dns",
                &dns.address,
                "--allow-private",
                &site.url("/"),
            ],
        ]
        .concat(),
    );

    assert_eq!(cdn.asked(), ["/lib.js"]);
    let mut asked = site.asked();
    asked.sort();
    assert_eq!(
        asked,
        ["/", "/app.js", "/data/", "/flaky", "/flaky", "/large"]
    );
    for pair in site.hits().windows(2) {
        assert!(
            pair[1].start - pair[0].end.unwrap() >= Duration::from_millis(200),
            "{pair:?}"
        );
    }
    let notes = crawl.rows()[&site.url("/")]["fields"]["not_loaded"].to_string();
    for cause in ["robots.txt", "--exclude", "blocklist", "--max-size", "POST"] {
        assert!(notes.contains(cause), "{cause}: {notes}");
    }
}

#[test]
#[ignore = "needs chromium"]
fn with_assets_each_is_fetched_once_and_through_the_proxy() {
    let crawl = Crawl::new();
    let proxy = Site::new();
    let site = |path: &str| format!("http://site.test{path}");
    proxy
        .put(
            &site("/"),
            html("<div id=root></div><script src=/app.js></script>"),
        )
        .put(
            &site("/app.js"),
            script("root.innerHTML = '<img src=/a.svg><a href=/next>next</a>'"),
        )
        .put(
            &site("/a.svg"),
            reply(
                200,
                &["Content-Type: image/svg+xml"],
                "<svg xmlns='http://www.w3.org/2000/svg'/>",
            ),
        )
        .put(&site("/next"), page(&["/"]));
    crawl.run(&[
        "--render",
        "auto",
        "--assets",
        "--no-sitemaps",
        "--proxy",
        &proxy.url(""),
        &site("/"),
    ]);
    assert_eq!(
        proxy.asked(),
        ["/robots.txt", "/", "/app.js", "/a.svg", "/next"].map(site)
    );
    assert_eq!(crawl.rows().len(), 4);
}

#[test]
#[ignore = "needs chromium"]
fn another_origin_hears_who_asks_and_its_refusal_is_reported() {
    let api = Site::new();
    api.on("/open", |hit| {
        reply(
            200,
            &[&format!(
                "Access-Control-Allow-Origin: {}",
                hit.header("origin")
            )],
            "Tides",
        )
    });
    api.put("/closed", reply(200, &[], "Secret"));
    let site = Site::new();
    let show = |path| {
        format!(
            "fetch('{}').then(r => r.text()).then(t => root.append(t));",
            api.url(path)
        )
    };
    site.put(
        "/",
        html(format!(
            "<div id=root></div><script>{}{}</script>",
            show("/open"),
            show("/closed")
        )),
    );
    let crawl = Crawl::new();
    crawl.run(&["--render", "always", "--allow-private", &site.url("/")]);
    let row = &crawl.rows()[&site.url("/")];
    assert!(
        row["text"] == "Tides" && row["fields"]["not_loaded"].to_string().contains("CORS"),
        "{row}"
    );
}

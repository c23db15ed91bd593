//! The key, the address guard, and the limits on what a client may send.

use std::io::Write;
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Crawl, Site, read_response, redirect, request, wait_for};
use crate::{KEY, OPEN, Server};

#[test]
fn without_a_key_one_is_made_kept_and_needed() {
    let home = Crawl::new();
    let server = Server::start_with(&home, "CRAWLHOST_API_KEY=", &OPEN);
    let key = std::fs::read_to_string(home.path("server/api-key")).unwrap();
    assert!(
        server
            .running
            .stderr()
            .contains(&format!("The API key is {key}"))
    );
    assert_eq!(
        home.path("server/api-key")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o077,
        0
    );
    home.command(&["serve", "--listen", "0"])
        .expect(2)
        .says(&["in use"]);

    drop(server);
    let server = Server::start_with(&home, "CRAWLHOST_API_KEY=", &OPEN);
    for (header, status) in [
        ("X: y", 401),
        ("Authorization: Bearer ", 401),
        ("Authorization: Bearer fc-0", 401),
        (&format!("Authorization: Bearer {}", key.trim()), 200),
    ] {
        for route in ["GET /v2/crawl/active", "GET /dashboard/jobs"] {
            assert_eq!(
                request(&server.address, route, &[header], "").0,
                status,
                "{header}"
            );
        }
    }
    assert_eq!(request(&server.address, "GET /health", &[], "").0, 200);
}

#[test]
fn a_caller_reaches_no_private_address_by_number_or_by_name() {
    let (home, site) = (Crawl::new(), Site::linking_to(&["/"]));
    let dns = site.dns();
    let server = Server::start(
        &home,
        &["--render", "off", "--dns", &dns.address.to_string()],
    );
    let (number, name) = (site.url("/"), site.url_at("inner.test", "/"));
    for route in ["/v2/scrape", "/v2/map", "/v2/crawl"] {
        server.refuses(route, json!({ "url": number }), 403, "private");
    }
    for route in ["/v2/scrape", "/v2/map"] {
        server.refuses(route, json!({ "url": name }), 403, "private");
    }
    server.refuses(
        "/v2/batch/scrape",
        json!({ "urls": [number] }),
        403,
        "private",
    );
    server.refuses(
        "/v2/crawl",
        json!({ "url": name, "webhook": number }),
        403,
        "webhook",
    );

    let job = server.submit("/v2/crawl", json!({ "url": name, "webhook": name }));
    assert!(
        server.await_end(&job)["error"]
            .as_str()
            .unwrap()
            .contains("private")
    );
    wait_for("the webhook's refusal", || {
        server.get(&job)["warning"]
            .to_string()
            .contains("webhook failed: inner.test is a private")
    });
    assert!(site.hits().is_empty());
}

/// A name that only the proxy knows counts as public, so the proxy can play a public site.
#[test]
fn no_redirect_leads_a_scrape_or_a_webhook_to_a_private_address() {
    let (home, proxy, inner) = (Crawl::new(), Site::new(), Site::linking_to(&["/"]));
    let target = inner.url("/");
    proxy.otherwise(move |hit| match hit.path.ends_with("/robots.txt") {
        true => crate::support::reply(404, &[], ""),
        false => redirect(307, &target),
    });
    let dns = crate::support::Dns::new(600, |_| None);
    let server = Server::start(
        &home,
        &[
            "--render",
            "off",
            "--delay",
            "0",
            "--proxy",
            &proxy.url(""),
            "--dns",
            &dns.address.to_string(),
        ],
    );
    server.refuses(
        "/v2/scrape",
        json!({ "url": "http://public.test/" }),
        403,
        "private",
    );
    let job = server.submit(
        "/v2/batch/scrape",
        json!({ "urls": ["http://public.test/"], "webhook": "http://public.test/hook" }),
    );
    wait_for("the webhook's refusal", || {
        server.get(&job)["warning"].to_string().contains("private")
    });
    server.await_end(&job);
    assert!(
        server.get(&format!("{job}/errors"))["errors"][0]["error"]
            .to_string()
            .contains("private")
    );
    assert!(
        proxy
            .hits()
            .iter()
            .all(|hit| hit.path.starts_with("http://public.test/"))
            && inner.hits().is_empty()
    );
}

#[test]
fn the_operators_filters_bind_callers_and_its_secrets_stay_its_own() {
    let (mut home, site) = (Crawl::new(), Site::linking_to(&["/"]));
    let netrc = home.write(
        "netrc",
        format!("machine {} login me password mine", site.address.ip()),
    );
    home.env.push(("NETRC", netrc.display().to_string()));
    let server = Server::start(&home, &[&OPEN[..], &["--exclude", "/admin"]].concat());
    server.refuses(
        "/v2/scrape",
        json!({ "url": site.url("/admin") }),
        403,
        "--exclude",
    );
    server.post("/v2/scrape", json!({ "url": site.url("/") }));
    assert!(
        site.asked() == ["/"]
            && site
                .hits()
                .iter()
                .all(|hit| hit.header("authorization").is_empty())
    );
    home.command(&[
        "serve",
        "--listen",
        "0",
        "--dir",
        "other",
        "--header",
        "Cookie: a=b",
    ])
    .expect(2)
    .says(&["--header", "[hosts]"]);
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let (home, site) = (Crawl::new(), Site::new());
    let server = Server::start(&home, &OPEN);
    server.refuses(
        "/v2/scrape",
        json!({ "url": "x".repeat(20 << 20) }),
        413,
        "4 MiB",
    );
    server.refuses(
        "/v2/batch/scrape",
        json!({ "urls": vec![site.url("/"); 10_001] }),
        400,
        "10,000",
    );
    server.refuses("/v2/scrape", json!([1]), 400, "JSON object");
    assert_eq!(server.send("POST /v2/scrape", &"[".repeat(100_000)).0, 400);

    let mut announced = TcpStream::connect(&server.address).unwrap();
    write!(announced, "POST /v2/scrape HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {KEY}\r\nContent-Length: 999999999\r\n\r\n").unwrap();
    assert_eq!(read_response(announced).0, 413);
    assert!(site.hits().is_empty());
}

#[test]
fn a_client_that_has_gone_leaves_nothing_behind() {
    let (home, site) = (Crawl::new(), Site::linking_to(&["/"]));
    let server = Server::start(&home, &[&OPEN[..], &["--delay", "1h"]].concat());
    let body = json!({ "url": site.url("/"), "timeout": 300_000 }).to_string();
    let mut client = TcpStream::connect(&server.address).unwrap();
    write!(client, "POST /v2/scrape HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {KEY}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    let visits = || home.path("server/scratch").read_dir().unwrap().count();
    wait_for("the scrape to wait for its turn", || {
        site.hits().len() == 1 && visits() == 1
    });
    drop(client);
    wait_for("the scrape to end", || visits() == 0);
    assert!(site.asked().is_empty());
}

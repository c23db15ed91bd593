//! `--cookies` and `.netrc` let a crawl in, and go only to the seeds that they belong to.

use serde_json::json;

use crate::NONE;
use crate::intranet::{Intranet, Wall};
use crate::secrets::{package_text, stored_text};
use crate::support::{Crawl, Site, page, reply};

const COOKIES: &str = "--cookies=cookies.txt";

#[test]
fn cookies_open_the_site_and_are_asked_for_again() {
    let (intranet, crawl) = (Intranet::new(|_| {}), Crawl::new());
    intranet.export_cookies(&crawl);
    let outcome = crawl.run(&[COOKIES, "-v", &intranet.site.url("/")]);
    intranet.assert_read(&crawl);
    for text in [
        stored_text(&crawl, "crawl"),
        package_text(&crawl),
        outcome.stderr,
    ] {
        assert!(!text.contains("opensesame"));
    }
    crawl.command(&[]).expect(2).says(&["give --cookies again"]);
    crawl.run(&["--cookies="]);
    crawl.run(&[]);
}

#[test]
fn a_cookie_goes_where_a_browser_would_send_it_but_only_to_a_seeds_domain() {
    let site = Site::new();
    let links = ["docs.a.test", "b.test"].map(|name| site.url_at(name, "/other"));
    site.put("/", page(&links)).otherwise(|_| page(NONE));
    let cookie = |name, domain, more: serde_json::Value| {
        let mut cookie = json!({"name": name, "value": "x", "domain": domain, "path": "/"});
        (cookie.as_object_mut().unwrap()).extend(more.as_object().unwrap().clone());
        cookie
    };
    let crawl = Crawl::new();
    let cookies = json!([
        cookie("own", "www.a.test", json!({"hostOnly": true})),
        cookie("wide", ".a.test", json!({"expirationDate": 1e11})),
        cookie("tls", ".a.test", json!({"secure": true})),
        cookie("deep", ".a.test", json!({"path": "/deep"})),
        cookie("old", ".a.test", json!({"expirationDate": 1000.5})),
        cookie("bank", ".b.test", json!({})),
    ]);
    crawl.write("cookies.txt", cookies.to_string());
    let dns = site.dns();
    let (server, seed) = (dns.address.clone(), site.url_at("www.a.test", "/"));
    let flags = [
        COOKIES,
        "--scope=all",
        "--allow-private",
        "--dns",
        &server,
        &seed,
    ];
    crawl.run(&flags).says(&["1 expired cookie"]);
    let hits = site.hits();
    for (host, expected) in [
        ("www.a.test", "own=x; wide=x"),
        ("docs.a.test", "wide=x"),
        ("b.test", ""),
    ] {
        let sent = Vec::from_iter(hits.iter().filter(|hit| hit.host() == host));
        assert!(
            !sent.is_empty() && sent.iter().all(|hit| hit.header("cookie") == expected),
            "{sent:#?}"
        );
    }
}

#[test]
fn a_file_without_a_usable_cookie_is_refused() {
    let (site, crawl) = (Site::new(), Crawl::new());
    let host = site.address.ip();
    for (content, cause) in [
        (format!("{host} FALSE / FALSE 1000 sid x"), "have expired"),
        (".b.test TRUE / FALSE 0 sid x".into(), "they are for b.test"),
        ("sid=x".into(), "line 1"),
    ] {
        crawl.write("cookies.txt", content);
        let outcome = crawl.command(&[COOKIES, &site.url("/")]).expect(2);
        outcome.says(&["--cookies cookies.txt", cause]);
    }
    assert!(site.hits().is_empty() && !crawl.path("crawl").exists());
}

#[test]
fn cookies_that_lapse_stop_the_crawl_until_new_ones_come() {
    for lifetime in [0, 5] {
        let (intranet, crawl) = (Intranet::new(|site| site.lifetime = lifetime), Crawl::new());
        intranet.export_cookies(&crawl);
        let outcome = crawl.start(&[COOKIES, &intranet.site.url("/")]).finish();
        outcome.expect(1).says(&["export the cookies again"]);
        assert_eq!(crawl.rows().len(), lifetime as usize);

        intranet.state().lifetime = 100;
        intranet.export_cookies(&crawl);
        crawl.run(&[COOKIES]);
        intranet.assert_read(&crawl);
    }
}

#[test]
fn dead_cookies_lose_no_page_behind_a_public_home_page() {
    let intranet = Intranet::new(|site| (site.lifetime, site.is_home_public) = (0, true));
    let crawl = Crawl::new();
    intranet.export_cookies(&crawl);
    let outcome = crawl.start(&[COOKIES, &intranet.site.url("/")]).finish();
    outcome.expect(1).says(&["for most pages, 12 in all"]);

    intranet.state().lifetime = 100;
    intranet.export_cookies(&crawl);
    crawl.run(&[COOKIES]);
    intranet.assert_read(&crawl);
}

#[test]
fn a_refresh_with_a_dead_session_keeps_the_pages_and_fails() {
    for wall in [Wall::Redirect, Wall::Form, Wall::Notice, Wall::Bare] {
        for is_home_public in [false, true] {
            eprintln!("{wall:?}, is_home_public: {is_home_public}");
            let intranet =
                Intranet::new(|site| (site.wall, site.is_home_public) = (wall, is_home_public));
            let crawl = Crawl::new();
            intranet.export_cookies(&crawl);
            crawl.run(&[COOKIES, &intranet.site.url("/")]);
            intranet.state().sessions.clear();
            let outcome = crawl.start(&[COOKIES, "--refresh"]).finish();
            outcome.expect(1).says(&["--cookies"]);
            intranet.assert_read(&crawl);
        }
    }
}

#[test]
fn a_password_in_netrc_goes_only_to_a_seed_of_that_name() {
    let site = Site::new();
    let links = ["sub.a.test", "linked.test"].map(|name| site.url_at(name, "/other"));
    site.on("/", move |hit| match hit.header("authorization") {
        "" => reply(401, &["WWW-Authenticate: Basic"], ""),
        _ => page(&links),
    });
    site.otherwise(|_| page(NONE));
    let mut crawl = Crawl::new();
    crawl.env.push(("NETRC", "netrc".into()));
    let entry = "login ada password opensesame\n";
    crawl.write(
        "netrc",
        format!("machine a.test {entry}machine linked.test {entry}default {entry}"),
    );
    let dns = site.dns();
    let seeds = [site.url_at("a.test", "/"), site.url_at("b.test", "/b")];
    let server = dns.address.clone();
    let flags = [
        "--scope=all",
        "--allow-private",
        "--dns",
        &server,
        &seeds[0],
        &seeds[1],
    ];
    crawl.run(&flags).says(&["Signing in to a.test"]);

    let token = data_encoding::BASE64.encode(b"ada:opensesame");
    assert_eq!(site.asked().len(), 4);
    for hit in site.hits() {
        let expected = (hit.host() == "a.test").then(|| format!("Basic {token}"));
        assert_eq!(
            hit.headers.get("authorization"),
            expected.as_ref(),
            "{hit:?}"
        );
    }
    let stored = stored_text(&crawl, "crawl");
    assert!(!stored.contains(&token) && !stored.contains("opensesame"));

    crawl.write("netrc", "");
    crawl
        .command(&[])
        .expect(2)
        .says(&["signs in to a.test", "NETRC=''"]);
}

#[test]
fn pages_that_a_lapse_hides_are_not_deleted_and_one_that_is_deleted_is() {
    let intranet = Intranet::new(|site| site.wall = Wall::Hidden);
    let crawl = Crawl::new();
    intranet.export_cookies(&crawl);
    crawl.run(&[COOKIES, &intranet.site.url("/")]);
    for lifetime in [0, 4] {
        intranet.state().lifetime = lifetime;
        intranet.export_cookies(&crawl);
        let outcome = crawl.start(&[COOKIES, "--refresh"]).finish();
        outcome.expect(1).says(&["export the cookies again"]);
        intranet.assert_read(&crawl);
    }

    intranet.state().lifetime = 100;
    intranet.export_cookies(&crawl);
    crawl.run(&[COOKIES]);
    intranet.site.put("/note/3", reply(404, &[], "Not found."));
    crawl.run(&[COOKIES, "--refresh"]);
    assert_eq!(crawl.rows()[&intranet.site.url("/note/3")]["status"], 404);
}

use crate::NONE;
use crate::support::{Crawl, Dns, Site, paths};

#[test]
fn a_domain_has_its_own_budget_and_headers_and_a_subdomain_can_differ() {
    let crawl = Crawl::new();
    let [www, shop, other] = [(); 3].map(|()| Site::linking_to(&paths("p", 5)));
    let named = [
        ("www.a.test", &www),
        ("shop.a.test", &shop),
        ("b.test", &other),
    ];
    let addresses = named.map(|(name, site)| (name, site.address.ip()));
    let dns = Dns::new(60, move |asked| {
        Some(addresses.iter().find(|(name, _)| *name == asked)?.1)
    });
    let urls = named.map(|(name, site)| format!("http://{name}:{}/", site.address.port()));
    let hosts = "[hosts.'A.test']\nmax-pages = 2\nheader = 'X-Key: hush'\n[hosts.'shop.a.test']\nmax-pages = 4";
    crawl.write(
        "crawl.toml",
        format!("urls = {urls:?}\ndns = '{}'\n{hosts}", dns.address),
    );
    crawl.run(&["--config", "crawl.toml"]);
    assert_eq!(
        [&www, &shop, &other].map(|site| site.asked().len()),
        [2, 4, 6]
    );
    for (site, key) in [(&www, Some("hush")), (&shop, Some("hush")), (&other, None)] {
        assert!(
            site.hits()
                .iter()
                .all(|hit| hit.headers.get("x-key").map(String::as_str) == key)
        );
    }
    let settings = std::fs::read_to_string(crawl.path("crawl/settings.toml")).unwrap();
    assert!(
        !settings.contains("hush")
            && crawl
                .records()
                .iter()
                .all(|(_, block)| !String::from_utf8_lossy(block).contains("hush"))
    );
    crawl
        .command(NONE)
        .expect(2)
        .says(&["X-Key", "a.test", "--config"]);
    crawl.write(
        "more.toml",
        "[hosts.'a.test']\nmax-pages = 'none'\nheader = ''",
    );
    crawl.run(&["--config", "more.toml"]);
    assert_eq!([&www, &shop].map(|site| site.asked().len()), [6, 4]);
}

#[test]
fn a_slip_in_a_hosts_table_is_named() {
    let crawl = Crawl::new();
    for (text, problem) in [
        (
            "[hosts.'a.test']\ndealy = 2",
            "crawl.toml:2: a host can have its own delay",
        ),
        ("[hosts.'a.test']\ndealy = 2", "did you mean 'delay'"),
        ("[hosts.example.com]\ndelay = 2", "needs quotes"),
        ("[host.'a.test']\ndelay = 2", "did you mean 'hosts'"),
        ("[hosts.'a b']\ndelay = 2", "not a domain"),
    ] {
        crawl.write("crawl.toml", text);
        crawl
            .command(&["--config", "crawl.toml", "--demo"])
            .expect(2)
            .says(&[problem]);
    }
}

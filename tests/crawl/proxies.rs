//! Proxies, by flag and from the environment.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::NONE;
use crate::support::{Crawl, Dns, Site, page, reply};
use crate::tls::{Authority, http2_site};

async fn counted(client: &mut TcpStream) -> String {
    let mut bytes = vec![0; client.read_u8().await.unwrap().into()];
    client.read_exact(&mut bytes).await.unwrap();
    String::from_utf8(bytes).unwrap()
}

/// Takes a client through the start of SOCKS 5 with a password, or of CONNECT. Returns what it said.
async fn greet(client: &mut TcpStream) -> String {
    let mut said = vec![client.read_u8().await.unwrap()];
    if said != [5] {
        while !said.ends_with(b"\r\n\r\n") {
            said.push(client.read_u8().await.unwrap());
        }
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
        return String::from_utf8(said).unwrap();
    }
    counted(client).await;
    client.write_all(&[5, 2]).await.unwrap();
    client.read_u8().await.unwrap();
    let login = format!("{}:{}", counted(client).await, counted(client).await);
    client.write_all(&[1, 0]).await.unwrap();
    let is_name = client.read_u32().await.unwrap() & 0xff == 3;
    let host = match is_name {
        true => counted(client).await,
        false => std::net::Ipv4Addr::from(client.read_u32().await.unwrap()).to_string(),
    };
    let port = client.read_u16().await.unwrap();
    client
        .write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])
        .await
        .unwrap();
    format!("{login} {host}:{port}")
}

/// A proxy that leads to one address, whatever it is asked for. Returns its own, and what its clients said.
fn tunnel_to(runtime: &tokio::runtime::Runtime, site: String) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let greetings = Arc::<Mutex<Vec<_>>>::default();
    let heard = greetings.clone();
    runtime.spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let greeting = greet(&mut client).await;
            heard.lock().unwrap().push(greeting);
            let mut site = TcpStream::connect(&site).await.unwrap();
            tokio::spawn(
                async move { tokio::io::copy_bidirectional(&mut client, &mut site).await },
            );
        }
    });
    (address, greetings)
}

#[test]
fn https_is_tunnelled_through_either_kind_of_proxy() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let root = Authority::root();
    let url = http2_site(&runtime, root.certify(None), |_| None);
    let authority = root.pem();
    let site = url.trim_start_matches("https://").trim_end_matches('/');
    for (scheme, expected) in [
        (
            "http",
            vec![
                format!("CONNECT {site} "),
                "Basic bWU6b3BlbkBzZXNhbWU=".into(),
            ],
        ),
        ("socks5", vec![format!("me:open@sesame {site}")]),
    ] {
        let crawl = Crawl::new();
        let (proxy, greetings) = tunnel_to(&runtime, site.into());
        crawl.write("ca.pem", &authority);
        crawl.run(&[
            "--ca-file",
            "ca.pem",
            "--proxy",
            &format!("{scheme}://me:open%40sesame@{proxy}"),
            &url,
        ]);
        assert_eq!(crawl.rows()[&format!("{url}next")]["title"], "/next");
        let greetings = greetings.lock().unwrap();
        assert!(
            greetings.len() == 1 && expected.iter().all(|part| greetings[0].contains(part)),
            "{greetings:?}"
        );
    }
}

#[test]
fn a_socks_proxy_looks_names_up_and_the_site_gets_no_password() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/a"]);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (proxy, greetings) = tunnel_to(&runtime, site.address.to_string());
    crawl.run(&[
        "--proxy",
        &format!("socks5://me:secret@{proxy}"),
        "http://a.test/",
    ]);
    site.assert_crawled(&["/a"]);
    assert_eq!(*greetings.lock().unwrap(), ["me:secret a.test:80"]);
    assert!(
        site.hits()
            .iter()
            .all(|hit| hit.headers["host"] == "a.test")
    );
    assert!(
        site.hits()
            .iter()
            .all(|hit| !hit.headers.contains_key("proxy-authorization"))
    );
}

#[test]
fn a_proxy_gets_everything_and_its_password_is_not_stored() {
    let crawl = Crawl::new();
    let proxy = Site::new();
    proxy.put("http://a.test/", page(&["/a"]));
    crawl.run(&[
        "--proxy",
        &format!("http://me:opensesame@{}", proxy.address),
        "--no-sitemaps",
        "http://a.test/",
    ]);
    assert_eq!(
        proxy.asked(),
        [
            "http://a.test/robots.txt",
            "http://a.test/",
            "http://a.test/a"
        ]
    );
    assert!(
        proxy
            .hits()
            .iter()
            .all(|hit| hit.headers.contains_key("proxy-authorization"))
    );
    assert!(
        !std::fs::read_to_string(crawl.path("crawl/settings.toml"))
            .unwrap()
            .contains("opensesame")
    );
    crawl.command(&[]).expect(2).says(&["--proxy again"]);
}

#[test]
fn a_proxys_own_reply_is_neither_the_page_nor_a_missing_robots_txt() {
    let refusals = [
        (
            reply(407, &["Proxy-Authenticate: Basic"], "Who are you?"),
            "refused the login",
        ),
        (
            reply(403, &["X-Squid-Error: ERR_ACCESS_DENIED 0"], "Denied"),
            "did not pass the request on",
        ),
    ];
    for (refusal, cause) in refusals {
        let proxy = Site::new();
        proxy.otherwise(move |_| refusal.clone());
        let crawl = Crawl::new();
        crawl
            .start(&[
                "--retries",
                "0",
                "--proxy",
                &proxy.url(""),
                "http://a.test/",
            ])
            .finish()
            .expect(1)
            .says(&[cause]);
        assert!(crawl.rows().is_empty());

        proxy
            .otherwise(|_| reply(404, &[], ""))
            .put("http://a.test/", page(&["/private"]));
        proxy.put(
            "http://a.test/robots.txt",
            reply(200, &[], "User-agent: *\nDisallow: /private"),
        );
        crawl.run(&[]);
        assert_eq!(Vec::from_iter(crawl.rows().into_keys()), ["http://a.test/"]);
    }
}

#[test]
fn the_environment_names_a_proxy_and_the_hosts_that_do_without() {
    let proxy = Site::new();
    proxy.put("http://a.test/", page(NONE));
    let direct = Site::linking_to(NONE);
    let mut crawl = Crawl::new();
    crawl.env = vec![
        ("http_proxy", proxy.url("")),
        ("no_proxy", format!("b.test, {}", direct.address.ip())),
    ];
    crawl
        .run(&["--no-sitemaps", "http://a.test/", &direct.url("/")])
        .says(&["the environment's proxy"]);
    assert_eq!(
        proxy.asked(),
        ["http://a.test/robots.txt", "http://a.test/"]
    );
    direct.assert_crawled(NONE);

    crawl.env.pop();
    crawl.run(&["--dir", "other", "--proxy", "", &direct.url("/")]);
    assert_eq!((proxy.asked().len(), direct.asked().len()), (2, 2));
}

#[test]
fn a_name_that_leads_to_a_private_address_is_not_sent_to_the_proxy() {
    let proxy = Site::new();
    proxy.put(
        "http://a.test/",
        page(&["http://inside.test/", "http://known-to-the-proxy.test/"]),
    );
    let inside = proxy.address.ip();
    let dns = Dns::new(60, move |name| (name == "inside.test").then_some(inside));
    let flags = [
        "--scope",
        "all",
        "--dns",
        &dns.address,
        "--proxy",
        &proxy.url(""),
        "http://a.test/",
    ];
    Crawl::new().run(&flags).says(&["1  at a private address"]);
    assert!(
        proxy
            .asked()
            .contains(&"http://known-to-the-proxy.test/".into())
    );
    assert!(proxy.asked().iter().all(|url| !url.contains("inside")));
}

//! TLS, HTTP/2, proxies, DNS, headers and cookies.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::NONE;
use crate::support::{Crawl, Dns, Site, page, paths, redirect, reply};

/// Serves HTTP/2 only. Returns the site's URL and its authority's certificate.
fn http2_site(runtime: &tokio::runtime::Runtime) -> (String, String) {
    let mut authority = rcgen::CertificateParams::default();
    authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let authority = rcgen::CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate().unwrap()).unwrap();
    let (key, mut leaf) =
        (rcgen::KeyPair::generate().unwrap(), rcgen::CertificateParams::new(["127.0.0.1".into()]).unwrap());
    leaf.distinguished_name.push(rcgen::DnType::CommonName, "site");
    let chain = vec![leaf.signed_by(&key, &authority).unwrap().der().clone()];
    #[expect(deprecated, reason = "ring is the only provider in the build")]
    let builder = rustls::ServerConfig::builder().with_no_client_auth();
    let mut config = builder.with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into()).unwrap();
    config.alpn_protocols = vec![b"h2".into()];
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let Ok(stream) = acceptor.accept(stream).await else { continue };
            let mut connection = h2::server::handshake(stream).await.unwrap();
            while let Some(Ok((request, mut respond))) = connection.accept().await {
                let head = http::Response::builder().header("content-type", "text/html").body(()).unwrap();
                let body = format!("<title>{}</title><a href=/next>next</a>", request.uri().path());
                respond.send_response(head, false).unwrap().send_data(body.into(), true).unwrap();
            }
        }
    });
    (url, authority.pem())
}

#[test]
fn http2_over_tls_needs_a_trusted_authority() {
    let (crawl, runtime) = (Crawl::new(), tokio::runtime::Runtime::new().unwrap());
    let (url, authority) = http2_site(&runtime);
    crawl.start(&[&url]).finish().expect(1).says(&["certificate", "--ca-file"]);
    crawl.write("ca.pem", authority);
    crawl.run(&["--ca-file", "ca.pem"]);
    assert_eq!(crawl.rows()[&format!("{url}next")]["title"], "/next");
    assert!(crawl.records().iter().any(|(head, _)| head.contains("WARC-Protocol: h2")));
}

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
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await.unwrap();
    format!("{login} {host}:{port}")
}

/// A proxy that leads to one address, whatever it is asked for. Returns its own, and what its clients said.
fn tunnel_to(runtime: &tokio::runtime::Runtime, site: String) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let (address, greetings) = (listener.local_addr().unwrap().to_string(), Arc::<Mutex<Vec<_>>>::default());
    let heard = greetings.clone();
    runtime.spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let greeting = greet(&mut client).await;
            heard.lock().unwrap().push(greeting);
            let mut site = TcpStream::connect(&site).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut site).await });
        }
    });
    (address, greetings)
}

#[test]
fn https_is_tunnelled_through_either_kind_of_proxy() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (url, authority) = http2_site(&runtime);
    let site = url.trim_start_matches("https://").trim_end_matches('/');
    for (scheme, expected) in [
        ("http", vec![format!("CONNECT {site} "), "Basic bWU6b3BlbkBzZXNhbWU=".into()]),
        ("socks5", vec![format!("me:open@sesame {site}")]),
    ] {
        let (crawl, (proxy, greetings)) = (Crawl::new(), tunnel_to(&runtime, site.into()));
        crawl.write("ca.pem", &authority);
        crawl.run(&["--ca-file", "ca.pem", "--proxy", &format!("{scheme}://me:open%40sesame@{proxy}"), &url]);
        assert_eq!(crawl.rows()[&format!("{url}next")]["title"], "/next");
        let greetings = greetings.lock().unwrap();
        assert!(greetings.len() == 1 && expected.iter().all(|part| greetings[0].contains(part)), "{greetings:?}");
    }
}

#[test]
fn a_socks_proxy_looks_names_up_and_the_site_gets_no_password() {
    let (crawl, site, runtime) = (Crawl::new(), Site::linking_to(&["/a"]), tokio::runtime::Runtime::new().unwrap());
    let (proxy, greetings) = tunnel_to(&runtime, site.address.to_string());
    crawl.run(&["--proxy", &format!("socks5://me:secret@{proxy}"), "http://a.test/"]);
    site.assert_crawled(&["/a"]);
    assert_eq!(*greetings.lock().unwrap(), ["me:secret a.test:80"]);
    assert!(site.hits().iter().all(|hit| hit.headers["host"] == "a.test"));
    assert!(site.hits().iter().all(|hit| !hit.headers.contains_key("proxy-authorization")));
}

#[test]
fn a_connection_is_used_again_only_after_a_whole_and_exact_reply() {
    let chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nTrailer: x\r\n\r\n".to_vec();
    let surplus = [reply(200, &[], "stated"), b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nforged".into()].concat();
    // The site closes after this, and no header says so.
    let closing = reply(200, &[], "\r\nConnection: close\r\n");
    for (first, connections) in [
        (reply(204, &[], ""), 1),
        (reply(200, &[], "x".repeat(900_000)), 1),
        (chunked, 1),
        (reply(200, &[], "x".repeat(3_000_000)), 2),
        (reply(200, &["Content-Type: video/mp4"], "x".repeat(900_000)), 2),
        (surplus, 2),
        (closing, 2),
    ] {
        let (crawl, site) = (Crawl::new(), Site::linking_to(&["/first", "/second"]));
        site.put("/first", first);
        crawl.run(&["--max-size", "1MB", "--no-sitemaps", "--delay", "0.2", "--retries", "0", &site.url("/")]);
        assert_eq!(site.asked(), ["/", "/first", "/second"]);
        assert_eq!(site.hits().iter().map(|hit| hit.port).collect::<BTreeSet<_>>().len(), connections);
        assert_eq!(crawl.rows()[&site.url("/second")]["title"], "Page");
    }
}

#[test]
fn a_proxy_gets_everything_and_its_password_is_not_stored() {
    let (crawl, proxy) = (Crawl::new(), Site::new());
    proxy.put("http://a.test/", page(&["/a"]));
    crawl.run(&["--proxy", &format!("http://me:opensesame@{}", proxy.address), "--no-sitemaps", "http://a.test/"]);
    assert_eq!(proxy.asked(), ["http://a.test/robots.txt", "http://a.test/", "http://a.test/a"]);
    assert!(proxy.hits().iter().all(|hit| hit.headers.contains_key("proxy-authorization")));
    assert!(!std::fs::read_to_string(crawl.path("crawl/settings.toml")).unwrap().contains("opensesame"));
    crawl.command(&[]).expect(2).says(&["--proxy again"]);
}

#[test]
fn a_header_goes_only_to_seed_hosts_and_is_asked_for_again() {
    let (crawl, site, other) = (Crawl::new(), Site::linking_to(&["/out"]), Site::linking_to(NONE));
    site.put("/out", redirect(302, &other.url("/")));
    crawl.run(&["--header", "Authorization: opensesame", "--scope", "all", "--allow-private", &site.url("/")]);
    assert!(site.hits().iter().all(|hit| hit.headers["authorization"] == "opensesame"));
    assert!(!other.asked().is_empty() && other.hits().iter().all(|hit| !hit.headers.contains_key("authorization")));
    let settings = std::fs::read(crawl.path("crawl/settings.toml")).unwrap();
    for stored in crawl.records().into_iter().map(|(_, block)| block).chain([settings]) {
        assert!(!String::from_utf8_lossy(&stored).contains("opensesame"));
    }
    crawl.command(&[]).expect(2).says(&["Authorization", "--header"]);
    crawl.run(&["--header", ""]);
    crawl.run(&[]);
}

#[test]
fn names_are_cached_and_spread_over_the_servers() {
    let (crawl, site) = (Crawl::new(), Site::linking_to(&paths("p", 3)));
    let (address, port) = (site.address.ip(), site.address.port());
    let [first, second] = [(); 2].map(|()| Dns::new(600, move |_| Some(address)));
    crawl.write("seeds.txt", (0..8).map(|n| format!("my_site{n}.test:{port}\n")).collect::<String>());
    crawl.run(&["--dns", &first.address, "--dns", &second.address, "--seeds", "seeds.txt"]);
    assert_eq!((site.asked().len(), first.queries().len() + second.queries().len()), (32, 8));
    assert!(!first.queries().is_empty() && !second.queries().is_empty());
}

#[test]
fn a_cookie_gate_is_passed_and_the_cookie_outlives_a_restart() {
    let (crawl, site) = (Crawl::new(), Site::new());
    site.put("/gate", reply(302, &["Location: /", "Set-Cookie: seen=1"], "")).otherwise(|hit| {
        if hit.headers.get("cookie").is_some_and(|cookie| cookie == "seen=1") {
            page(&["/a"])
        } else {
            redirect(302, "/gate")
        }
    });
    crawl.run(&["--max-pages", "2", &site.url("/")]);
    crawl.run(&["--max-pages", "none"]);
    assert_eq!(site.asked(), ["/", "/gate", "/", "/a"]);
    assert_eq!(crawl.rows()[&site.url("/")]["status"], 200);
}

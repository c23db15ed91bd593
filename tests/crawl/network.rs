//! TLS, HTTP/2, proxies, DNS, headers and cookies.

use std::sync::Arc;

use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::net::TcpListener;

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

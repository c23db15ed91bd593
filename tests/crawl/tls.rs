//! Certificates, and HTTP/2.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CustomExtension, DnType, IsCa, KeyPair,
};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use crate::support::{Crawl, Site, html, reply};

/// A server's certificate, which it sends without any other, and its key.
pub struct Identity(CertificateDer<'static>, KeyPair);

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

fn params(name: &str, is_authority: bool) -> CertificateParams {
    let mut params = CertificateParams::new(["127.0.0.1".into()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    if is_authority {
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    }
    params
}

/// The extension that says where the issuer's certificate is (RFC 5280, 4.2.2.1).
fn issuer_at(url: &str) -> CustomExtension {
    let wrap = |tag: u8, content: &[u8]| [&[tag, content.len() as u8], content].concat();
    let ca_issuers = wrap(6, &[0x2b, 6, 1, 5, 5, 7, 48, 2]);
    let description = wrap(0x30, &[ca_issuers, wrap(0x86, url.as_bytes())].concat());
    CustomExtension::from_oid_content(&[1, 3, 6, 1, 5, 5, 7, 1, 1], wrap(0x30, &description))
}

impl Authority {
    pub fn root() -> Self {
        Self::self_signed("root")
    }

    fn self_signed(name: &str) -> Self {
        Self(
            CertifiedIssuer::self_signed(params(name, true), KeyPair::generate().unwrap()).unwrap(),
        )
    }

    fn intermediate(&self) -> Self {
        Self(
            CertifiedIssuer::signed_by(
                params("intermediate", true),
                KeyPair::generate().unwrap(),
                &self.0,
            )
            .unwrap(),
        )
    }

    /// `own_url` is where this authority's certificate is to be had.
    pub fn certify(&self, own_url: Option<&str>) -> Identity {
        let key = KeyPair::generate().unwrap();
        let mut site = params("site", false);
        site.custom_extensions.extend(own_url.map(issuer_at));
        Identity(site.signed_by(&key, &self.0).unwrap().der().clone(), key)
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }
}

/// Serves pages that link to `/next`, and returns its URL. `refusal` gets the number of each request over HTTP/2.
pub fn http2_site(
    runtime: &Runtime,
    identity: Identity,
    refusal: fn(u32) -> Option<h2::Reason>,
) -> String {
    let Identity(certificate, key) = identity;
    #[expect(deprecated, reason = "ring is the only provider in the build")]
    let builder = rustls::ServerConfig::builder().with_no_client_auth();
    let mut config = builder
        .with_single_cert(
            vec![certificate],
            PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
        )
        .unwrap();
    config.alpn_protocols = vec![b"h2".into()];
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    let requests = Arc::new(AtomicU32::new(0));
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let Ok(mut stream) = acceptor.accept(stream).await else {
                continue;
            };
            if stream.get_ref().1.alpn_protocol().is_none() {
                let _ = stream.read(&mut [0; 4096]).await;
                let answer = reply(
                    200,
                    &["Content-Type: text/html", "Connection: close"],
                    "<title>HTTP/1.1</title>",
                );
                let _ = stream.write_all(&answer).await;
                let _ = stream.shutdown().await;
                continue;
            }
            let requests = requests.clone();
            tokio::spawn(async move {
                let mut connection = h2::server::handshake(stream).await.unwrap();
                while let Some(Ok((request, mut respond))) = connection.accept().await {
                    if let Some(reason) = refusal(requests.fetch_add(1, SeqCst)) {
                        respond.send_reset(reason);
                        continue;
                    }
                    let head = http::Response::builder()
                        .header("content-type", "text/html")
                        .body(())
                        .unwrap();
                    let body = format!(
                        "<title>{}</title><a href=/next>next</a>",
                        request.uri().path()
                    );
                    respond
                        .send_response(head, false)
                        .unwrap()
                        .send_data(body.into(), true)
                        .unwrap();
                }
            });
        }
    });
    url
}

#[test]
fn http2_over_tls_needs_a_trusted_authority() {
    let runtime = Runtime::new().unwrap();
    let root = Authority::root();
    let url = http2_site(&runtime, root.certify(None), |_| None);
    let crawl = Crawl::new();
    crawl
        .start(&[&url])
        .finish()
        .expect(1)
        .says(&["certificate", "--ca-file"]);
    crawl.write("ca.pem", root.pem());
    crawl.run(&["--ca-file", "ca.pem"]);
    assert_eq!(crawl.rows()[&format!("{url}next")]["title"], "/next");
    assert!(
        crawl
            .records()
            .iter()
            .any(|(head, _)| head.contains("WARC-Protocol: h2"))
    );
}

#[test]
fn a_request_that_the_server_did_not_process_costs_no_try() {
    let runtime = Runtime::new().unwrap();
    let root = Authority::root();
    let every_other = |number: u32| (number % 2 == 1).then_some(h2::Reason::REFUSED_STREAM);
    let refusing = http2_site(&runtime, root.certify(None), every_other);
    let old = http2_site(&runtime, root.certify(None), |_| {
        Some(h2::Reason::HTTP_1_1_REQUIRED)
    });
    let crawl = Crawl::new();
    crawl.write("ca.pem", root.pem());
    crawl.run(&["--retries", "0", "--ca-file", "ca.pem", &refusing, &old]);
    let rows = crawl.rows();
    assert_eq!(
        [
            &rows[&format!("{refusing}next")]["title"],
            &rows[&old]["title"]
        ],
        ["/next", "HTTP/1.1"]
    );
}

#[test]
fn a_sites_own_certificate_can_be_given_although_it_is_marked_as_an_authority() {
    let runtime = Runtime::new().unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = params("site", true).self_signed(&key).unwrap();
    let url = http2_site(&runtime, Identity(certificate.der().clone(), key), |_| None);
    let crawl = Crawl::new();
    crawl.start(&[&url]).finish().expect(1).says(&["--ca-file"]);
    crawl.write("site.pem", certificate.pem());
    crawl.run(&["--ca-file", "site.pem"]);
}

#[test]
fn a_missing_intermediate_is_fetched_under_the_guard_and_adds_no_trust() {
    let runtime = Runtime::new().unwrap();
    let root = Authority::root();
    let publisher = Site::new();
    let site_under = |issuer: &Authority, path: &str| {
        publisher.put(
            path,
            reply(
                200,
                &["Content-Type: application/pkix-cert"],
                issuer.0.der(),
            ),
        );
        http2_site(&runtime, issuer.certify(Some(&publisher.url(path))), |_| {
            None
        })
    };
    let honest = site_under(&root.intermediate(), "/intermediate.cer");
    let forged = site_under(&Authority::self_signed("stranger"), "/forged.cer");
    let crawl_of = |url: &str, flags: &[&str]| {
        let crawl = Crawl::new();
        crawl.write("ca.pem", root.pem());
        crawl
            .start(&[flags, &["--ca-file", "ca.pem", url]].concat())
            .finish()
    };
    crawl_of(&honest, &[]).expect(1).says(&["private address"]);
    assert!(publisher.hits().is_empty());
    crawl_of(&honest, &["--allow-private"])
        .expect(0)
        .says(&["Finished: 2 pages"]);
    crawl_of(&forged, &["--allow-private"])
        .expect(1)
        .says(&["certificate"]);
    assert_eq!(publisher.asked(), ["/intermediate.cer", "/forged.cer"]);
    publisher.put("/intermediate.cer", html("Not found"));
    crawl_of(&honest, &["--allow-private"])
        .expect(1)
        .says(&["no certificate"]);
}

//! Opens connections: TCP to the addresses that the core has vetted, or to a proxy, and then TLS.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use crawlhost_model::link::UrlParts;
use crawlhost_model::proxies::Proxies;
use http::HeaderMap;
use rustls::pki_types::ServerName;
use tokio_rustls::TlsConnector;

use crate::config::ClientConfig;
use crate::crowd::Crowd;
use crate::dial::Dialer;
use crate::error::BoxError;
use crate::issuers::Issuers;
use crate::proxy::Proxy;
use crate::socket::Socket;
use crate::stream::Stream;
use crate::tls;

const MAX_CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// A new connection, over which no HTTP has been sent to the site yet.
pub struct Opened {
    pub stream: Stream,
    /// The server's address, which is unknown behind a proxy.
    pub peer: Option<IpAddr>,
    pub is_http2: bool,
}

/// Opens connections to sites.
pub struct Connector {
    tls: TlsConnector,
    /// TLS that does not offer HTTP/2. It is for proxies, whose tunnels are requested in HTTP/1.1,
    /// and for servers that require HTTP/1.1.
    http1_tls: TlsConnector,
    dialer: Dialer,
    proxies: Proxies,
    http_proxy: Option<Proxy>,
    https_proxy: Option<Proxy>,
    /// The time limit for connecting. It is shorter than that for the whole request, so that a
    /// failure counts against the host and not the URL.
    timeout: Duration,
}

impl Connector {
    pub fn new(config: &ClientConfig, issuers: Arc<Issuers>) -> anyhow::Result<Self> {
        let http1_tls = tls::tls_config(config.ca_file.as_deref(), issuers)?;
        let mut tls = http1_tls.clone();
        tls.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(Self {
            tls: Arc::new(tls).into(),
            http1_tls: Arc::new(http1_tls).into(),
            dialer: Dialer::default(),
            proxies: config.proxies.clone(),
            http_proxy: config.proxies.http.clone().map(Proxy::new).transpose()?,
            https_proxy: config.proxies.https.clone().map(Proxy::new).transpose()?,
            timeout: (config.timeout * 9 / 10).min(MAX_CONNECT_TIMEOUT),
        })
    }

    pub fn crowd(&self) -> &Crowd {
        &self.dialer.crowd
    }

    fn proxy_for(&self, parts: &UrlParts) -> Option<&Proxy> {
        let proxy = if parts.https {
            self.https_proxy.as_ref()?
        } else {
            self.http_proxy.as_ref()?
        };
        self.proxies.apply_to(parts).then_some(proxy)
    }

    /// Returns the headers for the proxy, if one forwards the requests for this URL. Returns `None`
    /// for a direct connection or a tunnel.
    pub fn forward_proxy_headers(&self, parts: &UrlParts) -> Option<&HeaderMap> {
        let proxy = self.proxy_for(parts)?;
        proxy.forwards(parts).then_some(&proxy.headers)
    }

    /// Connects to a site at one of `addresses`, or through its proxy.
    ///
    /// Only a proxy's name is looked up. A second look-up of the site's name could give other
    /// addresses than those that were vetted.
    pub async fn open(
        &self,
        parts: &UrlParts<'_>,
        addresses: &[IpAddr],
        offer_http2: bool,
    ) -> Result<Opened, BoxError> {
        tokio::time::timeout(
            self.timeout,
            self.open_without_timeout(parts, addresses, offer_http2),
        )
        .await
        .map_err(|_| io::Error::from(io::ErrorKind::TimedOut))?
    }

    async fn open_without_timeout(
        &self,
        parts: &UrlParts<'_>,
        addresses: &[IpAddr],
        offer_http2: bool,
    ) -> Result<Opened, BoxError> {
        let mut opened = match self.proxy_for(parts) {
            Some(proxy) => self.open_through_proxy(proxy, parts).await?,
            None => {
                self.open_directly(addresses, parts.port_or_default())
                    .await?
            }
        };
        if parts.https {
            let tls = if offer_http2 {
                &self.tls
            } else {
                &self.http1_tls
            };
            let stream = tls.connect(server_name(parts.host)?, opened.stream).await?;
            let (_, session) = stream.get_ref();
            opened.is_http2 = session.alpn_protocol() == Some(b"h2");
            opened.stream = Box::new(stream);
        }
        Ok(opened)
    }

    async fn open_directly(&self, addresses: &[IpAddr], port: u16) -> io::Result<Opened> {
        let addresses = addresses
            .iter()
            .map(|ip| SocketAddr::new(*ip, port))
            .collect();
        let stream = self.dialer.dial(addresses).await?;
        Ok(Opened {
            peer: stream.peer_addr().ok().map(|peer| peer.ip()),
            stream: Box::new(Socket::new(stream)),
            is_http2: false,
        })
    }

    async fn open_through_proxy(
        &self,
        proxy: &Proxy,
        site: &UrlParts<'_>,
    ) -> Result<Opened, BoxError> {
        let addresses =
            tokio::net::lookup_host((without_brackets(proxy.host()), proxy.port())).await?;
        let tcp = Socket::new(self.dialer.dial(addresses.collect()).await?);
        let mut stream: Stream = if proxy.uses_tls() {
            Box::new(
                self.http1_tls
                    .connect(server_name(proxy.host())?, tcp)
                    .await?,
            )
        } else {
            Box::new(tcp)
        };
        if !proxy.forwards(site) {
            stream = proxy.tunnel(site, stream).await?;
        }
        Ok(Opened {
            stream,
            peer: None,
            is_http2: false,
        })
    }
}

/// Removes the brackets that a URL has around an IPv6 address.
fn without_brackets(host: &str) -> &str {
    host.trim_matches(['[', ']'])
}

fn server_name(host: &str) -> Result<ServerName<'static>, BoxError> {
    Ok(ServerName::try_from(without_brackets(host).to_owned())?)
}

//! Opens connections: TCP to the addresses that passed the guard, or through a proxy, and then TLS.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::net::IpAddr;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use crawlhost_model::link::UrlParts;
use crawlhost_model::proxies::Proxies;
use http::header::PROXY_AUTHORIZATION;
use http::{HeaderMap, Uri};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tower_service::Service;
use url::Url;

use crate::dial::Dialer;
use crate::error::BoxError;
use crate::{ClientConfig, Issuers, tls};

const SOCKS_PORT: u16 = 1080;

pub trait Io: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}
pub type Stream = Box<dyn Io>;

pub struct Opened {
    pub stream: Stream,
    /// Unknown behind a proxy.
    pub peer: Option<IpAddr>,
    pub is_http2: bool,
}

pub struct Connector {
    tls: TlsConnector,
    /// It offers no HTTP/2: for proxies, whose tunnels are asked for in HTTP/1.1, and servers that require that.
    http1_tls: TlsConnector,
    dialer: Dialer,
    proxies: Proxies,
    http_proxy: Option<Proxy>,
    https_proxy: Option<Proxy>,
    /// Ends before the whole request's timeout, so that the host and not the URL gets the blame.
    timeout: Duration,
}

struct Proxy {
    url: Url,
    login: Option<(String, String)>,
    headers: HeaderMap,
}

impl Connector {
    pub fn new(access: &ClientConfig, issuers: Arc<Issuers>) -> anyhow::Result<Self> {
        let http1_config = tls::config(access.ca_file.as_deref(), issuers)?;
        let mut config = http1_config.clone();
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(Self {
            tls: Arc::new(config).into(),
            http1_tls: Arc::new(http1_config).into(),
            dialer: Dialer::default(),
            proxies: access.proxies.clone(),
            http_proxy: access.proxies.http.clone().map(Proxy::new).transpose()?,
            https_proxy: access.proxies.https.clone().map(Proxy::new).transpose()?,
            timeout: (access.timeout * 9 / 10).min(Duration::from_secs(15)),
        })
    }

    fn proxy_for(&self, parts: &UrlParts) -> Option<&Proxy> {
        let proxy = if parts.https {
            &self.https_proxy
        } else {
            &self.http_proxy
        };
        proxy.as_ref().filter(|_| self.proxies.apply_to(parts))
    }

    /// The headers for a proxy that is itself sent the requests for this URL, in place of tunnelling them.
    pub fn forwarding(&self, parts: &UrlParts) -> Option<&HeaderMap> {
        self.proxy_for(parts)
            .filter(|proxy| !parts.https && !proxy.is_socks())
            .map(|proxy| &proxy.headers)
    }

    /// Nothing is looked up but a proxy's name: a second look-up could give other addresses than the guard saw.
    pub async fn open(
        &self,
        parts: &UrlParts<'_>,
        addresses: &[IpAddr],
        offers_http2: bool,
    ) -> Result<Opened, BoxError> {
        let late = |_| std::io::Error::from(std::io::ErrorKind::TimedOut);
        tokio::time::timeout(
            self.timeout,
            self.open_untimed(parts, addresses, offers_http2),
        )
        .await
        .map_err(late)?
    }

    async fn open_untimed(
        &self,
        parts: &UrlParts<'_>,
        addresses: &[IpAddr],
        offers_http2: bool,
    ) -> Result<Opened, BoxError> {
        let (stream, peer): (Stream, _) = match self.proxy_for(parts) {
            Some(proxy) => (
                proxy.reach(parts, self.connect_to(proxy).await?).await?,
                None,
            ),
            None => {
                let addresses = addresses
                    .iter()
                    .map(|address| (*address, parts.port_or_default()).into());
                let stream = self.dialer.dial(addresses.collect()).await?;
                let peer = stream.peer_addr().ok().map(|peer| peer.ip());
                (Box::new(stream), peer)
            }
        };
        if !parts.https {
            return Ok(Opened {
                stream,
                peer,
                is_http2: false,
            });
        }
        let tls = if offers_http2 {
            &self.tls
        } else {
            &self.http1_tls
        };
        let stream = tls.connect(server_name(parts.host)?, stream).await?;
        let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
        Ok(Opened {
            stream: Box::new(stream),
            peer,
            is_http2,
        })
    }

    async fn connect_to(&self, proxy: &Proxy) -> Result<Stream, BoxError> {
        let host = proxy.url.host_str().unwrap_or_default();
        let port = proxy.url.port_or_known_default().unwrap_or(SOCKS_PORT);
        let addresses = tokio::net::lookup_host((unbracketed(host), port)).await?;
        let stream = self.dialer.dial(addresses.collect()).await?;
        if proxy.url.scheme() == "https" {
            return Ok(Box::new(
                self.http1_tls.connect(server_name(host)?, stream).await?,
            ));
        }
        Ok(Box::new(stream))
    }
}

impl Proxy {
    fn new(url: Url) -> anyhow::Result<Self> {
        let plain = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let has_login = !url.username().is_empty() || url.password().is_some();
        let login = has_login.then(|| {
            (
                plain(url.username()),
                plain(url.password().unwrap_or_default()),
            )
        });
        let mut headers = HeaderMap::new();
        if let Some((user, password)) = &login {
            let token = data_encoding::BASE64.encode(format!("{user}:{password}").as_bytes());
            headers.insert(PROXY_AUTHORIZATION, format!("Basic {token}").parse()?);
        }
        Ok(Self {
            url,
            login,
            headers,
        })
    }

    fn is_socks(&self) -> bool {
        self.url.scheme().starts_with("socks")
    }

    /// Makes a stream to the proxy lead to the site, unless the proxy forwards requests itself.
    async fn reach(&self, site: &UrlParts<'_>, stream: Stream) -> Result<Stream, BoxError> {
        if !site.https && !self.is_socks() {
            return Ok(stream);
        }
        let (open, unused) = (Preresolved(Some(TokioIo::new(stream))), Uri::default());
        let site = Uri::try_from(format!("http://{}:{}", site.host, site.port_or_default()))?;
        let stream = match (self.is_socks(), self.login.clone()) {
            (true, Some((user, password))) => {
                SocksV5::new(unused, open)
                    .with_auth(user, password)
                    .call(site)
                    .await?
            }
            (true, None) => SocksV5::new(unused, open).call(site).await?,
            (false, _) => {
                let login = self.headers.get(PROXY_AUTHORIZATION).cloned();
                login
                    .into_iter()
                    .fold(Tunnel::new(unused, open), Tunnel::with_auth)
                    .call(site)
                    .await?
            }
        };
        Ok(stream.into_inner())
    }
}

fn unbracketed(host: &str) -> &str {
    host.trim_matches(['[', ']'])
}

fn server_name(host: &str) -> Result<ServerName<'static>, BoxError> {
    Ok(ServerName::try_from(unbracketed(host).to_owned())?)
}

/// Stands where a library expects a connector, and answers once with what we have already.
#[derive(Clone)]
struct Preresolved<T>(Option<T>);

impl<T, Request> Service<Request> for Preresolved<T> {
    type Response = T;
    type Error = Infallible;
    type Future = Ready<Result<T, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Request) -> Self::Future {
        ready(Ok(self.0.take().expect("each is made for one call")))
    }
}

//! Opens connections: TCP to the addresses that passed the guard, or through a proxy, and then TLS.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http::header::PROXY_AUTHORIZATION;
use http::{HeaderMap, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tower_service::Service;
use url::Url;

use super::failure::Cause;
use super::{Access, trust};
use crate::link::Parts;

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
    proxy: Option<Proxy>,
    /// Ends before the whole request's timeout, so that the host and not the URL gets the blame.
    timeout: Duration,
}

struct Proxy {
    url: Url,
    /// It offers no HTTP/2, as a tunnel is asked for in HTTP/1.1.
    tls: TlsConnector,
    login: Option<(String, String)>,
    headers: HeaderMap,
}

impl Connector {
    pub fn new(access: &Access) -> anyhow::Result<Self> {
        let mut config = trust::config(access.ca_file.as_deref())?;
        let proxy = access.proxy.clone().map(|url| Proxy::new(url, config.clone()));
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        let timeout = (access.timeout * 9 / 10).min(Duration::from_secs(15));
        Ok(Self { tls: Arc::new(config).into(), proxy: proxy.transpose()?, timeout })
    }

    /// The headers for a proxy that is itself sent the requests for this URL, in place of tunnelling them.
    pub fn forwarding(&self, parts: &Parts) -> Option<&HeaderMap> {
        self.proxy.as_ref().filter(|proxy| !parts.https && !proxy.is_socks()).map(|proxy| &proxy.headers)
    }

    /// Nothing is looked up but a proxy's name: a second look-up could give other addresses than the guard saw.
    pub async fn open(&self, parts: &Parts<'_>, addresses: &[IpAddr]) -> Result<Opened, Cause> {
        let late = |_| std::io::Error::from(std::io::ErrorKind::TimedOut);
        tokio::time::timeout(self.timeout, self.open_untimed(parts, addresses)).await.map_err(late)?
    }

    async fn open_untimed(&self, parts: &Parts<'_>, addresses: &[IpAddr]) -> Result<Opened, Cause> {
        let (stream, peer): (Stream, _) = match &self.proxy {
            Some(proxy) => (proxy.reach(parts, self.timeout).await?, None),
            None => {
                let addresses = addresses.iter().map(|address| (*address, parts.port_or_default()).into());
                let stream = dial(addresses.collect(), self.timeout).await?;
                let peer = stream.peer_addr().ok().map(|peer| peer.ip());
                (Box::new(stream), peer)
            }
        };
        if !parts.https {
            return Ok(Opened { stream, peer, is_http2: false });
        }
        let stream = self.tls.connect(server_name(parts.host)?, stream).await?;
        let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
        Ok(Opened { stream: Box::new(stream), peer, is_http2 })
    }
}

impl Proxy {
    fn new(url: Url, config: rustls::ClientConfig) -> anyhow::Result<Self> {
        let plain = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let has_login = !url.username().is_empty() || url.password().is_some();
        let login = has_login.then(|| (plain(url.username()), plain(url.password().unwrap_or_default())));
        let mut headers = HeaderMap::new();
        if let Some((user, password)) = &login {
            let token = data_encoding::BASE64.encode(format!("{user}:{password}").as_bytes());
            headers.insert(PROXY_AUTHORIZATION, format!("Basic {token}").parse()?);
        }
        Ok(Self { url, tls: Arc::new(config).into(), login, headers })
    }

    fn is_socks(&self) -> bool {
        self.url.scheme().starts_with("socks")
    }

    async fn reach(&self, site: &Parts<'_>, timeout: Duration) -> Result<Stream, Cause> {
        let (host, port) = (self.url.host_str().unwrap_or_default(), self.url.port_or_known_default());
        let addresses = tokio::net::lookup_host((unbracketed(host), port.unwrap_or(SOCKS_PORT))).await?;
        let mut stream: Stream = Box::new(dial(addresses.collect(), timeout).await?);
        if self.url.scheme() == "https" {
            stream = Box::new(self.tls.connect(server_name(host)?, stream).await?);
        }
        if !site.https && !self.is_socks() {
            return Ok(stream);
        }
        let (open, unused) = (Given(Some(TokioIo::new(stream))), Uri::default());
        let site = Uri::try_from(format!("http://{}:{}", site.host, site.port_or_default()))?;
        let stream = match (self.is_socks(), self.login.clone()) {
            (true, Some((user, password))) => SocksV5::new(unused, open).with_auth(user, password).call(site).await?,
            (true, None) => SocksV5::new(unused, open).call(site).await?,
            (false, _) => {
                let login = self.headers.get(PROXY_AUTHORIZATION).cloned();
                login.into_iter().fold(Tunnel::new(unused, open), Tunnel::with_auth).call(site).await?
            }
        };
        Ok(stream.into_inner())
    }
}

/// Tries them in order, with the two families of addresses racing each other.
async fn dial(addresses: Vec<SocketAddr>, timeout: Duration) -> Result<TcpStream, Cause> {
    let uri = Uri::try_from(format!("http://given:{}", addresses.first().map_or(0, SocketAddr::port)))?;
    let mut connector = HttpConnector::new_with_resolver(Given(Some(addresses.into_iter())));
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(timeout));
    Ok(connector.call(uri).await?.into_inner())
}

fn unbracketed(host: &str) -> &str {
    host.trim_matches(['[', ']'])
}

fn server_name(host: &str) -> Result<ServerName<'static>, Cause> {
    Ok(ServerName::try_from(unbracketed(host).to_owned())?)
}

/// Stands where a library expects a resolver or a connector, and answers once with what we have already.
#[derive(Clone)]
struct Given<T>(Option<T>);

impl<T, Request> Service<Request> for Given<T> {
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

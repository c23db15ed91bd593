//! Logs in to an HTTP or SOCKS5 proxy, and tunnels through it.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::task::{Context, Poll};

use crawlhost_model::link::UrlParts;
use http::header::PROXY_AUTHORIZATION;
use http::{HeaderMap, Uri};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use tower_service::Service;
use url::Url;

use crate::error::BoxError;
use crate::stream::Stream;

const SOCKS_PORT: u16 = 1080;

/// A proxy server, and the login that its URL holds.
pub struct Proxy {
    url: Url,
    /// The user and the password, percent-decoded.
    login: Option<(String, String)>,
    /// `Proxy-Authorization`, if there is a login.
    pub headers: HeaderMap,
}

impl Proxy {
    pub fn new(url: Url) -> anyhow::Result<Self> {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut login = None;
        let mut headers = HeaderMap::new();
        if !url.username().is_empty() || url.password().is_some() {
            let user = decode(url.username());
            let password = decode(url.password().unwrap_or_default());
            let token = data_encoding::BASE64.encode(format!("{user}:{password}").as_bytes());
            headers.insert(PROXY_AUTHORIZATION, format!("Basic {token}").parse()?);
            login = Some((user, password));
        }
        Ok(Self {
            url,
            login,
            headers,
        })
    }

    pub fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    pub fn port(&self) -> u16 {
        self.url.port_or_known_default().unwrap_or(SOCKS_PORT)
    }

    /// Whether the connection to the proxy itself uses TLS.
    pub fn uses_tls(&self) -> bool {
        self.url.scheme() == "https"
    }

    fn is_socks(&self) -> bool {
        self.url.scheme().starts_with("socks")
    }

    /// Whether the proxy is sent the requests for a site and forwards them, so there is no tunnel.
    pub fn forwards(&self, site: &UrlParts) -> bool {
        !site.https && !self.is_socks()
    }

    /// Turns a stream to the proxy into a tunnel to the site.
    pub async fn tunnel(&self, site: &UrlParts<'_>, stream: Stream) -> Result<Stream, BoxError> {
        let connector = Preresolved(Some(TokioIo::new(stream)));
        // This is only passed to the connector, which ignores it.
        let proxy_uri = Uri::default();
        let site = Uri::try_from(format!("http://{}:{}", site.host, site.port_or_default()))?;
        let stream = if self.is_socks() {
            let mut socks = SocksV5::new(proxy_uri, connector);
            if let Some((user, password)) = self.login.clone() {
                socks = socks.with_auth(user, password);
            }
            socks.call(site).await?
        } else {
            let mut tunnel = Tunnel::new(proxy_uri, connector);
            if let Some(authorization) = self.headers.get(PROXY_AUTHORIZATION) {
                tunnel = tunnel.with_auth(authorization.clone());
            }
            tunnel.call(site).await?
        };
        Ok(stream.into_inner())
    }
}

/// A connector for hyper-util that returns a connection which is open already. It can be called
/// only once.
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

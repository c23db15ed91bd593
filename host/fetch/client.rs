//! The HTTP client. It does nothing by itself: no redirects, retries, decoding or look-ups.

use std::future::poll_fn;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use foldhash::HashMap;
use http::header::HOST;
use http::{HeaderMap, HeaderValue, Request, Response};
use hyper::client::conn::{TrySendError, http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use url::Url;

use super::connect::Connector;
use super::download::{Carrier, Download};
use super::failure::{self, Cause};
use super::pool::{Connection, Pool, Wire};
use crate::core::Failure;
use crate::link::Parts;

const MAX_HEADERS: usize = 1000;

/// How to reach sites and what to tell them.
#[derive(Clone)]
pub struct Access {
    pub user_agent: HeaderValue,
    /// Only for the seeds' sites.
    pub headers: HeaderMap,
    /// By host or domain.
    pub host_headers: HashMap<String, HeaderMap>,
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<Url>,
    pub dns: Vec<SocketAddr>,
    pub timeout: Duration,
}

pub struct Client {
    pub(super) access: Access,
    connector: Connector,
    pub(super) pool: Pool,
    http1: http1::Builder,
    http2: http2::Builder<TokioExecutor>,
}

enum Failed {
    /// The connection had closed, and the server has seen nothing of the request.
    Unsent(Cause),
    Unanswered(Cause),
}

impl Client {
    /// At most `idle_sockets` connections are kept open between requests. Call within a runtime.
    pub fn new(access: Access, idle_sockets: usize) -> anyhow::Result<Self> {
        let (mut http1, mut http2) = (http1::Builder::new(), http2::Builder::new(TokioExecutor::new()));
        http1
            .title_case_headers(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .allow_spaces_after_header_name_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .max_headers(MAX_HEADERS);
        // A stream's window is what a body can pile up while it waits for the budget. The connection's is so much
        // larger that those that wait leave room for one that does not.
        http2.initial_stream_window_size(256 << 10).initial_connection_window_size(64 << 20);
        http2.timer(TokioTimer::new()).max_header_list_size(256 << 10);
        Ok(Self { connector: Connector::new(&access)?, pool: Pool::new(idle_sockets), access, http1, http2 })
    }

    /// Returns once the head of the response is in.
    pub(super) async fn get(
        &self,
        url: &str,
        headers: &HeaderMap,
        addresses: &[IpAddr],
    ) -> Result<Response<Download>, Failure> {
        let parts = Parts::of(url);
        if let Some(connection) = self.pool.take(parts.origin) {
            match self.send(connection, url, headers).await {
                Err(Failed::Unsent(_)) => self.pool.forget(parts.origin),
                sent => return sent.map_err(Failed::explain),
            }
        }
        // Boxed, or each request would carry the room for a handshake.
        let connection = Box::pin(self.connect(&parts, addresses)).await;
        let connection = connection.map_err(|cause| failure::unconnected(&*cause, self.access.proxy.is_some()))?;
        self.send(connection, url, headers).await.map_err(Failed::explain)
    }

    async fn connect(&self, parts: &Parts<'_>, addresses: &[IpAddr]) -> Result<Connection, Cause> {
        let opened = self.connector.open(parts, addresses).await?;
        if !opened.is_http2 {
            return Ok(Connection { wire: Wire::Http1(opened.stream), peer: opened.peer });
        }
        let (sender, connection) = self.http2.handshake(TokioIo::new(opened.stream)).await?;
        tokio::spawn(connection);
        self.pool.put(parts.origin, Connection { wire: Wire::Http2(sender.clone()), peer: opened.peer });
        Ok(Connection { wire: Wire::Http2(sender), peer: opened.peer })
    }

    async fn send(&self, connection: Connection, url: &str, headers: &HeaderMap) -> Result<Response<Download>, Failed> {
        let is_http2 = matches!(connection.wire, Wire::Http2(_));
        let request = self.request(url, headers, is_http2).map_err(Failed::Unanswered)?;
        let (response, carrier) = match connection.wire {
            Wire::Http2(mut sender) => (sender.try_send_request(request).await?, Carrier::Http2(sender)),
            Wire::Http1(stream) => {
                let ready = self.http1.handshake(TokioIo::new(stream)).await;
                let (mut sender, connection) = ready.map_err(|error| Failed::Unsent(error.into()))?;
                let mut response = pin!(sender.try_send_request(request));
                let mut carrier = Carrier::Http1(sender, Box::new(connection));
                let response = poll_fn(|context| {
                    carrier.drive(context);
                    response.as_mut().poll(context)
                });
                (response.await?, carrier)
            }
        };
        let (head, body) = response.into_parts();
        let download = Download::new(&head, body, carrier, connection.peer);
        Ok(Response::from_parts(head, download))
    }

    fn request(&self, url: &str, headers: &HeaderMap, is_http2: bool) -> Result<Request<String>, Cause> {
        let parts = Parts::of(url);
        let for_proxy = self.connector.forwarding(&parts);
        let mut request =
            Request::get(if is_http2 || for_proxy.is_some() { url } else { parts.target }).body("".into())?;
        let sent = request.headers_mut();
        if !is_http2 {
            sent.insert(HOST, parts.authority().parse()?);
        }
        sent.extend(for_proxy.cloned().unwrap_or_default());
        sent.extend(headers.clone());
        Ok(request)
    }
}

impl From<TrySendError<Request<String>>> for Failed {
    fn from(error: TrySendError<Request<String>>) -> Self {
        let variant = if error.message().is_some() { Self::Unsent } else { Self::Unanswered };
        variant(error.into_error().into())
    }
}

impl Failed {
    fn explain(self) -> Failure {
        let (Self::Unsent(cause) | Self::Unanswered(cause)) = self;
        failure::unanswered(&*cause)
    }
}

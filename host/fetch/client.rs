//! The HTTP client. It follows no redirect, decodes nothing and looks up no name. It repeats a
//! request only if the server is known not to have processed it.

use std::future::poll_fn;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use crawlhost_model::link::UrlParts;
use crawlhost_model::request::{FetchError, FetchErrorKind, PreparedRequest};
use crawlhost_util::sync::lock;
use foldhash::HashSet;
use http::header::HOST;
use http::{HeaderMap, Request, Response};
use http_body_util::Full;
use hyper::client::conn::{TrySendError, http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};

use crate::bandwidth::Bandwidth;
use crate::body::{Body, BodyConnection};
use crate::config::ClientConfig;
use crate::connect::Connector;
use crate::crowd;
use crate::error::{self, BoxError};
use crate::issuers::Issuers;
use crate::pool::{Connection, Pool, Protocol};

const MAX_HEADERS: usize = 1000;
const MAX_HTTP1_ORIGINS: usize = 16_384;

/// An HTTP/1.1 and HTTP/2 client, with its pool of idle connections.
#[derive(Clone)]
pub struct Client {
    pub(crate) config: ClientConfig,
    pub(crate) connector: Arc<Connector>,
    pub(crate) pool: Pool,
    /// The intermediate certificates with which this client completes servers' chains.
    pub issuers: Arc<Issuers>,
    /// `None` if there is no limit.
    pub bandwidth: Option<Arc<Bandwidth>>,
    /// The origins that offer HTTP/2, but then ask for HTTP/1.1.
    http1_origins: Arc<Mutex<HashSet<String>>>,
    http1: http1::Builder,
    http2: http2::Builder<TokioExecutor>,
}

impl Client {
    /// Creates a client that keeps at most `max_idle` connections open between requests. Must be
    /// called within a Tokio runtime.
    pub fn new(config: ClientConfig, max_idle: usize) -> anyhow::Result<Self> {
        let mut http1 = http1::Builder::new();
        http1
            .title_case_headers(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .allow_spaces_after_header_name_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .max_headers(MAX_HEADERS);

        // A stream's window bounds what piles up while its body waits for the memory budget. The
        // connection's window is much larger, so that waiting streams leave room for the others.
        let mut http2 = http2::Builder::new(TokioExecutor::new());
        http2
            .initial_stream_window_size(256 << 10)
            .initial_connection_window_size(64 << 20)
            .timer(TokioTimer::new())
            .max_header_list_size(256 << 10);

        let issuers = Arc::<Issuers>::default();
        Ok(Self {
            connector: Arc::new(Connector::new(&config, issuers.clone())?),
            pool: Pool::new(max_idle),
            http1_origins: Arc::default(),
            bandwidth: config.max_rate.map(Bandwidth::new).map(Arc::new),
            issuers,
            config,
            http1,
            http2,
        })
    }

    /// Returns a client with other headers and another time limit. It shares this one's
    /// connections, certificates, proxies and bandwidth, whatever `config` says of those.
    pub fn with_config(&self, config: ClientConfig) -> Self {
        Self {
            config,
            ..self.clone()
        }
    }

    /// Sends a request, and returns once the head of the response has arrived.
    pub(crate) async fn request(
        &self,
        request: &PreparedRequest,
        headers: &HeaderMap,
    ) -> Result<Response<Body>, FetchError> {
        let parts = request.request.link.parts();
        if !request.needs_new_connection {
            let pooled = self.pool.take(parts.origin);
            let is_reused = pooled.is_some();
            let connection = match pooled {
                Some(connection) => connection,
                None => {
                    let connection = self.connect(&parts, &request.addresses).await?;
                    // Other requests may use an HTTP/2 connection at once.
                    if let Some(shared) = connection.share() {
                        self.pool.put(parts.origin, shared);
                    }
                    connection
                }
            };
            match self.send(connection, request, headers).await {
                Ok(response) => return Ok(response),
                Err(SendError::Unprocessed(_)) => self.pool.evict(parts.origin),
                Err(SendError::NeedsHttp1(_)) => self.require_http1(parts.origin),
                // The server may have seen the request, so it is for the core to repeat it, after
                // the host's delay.
                Err(SendError::Closed(cause)) if is_reused => {
                    return Err(FetchError {
                        kind: FetchErrorKind::IdleClosed,
                        ..error::from_send(&*cause)
                    });
                }
                Err(error) => return Err(error.into()),
            }
        }
        // This connection is not shared until it has answered, so that other requests cannot use
        // up the number that the server allows on it.
        let connection = self.connect(&parts, &request.addresses).await?;
        Ok(self.send(connection, request, headers).await?)
    }

    async fn connect(
        &self,
        parts: &UrlParts<'_>,
        addresses: &[IpAddr],
    ) -> Result<Connection, FetchError> {
        let offer_http2 = !parts.https || !lock(&self.http1_origins).contains(parts.origin);
        // Boxed, or the future of every request would be large enough for a handshake.
        Box::pin(self.open_connection(parts, addresses, offer_http2))
            .await
            .map_err(|cause| error::from_connect(&*cause, self.config.proxies.apply_to(parts)))
    }

    async fn open_connection(
        &self,
        parts: &UrlParts<'_>,
        addresses: &[IpAddr],
        offer_http2: bool,
    ) -> Result<Connection, BoxError> {
        let opened = self.connector.open(parts, addresses, offer_http2).await?;
        let protocol = if opened.is_http2 {
            let mut http2 = self.http2.clone();
            if self.connector.crowd().is_large() {
                http2.initial_stream_window_size(crowd::STREAM_WINDOW_BYTES);
            }
            let (sender, connection) = http2.handshake(TokioIo::new(opened.stream)).await?;
            tokio::spawn(connection);
            Protocol::Http2(sender)
        } else {
            Protocol::Http1(opened.stream)
        };
        Ok(Connection {
            protocol,
            peer: opened.peer,
        })
    }

    /// Stops offering HTTP/2 to an origin.
    fn require_http1(&self, origin: &str) {
        self.pool.evict(origin);
        let mut origins = lock(&self.http1_origins);
        if origins.len() >= MAX_HTTP1_ORIGINS {
            origins.clear();
        }
        origins.insert(origin.into());
    }

    async fn send(
        &self,
        connection: Connection,
        request: &PreparedRequest,
        headers: &HeaderMap,
    ) -> Result<Response<Body>, SendError> {
        let is_http2 = matches!(connection.protocol, Protocol::Http2(_));
        let request = self
            .build_request(request, headers, is_http2)
            .map_err(SendError::Other)?;
        let mut body_connection;
        let response = match connection.protocol {
            Protocol::Http2(mut sender) => {
                let response = sender.try_send_request(request).await?;
                body_connection = BodyConnection::Http2(sender);
                response
            }
            Protocol::Http1(stream) => {
                let handshake = self.http1.handshake(TokioIo::new(stream)).await;
                let (mut sender, connection) =
                    handshake.map_err(|error| SendError::Unprocessed(error.into()))?;
                let mut response = pin!(sender.try_send_request(request));
                body_connection = BodyConnection::Http1(sender, Box::new(connection));
                poll_fn(|context| {
                    body_connection.drive(context);
                    response.as_mut().poll(context)
                })
                .await?
            }
        };
        let (head, incoming) = response.into_parts();
        let body = Body::new(&head, incoming, body_connection, connection.peer);
        Ok(Response::from_parts(head, body))
    }

    fn build_request(
        &self,
        prepared: &PreparedRequest,
        headers: &HeaderMap,
        is_http2: bool,
    ) -> Result<Request<Full<Bytes>>, BoxError> {
        let url = prepared.request.link.address();
        let parts = UrlParts::of(url);
        let proxy_headers = self.connector.forward_proxy_headers(&parts);
        let needs_absolute_url = is_http2 || proxy_headers.is_some();
        let target = if needs_absolute_url {
            url
        } else {
            parts.target
        };

        let mut request = match (&prepared.form, prepared.request.link.request()) {
            (Some(form), _) => Request::post(target).body(form.clone().into())?,
            (None, Some(asked)) => Request::builder()
                .method(asked.method.as_str())
                .uri(target)
                .body(asked.body.into())?,
            (None, None) => Request::get(target).body(Full::default())?,
        };
        let all_headers = request.headers_mut();
        if !is_http2 {
            all_headers.insert(HOST, parts.authority().parse()?);
        }
        if let Some(proxy_headers) = proxy_headers {
            all_headers.extend(proxy_headers.clone());
        }
        all_headers.extend(headers.clone());
        Ok(request)
    }
}

/// Why a request got no response, which decides whether it may be repeated.
enum SendError {
    /// The request never left, or the server says that it did nothing with it (RFC 9113, 8.7).
    Unprocessed(BoxError),
    /// The server did nothing with the request, and asks for HTTP/1.1.
    NeedsHttp1(BoxError),
    /// The connection ended with no response.
    Closed(BoxError),
    Other(BoxError),
}

impl From<TrySendError<Request<Full<Bytes>>>> for SendError {
    fn from(error: TrySendError<Request<Full<Bytes>>>) -> Self {
        let was_sent = error.message().is_none();
        let error = error.into_error();
        let remote = error::remote_http2_error(&error);
        let reason = remote.and_then(h2::Error::reason);
        let was_refused =
            remote.is_some_and(h2::Error::is_go_away) || reason == Some(h2::Reason::REFUSED_STREAM);

        if reason == Some(h2::Reason::HTTP_1_1_REQUIRED) {
            Self::NeedsHttp1(error.into())
        } else if was_refused || !was_sent {
            Self::Unprocessed(error.into())
        } else if remote.is_none() && !error.is_parse() {
            Self::Closed(error.into())
        } else {
            Self::Other(error.into())
        }
    }
}

impl From<SendError> for FetchError {
    fn from(error: SendError) -> Self {
        match error {
            SendError::Unprocessed(cause)
            | SendError::NeedsHttp1(cause)
            | SendError::Closed(cause)
            | SendError::Other(cause) => error::from_send(&*cause),
        }
    }
}

//! The HTTP client. It follows no redirect, decodes nothing and looks nothing up. It repeats a request only if the
//! server is known not to have processed it.

use std::future::poll_fn;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crawlhost_model::link::UrlParts;
use crawlhost_model::proxies::Proxies;
use crawlhost_model::request::{FetchError, FetchErrorKind, PreparedRequest};
use crawlhost_util::sync::lock;
use foldhash::{HashMap, HashSet};
use http::header::HOST;
use http::{HeaderMap, HeaderValue, Request, Response};
use hyper::client::conn::{TrySendError, http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};

use crate::body::{Body, BodyConnection};
use crate::connect::Connector;
use crate::error::BoxError;
use crate::pool::{Connection, Pool, Protocol};
use crate::{Issuers, error};

const MAX_HEADERS: usize = 1000;
const HTTP1_ORIGINS_KEPT: usize = 16_384;

/// How to reach sites and what to tell them.
#[derive(Clone)]
pub struct ClientConfig {
    pub user_agent: HeaderValue,
    /// Only for the seeds' sites.
    pub headers: HeaderMap,
    /// By host or domain.
    pub host_headers: HashMap<String, HeaderMap>,
    pub ca_file: Option<PathBuf>,
    pub proxies: Proxies,
    pub dns: Vec<SocketAddr>,
    pub timeout: Duration,
}

pub struct Client {
    pub(super) access: ClientConfig,
    pub(super) connector: Connector,
    pub(super) pool: Pool,
    pub issuers: Arc<Issuers>,
    /// Those that offer HTTP/2, and then ask for HTTP/1.1.
    http1_origins: Mutex<HashSet<String>>,
    http1: http1::Builder,
    http2: http2::Builder<TokioExecutor>,
}

enum Failed {
    /// The request never left, or the server says that it did nothing with it (RFC 9113, 8.7).
    Unprocessed(BoxError),
    /// The same, and it asks for HTTP/1.1.
    NeedsHttp1(BoxError),
    /// The connection ended with no reply.
    Closed(BoxError),
    Unanswered(BoxError),
}

impl Client {
    /// At most `idle_sockets` connections are kept open between requests. Call within a runtime.
    pub fn new(access: ClientConfig, idle_sockets: usize) -> anyhow::Result<Self> {
        let (mut http1, mut http2) = (
            http1::Builder::new(),
            http2::Builder::new(TokioExecutor::new()),
        );
        http1
            .title_case_headers(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .allow_spaces_after_header_name_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .max_headers(MAX_HEADERS);
        // A stream's window is what a body can pile up while it waits for the budget. The connection's is so much
        // larger that those that wait leave room for one that does not.
        http2
            .initial_stream_window_size(256 << 10)
            .initial_connection_window_size(64 << 20);
        http2
            .timer(TokioTimer::new())
            .max_header_list_size(256 << 10);
        let issuers = Arc::<Issuers>::default();
        Ok(Self {
            connector: Connector::new(&access, issuers.clone())?,
            pool: Pool::new(idle_sockets),
            http1_origins: Mutex::default(),
            issuers,
            access,
            http1,
            http2,
        })
    }

    /// Returns once the head of the response is in.
    pub(super) async fn get(
        &self,
        order: &PreparedRequest,
        headers: &HeaderMap,
    ) -> Result<Response<Body>, FetchError> {
        let url = &order.ticket.link.url;
        let parts = UrlParts::of(url);
        if !order.needs_new_connection {
            let used = self.pool.take(parts.origin);
            let was_used = used.is_some();
            let connection = match used {
                Some(connection) => connection,
                None => self.share(self.connect(&parts, &order.addresses).await?, parts.origin),
            };
            match self.send(connection, url, headers).await {
                Err(Failed::Unprocessed(_)) => self.pool.forget(parts.origin),
                Err(Failed::NeedsHttp1(_)) => self.keep_to_http1(parts.origin),
                // The server may have seen it, so it is for the core to repeat, after the host's delay.
                Err(Failed::Closed(cause)) if was_used => {
                    return Err(FetchError {
                        kind: FetchErrorKind::IdleClosed,
                        ..error::unanswered(&*cause)
                    });
                }
                sent => return sent.map_err(Failed::explain),
            }
        }
        // This one is not shared until it has answered, so that no other request can use up the server's patience.
        let connection = self.connect(&parts, &order.addresses).await?;
        self.send(connection, url, headers)
            .await
            .map_err(Failed::explain)
    }

    async fn connect(
        &self,
        parts: &UrlParts<'_>,
        addresses: &[IpAddr],
    ) -> Result<Connection, FetchError> {
        let offers_http2 = !parts.https || !lock(&self.http1_origins).contains(parts.origin);
        let connect = async {
            let opened = self.connector.open(parts, addresses, offers_http2).await?;
            if !opened.is_http2 {
                return Ok::<_, BoxError>(Connection {
                    wire: Protocol::Http1(opened.stream),
                    peer: opened.peer,
                });
            }
            let (sender, connection) = self.http2.handshake(TokioIo::new(opened.stream)).await?;
            tokio::spawn(connection);
            Ok(Connection {
                wire: Protocol::Http2(sender),
                peer: opened.peer,
            })
        };
        // Boxed, or each request would carry the room for a handshake.
        Box::pin(connect)
            .await
            .map_err(|cause| error::unconnected(&*cause, self.access.proxies.apply_to(parts)))
    }

    /// Lets other requests use a new connection at once, if its protocol can.
    fn share(&self, connection: Connection, origin: &str) -> Connection {
        if let Protocol::Http2(sender) = &connection.wire {
            self.pool.put(
                origin,
                Connection {
                    wire: Protocol::Http2(sender.clone()),
                    peer: connection.peer,
                },
            );
        }
        connection
    }

    fn keep_to_http1(&self, origin: &str) {
        self.pool.forget(origin);
        let mut origins = lock(&self.http1_origins);
        if origins.len() >= HTTP1_ORIGINS_KEPT {
            origins.clear();
        }
        origins.insert(origin.into());
    }

    async fn send(
        &self,
        connection: Connection,
        url: &str,
        headers: &HeaderMap,
    ) -> Result<Response<Body>, Failed> {
        let is_http2 = matches!(connection.wire, Protocol::Http2(_));
        let request = self
            .request(url, headers, is_http2)
            .map_err(Failed::Unanswered)?;
        let (response, carrier) = match connection.wire {
            Protocol::Http2(mut sender) => (
                sender.try_send_request(request).await?,
                BodyConnection::Http2(sender),
            ),
            Protocol::Http1(stream) => {
                let ready = self.http1.handshake(TokioIo::new(stream)).await;
                let (mut sender, connection) =
                    ready.map_err(|error| Failed::Unprocessed(error.into()))?;
                let mut response = pin!(sender.try_send_request(request));
                let mut carrier = BodyConnection::Http1(sender, Box::new(connection));
                let response = poll_fn(|context| {
                    carrier.drive(context);
                    response.as_mut().poll(context)
                });
                (response.await?, carrier)
            }
        };
        let (head, body) = response.into_parts();
        let download = Body::new(&head, body, carrier, connection.peer);
        Ok(Response::from_parts(head, download))
    }

    fn request(
        &self,
        url: &str,
        headers: &HeaderMap,
        is_http2: bool,
    ) -> Result<Request<String>, BoxError> {
        let parts = UrlParts::of(url);
        let for_proxy = self.connector.forwarding(&parts);
        let mut request = Request::get(if is_http2 || for_proxy.is_some() {
            url
        } else {
            parts.target
        })
        .body("".into())?;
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
        let was_sent = error.message().is_none();
        let error = error.into_error();
        let variant = match error::said_in_http2(&error) {
            Some(said) if said.reason() == Some(h2::Reason::HTTP_1_1_REQUIRED) => Self::NeedsHttp1,
            Some(said)
                if said.is_go_away() || said.reason() == Some(h2::Reason::REFUSED_STREAM) =>
            {
                Self::Unprocessed
            }
            _ if !was_sent => Self::Unprocessed,
            None if !error.is_parse() => Self::Closed,
            _ => Self::Unanswered,
        };
        variant(error.into())
    }
}

impl Failed {
    fn explain(self) -> FetchError {
        let (Self::Unprocessed(cause)
        | Self::NeedsHttp1(cause)
        | Self::Closed(cause)
        | Self::Unanswered(cause)) = self;
        error::unanswered(&*cause)
    }
}

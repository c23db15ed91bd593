//! Reads a response's body as it arrives, and returns its connection to the pool.

use std::future::poll_fn;
use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use bytes::{BufMut, Bytes};
use crawlhost_model::web::headers;
use http::{Version, response};
use http_body_util::Full;
use hyper::body::{Body as _, Incoming};
use hyper::client::conn::{http1, http2};
use hyper_util::rt::TokioIo;
use tokio::io::AsyncReadExt;

use crate::error;
use crate::pool::{Connection, Pool, Protocol};
use crate::stream::Stream;

/// The smallest buffer space that is worth a read.
const MIN_READ_BYTES: u64 = 16 << 10;

/// The connection over which a response is arriving.
pub enum BodyConnection {
    /// An HTTP/1 connection that hyper reads. It has no task of its own, so it makes progress only
    /// while its response is awaited.
    Http1(
        http1::SendRequest<Full<Bytes>>,
        Box<http1::Connection<TokioIo<Stream>, Full<Bytes>>>,
    ),
    /// An HTTP/1 stream that has been taken back from hyper. The `remaining` bytes of the body are
    /// read straight into its buffer, which saves a copy and hyper's own buffers.
    Raw {
        stream: Stream,
        remaining: u64,
    },
    Http2(http2::SendRequest<Full<Bytes>>),
    Closed,
}

impl BodyConnection {
    /// Lets hyper make progress on an HTTP/1 connection. An error is not returned here, since it
    /// also reaches whoever awaits the response or its body.
    pub fn drive(&mut self, context: &mut Context) {
        if let Self::Http1(_, connection) = self
            && Pin::new(connection).poll(context).is_ready()
        {
            *self = Self::Closed;
        }
    }
}

/// A response body that is being downloaded.
pub struct Body {
    incoming: Incoming,
    connection: BodyConnection,
    /// Bytes that have arrived, and that the caller has not yet taken.
    chunk: Bytes,
    /// Whether an HTTP/1 connection may be used again after this body.
    keep_alive: bool,
    /// Whether only the closing of the connection marks the end of the body.
    ends_at_close: bool,
    pub content_length: Option<u64>,
    pub peer: Option<IpAddr>,
}

impl Body {
    pub fn new(
        head: &response::Parts,
        incoming: Incoming,
        connection: BodyConnection,
        peer: Option<IpAddr>,
    ) -> Self {
        let keep_alive = !has_connection_option(head, b"close")
            && (head.version == Version::HTTP_11 || has_connection_option(head, b"keep-alive"));
        let content_length = incoming.size_hint().exact();
        let ends_at_close = content_length.is_none()
            && head.version < Version::HTTP_2
            && !head.headers.contains_key("transfer-encoding");
        Self {
            incoming,
            connection,
            chunk: Bytes::new(),
            keep_alive,
            ends_at_close,
            content_length,
            peer,
        }
    }

    /// Returns how many bytes [`Self::append_to`] could add next, or 0 at the end of the body.
    pub async fn next_size(&mut self) -> io::Result<usize> {
        while self.chunk.is_empty() {
            if let BodyConnection::Raw { remaining, .. } = self.connection {
                return Ok(remaining.min(MIN_READ_BYTES) as usize);
            }
            match poll_fn(|context| self.poll_chunk(context)).await {
                Some(Ok(chunk)) => self.chunk = chunk,
                // Many servers close without ending TLS first, and browsers accept that.
                Some(Err(error)) if self.ends_at_close && error::is_abrupt_close(&error) => break,
                Some(Err(error)) => return Err(io::Error::other(error)),
                None => break,
            }
        }
        Ok(self.chunk.len())
    }

    /// Polls for the next chunk, which may be empty.
    fn poll_chunk(&mut self, context: &mut Context) -> Poll<Option<hyper::Result<Bytes>>> {
        let mut frame = Pin::new(&mut self.incoming).poll_frame(context);
        if frame.is_pending() {
            if let Some(chunk) = self.switch_to_raw() {
                return Poll::Ready(Some(Ok(chunk)));
            }
            self.connection.drive(context);
            frame = Pin::new(&mut self.incoming).poll_frame(context);
        }
        frame.map_ok(|frame| frame.into_data().unwrap_or_default())
    }

    /// Takes an HTTP/1 stream back from hyper, if the body's length is known. Returns the bytes
    /// that hyper had read and not yet passed on.
    fn switch_to_raw(&mut self) -> Option<Bytes> {
        let remaining = self.incoming.size_hint().exact()?;
        if remaining == 0 {
            return None;
        }
        let previous = std::mem::replace(&mut self.connection, BodyConnection::Closed);
        match previous {
            BodyConnection::Http1(_, connection) => {
                let parts = connection.into_parts();
                let mut chunk = parts.read_buf;
                if chunk.len() as u64 > remaining {
                    // The server has sent more than the body.
                    self.keep_alive = false;
                    chunk.truncate(remaining as usize);
                }
                self.connection = BodyConnection::Raw {
                    stream: parts.io.into_inner(),
                    remaining: remaining - chunk.len() as u64,
                };
                Some(chunk)
            }
            other => {
                self.connection = other;
                None
            }
        }
    }

    /// Appends at most `max_bytes` to `buffer`, which must have that much spare capacity. Call it
    /// only after [`Self::next_size`] has said that there is more.
    pub async fn append_to(&mut self, buffer: &mut Vec<u8>, max_bytes: usize) -> io::Result<()> {
        match &mut self.connection {
            BodyConnection::Raw { stream, remaining } if self.chunk.is_empty() => {
                let limit = (*remaining).min(max_bytes as u64) as usize;
                let read = stream.read_buf(&mut buffer.limit(limit)).await?;
                if read == 0 {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                *remaining -= read as u64;
            }
            _ => {
                let taken = self.chunk.split_to(max_bytes.min(self.chunk.len()));
                buffer.extend_from_slice(&taken);
            }
        }
        Ok(())
    }

    /// Returns the connection to the pool, unless more of this response could still arrive on it.
    pub fn finish(self, pool: &Pool, origin: &str) {
        let Self {
            incoming,
            mut connection,
            peer,
            keep_alive,
            ..
        } = self;
        drop(incoming);
        connection.drive(&mut Context::from_waker(Waker::noop()));
        let protocol = match connection {
            BodyConnection::Raw {
                stream,
                remaining: 0,
            } if keep_alive => Protocol::Http1(stream),
            BodyConnection::Http2(sender) if !sender.is_closed() => Protocol::Http2(sender),
            BodyConnection::Http1(sender, connection) if sender.is_ready() => {
                let parts = connection.into_parts();
                if !parts.read_buf.is_empty() {
                    return;
                }
                Protocol::Http1(parts.io.into_inner())
            }
            _ => return,
        };
        pool.put(origin, Connection { protocol, peer });
    }
}

/// Whether the `Connection` header lists an option.
fn has_connection_option(head: &response::Parts, option: &[u8]) -> bool {
    head.headers
        .get_all("connection")
        .into_iter()
        .flat_map(|value| headers::split(value.as_bytes(), b','))
        .any(|listed| listed.trim_ascii().eq_ignore_ascii_case(option))
}

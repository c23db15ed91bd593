//! A response's body, as it arrives.

use std::future::poll_fn;
use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use bytes::{BufMut, Bytes};
use crawlhost_model::web::headers;
use http::{Version, response};
use hyper::body::{Body as _, Incoming};
use hyper::client::conn::{http1, http2};
use hyper_util::rt::TokioIo;
use tokio::io::AsyncReadExt;

use crate::connect::Stream;
use crate::error;
use crate::pool::{Connection, Pool, Protocol};

/// The least room that is worth a read.
const READ_BYTES: u64 = 16 << 10;

pub enum BodyConnection {
    /// It has no task of its own, so it reads only while its response is waited for.
    Http1(
        http1::SendRequest<String>,
        Box<http1::Connection<TokioIo<Stream>, String>>,
    ),
    /// With so many bytes of the body to come. They are read straight into it, which saves a copy and hyper's buffers.
    Bare(Stream, u64),
    Http2(http2::SendRequest<String>),
    Closed,
}

impl BodyConnection {
    /// A connection's error reaches whoever waits for the response or its body.
    pub fn drive(&mut self, context: &mut Context) {
        if let Self::Http1(_, connection) = self
            && Pin::new(connection).poll(context).is_ready()
        {
            *self = Self::Closed;
        }
    }
}

pub struct Body {
    body: Incoming,
    carrier: BodyConnection,
    /// Arrived, and not yet taken.
    chunk: Bytes,
    keeps_alive: bool,
    ends_by_closing: bool,
    pub stated_length: Option<u64>,
    pub peer: Option<IpAddr>,
}

impl Body {
    pub fn new(
        head: &response::Parts,
        body: Incoming,
        carrier: BodyConnection,
        peer: Option<IpAddr>,
    ) -> Self {
        let options = || {
            head.headers
                .get_all("connection")
                .into_iter()
                .flat_map(|value| headers::split(value.as_bytes(), b','))
        };
        let says =
            |option: &[u8]| options().any(|said| said.trim_ascii().eq_ignore_ascii_case(option));
        let keeps_alive =
            !says(b"close") && (head.version == Version::HTTP_11 || says(b"keep-alive"));
        let stated_length = body.size_hint().exact();
        let ends_by_closing = stated_length.is_none()
            && head.version < Version::HTTP_2
            && !head.headers.contains_key("transfer-encoding");
        Self {
            body,
            carrier,
            chunk: Bytes::new(),
            keeps_alive,
            ends_by_closing,
            stated_length,
            peer,
        }
    }

    /// The room that [`Self::append_to`] could use next, or 0 at the end of the body.
    pub async fn next_size(&mut self) -> io::Result<usize> {
        while self.chunk.is_empty() {
            if let BodyConnection::Bare(_, remaining) = self.carrier {
                return Ok(remaining.min(READ_BYTES) as usize);
            }
            match poll_fn(|context| self.poll_chunk(context)).await {
                Some(Ok(chunk)) => self.chunk = chunk,
                // Many servers close without ending TLS first, and browsers accept that.
                Some(Err(error)) if self.ends_by_closing && error::is_abrupt_close(&error) => break,
                Some(Err(error)) => return Err(io::Error::other(error)),
                None => break,
            }
        }
        Ok(self.chunk.len())
    }

    /// A chunk may be empty.
    fn poll_chunk(&mut self, context: &mut Context) -> Poll<Option<hyper::Result<Bytes>>> {
        let mut frame = Pin::new(&mut self.body).poll_frame(context);
        if frame.is_pending() {
            if let Some(chunk) = self.go_bare() {
                return Poll::Ready(Some(Ok(chunk)));
            }
            self.carrier.drive(context);
            frame = Pin::new(&mut self.body).poll_frame(context);
        }
        frame.map_ok(|frame| frame.into_data().unwrap_or_default())
    }

    /// Takes the stream from hyper, if the body's length is known. Returns what hyper had read and not passed on.
    fn go_bare(&mut self) -> Option<Bytes> {
        let remaining = self
            .body
            .size_hint()
            .exact()
            .filter(|remaining| *remaining > 0)?;
        match std::mem::replace(&mut self.carrier, BodyConnection::Closed) {
            BodyConnection::Http1(_, connection) => {
                let http1::Parts {
                    io,
                    read_buf: mut chunk,
                    ..
                } = connection.into_parts();
                self.keeps_alive &= chunk.len() as u64 <= remaining;
                chunk.truncate(remaining.try_into().unwrap_or(usize::MAX));
                self.carrier =
                    BodyConnection::Bare(io.into_inner(), remaining - chunk.len() as u64);
                Some(chunk)
            }
            other => {
                self.carrier = other;
                None
            }
        }
    }

    /// Adds at most `room` bytes. There must be more to come, and the body must have that room.
    pub async fn append_to(&mut self, body: &mut Vec<u8>, room: usize) -> io::Result<()> {
        match &mut self.carrier {
            BodyConnection::Bare(stream, remaining) if self.chunk.is_empty() => {
                match stream
                    .read_buf(&mut body.limit((*remaining).min(room as u64) as usize))
                    .await?
                {
                    0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                    read => *remaining -= read as u64,
                }
            }
            _ => body.extend_from_slice(&self.chunk.split_to(room.min(self.chunk.len()))),
        }
        Ok(())
    }

    /// Keeps the connection for the next request, if nothing more of this response is to come over it.
    pub fn finish(self, pool: &Pool, origin: &str) {
        let Self {
            body,
            mut carrier,
            peer,
            keeps_alive,
            ..
        } = self;
        drop(body);
        carrier.drive(&mut Context::from_waker(Waker::noop()));
        let wire = match carrier {
            BodyConnection::Bare(stream, 0) if keeps_alive => Protocol::Http1(stream),
            BodyConnection::Http2(sender) if !sender.is_closed() => Protocol::Http2(sender),
            BodyConnection::Http1(sender, connection) if sender.is_ready() => {
                match connection.into_parts() {
                    parts if parts.read_buf.is_empty() => Protocol::Http1(parts.io.into_inner()),
                    _ => return,
                }
            }
            _ => return,
        };
        pool.put(origin, Connection { wire, peer });
    }
}

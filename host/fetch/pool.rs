//! Keeps idle connections for the next request to their origin.
//!
//! An HTTP/1 connection is kept as a bare stream, with no task and no buffers. A library's pool
//! keeps with each a read buffer as large as its last page, which for thousands of hosts is most of
//! a crawl's memory.

use std::net::IpAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use bytes::Bytes;
use crawlhost_util::sync::lock;
use foldhash::HashMap;
use http_body_util::Full;
use hyper::client::conn::http2::SendRequest;
use tokio::io::{AsyncRead, ReadBuf};

use crate::stream::Stream;

/// How long an idle connection is kept. That is longer than the usual delays between requests, and
/// short enough that few sockets gather.
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// The means of sending a request over a connection.
pub enum Protocol {
    Http1(Stream),
    /// Requests share an HTTP/2 connection, so it stays in the pool while in use.
    Http2(SendRequest<Full<Bytes>>),
}

/// A connection that is ready for a request.
pub struct Connection {
    pub protocol: Protocol,
    /// The server's address, which is unknown behind a proxy.
    pub peer: Option<IpAddr>,
}

impl Connection {
    /// Returns a second handle to the connection, if it is HTTP/2.
    pub fn share(&self) -> Option<Self> {
        let Protocol::Http2(sender) = &self.protocol else {
            return None;
        };
        Some(Self {
            protocol: Protocol::Http2(sender.clone()),
            peer: self.peer,
        })
    }

    fn is_open_http2(&self) -> bool {
        matches!(&self.protocol, Protocol::Http2(sender) if !sender.is_closed())
    }

    /// Whether a request can be sent. An idle HTTP/1 connection is unusable once there is anything
    /// to read from it, whether data, an error or its end.
    fn is_usable(&mut self) -> bool {
        match &mut self.protocol {
            Protocol::Http1(stream) => {
                let mut context = Context::from_waker(Waker::noop());
                Pin::new(stream)
                    .poll_read(&mut context, &mut ReadBuf::new(&mut [0]))
                    .is_pending()
            }
            Protocol::Http2(sender) => !sender.is_closed(),
        }
    }
}

/// The idle connections to all origins, under one limit.
#[derive(Clone)]
pub struct Pool(Arc<Mutex<PoolState>>);

struct PoolState {
    /// Each origin's connections, with the most recently used last.
    by_origin: HashMap<Box<str>, Vec<Entry>>,
    /// How many more connections may be added.
    free_slots: usize,
}

struct Entry {
    connection: Connection,
    last_used: Instant,
}

impl Entry {
    fn new(connection: Connection) -> Self {
        Self {
            connection,
            last_used: Instant::now(),
        }
    }
}

impl Pool {
    /// Creates a pool for at most `capacity` connections. Must be called within a Tokio runtime.
    pub fn new(capacity: usize) -> Self {
        let state = Arc::new(Mutex::new(PoolState {
            by_origin: HashMap::default(),
            free_slots: capacity,
        }));
        tokio::spawn(sweep_until_dropped(Arc::downgrade(&state)));
        Self(state)
    }

    /// Returns the origin's most recently used connection, which the server is least likely to be
    /// closing.
    pub fn take(&self, origin: &str) -> Option<Connection> {
        let state = &mut *lock(&self.0);
        let entries = state.by_origin.get_mut(origin)?;
        while let Some(mut entry) = entries.pop() {
            let is_usable =
                entry.last_used.elapsed() < IDLE_TIMEOUT && entry.connection.is_usable();
            if !is_usable {
                state.free_slots += 1;
                continue;
            }
            match entry.connection.share() {
                Some(shared) => entries.push(Entry::new(shared)),
                None => state.free_slots += 1,
            }
            return Some(entry.connection);
        }
        None
    }

    /// Adds a connection. It is dropped instead if the pool is full, or if the origin has an open
    /// HTTP/2 connection already.
    pub fn put(&self, origin: &str, connection: Connection) {
        let state = &mut *lock(&self.0);
        let mut entries = state.by_origin.get_mut(origin);
        if let Some(entries) = &mut entries
            && let Some(newest) = entries.last_mut()
            && newest.connection.is_open_http2()
        {
            newest.last_used = Instant::now();
            return;
        }
        if state.free_slots == 0 {
            return;
        }
        state.free_slots -= 1;
        let entry = Entry::new(connection);
        if let Some(entries) = entries {
            entries.push(entry);
        } else {
            state.by_origin.insert(origin.into(), vec![entry]);
        }
    }

    /// Drops an origin's connections after a failure. A shared connection could otherwise repeat
    /// the failure for as long as it is kept in use.
    pub fn evict(&self, origin: &str) {
        let mut state = lock(&self.0);
        if let Some(entries) = state.by_origin.remove(origin) {
            state.free_slots += entries.len();
        }
    }
}

impl PoolState {
    fn remove_expired(&mut self) {
        let now = Instant::now();
        self.by_origin.retain(|_, entries| {
            let count_before = entries.len();
            entries.retain(|entry| now - entry.last_used < IDLE_TIMEOUT);
            self.free_slots += count_before - entries.len();
            !entries.is_empty()
        });
    }
}

/// Closes expired connections at intervals, for as long as the pool exists.
async fn sweep_until_dropped(state: Weak<Mutex<PoolState>>) {
    loop {
        match state.upgrade() {
            Some(state) => lock(&state).remove_expired(),
            None => return,
        }
        tokio::time::sleep(SWEEP_INTERVAL).await;
    }
}

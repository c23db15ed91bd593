//! Connections between requests.
//!
//! One that speaks HTTP/1 is kept as a bare stream, with no task and no buffers. A library's pool keeps a read
//! buffer as large as the last page with each, which for thousands of hosts is most of a crawl's memory.

use std::net::IpAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use crawlhost_util::sync::lock;
use foldhash::HashMap;
use hyper::client::conn::http2::SendRequest;
use tokio::io::{AsyncRead, ReadBuf};

use crate::connect::Stream;

/// Longer than the usual delays, and short enough that few idle sockets gather.
const IDLE: Duration = Duration::from_secs(5);
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

pub enum Protocol {
    Http1(Stream),
    /// Requests share it, so it stays in the pool while in use.
    Http2(SendRequest<String>),
}

pub struct Connection {
    pub wire: Protocol,
    pub peer: Option<IpAddr>,
}

impl Protocol {
    /// Whatever an idle HTTP/1 connection has to say, such as that it is closed, makes it useless.
    fn is_usable(&mut self) -> bool {
        match self {
            Self::Http1(stream) => {
                let mut context = Context::from_waker(Waker::noop());
                Pin::new(stream)
                    .poll_read(&mut context, &mut ReadBuf::new(&mut [0]))
                    .is_pending()
            }
            Self::Http2(sender) => !sender.is_closed(),
        }
    }
}

pub struct Pool(Arc<Mutex<Idle>>);

struct Idle {
    by_origin: HashMap<Box<str>, Vec<(Connection, Instant)>>,
    /// Connections that may still be added.
    room: usize,
}

impl Pool {
    /// Call within a runtime.
    pub fn new(limit: usize) -> Self {
        let idle = Arc::new(Mutex::new(Idle {
            by_origin: HashMap::default(),
            room: limit,
        }));
        let watched = Arc::downgrade(&idle);
        tokio::spawn(async move {
            while watched.upgrade().map(|idle| lock(&idle).sweep()).is_some() {
                tokio::time::sleep(SWEEP_INTERVAL).await;
            }
        });
        Self(idle)
    }

    /// The one that was used last, as the server is least likely to be closing it.
    pub fn take(&self, origin: &str) -> Option<Connection> {
        let Idle { by_origin, room } = &mut *lock(&self.0);
        let connections = by_origin.get_mut(origin)?;
        while let Some((mut connection, used)) = connections.pop() {
            let is_usable = used.elapsed() < IDLE && connection.wire.is_usable();
            match &connection.wire {
                Protocol::Http2(sender) if is_usable => {
                    let shared = Connection {
                        wire: Protocol::Http2(sender.clone()),
                        peer: connection.peer,
                    };
                    connections.push((shared, Instant::now()));
                }
                _ => *room += 1,
            }
            if is_usable {
                return Some(connection);
            }
        }
        None
    }

    /// It is closed instead if there are no descriptors to spare.
    pub fn put(&self, origin: &str, connection: Connection) {
        let Idle { by_origin, room } = &mut *lock(&self.0);
        match by_origin.get_mut(origin) {
            Some(connections) => match connections.last_mut() {
                Some((
                    Connection {
                        wire: Protocol::Http2(sender),
                        ..
                    },
                    used,
                )) if !sender.is_closed() => {
                    return *used = Instant::now();
                }
                _ if *room == 0 => return,
                _ => connections.push((connection, Instant::now())),
            },
            None if *room == 0 => return,
            None => drop(by_origin.insert(origin.into(), vec![(connection, Instant::now())])),
        }
        *room -= 1;
    }

    /// After a failure, which a shared connection might repeat for as long as it is kept in use.
    pub fn forget(&self, origin: &str) {
        let idle = &mut *lock(&self.0);
        idle.room += idle
            .by_origin
            .remove(origin)
            .map_or(0, |connections| connections.len());
    }
}

impl Idle {
    fn sweep(&mut self) {
        let now = Instant::now();
        self.by_origin.retain(|_, connections| {
            self.room += connections
                .extract_if(.., |(_, used)| now - *used >= IDLE)
                .count();
            !connections.is_empty()
        });
    }
}

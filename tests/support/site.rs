//! A scripted HTTP/1.1 server that records what it was asked.

use std::collections::{BTreeSet, HashMap};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::Dns;

/// What a crawl asks every site for.
pub const UNPROMPTED: [&str; 3] = ["/robots.txt", "/sitemap.xml", "/.well-known/tdmrep.json"];

#[derive(Clone, Debug)]
pub struct Hit {
    pub method: String,
    pub path: String,
    pub body: String,
    /// Names are in lower case.
    pub headers: HashMap<String, String>,
    /// The client's port, which tells connections apart.
    pub port: u16,
    pub start: Instant,
    /// Taken just before the reply is written.
    pub end: Option<Instant>,
}

impl Hit {
    /// Empty if the request has none of that name.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    /// The name that was asked for, without the port.
    pub fn host(&self) -> &str {
        self.header("host").split(':').next().unwrap()
    }
}

/// Gives the bytes to send. The connection is then closed if they are empty or say `Connection: close`.
type Route = Arc<dyn Fn(&Hit) -> Vec<u8> + Send + Sync>;

#[derive(Default)]
struct Script {
    routes: Mutex<HashMap<String, Route>>,
    hits: Mutex<Vec<Hit>>,
    down: AtomicBool,
}

/// Each site has a loopback address of its own, and so is a host of its own.
pub struct Site {
    pub address: SocketAddr,
    script: Arc<Script>,
}

impl Site {
    pub fn new() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let n = NEXT.fetch_add(1, SeqCst);
        Self::at(Ipv4Addr::new(127, 3, (n / 250) as u8, (n % 250 + 1) as u8).into())
    }

    /// A site on a new port of this address.
    pub fn at(address: std::net::IpAddr) -> Self {
        let listener = TcpListener::bind((address, 0)).unwrap();
        let site = Self {
            address: listener.local_addr().unwrap(),
            script: Arc::default(),
        };
        let script = Arc::downgrade(&site.script);
        std::thread::spawn(move || {
            for (stream, script) in listener
                .incoming()
                .flatten()
                .map_while(|stream| Some((stream, script.upgrade()?)))
            {
                std::thread::spawn(move || script.serve(stream));
            }
        });
        site
    }

    /// A home page that links to these paths, and a page of its own at any other.
    pub fn linking_to(paths: &[impl AsRef<str>]) -> Self {
        let site = Self::new();
        site.put("/", page(paths)).otherwise(|_| page(&[""; 0]));
        site
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// A name server that leads every name here. A request's `host` header then tells which name was asked for.
    pub fn dns(&self) -> Dns {
        let address = self.address.ip();
        Dns::new(600, move |_| Some(address))
    }

    /// The URL of a path under a name that [`Self::dns`] leads here.
    pub fn url_at(&self, name: &str, path: &str) -> String {
        format!("http://{name}:{}{path}", self.address.port())
    }

    pub fn put(&self, path: &str, reply: Vec<u8>) -> &Self {
        self.on(path, move |_| reply.clone())
    }

    /// Gives each reply once, and then the last for ever.
    pub fn in_turn(&self, path: &str, replies: Vec<Vec<u8>>) -> &Self {
        let turn = AtomicU32::new(0);
        self.on(path, move |_| {
            replies[(turn.fetch_add(1, SeqCst) as usize).min(replies.len() - 1)].clone()
        })
    }

    pub fn on(&self, path: &str, route: impl Fn(&Hit) -> Vec<u8> + Send + Sync + 'static) -> &Self {
        self.script
            .routes
            .lock()
            .unwrap()
            .insert(path.into(), Arc::new(route));
        self
    }

    /// For any path without a route, but the unprompted ones.
    pub fn otherwise(&self, route: impl Fn(&Hit) -> Vec<u8> + Send + Sync + 'static) -> &Self {
        self.on("", route)
    }

    /// While it is down, it hangs up on every request.
    pub fn set_down(&self, down: bool) {
        self.script.down.store(down, SeqCst);
    }

    pub fn hits(&self) -> Vec<Hit> {
        self.script.hits.lock().unwrap().clone()
    }

    pub fn times_asked(&self, path: &str) -> usize {
        self.hits().iter().filter(|hit| hit.path == path).count()
    }

    /// In order, without the unprompted ones.
    pub fn asked(&self) -> Vec<String> {
        let hits = self.script.hits.lock().unwrap();
        hits.iter()
            .map(|hit| hit.path.clone())
            .filter(|path| !UNPROMPTED.contains(&path.as_str()))
            .collect()
    }

    /// It was asked for `/` and for exactly these paths, once each.
    #[track_caller]
    pub fn assert_crawled(&self, paths: &[impl AsRef<str>]) {
        let mut asked = self.asked();
        asked.sort();
        let expected: BTreeSet<_> = paths.iter().map(AsRef::as_ref).chain(["/"]).collect();
        assert_eq!(asked, Vec::from_iter(expected));
    }
}

impl Script {
    fn serve(&self, mut stream: TcpStream) -> Option<()> {
        stream.set_nodelay(true).ok()?;
        let mut reader = BufReader::new(stream.try_clone().ok()?);
        loop {
            let mut lines = reader.by_ref().lines().map_while(Result::ok);
            let first_line = lines.next()?;
            let mut words = first_line.split(' ').map(str::to_owned);
            let (method, path) = (words.next()?, words.next()?);
            let start = Instant::now();
            let header = |line: String| {
                line.split_once(": ")
                    .map(|(name, value)| (name.to_lowercase(), value.into()))
            };
            let headers: HashMap<_, String> = lines.map_while(header).collect();
            let length = headers.get("content-length").map_or(Ok(0), |n| n.parse());
            let mut body = String::new();
            let mut content = reader.by_ref().take(length.ok()?);
            content.read_to_string(&mut body).ok()?;
            let port = stream.peer_addr().ok()?.port();
            let hit = Hit {
                method,
                path,
                body,
                headers,
                port,
                start,
                end: None,
            };
            if self.down.load(SeqCst) {
                return None;
            }
            let index = {
                let mut hits = self.hits.lock().unwrap();
                hits.push(hit.clone());
                hits.len() - 1
            };
            let route = {
                let routes = self.routes.lock().unwrap();
                routes
                    .get(&hit.path)
                    .or(routes
                        .get("")
                        .filter(|_| !UNPROMPTED.contains(&hit.path.as_str())))
                    .cloned()
            };
            let bytes = route.map_or_else(|| reply(404, &[], "not found"), |route| route(&hit));
            self.hits.lock().unwrap()[index].end = Some(Instant::now());
            stream.write_all(&bytes).ok()?;
            if bytes.is_empty()
                || memchr::memmem::find(&bytes, b"\r\nConnection: close\r\n").is_some()
            {
                return None;
            }
        }
    }
}

/// `headers` are whole lines, such as `Content-Type: text/html`.
pub fn reply(status: u16, headers: &[&str], body: impl AsRef<[u8]>) -> Vec<u8> {
    let lines: String = headers.iter().map(|line| format!("{line}\r\n")).collect();
    let head = format!(
        "HTTP/1.1 {status} Scripted\r\n{lines}Content-Length: {}\r\n\r\n",
        body.as_ref().len()
    );
    [head.as_bytes(), body.as_ref()].concat()
}

pub fn html(body: impl AsRef<[u8]>) -> Vec<u8> {
    reply(200, &["Content-Type: text/html"], body)
}

/// A page with these links, and text that no other has.
pub fn page(links: &[impl AsRef<str>]) -> Vec<u8> {
    static PAGES: AtomicU64 = AtomicU64::new(1 << 32);
    let anchors: String = links
        .iter()
        .map(|href| format!("<a href=\"{}\">link</a>\n", href.as_ref()))
        .collect();
    html(format!(
        "<!doctype html><title>Page</title><p>{}</p>{anchors}",
        prose(PAGES.fetch_add(1, SeqCst), 40)
    ))
}

pub fn redirect(status: u16, to: &str) -> Vec<u8> {
    reply(status, &[&format!("Location: {to}")], "")
}

/// The same words for the same seed.
pub fn prose(seed: u64, words: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..words)
        .map(|_| (0..rng.usize(3..9)).map(|_| rng.lowercase()).collect())
        .collect::<Vec<String>>()
        .join(" ")
}

//! NATS and S3, on loopback.

use std::net::{TcpListener, TcpStream};
use std::path::Path;

use rustix::process::Signal;
use serde_json::Value;

use super::{Crawl, Outcome, Running, wait_for};

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

pub fn file_store(crawl: &Crawl) -> String {
    format!("file://{}", crawl.path("store").display())
}

/// Also gives the crawl's commands the keys to it. It has one bucket, `crawls`.
pub fn s3(crawl: &mut Crawl) -> Running {
    let address = format!("127.0.0.1:{}", free_port());
    std::fs::create_dir_all(crawl.path("s3/crawls")).unwrap();
    crawl.env.extend([
        ("MINIO_ROOT_USER", "dummy-key".into()),
        ("MINIO_ROOT_PASSWORD", "dummy-secret".into()),
        ("MINIO_UPDATE", "off".into()),
        ("MINIO_CALLHOME_ENABLE", "off".into()),
        ("MINIO_BROWSER", "off".into()),
        ("AWS_ACCESS_KEY_ID", "dummy-key".into()),
        ("AWS_SECRET_ACCESS_KEY", "dummy-secret".into()),
        ("AWS_ENDPOINT_URL", format!("http://{address}")),
        ("AWS_ALLOW_HTTP", "true".into()),
    ]);
    let server = crawl.spawn(
        "minio",
        &[
            "server",
            "--address",
            &address,
            "--certs-dir",
            "certs",
            "s3",
        ],
    );
    wait_for("minio to listen", || {
        server.stderr().contains("API:") || server.stdout().contains("API:")
    });
    server
}

fn start_nats(crawl: &Crawl, port: &str, flags: &[&str]) -> Running {
    let own = ["-js", "-a", "127.0.0.1", "-p", port, "-sd", "nats"];
    let server = crawl.spawn("nats-server", &[&own, flags].concat());
    wait_for("NATS to listen", || {
        TcpStream::connect(format!("127.0.0.1:{port}")).is_ok()
    });
    server
}

pub struct Cluster {
    pub crawl: Crawl,
    pub nats: String,
    pub store: String,
    pub server: Running,
}

impl Cluster {
    pub fn new() -> Self {
        Self::with(Crawl::new(), "nats://", &[])
    }

    /// `start` is the URL up to the address.
    pub fn with(crawl: Crawl, start: &str, flags: &[&str]) -> Self {
        let port = free_port().to_string();
        let server = start_nats(&crawl, &port, flags);
        Self {
            nats: format!("{start}127.0.0.1:{port}"),
            store: file_store(&crawl),
            crawl,
            server,
        }
    }

    /// Kills the server, lets `meanwhile` change its folder, and starts it again at the same address.
    pub fn restart_nats(&mut self, meanwhile: impl FnOnce(&Path)) {
        self.server.signal(Signal::KILL);
        wait_for("NATS to end", || self.server.has_ended());
        meanwhile(&self.crawl.path("nats"));
        let (_, port) = self.nats.rsplit_once(':').unwrap();
        self.server = start_nats(&self.crawl, port, &[]);
    }

    pub fn start(&self, name: &str, args: &[&str]) -> Running {
        let own = [
            "--cluster",
            &self.nats,
            "--store",
            &self.store,
            "--dir",
            name,
            "--user-agent",
            &format!("crawlhost/{name}"),
        ];
        self.crawl.spawn(Crawl::BINARY, &[&own, args].concat())
    }

    /// Returns once it has joined.
    pub fn join(&self, name: &str, args: &[&str]) -> Running {
        let node = self.start(name, args);
        wait_for("a node to join", || {
            node.stderr().contains("Joined the crawl")
        });
        node
    }

    pub fn command(&self, args: &[&str]) -> Outcome {
        self.crawl
            .command(&[args, &["--cluster", &self.nats, "--store", &self.store]].concat())
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.command(&[args, &["--json"]].concat()).expect(0).stdout).unwrap()
    }

    /// Until so many nodes each have partitions, and all are dealt out.
    pub fn await_nodes(&self, count: usize) {
        wait_for("the partitions to be dealt out", || {
            let status = self.json(&["status"]);
            let shares: Vec<_> = status["nodes"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["partitions"].as_u64().unwrap())
                .collect();
            shares.len() == count
                && shares.iter().sum::<u64>() == 1024
                && shares.iter().all(|share| *share > 100)
        });
    }
}

//! A crawl that the test holds still and lets go, so that nothing depends on how fast it runs.

use std::fs;
use std::sync::{Arc, Condvar, Mutex};

use crate::NONE;
use crate::support::{Crawl, Hit, Outcome, Running, Site, page, wait_for};

/// The plugin that [`Stage::start`] loads, by way of its folder.
pub const FILE: &str = "plugins/own.wasm";

/// Keeps each request waiting until it is let through.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<Counts>, Condvar)>);

#[derive(Default)]
struct Counts {
    arrived: usize,
    allowed: usize,
}

impl Gate {
    pub fn before<R: Fn(&Hit) -> Vec<u8>>(&self, route: R) -> impl Fn(&Hit) -> Vec<u8> + use<R> {
        let gate = self.0.clone();
        move |hit| {
            let mut counts = gate.0.lock().unwrap();
            counts.arrived += 1;
            let turn = counts.arrived;
            drop(
                gate.1
                    .wait_while(counts, |counts| counts.allowed < turn)
                    .unwrap(),
            );
            route(hit)
        }
    }

    fn allow(&self, total: usize) {
        self.0.0.lock().unwrap().allowed = total;
        self.0.1.notify_all();
    }

    /// Lets requests through until the one with this number, counted from 1, is waiting.
    pub fn advance_to(&self, number: usize) {
        self.allow(number - 1);
        wait_for("a request at the gate", || {
            self.0.0.lock().unwrap().arrived >= number
        });
    }

    pub fn open(&self) {
        self.allow(usize::MAX);
    }
}

pub struct Stage {
    pub crawl: Crawl,
    pub site: Site,
    pub gate: Gate,
}

impl Stage {
    /// A home page that links to these paths, which are behind the gate. Any other path is a page that is not.
    pub fn new(paths: &[impl AsRef<str>]) -> Self {
        let stage = Self {
            crawl: Crawl::new(),
            site: Site::linking_to(paths),
            gate: Gate::default(),
        };
        for path in paths {
            stage
                .site
                .on(path.as_ref(), stage.gate.before(|_| page(NONE)));
        }
        fs::create_dir(stage.crawl.path("plugins")).unwrap();
        stage
    }

    /// Returns once the first request is at the gate.
    pub fn start(&self, args: &[&str]) -> Running {
        let always = [
            &self.site.url("/"),
            "--no-sitemaps",
            "--timeout",
            "600",
            "--plugins",
            "plugins",
        ];
        let running = self.crawl.start(&[&always, args].concat());
        self.gate.advance_to(1);
        running
    }

    pub fn install(&self, name: &str, bytes: &[u8]) {
        fs::rename(self.crawl.write("next.tmp", bytes), self.crawl.path(name)).unwrap();
    }

    /// Replaces [`FILE`], and waits until the new version is in use.
    pub fn swap(&self, running: &Running, bytes: &[u8]) {
        self.install(FILE, bytes);
        await_swap(running, bytes);
    }

    #[track_caller]
    pub fn finish(&self, running: Running) -> Outcome {
        self.gate.open();
        running.finish().expect(0)
    }

    /// The journal's record of plugins, as actions and hashes.
    pub fn swaps(&self) -> Vec<(String, String)> {
        let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
        let events = self
            .crawl
            .journal()
            .into_iter()
            .filter_map(|entry| entry.get("plugin").cloned());
        events
            .map(|event| (text(&event["action"]), text(&event["hash"])))
            .collect()
    }
}

pub fn hash(bytes: &[u8]) -> String {
    format!("{:x}", <sha2::Sha256 as sha2::Digest>::digest(bytes))
}

#[track_caller]
pub fn await_words(running: &Running, words: &str) {
    wait_for(&format!("the words '{words}'"), || {
        running.stderr().contains(words)
    });
}

#[track_caller]
pub fn await_swap(running: &Running, bytes: &[u8]) {
    let hash = hash(bytes);
    let announces = |line: &str| {
        line.split_once("now using ")
            .is_some_and(|(_, rest)| rest.contains(&hash[..12]))
    };
    wait_for("the swap", || running.stderr().lines().any(announces));
}

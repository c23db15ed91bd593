//! `crawlhost serve`, over HTTP.

#[path = "../support/mod.rs"]
mod support;

mod clients;
mod dashboard;
mod guards;
mod jobs;
mod options;
mod politeness;
mod scrape;
mod webhooks;

use serde_json::Value;
use support::{Crawl, Running, Site, wait_for};

const KEY: &str = "a-key-for-tests";
/// For sites on loopback, at full speed and without a browser.
const OPEN: [&str; 5] = ["--allow-private", "--delay", "0", "--render", "off"];

struct Server {
    running: Running,
    address: String,
}

impl Server {
    fn start(home: &Crawl, flags: &[&str]) -> Self {
        Self::start_with(home, &format!("CRAWLHOST_API_KEY={KEY}"), flags)
    }

    fn start_with(home: &Crawl, variable: &str, flags: &[&str]) -> Self {
        let command = [variable, Crawl::BINARY, "serve", "--listen", "0"];
        let mut running = home.spawn("env", &[&command, flags].concat());
        let address = |running: &Running| {
            Some(
                running
                    .stderr()
                    .split_once("at http://")?
                    .1
                    .split_once("/\n")?
                    .0
                    .to_owned(),
            )
        };
        wait_for("the server", || {
            running.has_ended() || address(&running).is_some()
        });
        Self {
            address: address(&running).unwrap(),
            running,
        }
    }

    fn send(&self, start: &str, body: &str) -> (u16, Vec<u8>) {
        support::request(
            &self.address,
            start,
            &[&format!("Authorization: Bearer {KEY}")],
            body,
        )
    }

    #[track_caller]
    fn call(&self, start: &str, body: &Value) -> (u16, Value) {
        let (status, answer) = self.send(
            start,
            &if body.is_null() {
                String::new()
            } else {
                body.to_string()
            },
        );
        (status, serde_json::from_slice(&answer).unwrap())
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        let (status, answer) = self.call(&format!("GET {path}"), &Value::Null);
        assert_eq!(status, 200, "{answer}");
        answer
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let (status, answer) = self.call(&format!("POST {path}"), &body);
        assert_eq!(
            (status, &answer["success"]),
            (200, &Value::Bool(true)),
            "{answer}"
        );
        answer
    }

    /// The call must fail with this status, and its message have this phrase.
    #[track_caller]
    fn refuses(&self, path: &str, body: Value, status: u16, phrase: &str) {
        let (got, answer) = self.call(&format!("POST {path}"), &body);
        let says_it = answer["error"]
            .as_str()
            .is_some_and(|error| error.contains(phrase));
        assert!(
            got == status && says_it && answer["success"] == false,
            "wanted {status} and '{phrase}', got {got} {answer}"
        );
    }

    /// Returns the new job's path.
    #[track_caller]
    fn submit(&self, route: &str, body: Value) -> String {
        self.path_of(&self.post(route, body)["url"])
    }

    fn path_of(&self, url: &Value) -> String {
        url.as_str()
            .unwrap()
            .strip_prefix(&format!("http://{}", self.address))
            .unwrap()
            .into()
    }

    #[track_caller]
    fn await_end(&self, job: &str) -> Value {
        wait_for("the job's end", || self.get(job)["status"] != "scraping");
        self.get(job)
    }

    #[track_caller]
    fn crawl(&self, body: Value) -> Value {
        self.await_end(&self.submit("/v2/crawl", body))
    }
}

/// The `sourceURL` of each document, in order of the alphabet and without the site's origin.
fn sources(job: &Value, site: &Site) -> Vec<String> {
    let urls = job["data"]
        .as_array()
        .unwrap()
        .iter()
        .map(|page| page["metadata"]["sourceURL"].as_str().unwrap());
    let mut paths: Vec<_> = urls.map(|url| url.replace(&site.url(""), "")).collect();
    paths.sort();
    paths
}
